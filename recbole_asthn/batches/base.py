"""What every kind of model input has in common."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from recbole_asthn.checkins.city import City
from recbole_asthn.checkins.table import Bools, Checkins, Floats, Ints
from recbole_asthn.settings import Settings

Arrays = dict[str, np.ndarray]


class Asking(NamedTuple):
    """What a request says about N targets, beside their histories."""

    timed: bool | None = None
    """Whether their own times are the moments asked about. None: as in evaluation, by `use_query_time`."""
    wanted: Bools | None = None
    """(N, POIs) those that pass a target's filters; none for a target that has none."""
    position: Floats | None = None
    """(N, 3) the points that they ask from, if not their last POIs, as where a row is NaN."""
    probabilities: bool = False


AS_IN_EVALUATION = Asking()


class Batch:
    """The tensors about N targets. A subclass declares its own as attributes; `batch["name"]` reads any of them."""

    __slots__ = ("__dict__", "_length")

    truth: Tensor
    """(N,) the POI that each target visited. Only in training."""

    def __init__(self, tensors: Mapping[str, Tensor], length: int) -> None:
        vars(self).update(tensors)
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def __getitem__(self, name: str) -> Tensor:
        return vars(self)[name]

    def __setitem__(self, name: str, tensor: Tensor) -> None:
        vars(self)[name] = tensor

    def to(self, device: torch.device | str) -> Self:
        return type(self)({name: tensor.to(device) for name, tensor in vars(self).items()}, len(self))

    @property
    def shapes(self) -> tuple[torch.Size, ...]:
        return tuple(tensor.shape for tensor in vars(self).values())

    @property
    def bytes(self) -> int:
        return sum(tensor.nbytes for tensor in vars(self).values())

    @property
    def edits(self) -> int:
        """Grows whenever a tensor is changed in place."""
        return sum(tensor._version for tensor in vars(self).values())


class Inputs(ABC):
    """Builds a model's batches on the CPU, for training, evaluation and recommendation alike.

    A target is a row of a check-in table. Its inputs may come from its user's earlier rows and from the city.
    """

    needs: ClassVar[type[Settings]] = Settings
    """What the model's settings must extend."""
    makes: ClassVar[type[Batch]] = Batch

    def __init__(self, settings: Settings, city: City, trained_users: Bools) -> None:
        self.settings, self.city = settings, city
        self.training = city.crowd
        self.timed = settings.use_query_time
        """Whether a batch may tell the time of its targets."""
        self.asking = AS_IN_EVALUATION
        self.pads = False
        """Whether batches come in few shapes, as replayed steps need."""
        self._trained = np.r_[trained_users, False]

    def room(self, count: int, factor: int = 2) -> int:
        """The length of an axis that holds `count` things: as many or, if it `pads`, the next power of `factor`."""
        length = 1 if self.pads else int(count)
        while length < count:
            length *= factor
        return length

    def user_rows(self, user: Ints) -> Ints:
        """Users as the weights know them: 0 for one who had no training check-in."""
        return np.where(self._trained.take(user, mode="clip"), user, 0)

    def training_targets(self) -> Ints:
        return np.flatnonzero(np.arange(len(self.training)) > self.training.first)

    def plan(self, checkins: Checkins, targets: Ints, size: int, rng: np.random.Generator | None) -> list[Ints]:
        """Batches of about `size`, as positions in `targets`. Training passes `rng`, and shuffles the batches."""
        order = np.arange(len(targets)) if rng is None else rng.permutation(len(targets))
        return np.split(order, np.arange(size, len(order), size))

    @abstractmethod
    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        """The arrays of one batch. They hold no labels."""

    def batch(
        self, checkins: Checkins, targets: Ints, training: bool = False, asking: Asking = AS_IN_EVALUATION
    ) -> Batch:
        """What the model may read about some targets."""
        inputs = self
        if any(said is not None for said in (asking.timed, asking.wanted, asking.position)):
            inputs = copy.copy(self)
            inputs.asking = asking
            if asking.timed is not None and self.settings.reads_moment == "optionally":
                inputs.timed = asking.timed
        arrays = inputs(checkins, targets, training).items()
        narrowed = ((name, array.astype(np.float32) if array.dtype == np.float64 else array) for name, array in arrays)
        return self.makes({name: torch.from_numpy(array) for name, array in narrowed}, len(targets))
