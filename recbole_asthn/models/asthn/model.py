"""ASTHN: three hypergraph views, two paths, a gate, and an ST-GRU that ranks the user's own POIs."""

from typing import Any

import torch
import torch.nn.functional as F
from recbole.data.interaction import Interaction
from torch import Tensor, nn

from recbole_asthn.models.asthn.fusion import GatedFusion, Path, ViewAttention
from recbole_asthn.models.asthn.hgnn import HGNN, propagation_factor
from recbole_asthn.models.asthn.inputs import AsthnInputs
from recbole_asthn.models.asthn.st_gru import STGRU
from recbole_asthn.models.base import EXCLUDED, NextPoiModel
from recbole_asthn.models.layers import Dropout, at_steps, embedding


class ASTHN(NextPoiModel):
    inputs = AsthnInputs

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        size, dropout, skip = config["embedding_size"], config["dropout_prob"], config["skip_connections"]
        temporal = [view for view in ("time", "hour") if config[f"use_{view}_geo"]]
        views = [*temporal, "space"] if temporal else []
        self.poi = embedding(self.n_items, size, config["initializer_range"])
        self.hgnn = nn.ModuleDict({view: HGNN(size, config["n_layers"], dropout, skip) for view in views})
        self.attention = nn.ModuleDict({view: ViewAttention(size, skip) for view in views})
        self.paths = nn.ModuleDict({view: Path(size, dropout, skip) for view in temporal})
        self.fusion = GatedFusion(size) if len(temporal) == 2 else None
        self.st_gru = STGRU(size, config["hidden_size"], config["log_intervals"])
        self.gru_dropout = Dropout(config["gru_dropout_prob"])
        self.output = nn.Linear(config["hidden_size"], size, bias=False)
        self.temperature, self.hour_weight_scale = config["temperature"], config["hour_weight_scale"]

    def encode_pois(self, batch: Interaction) -> Tensor:
        """Eq. 7 to 12: E^f, (G, K, d). With both paths off, the plain embeddings."""
        initial, real = self.poi(batch["vertex_poi"]), batch["vertex_poi"] > 0
        if not self.paths:
            return initial
        incidence = {view: batch[f"{view}_incidence"].float() for view in self.hgnn}
        views = {
            view: self.attention[view](hgnn(initial, propagation_factor(incidence[view])), real)
            for view, hgnn in self.hgnn.items()
        }
        ones = torch.ones_like(initial[:, :, 0])
        weights = {"time": ones, "hour": batch["hour_weight"] * self.hour_weight_scale}
        outputs = []
        for view, path in self.paths.items():
            both = torch.cat([incidence[view], incidence["space"]], 2)
            factor = propagation_factor(both, torch.cat([weights[view], ones], 1))
            outputs.append(path(views[view], views["space"], factor))
        return self.fusion(*outputs) if self.fusion else outputs[0]

    def score_own_pois(self, batch: Interaction) -> Tensor:
        """Eq. 13 to 19: (N, K) log-probabilities of the vertices of each target's graph."""
        pois = self.encode_pois(batch)
        states = self.st_gru(at_steps(pois, batch["vertex"]), batch["gap"], batch["hop"])
        query = self.output(self.gru_dropout(at_steps(states, batch["last"]))) / self.temperature
        logits = (F.embedding(batch["members"], query) @ pois.mT).masked_fill(batch["vertex_poi"][:, None] == 0, -1e30)
        return at_steps(logits, batch["member"]).log_softmax(1)

    def calculate_loss(self, batch: Interaction) -> Tensor:
        return F.nll_loss(self.score_own_pois(batch), batch["label"])

    def full_sort_predict(self, batch: Interaction) -> Tensor:
        """The user's own POIs come first. All others tie, and so follow by training popularity."""
        own = batch["vertex_poi"][batch["member"] // batch["members"].shape[1]]
        scores = self.score_own_pois(batch).clamp(min=EXCLUDED / 2)
        return scores.new_full((len(own), self.n_items), EXCLUDED).scatter_(1, own, scores)
