"""Tables for RecBole's own datasets, which are written for pandas 2. Ours do not use them."""

import warnings
from types import SimpleNamespace
from typing import Any

import pandas as pd


class _Column(pd.Series):
    def agg(self, function: Any) -> Any:
        """RecBole expects the length of each cell, and pandas 3 gives the column's."""
        return self.map(len) if function is len else super().agg(function)


class _Table(pd.DataFrame):
    _constructor_sliced = _Column

    @property
    def _constructor(self) -> type:
        return _Table


def _read_csv(*arguments: Any, **options: Any) -> _Table:
    table = pd.read_csv(*arguments, **options)
    return _Table(table.fillna({header: "" for header in table if header.endswith("_seq")}))


def repair(module: Any) -> None:
    """RecBole fills empty cells by `table[column].fillna(..., inplace=True)`, which does nothing in pandas 3."""
    fill_sequences, kinds = module.Dataset._fill_nan, module.FeatureType

    def fill_all(dataset: Any) -> None:
        for name in dataset.feat_name_list:
            setattr(dataset, name, table := _Table(getattr(dataset, name)))
            for field in table:
                if (kind := dataset.field2type[field]) in (kinds.TOKEN, kinds.FLOAT):
                    table[field] = table[field].fillna(0 if kind == kinds.TOKEN else table[field].mean())
        fill_sequences(dataset)

    module.pd, module.Dataset._fill_nan = SimpleNamespace(**vars(pd) | {"read_csv": _read_csv}), fill_all
    warnings.filterwarnings("ignore", category=pd.errors.ChainedAssignmentError, module=module.__name__)
    warnings.filterwarnings("ignore", "The given NumPy array is not writable", module=module.__name__)
