"""Spatio-temporal-context adaptive fusion (section 4.3). All tensors are (G, K, d); `real`, (G, K), masks padding."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recbole_asthn.models.asthn.hgnn import HypergraphConvolution


def min_max(x: Tensor, real: Tensor) -> Tensor:
    """Eq. 9, over each graph's whole matrix."""
    with torch.no_grad():  # finding the two rows first keeps the backward pass off all the others
        lowest = x.amin(2).masked_fill_(~real, torch.inf).argmin(1)
        highest = x.amax(2).masked_fill_(~real, -torch.inf).argmax(1)
    rows = x.gather(1, torch.stack([lowest, highest], 1)[:, :, None].expand(-1, -1, x.shape[2]))
    low, high = rows.amin((1, 2), keepdim=True), rows.amax((1, 2), keepdim=True)
    return (x - low) * (high - low + 1e-6).reciprocal()


class ViewAttention(nn.Module):
    """Eq. 8 to 10: align a view, normalise it, and let its vertices attend to each other."""

    def __init__(self, size: int, skip: bool) -> None:
        super().__init__()
        self.align = nn.Linear(size, size)
        self.query, self.key, self.value = (nn.Linear(size, size, bias=False) for _ in range(3))
        self.skip = skip
        # Normalised vertices are much alike, so torch's default start attends evenly and makes them all the same.
        # Equal, large query and key maps that ignore the common offset start each vertex attending to its like.
        start = nn.init.orthogonal_(torch.empty(size, size))
        start -= start.mean(1, keepdim=True)
        for layer, gain in ((self.query, 15), (self.key, 15), (self.value, 4)):
            layer.weight = nn.Parameter(gain * start)

    def forward(self, view: Tensor, real: Tensor) -> Tensor:
        z = min_max(self.align(view), real)[:, None]
        attended = F.scaled_dot_product_attention(self.query(z), self.key(z), self.value(z), real[:, None, None])
        return (attended + z if self.skip else attended)[:, 0]


class Path(nn.Module):
    """Eq. 11: mix a temporal view with the spatial one vertex by vertex, then propagate over both hypergraphs."""

    def __init__(self, size: int, dropout: float, skip: bool) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * size, 2)
        self.convolution = HypergraphConvolution(size, dropout, skip)

    def forward(self, temporal: Tensor, spatial: Tensor, factor: Tensor) -> Tensor:
        alpha = self.mix(torch.cat([temporal, spatial], 2)).softmax(2)[:, :, :1]
        return self.convolution(torch.lerp(spatial, temporal, alpha), factor)


class GatedFusion(nn.Module):
    """Eq. 12."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * size, size)

    def forward(self, time_geo: Tensor, hour_geo: Tensor) -> Tensor:
        return torch.lerp(hour_geo, time_geo, self.gate(torch.cat([time_geo, hour_geo], 2)).sigmoid())
