"""What our models share: RecBole's interface on top of one method, `full_sort_predict`."""

from typing import Any, ClassVar

import torch.nn.functional as F
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor

from recbole_asthn.batches.base import Inputs
from recbole_asthn.batches.windows import WindowInputs

# The logit of a POI that is ruled out. It is finite, because a score that is not finite is an error.
EXCLUDED = -1e4


class NextPoiModel(SequentialRecommender):
    """In docstrings, a batch has B windows of L steps and N targets; there are V POIs; vectors have size d."""

    input_type = InputType.POINTWISE
    inputs: ClassVar[type[Inputs]] = WindowInputs

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.n_users = dataset.user_num

    def full_sort_predict(self, batch: Interaction) -> Tensor:
        """(N, V) scores."""
        raise NotImplementedError

    def calculate_loss(self, batch: Interaction) -> Tensor:
        return F.cross_entropy(self.full_sort_predict(batch)[:, 1:], batch[self.ITEM_ID] - 1)

    def predict(self, batch: Interaction) -> Tensor:
        return self.full_sort_predict(batch).gather(1, batch[self.ITEM_ID][:, None])[:, 0]
