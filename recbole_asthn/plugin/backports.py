"""Repairs for recbole 1.2.0. Each changes one of its modules as it is imported."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from recbole_asthn.plugin import tables

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class _OneHot:
    """Stands for the (N, length, POIs) one-hot form of `items`, as the right side of a matrix product."""

    items: "Tensor"
    pois: int

    @classmethod
    def __torch_function__(
        cls, _product: object, _types: object, sides: tuple["Tensor", "_OneHot"], _options: object = None
    ) -> "Tensor":
        """(N, 1, POIs) from (N, 1, length) weights."""
        weights, one_hot = sides
        return weights.new_zeros(len(weights), 1, one_hot.pois).scatter_add(2, one_hot.items[:, None], weights)


def _without_one_hot(repeatnet: Any) -> None:
    repeatnet.build_map = lambda items, _device, max_index: _OneHot(items, max_index)


def _dropout_in_training_only(ngcf: Any) -> None:
    """NGCF makes a new dropout layer for each pass, which `eval()` never reaches, so its scores are random."""

    def keep(model: Any, rate: float) -> None:
        model._message_dropout = rate

    ngcf.NGCF.message_dropout = property(lambda model: model._message_dropout if model.training else 0.0, keep)


def _report_to_current_ray(quick_start: Any) -> None:
    """`objective_function` passes its metrics as keywords, and Ray now takes a dict."""
    tune = quick_start.tune
    quick_start.tune = SimpleNamespace(report=lambda **metrics: tune.report(metrics))


HOOKS: dict[str, Callable[[Any], None]] = {
    "recbole.data.dataset.dataset": tables.repair,
    "recbole.model.sequential_recommender.repeatnet": _without_one_hot,
    "recbole.model.general_recommender.ngcf": _dropout_in_training_only,
    "recbole.quick_start.quick_start": _report_to_current_ray,
}
