"""RecBole's sampler of negatives, without its Python set for every row."""

import numpy as np
import torch
from recbole.sampler import RepeatableSampler

from recbole_asthn.checkins.table import Ints


class NegativeSampler(RepeatableSampler):
    def sample_by_user_ids(self, user_ids: Ints, item_ids: Ints, num: int) -> torch.Tensor:
        """`num` POIs other than each of `item_ids`."""
        if self.distribution != "uniform":
            return super().sample_by_user_ids(user_ids, item_ids, num)
        visited, pois = np.tile(item_ids, num), self.item_num - 1
        return torch.from_numpy((visited - 1 + np.random.randint(1, max(pois, 2), len(visited))) % pois + 1)
