"""The columns that recommendations have beside those of users and POIs."""

from functools import cache

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

RANK, SCORE, DISTANCE, QUERY_TIME, REASON = "rank", "score", "distance_km", "query_time", "reason"
PROBABILITY, VISITS = "probability", "visits"
TEXT = pd.StringDtype(na_value=np.nan)

Columns = dict[str, np.ndarray]


def as_frame(columns: Columns) -> pd.DataFrame:
    """Text has one type, even with no rows to infer it from. DataFrame's own checks would be a sixth of a request."""
    typed = (pd.array(values, TEXT) if values.dtype.kind in "OU" else values[None] for values in columns.values())
    blocks = [(values, np.array([place])) for place, values in enumerate(typed)]
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(columns[RANK])), _header(*columns).view())


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def as_records(columns: Columns) -> list[dict[str, object]]:
    """Rows for JSON, in which what is not known is null."""
    plain = {}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            # By way of text, a 32-bit 0.1 stays 0.1.
            values = values.astype(str).astype(float) if values.dtype == np.float32 else values
            values = np.where(np.isnan(values), None, values.round(6) if name == DISTANCE else values)  # type: ignore[call-overload]
        plain[name] = values.tolist()
    return [dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)]
