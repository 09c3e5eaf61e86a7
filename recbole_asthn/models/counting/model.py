"""UserFrequency, UserRecency and UserMarkov. They have no parameters and no training."""

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_asthn.batches.base import Arrays, Inputs
from recbole_asthn.batches.windows import pack
from recbole_asthn.checkins.table import DAY, Checkins, Ints, spans
from recbole_asthn.models.base import NextPoiModel

VISITS_PER_BATCH = 2**21


class VisitWeights(Inputs):
    """Each earlier visit of each target's user, with its weight. A model without a setting lacks that term."""

    def plan(self, checkins: Checkins, targets: Ints, size: int, rng: np.random.Generator | None) -> list[Ints]:
        cost = np.maximum(targets - checkins.first[targets], VISITS_PER_BATCH / size)
        return pack(np.arange(len(targets)), np.arange(len(targets)), VISITS_PER_BATCH, cost)

    def __call__(self, checkins: Checkins, targets: Ints, training: bool) -> Arrays:
        first = checkins.first[targets]
        visit, owner = spans(first, targets), np.repeat(np.arange(len(targets)), targets - first)
        current = targets[owner] - 1
        weight = np.ones(len(visit))
        if half_life := self.config["half_life_days"]:
            age = (checkins.time[current] - checkins.time[visit]) / DAY
            weight = np.exp2(-age / half_life)
            if strength := self.config["transition_weight"]:
                followed = (visit > first[owner]) & (checkins.poi[visit - 1] == checkins.poi[current])
                weight += strength * followed * np.exp2(-age / self.config["transition_half_life_days"])
        cells, cell = np.unique(owner * len(checkins.pois) + checkins.poi[visit], return_inverse=True)
        # The floor keeps a POI last visited years ago ahead of one never visited.
        return {"cell": cells, "weight": np.maximum(np.bincount(cell, weight), 1e-30), "visits": targets - first}


class UserFrequency(NextPoiModel):
    """The user's visit counts."""

    inputs = VisitWeights

    def full_sort_predict(self, batch: Interaction) -> Tensor:
        scores = torch.zeros(len(batch["visits"]), self.n_items, device=self.device)
        return scores.put_(batch["cell"], batch["weight"])


class UserRecency(UserFrequency):
    """Visit counts in which a visit's weight halves every `half_life_days`."""


class UserMarkov(UserRecency):
    """Recency, plus the user's own transitions from the current POI."""
