"""What every model here shares: RecBole's interface on top of two methods, `build` and `full_sort_predict`."""

from typing import Any, ClassVar

from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor

from recbole_asthn import settings as schemas
from recbole_asthn.batches.base import Batch, Inputs
from recbole_asthn.batches.windows import WindowInputs
from recbole_asthn.checkins.city import City
from recbole_asthn.checkins.table import Checkins
from recbole_asthn.models.softmax import cross_entropy

# The logit of a POI that is ruled out. It is finite, because a score that is not finite is an error.
EXCLUDED = -1e4


class NextPoiModel[B: Batch](SequentialRecommender):
    """In docstrings, a batch has B windows of L steps and N targets; there are V POIs; vectors have size d."""

    Settings: ClassVar[type[schemas.Settings]] = schemas.WindowSettings
    inputs: ClassVar[type[Inputs]] = WindowInputs
    input_type = InputType.POINTWISE
    n_items: int
    """V. Index 0 is padding, of users too."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.settings: schemas.Settings = config.settings
        self.n_users: int = dataset.user_num
        self.trained_on: Checkins = dataset.split.training
        """For what must stay as the weights knew it, while the city moves on."""
        self.build(dataset.city)

    def build(self, city: City) -> None:
        """Make the layers. Keep what comes from `city` in buffers that are not persistent: it is no weight."""

    def full_sort_predict(self, batch: B) -> Tensor:
        """(N, V) scores."""
        raise NotImplementedError

    def calculate_loss(self, batch: B) -> Tensor:
        return cross_entropy(self.full_sort_predict(batch), batch.truth)

    def logits(self, batch: B, scores: Tensor) -> Tensor | None:
        """(N, V) whose softmax is each POI's probability. A model with a loss of its own says whether it has any."""
        learns = next(self.parameters(), None) is not None
        return scores if learns and type(self).calculate_loss is NextPoiModel.calculate_loss else None

    def predict(self, batch: B) -> Tensor:
        return self.full_sort_predict(batch).gather(1, batch[self.ITEM_ID][:, None])[:, 0]
