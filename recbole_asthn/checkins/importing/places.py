"""Coordinates, and one description of each POI from the many rows that mention it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recbole_asthn.checkins.importing.cells import Labels, as_numbers, is_empty
from recbole_asthn.checkins.importing.sheet import Sheet
from recbole_asthn.checkins.table import LATITUDE, LONGITUDE, POI, Floats, Ints


def read_coordinates(sheet: Sheet, required: bool) -> tuple[Floats, Floats]:
    if "latitude" not in sheet.cells:
        return np.full(len(sheet), np.nan), np.full(len(sheet), np.nan)
    expected = required | ~(is_empty(sheet.cells["latitude"]) & is_empty(sheet.cells["longitude"]))
    latitude, longitude = as_numbers(sheet.cells["latitude"]), as_numbers(sheet.cells["longitude"])
    for role, degrees, limit in (("latitude", latitude, 90), ("longitude", longitude, 180)):
        sheet.reject_cells(expected & ~(np.abs(degrees) <= limit), role, f"which is not a {role} (-{limit} to {limit})")
    sheet.reject((latitude == 0) & (longitude == 0), lambda _: "the coordinates are (0, 0), which marks a missing fix.")
    return latitude, longitude


def describe_pois(poi: Labels, latitude: Floats, longitude: Floats, texts: dict[str, Labels]) -> pd.DataFrame:
    """A row for each of `poi.values`, with its most frequent coordinates and texts; NaN and "" where it has none."""
    frame = pd.DataFrame({POI: poi.values, LATITUDE: np.nan, LONGITUDE: np.nan})
    located = np.flatnonzero(~np.isnan(latitude))
    rows = located[_most_frequent(poi.codes[located], (latitude + 1j * longitude)[located])]
    frame.loc[poi.codes[rows], [LATITUDE, LONGITUDE]] = np.c_[latitude[rows], longitude[rows]]
    for name, (codes, values) in texts.items():
        filled = np.flatnonzero((values != "")[codes])
        rows = filled[_most_frequent(poi.codes[filled], codes[filled])]
        column = np.full(len(frame), "", dtype=object)
        column[poi.codes[rows]] = values[codes[rows]]
        frame[name] = column
    return frame


def _most_frequent(group: Ints, value: NDArray[np.number]) -> Ints:
    """For each group, a row with its most frequent value.

    The middle one of tied values wins: that ignores the order of the rows, and of scattered GPS fixes is no outlier.
    """
    chosen = np.full(group.max(initial=-1) + 1, -1)
    chosen[group] = np.arange(len(group))
    disputed = np.zeros(len(chosen), bool)
    disputed[group[value != value[chosen[group]]]] = True
    rows = np.flatnonzero(disputed[group])
    if len(rows):
        code, values = pd.factorize(value[rows])
        rank = np.argsort(np.argsort(values))[code]
        _, first, count = np.unique(group[rows] * len(values) + rank, return_index=True, return_counts=True)
        rows = rows[first]
        rows = rows[count == pd.Series(count).groupby(group[rows]).transform("max").to_numpy()]
        groups, start, tied = np.unique(group[rows], return_index=True, return_counts=True)
        chosen[groups] = rows[start + (tied - 1) // 2]
    return chosen[chosen >= 0]
