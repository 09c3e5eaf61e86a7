"""RecBole's SequentialDataset over a check-in table. A row is a target; its inputs are built when it is asked for."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from recbole.data.dataset import Dataset, SequentialDataset
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType, ModelType

from recbole_asthn.batches.base import Inputs
from recbole_asthn.batches.prefixes import PrefixInputs, UserInputs
from recbole_asthn.checkins.datasets import prepare_split
from recbole_asthn.checkins.protocols import TEST, VALID, Split
from recbole_asthn.checkins.table import CATEGORY, Checkins, Ints


class CheckinDataset(SequentialDataset):
    """Starts as the training rows, which hold training check-ins only; `build` adds validation and test."""

    def __init__(self, config: Any, split: Split | None = None) -> None:
        self.split = split or prepare_split(config.settings)
        super().__init__(config)

    def _from_scratch(self) -> None:
        """Replaces RecBole's loading, which reads `NA` as no id and rounds times to 128 s."""
        self._get_preset()
        self._get_field_from_config()
        self.is_sequential = self.config["MODEL_TYPE"] == ModelType.SEQUENTIAL
        inputs = getattr(self.config.model_class, "inputs", PrefixInputs if self.is_sequential else UserInputs)
        self.inputs: Inputs = inputs(self.config, self.split.training)
        self._describe_fields()
        self._set_rows(self.split.training, self.inputs.training_targets(), training=True)

    def _describe_fields(self) -> None:
        checkins, pois = self.split.checkins, self.split.checkins.pois
        for field, source, tokens in (
            (self.uid_field, FeatureSource.USER_ID, checkins.user_ids),
            (self.iid_field, FeatureSource.ITEM_ID, pois.ids),
            (CATEGORY, FeatureSource.ITEM, pois.category_names),
        ):
            self.set_field_property(field, FeatureType.TOKEN, source, 1)
            self.field2id_token[field] = np.r_[np.array(["[PAD]"], object), tokens[1:]]
            self.field2token_id[field] = {token: index for index, token in enumerate(self.field2id_token[field])}
        prefix = self.iid_field + self.config["LIST_SUFFIX"]
        self.set_field_property(prefix, FeatureType.TOKEN_SEQ, FeatureSource.INTERACTION, self.max_item_list_len)
        self.feat_name_list = ["inter_feat"]
        self.user_feat = self.item_feat = None  # or RecBole would join the target's own features to its row

    def _set_rows(self, checkins: Checkins, targets: Ints, training: bool) -> None:
        self.checkins, self.targets, self.training = checkins, targets, training
        self.inter_feat = self._visits(checkins, targets)

    def _visits(self, checkins: Checkins, rows: Ints | slice) -> Interaction:
        columns = {self.uid_field: checkins.user[rows], self.iid_field: checkins.poi[rows]}
        return Interaction({field: torch.from_numpy(values) for field, values in columns.items()})

    def build(self) -> list[CheckinDataset]:
        parts = [self]
        for part in (VALID, TEST):
            parts.append(copy.copy(self))
            parts[-1]._set_rows(self.split.checkins, self.split.targets(part), training=False)
        return parts

    def batch(self, checkins: Checkins, targets: Ints, training: bool = False) -> Interaction:
        """What the model may read about some targets."""
        tensors = {}
        for name, array in self.inputs(checkins, targets, training).items():
            tensors[name] = torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array)
        batch = Interaction(tensors)
        batch.length = len(targets)
        return batch

    def __getitem__(self, index: Any, join: bool = True) -> Interaction:
        targets = np.atleast_1d(self.targets[np.asarray(index) if torch.is_tensor(index) else index])
        batch = self.batch(self.checkins, targets, self.training)
        batch[self.iid_field] = torch.from_numpy(self.checkins.poi[targets])
        return batch

    def get_item_feature(self) -> Interaction:
        category = torch.from_numpy(self.split.checkins.pois.category)
        return Interaction({self.iid_field: torch.arange(self.item_num), CATEGORY: category})

    def inter_matrix(self, form: str = "coo", value_field: str | None = None) -> Any:
        visits = self._visits(self.split.training, slice(None))
        return Dataset._create_sparse_matrix(self, visits, self.uid_field, self.iid_field, form, value_field)

    @cached_property
    def precedence(self) -> torch.Tensor:
        """Among equal scores, higher goes first: by training popularity, then by the earlier id."""
        order = np.argsort(-self.split.training.popularity, kind="stable")
        return torch.from_numpy(len(order) - np.argsort(order))
