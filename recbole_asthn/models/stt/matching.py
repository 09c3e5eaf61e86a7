"""Spatiotemporal matching (section 4.3), without its POIs x steps x d tensor."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recbole_asthn.checkins.table import Pois
from recbole_asthn.models.layers import points_of, squared_km
from recbole_asthn.models.stt.intervals import IntervalEncoding
from recbole_asthn.models.stt.near import Strips

# When all POIs are scored step by step, this many (step, POI) pairs are held at a time.
PAIRS_PER_PASS = 2**25


@dataclass
class Trajectories:
    """B windows of L steps, each asked about at T of them."""

    poi: Tensor
    """(B, L)"""
    hidden: Tensor
    """(B, L, h) the LSTM's states."""
    intervals: Tensor
    """(B, L, 2d) [TIE; SIE]."""
    attention: Tensor
    """(B, T, L) alpha, zero on the steps that a query does not see."""
    lag: Tensor
    """(B, T, L) steps back from each query."""
    seen: Tensor
    """(B, T, L)"""


class SpatiotemporalMatching(nn.Module):
    """score(v) = sum_t W_S[t] <proj([alpha_t h_t; TIE_t / m; SIE_t / m]), [e_v; SIE(distance(v, poi_t))]>.

    There are m steps, and t counts back from the latest. `proj` is linear, so each step gives two terms, one for
    h_t and one for its intervals, that only need a weight per query. A term's distance half is a table by bin.
    """

    points: Tensor

    def __init__(self, hidden_size: int, size: int, length: int, sie: IntervalEncoding, pois: Pois) -> None:
        super().__init__()
        self.from_hidden = nn.Linear(hidden_size, 2 * size, bias=False)
        self.from_intervals = nn.Linear(2 * size, 2 * size)
        self.step_weight = nn.Parameter(torch.ones(length))
        self.sie = sie
        self.register_buffer("points", points_of(pois), persistent=False)
        self.strips = Strips(self.points.numpy(), sie.edges())

    def forward(self, steps: Trajectories, embeddings: Tensor, candidates: Tensor | None) -> Tensor:
        """(B, T, C) scores of (B, C) candidates, or (B, T, V) of all POIs."""
        lag = steps.lag.clamp(0, len(self.step_weight) - 1)
        step_weight = self.step_weight.expand(*lag.shape[:2], -1).gather(2, lag)
        uniform = steps.seen / steps.seen.sum(2, keepdim=True)
        weight = torch.cat([step_weight * steps.attention, step_weight * uniform], 2)  # (B, T, 2L)
        terms = torch.cat([self.from_hidden(steps.hidden), self.from_intervals(steps.intervals)], 1)
        for_poi, for_distance = terms.chunk(2, dim=2)
        query, by_bin = weight @ for_poi, for_distance @ self.sie.codes.T  # (B, T, d), (B, 2L, bins)
        if candidates is not None:
            by_poi = query @ F.embedding(candidates, embeddings).mT
            return by_poi + self._by_step(weight, by_bin, steps.poi, self.points[:, candidates])
        if self.training or torch.is_grad_enabled() or query.device.type != "cpu":
            pieces = self.points[:, None].split(max(PAIRS_PER_PASS // steps.poi.numel(), 64), 2)
            return query @ embeddings.T + torch.cat([self._by_step(weight, by_bin, steps.poi, p) for p in pieces], 2)
        # Most POIs are in the last bin from every step, so start them all there and correct the near ones.
        scores = (query @ embeddings.T).add_(weight @ by_bin[:, :, -1:])
        parts = weight, by_bin - by_bin[:, :, -1:], steps.poi
        self.strips.add(scores.numpy(), *(part.contiguous().numpy() for part in parts))
        return scores

    def _by_step(self, weight: Tensor, by_bin: Tensor, poi: Tensor, points: Tensor) -> Tensor:
        """One look-up per step and candidate, shared by all queries: the cheap way when there are many."""
        bins = self.sie.bin(squared_km(self.points[:, poi, None], points[:, :, None]).sqrt_())  # (B, L, C)
        looked_up = by_bin.unflatten(1, (2, -1)).gather(3, bins[:, None].expand(-1, 2, -1, -1))
        return weight @ looked_up.flatten(1, 2)
