"""Rows for RecBole's own models, made batch by batch without a Python loop."""

import numpy as np

from recbole_asthn.batches.base import Arrays, Inputs
from recbole_asthn.checkins.table import Checkins, Ints


class UserInputs(Inputs):
    """For general models, which see only who is asking. A user's first check-in trains them too."""

    def training_targets(self) -> Ints:
        return np.arange(len(self.training))

    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        return {self.config["USER_ID_FIELD"]: self.user_rows(checkins.user[targets])}


class PrefixInputs(Inputs):
    """For sequential models: the latest POIs before each target, padded on the right."""

    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        config = self.config
        steps = np.arange(config["MAX_ITEM_LIST_LENGTH"])
        length = np.minimum(targets - checkins.first[targets], len(steps))
        pois = checkins.poi.take((targets - length)[:, None] + steps, mode="clip")
        return {
            config["USER_ID_FIELD"]: self.user_rows(checkins.user[targets]),
            config["ITEM_ID_FIELD"] + config["LIST_SUFFIX"]: pois * (steps < length[:, None]),
            config["ITEM_LIST_LENGTH_FIELD"]: length,
        }
