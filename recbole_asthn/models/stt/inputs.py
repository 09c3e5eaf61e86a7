"""STT's batches: windows, their targets side by side, and candidates for the balanced sampler."""

from functools import cached_property

import numpy as np

from recbole_asthn.batches.base import Arrays
from recbole_asthn.batches.candidates import CandidateSampler
from recbole_asthn.batches.windows import WindowInputs, Windows, side_by_side
from recbole_asthn.checkins.table import Checkins, Ints
from recbole_asthn.models.base import EXCLUDED


class SttInputs(WindowInputs):
    """Adds `query_step` (B, T), the `step` of each window's targets, and `query` (N,), each target's place in it."""

    @cached_property
    def sampler(self) -> CandidateSampler:
        nearby = self.config["r"] // 2 if self.config["negatives"] == "nearby" else 0
        return CandidateSampler(self.training.pois, nearby, self.config["r"] - nearby)

    def read(self, checkins: Checkins, targets: Ints, windows: Windows, training: bool) -> Arrays:
        arrays = super().read(checkins, targets, windows, training)
        members, arrays["query"] = side_by_side(windows.window)
        arrays["query_step"] = windows.step[members]
        if training and self.config["loss"] == "balanced":
            arrays |= self.sampler(checkins, targets, windows)
            if self.config["negatives"] == "uniform":
                counted = arrays["drawn"] & (np.cumsum(arrays["drawn"], axis=1) <= self.config["r"])
                arrays["log_weight"] = np.where(counted, 0.0, EXCLUDED)
        return arrays
