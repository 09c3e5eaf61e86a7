"""A file or a DataFrame, checked and turned into `visits` and `pois`."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from recbole_asthn.checkins.importing.cells import Labels, as_labels, as_text, is_empty
from recbole_asthn.checkins.importing.delimited import text_sheet
from recbole_asthn.checkins.importing.local_time import (
    Stated,
    clock_of_bare_times,
    needs_zones,
    read_offsets,
    settle_times,
)
from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.places import describe_pois, read_coordinates
from recbole_asthn.checkins.importing.sheet import Sheet
from recbole_asthn.checkins.importing.times import Times, read_times
from recbole_asthn.checkins.importing.typed import PARQUET_MAGIC, frame_sheet, parquet_sheet
from recbole_asthn.checkins.importing.unpacking import unpack
from recbole_asthn.checkins.importing.zones import zones_at
from recbole_asthn.checkins.table import CATEGORY, LATITUDE, LONGITUDE, NAME, OFFSET, POI, TIME, USER, Floats, Ints
from recbole_asthn.errors import UserError
from recbole_asthn.limits import MAX_CHECKINS, MAX_POIS, check_limit

logger = logging.getLogger(__name__)

DESCRIPTIONS = {"category": CATEGORY, "name": NAME}


@dataclass(frozen=True, eq=False)
class Imported:
    visits: pd.DataFrame
    """Oldest first."""
    pois: pd.DataFrame
    """The visited POIs that have coordinates, sorted by id."""
    skipped: int
    """The number of bad rows left out under `skip_bad_rows`."""
    users: int
    revisits: int
    """The number of check-ins at a POI where their user had been before."""


def read_checkins(
    source: str | Path | pd.DataFrame, *, known_pois: pd.DataFrame | None = None, **options: Any
) -> Imported:
    """Read check-ins. `options` are the flags of `recbole-asthn import`, without their dashes.

    With `known_pois` the source needs no coordinates, and a known POI keeps the ones it has. A POI that has none from
    either side is in `visits` and not in `pois`.
    """
    chosen = Options.from_keywords(options)
    sheet = _open(source, chosen, need_coordinates=known_pois is None)
    _check_texts(sheet)
    times, stated = read_times(sheet, chosen), read_offsets(sheet)
    latitude, longitude = read_coordinates(sheet, required=known_pois is None)
    clock = clock_of_bare_times(times, sheet, chosen)
    _report_bad_rows(sheet, chosen)

    good = ~sheet.bad
    labels = {
        role: as_labels(cells if good.all() else cells.filter(good))
        for role, cells in sheet.cells.items()
        if role in ("user", "poi", *DESCRIPTIONS)
    }
    del sheet  # the text of every cell, and most of the memory in use
    user, poi = labels["user"], labels["poi"]
    check_limit(len(poi.values), MAX_POIS, "POIs")
    texts = {name: labels[role] for role, name in DESCRIPTIONS.items() if role in labels}
    pois = describe_pois(poi, latitude[good], longitude[good], texts)
    if known_pois is not None:
        pois = _prefer_known(pois, known_pois)

    times, stated = Times(times.seconds[good], times.offset[good]), Stated(stated.minutes[good], stated.zone[good])
    zones = None
    if needs_zones(times, stated, chosen):
        zones = zones_at(pois[LATITUDE].to_numpy(), pois[LONGITUDE].to_numpy())[poi.codes]
    seconds, offset = settle_times(times, stated, clock, zones, chosen)

    order = _oldest_first(user, seconds)
    ids = {USER: user.values[user.codes[order]], POI: poi.values[poi.codes[order]]}
    visits = pd.DataFrame({**ids, TIME: seconds[order], OFFSET: offset[order]})
    revisits = len(visits) - len(pd.unique(user.codes * len(poi.values) + poi.codes))
    located = pois.dropna(subset=LATITUDE, ignore_index=True)
    return Imported(visits, located, len(good) - len(visits), len(user.values), revisits)


def _open(source: str | Path | pd.DataFrame, options: Options, need_coordinates: bool) -> Sheet:
    if isinstance(source, pd.DataFrame):
        sheet, title = frame_sheet(source, options, need_coordinates), "The DataFrame"
    elif isinstance(source, str | Path):
        path = Path(source).expanduser()
        content = unpack(path, options.member)
        read = parquet_sheet if content.startswith(PARQUET_MAGIC) else text_sheet
        sheet, title = read(content, path, options, need_coordinates), str(path)
    else:
        raise UserError(f"Check-ins come from a path or a pandas DataFrame, not from a {type(source).__name__}.")
    if not len(sheet):
        raise UserError(f"{title} has no check-ins.")
    check_limit(len(sheet), MAX_CHECKINS, "check-ins")
    return sheet


def _check_texts(sheet: Sheet) -> None:
    for role in ("user", "poi", *DESCRIPTIONS):
        if role in sheet.cells:
            text = as_text(sheet.cells[role])
            # pandas, and so RecBole, would cut the text short there, which can merge two ids.
            has_nul = pc.match_substring(text, "\0").to_numpy(zero_copy_only=False)
            sheet.reject_cells(has_nul | (is_empty(text) & (role not in DESCRIPTIONS)), role, "which has a NUL in it")


def _report_bad_rows(sheet: Sheet, options: Options) -> None:
    if sheet.first_fault is None:
        return
    fault, count = sheet.first_fault[1], int(sheet.bad.sum())
    if count == len(sheet):
        raise UserError(f"{fault} No row can be read.")
    if not options.skip_bad_rows:
        raise UserError(f"{fault} Bad rows: {count:,} of {len(sheet):,}. --skip_bad_rows leaves them out.")
    logger.warning(f"Skipped {count:,} of {len(sheet):,} rows. The first: {fault}")


def _prefer_known(pois: pd.DataFrame, known_pois: pd.DataFrame) -> pd.DataFrame:
    known = known_pois.drop_duplicates(POI)
    row = pd.Index(known[POI].astype(str)).get_indexer(pois[POI])
    for name in (LATITUDE, LONGITUDE, CATEGORY, NAME):
        if name in known:
            pois[name] = pois.get(name, "")
            pois.loc[row >= 0, name] = known[name].to_numpy()[row[row >= 0]]
    return pois


def _oldest_first(user: Labels, seconds: Floats) -> Ints:
    """Rows by time, then user. One user's equal times keep their order, read upwards in a newest-first source."""
    rows = np.argsort(user.codes, kind="stable")
    same_user = np.diff(user.codes[rows]) == 0
    direction = np.sign(np.diff(seconds[rows]))[same_user].sum() or np.sign(np.diff(seconds)).sum()
    if direction < 0:
        rows = len(rows) - 1 - np.argsort(user.codes[::-1], kind="stable")
    return rows[np.argsort(seconds[rows], kind="stable")]
