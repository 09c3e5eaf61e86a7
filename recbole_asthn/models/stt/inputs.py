"""STT's batches: windows, their targets side by side, and candidates for the balanced sampler."""

from functools import cached_property

import numpy as np

from recbole_asthn.batches.base import Arrays
from recbole_asthn.batches.candidates import CandidateSampler
from recbole_asthn.batches.windows import WindowInputs, Windows, queries
from recbole_asthn.checkins.table import Checkins, Ints


class SttInputs(WindowInputs):
    """Adds `queries`.

    For the balanced sampler, also (B, C) `candidates`, marked as the window's `own` POIs or as a `negative`.
    """

    @cached_property
    def sampler(self) -> CandidateSampler:
        return CandidateSampler(self.training.pois, self.config["nearby_negatives"], self.config["r"])

    def read(self, checkins: Checkins, targets: Ints, windows: Windows, training: bool) -> Arrays:
        arrays = super().read(checkins, targets, windows, training) | queries(windows)
        if training and self.config["loss"] == "balanced":
            sample = self.sampler(checkins, targets, windows)
            candidates, drawn = sample["candidates"], sample["drawn"]
            own = (candidates[:, :, None] == np.c_[arrays["poi"], checkins.poi[windows.stop]][:, None]).any(2)
            negative = ~own & (np.cumsum(drawn, axis=1) <= self.config["r"])
            arrays |= {"candidates": candidates, "label": sample["label"], "own": own, "negative": negative}
        return arrays
