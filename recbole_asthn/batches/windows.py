"""Windows: runs of one user's check-ins from which one causal pass predicts many targets.

A user's targets are cut into blocks of `window_size`, counted from the user's first check-in, and each block is read
together with the `context_size` check-ins before it. What a target sees thus depends on its place in the history
alone, so it scores the same in training, in evaluation and on its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recbole_asthn.batches.base import Arrays, Inputs
from recbole_asthn.checkins.table import Bools, Checkins, Ints, spans


@dataclass(frozen=True, eq=False)
class Windows:
    """B windows of at most L steps, padded on the right, that predict N targets."""

    start: Ints
    """(B,) the first row of the check-in table that each window reads."""
    stop: Ints
    """(B,) its last target, which it does not read."""
    window: Ints
    """(N,) each target's window."""
    step: Ints
    """(N,) the step of the check-in just before each target."""

    @cached_property
    def real(self) -> Bools:
        """(B, L) false on padding."""
        length = self.stop - self.start
        return np.arange(length.max()) < length[:, None]

    @cached_property
    def rows(self) -> Ints:
        """(B, L) rows of the check-in table; padding repeats the window's last."""
        return np.minimum(self.start[:, None] + np.arange(self.real.shape[1]), self.stop[:, None] - 1)


def block_starts(checkins: Checkins, targets: Ints, size: int) -> Ints:
    """The row just before the first target of each target's block. It identifies the block."""
    first = checkins.first[targets]
    return first + (targets - first - 1) // size * size


def cut_windows(checkins: Checkins, targets: Ints, size: int, context: int, shared: bool = True) -> Windows:
    """The windows of some targets. Without `shared`, every target gets a copy of its own."""
    blocks = block_starts(checkins, targets, size)
    window = np.arange(len(targets))
    if shared:
        blocks, window = np.unique(blocks, return_inverse=True)
    start, stop = np.maximum(blocks - context, checkins.first[blocks]), np.zeros_like(blocks)
    np.maximum.at(stop, window, targets)
    return Windows(start, stop, window, targets - 1 - start[window])


def pack(group: Ints, order: Ints, size: float, cost: Any = None) -> list[Ints]:
    """Positions in `group`, as batches that keep each group whole and take the groups in `order`.

    A batch ends once its groups have cost `size`; by default a group costs its number of members.
    """
    cost = (np.bincount(group) if cost is None else cost)[order]
    batch = np.empty(len(order), np.int64)
    batch[order] = (np.cumsum(cost) - cost) // size
    positions = np.argsort(batch[group], kind="stable")
    return np.split(positions, np.flatnonzero(np.diff(batch[group][positions])) + 1)


def pack_alike(group: Ints, width: Any, size: float, cost: Any, rng: np.random.Generator | None) -> list[Ints]:
    """Like `pack`, with groups of about the same `width` together, so that little of a batch is padding."""
    if rng is None:
        return pack(group, np.argsort(width, kind="stable"), size, cost)
    batches = pack(group, np.argsort(width * rng.lognormal(0, 0.1, len(width))), size, cost)
    return [batches[index] for index in rng.permutation(len(batches))]


def side_by_side(group: Ints) -> tuple[Ints, Ints]:
    """Lay N members out by group: (G, T) positions, padded with 0, and (N,) indexes into that table flattened."""
    order, count = np.argsort(group, kind="stable"), np.bincount(group)
    flat = np.empty_like(group)
    flat[order] = group[order] * count.max() + spans(np.zeros_like(count), count)
    table = np.zeros(len(count) * count.max(), np.int64)
    table[flat] = np.arange(len(group))
    return table.reshape(len(count), -1), flat


def queries(windows: Windows) -> Arrays:
    """Each window's targets side by side, at most T, so that they can meet its steps in one matrix product.

    (B, T): `query_target`, a position among the N targets, and `query_step`, that target's step.
    (N,): `query`, each target's index in a flattened (B, T).
    """
    members, query = side_by_side(windows.window)
    return {"query_target": members, "query_step": windows.step[members], "query": query}


class WindowInputs(Inputs):
    """The arrays that every window model gets.

    (B,): `user`. (B, L): `poi` (0 on padding), `gap` (seconds) and `hop` (km) since the previous check-in,
    `week_hour` (local, from Monday 00:00) and `elapsed` (seconds since the window began).
    (N,): `window`, `step`, and `last`, the index of that step in a flattened (B, L).
    With `use_query_time`, also (N,): `query_gap` and `query_week_hour`, of the moment asked about.
    In training, if the model has the setting `recency_power`, also (N,): `importance`, a weight for each loss.
    """

    def __init__(self, config: Any, training: Checkins) -> None:
        super().__init__(config, training)
        self.window_size, self.context_size = config["window_size"], config["context_size"]

    def plan(self, checkins: Checkins, targets: Ints, size: int, rng: np.random.Generator | None) -> list[Ints]:
        blocks, window = np.unique(block_starts(checkins, targets, self.window_size), return_inverse=True)
        stop = np.zeros_like(blocks)
        np.maximum.at(stop, window, targets)
        length = stop - np.maximum(blocks - self.context_size, checkins.first[blocks])
        # A window costs its steps as well as its targets. In evaluation it may have only one target, and ranking
        # every POI makes padded targets dearer than padded steps.
        count = np.bincount(window)
        width = length if rng else count + length / (length.max() + 1)
        return pack_alike(window, width, size, np.maximum(count, length / 16), rng)

    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        return self.read(
            checkins, targets, cut_windows(checkins, targets, self.window_size, self.context_size), training
        )

    def read(self, checkins: Checkins, targets: Ints, windows: Windows, training: bool) -> Arrays:
        """A model that needs more arrays extends this."""
        rows, real = windows.rows, windows.real
        arrays = {
            "user": self.user_rows(checkins.user[windows.start]),
            "poi": checkins.poi[rows] * real,
            "gap": checkins.gap[rows] * real,
            "hop": checkins.hop[rows] * real,
            "week_hour": checkins.week_hour[rows],
            "elapsed": checkins.time[rows] - checkins.time[windows.start, None],
            "window": windows.window,
            "step": windows.step,
            "last": windows.window * rows.shape[1] + windows.step,
        }
        if self.config["use_query_time"]:
            arrays |= {"query_gap": checkins.gap[targets], "query_week_hour": checkins.week_hour[targets]}
        if training and self.config["recency_power"] is not None:
            arrays["importance"] = self._importance[targets]
        return arrays

    @cached_property
    def _importance(self) -> np.ndarray:
        """A user's latest targets count most, which also keeps heavy users from drowning out the rest."""
        user = self.training.user
        later = np.searchsorted(user, user, "right") - 1 - np.arange(len(user))
        weight = (1 + later / 16) ** -self.config["recency_power"]
        return weight / weight.mean()
