"""Spatiotemporal interval encoding (section 4.1.2): a decay factor, a bin, and the bin's sinusoidal code."""

import numpy as np
from torch import Tensor, nn

from recbole_asthn.models.layers import sinusoids


class IntervalEncoding(nn.Module):
    """TIE or SIE. With the decay factor (TDF, SDF) `f = 1 - exp(-x / scale)`; without it, `f = x / scale`."""

    codes: Tensor

    def __init__(self, bins: int, size: int, scale: float, decay: bool) -> None:
        super().__init__()
        self.bins, self.scale, self.decay = bins, scale, decay
        self.register_buffer("codes", sinusoids(bins, size), persistent=False)

    def bin(self, interval: Tensor) -> Tensor:
        """floor(f x bins), in the shape of `interval`."""
        if self.decay:
            scaled = (interval * (-1 / self.scale)).clamp_(min=-20).exp_().mul_(-self.bins).add_(self.bins)
        else:
            scaled = interval * (self.bins / self.scale)
        return scaled.clamp_(max=self.bins - 1).long()

    def edges(self) -> np.ndarray:
        """The interval at which each bin after the first starts."""
        factor = np.arange(1, self.bins) / self.bins
        return self.scale * (-np.log1p(-factor) if self.decay else factor)

    def forward(self, interval: Tensor) -> Tensor:
        """(...) intervals -> (..., d) codes."""
        return nn.functional.embedding(self.bin(interval), self.codes)
