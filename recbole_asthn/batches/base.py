"""What every kind of model input has in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from recbole_asthn.checkins.table import Checkins, Ints

Arrays = dict[str, np.ndarray]


class Inputs(ABC):
    """Builds a model's batches on the CPU, for training, evaluation and recommendation alike.

    A target is a row of a check-in table. Its inputs may come from its user's earlier rows and from `training`.
    """

    def __init__(self, config: Any, training: Checkins) -> None:
        self.config, self.training = config, training
        self._trained = np.bincount(training.user, minlength=len(training.user_ids) + 1) > 0

    def user_rows(self, user: Ints) -> Ints:
        """Users as the model knows them: 0 for one who has no training check-in."""
        return np.where(self._trained.take(user, mode="clip"), user, 0)

    def training_targets(self) -> Ints:
        return np.flatnonzero(np.arange(len(self.training)) > self.training.first)

    def plan(self, checkins: Checkins, targets: Ints, size: int, rng: np.random.Generator | None) -> list[Ints]:
        """Batches of about `size`, as positions in `targets`. Training passes `rng`; otherwise each comes once."""
        order = np.arange(len(targets)) if rng is None else rng.permutation(len(targets))
        return np.split(order, np.arange(size, len(order), size))

    @abstractmethod
    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        """The arrays of one batch. They hold no labels."""
