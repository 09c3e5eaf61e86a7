"""In training, a sample stands in for the POIs that are neither the user's own nor shortlisted."""

import numpy as np

from recbole_asthn.checkins.table import Floats, Ints
from recbole_asthn.models.haunt.crowd import Crowd


def sample_rest(crowd: Crowd, here: Ints, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """(N, count) POIs, and how many POIs each stands for.

    Half are drawn by popularity. The others lie along the curve from `here`, about as often 1 to 10 places away as
    100 to 1,000, so that the user's street and city are both covered however large the world is.
    """
    size, entries, by_popularity = len(crowd.curve), len(crowd.visitors.poi), count // 2
    shape = (len(here), count - by_popularity)
    steps = np.exp(rng.random(shape) * np.log(size + 1)).astype(np.int64) * rng.choice([-1, 1], shape)
    origin = crowd.place_on_curve[here, None]
    popular = crowd.visitors.poi[rng.integers(entries, size=(len(here), by_popularity))]
    pois = np.concatenate([crowd.curve[(origin + steps) % size], popular], axis=1)
    ahead = (crowd.place_on_curve[pois] - origin) % size
    along = sum(np.log1p(1 / np.where(way == 0, size, way)) for way in (ahead, -ahead % size)) / (2 * np.log(size + 1))
    visitors = crowd.visitors.bounds[pois + 1] - crowd.visitors.bounds[pois]
    return pois, 1 / (shape[1] * along + by_popularity * visitors / entries)
