"""A city: the check-ins, the catalogue, and what is counted from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import cast

from recbole_asthn.checkins.table import Checkins, Pois


@dataclass(frozen=True, eq=False)
class City:
    """All that a model may know of a place, apart from its weights and the history of whoever is asking."""

    crowd: Checkins
    """The check-ins that may be counted. In training and evaluation, those of the training part."""
    _counts: dict[Hashable, object] = field(default_factory=dict, init=False, repr=False)

    @property
    def pois(self) -> Pois:
        return self.crowd.pois

    def counted[T](self, count: Callable[..., T], *arguments: Hashable) -> T:
        """`count(crowd, *arguments)`, computed once for a model and its inputs."""
        if (key := (count, *arguments)) not in self._counts:
            self._counts[key] = count(self.crowd, *arguments)
        return cast(T, self._counts[key])
