"""The distance term of matching when all POIs are ranked on a CPU. Only those within reach of a step are visited."""

import numpy as np

from recbole_asthn.compiling import jit


class Strips:
    """The POIs in order along their widest axis, where those near a point lie in one run."""

    def __init__(self, points: np.ndarray, edges: np.ndarray) -> None:
        """(3, V) kilometres, and the distances at which each bin after the first starts."""
        axis, reach = points[np.ptp(points, axis=1).argmax()], edges.max(initial=0)
        self.points, self.order = points, axis.argsort()
        self.sorted_points = np.ascontiguousarray(points[:, self.order])
        along = axis[self.order]
        self.starts, self.stops = along.searchsorted(axis - reach), along.searchsorted(axis + reach, "right")
        self.squared_edges = np.square(edges).astype(points.dtype)

    def add(self, scores: np.ndarray, weight: np.ndarray, by_bin: np.ndarray, poi: np.ndarray) -> None:
        """To (B, T, V) `scores`, the (B, 2L, bins) terms of (B, L) steps, by (B, T, 2L) weights. The last bin is 0."""
        if len(self.squared_edges):
            strips = self.order, self.sorted_points, self.starts, self.stops, self.squared_edges
            _add(scores, weight, by_bin, poi, self.points, *strips)


@jit(nogil=True)
def _add(
    scores: np.ndarray,
    weight: np.ndarray,
    by_bin: np.ndarray,
    poi: np.ndarray,
    points: np.ndarray,
    order: np.ndarray,
    sorted_points: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    squared_edges: np.ndarray,
) -> None:
    (windows, queries, _), length, bins = scores.shape, poi.shape[1], by_bin.shape[2]
    table, is_done = np.empty(bins, by_bin.dtype), np.empty(length, np.bool_)
    near, near_bin = np.empty(len(order), np.uint32), np.empty(len(order), np.uint32)
    terms = np.empty(2 * length, np.uint32)
    for window in range(windows):
        is_done[:] = False
        for first in range(length):
            place, merged, count = poi[window, first], 0, 0
            if is_done[first]:
                continue
            for step in range(first, length):
                if poi[window, step] == place:
                    is_done[step], terms[merged], terms[merged + 1] = True, step, length + step
                    merged += 2
            x, y, z = points[0, place], points[1, place], points[2, place]
            for at in range(starts[place], stops[place]):
                squared = (sorted_points[0, at] - x) ** 2 + (sorted_points[1, at] - y) ** 2
                squared += (sorted_points[2, at] - z) ** 2
                if squared < squared_edges[-1]:
                    passed = np.int32(0)
                    for edge in range(bins - 1):
                        passed = np.int32(passed + (squared >= squared_edges[edge]))
                    near[count], near_bin[count] = order[at], passed
                    count += 1
            for query in range(queries):
                table[:] = 0
                for term in terms[:merged]:
                    share = weight[window, query, term]
                    for one in range(bins):
                        table[one] += share * by_bin[window, term, one]
                for pair in range(count):
                    scores[window, query, near[pair]] += table[near_bin[pair]]
