"""Hypergraph convolution (eq. 7), for G hypergraphs of K vertices and E hyperedges."""

import torch
from torch import Tensor, nn

from recbole_asthn.models.layers import Dropout


def propagation_factor(incidence: Tensor, weight: Tensor | None = None) -> Tensor:
    """F, (G, K, E), such that F F^T = Dv^-1/2 H W De^-1 H^T Dv^-1/2. `weight` is the diagonal of W, (G, E)."""
    weight = torch.ones_like(incidence[:, 0]) if weight is None else weight
    vertex_degree = incidence @ weight[:, :, None]
    edge_scale = (weight / incidence.sum(1).clamp(min=1)).sqrt()
    return (incidence * vertex_degree.clamp(min=1e-12).rsqrt()).mul_(edge_scale[:, None])


class HypergraphConvolution(nn.Module):
    """(G, K, d) -> (G, K, d): ReLU(F F^T E Theta), plus E itself with `skip`."""

    def __init__(self, size: int, dropout: float, skip: bool) -> None:
        super().__init__()
        self.theta = nn.Linear(size, size, bias=False)
        nn.init.kaiming_normal_(self.theta.weight)
        self.dropout, self.skip = Dropout(dropout), skip

    def forward(self, vertices: Tensor, factor: Tensor) -> Tensor:
        convolved = self.dropout(self.theta(factor @ (factor.mT @ vertices)).relu_())
        return convolved + vertices if self.skip else convolved


class HGNN(nn.Module):
    """Section 4.2.4: the encoder of one view."""

    def __init__(self, size: int, layers: int, dropout: float, skip: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(HypergraphConvolution(size, dropout, skip) for _ in range(layers))

    def forward(self, vertices: Tensor, factor: Tensor) -> Tensor:
        for layer in self.layers:
            vertices = layer(vertices, factor)
        return vertices
