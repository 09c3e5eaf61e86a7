"""From a dataset's name to its split: find or fetch the files, filter them, apply the protocol."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_asthn.checkins.atomic import read_atomic
from recbole_asthn.checkins.demo import DEMO, demo_city
from recbole_asthn.checkins.protocols import PART_NAMES, TEST, VALID, Split, split_checkins
from recbole_asthn.checkins.table import LATITUDE, LONGITUDE, OFFSET, PART, POI, TIME, TRAJECTORY, USER, Checkins
from recbole_asthn.errors import UserError, unknown
from recbole_asthn.settings.intervals import within
from recbole_asthn.settings.layers import PRESETS

logger = logging.getLogger(__name__)

Frames = tuple[pd.DataFrame, pd.DataFrame]


def is_synthetic(settings: Mapping[str, Any]) -> bool:
    return settings["dataset"] == DEMO and not (Path(settings["data_path"]).expanduser() / DEMO).is_dir()


def load_frames(settings: Mapping[str, Any]) -> Frames:
    """The `visits` and `pois` of the dataset that the settings name."""
    name, data_path = settings["dataset"], Path(settings["data_path"]).expanduser()
    if is_synthetic(settings):
        return demo_city()
    if not (data_path / name).is_dir():
        if name not in PRESETS:
            local = {path.parent.name for path in data_path.glob("*/*.inter")}
            error = unknown("dataset", name, sorted({DEMO, *PRESETS, *local}))
            raise UserError(f"{error} There is no folder {data_path / name}; --data_path says where to look.")
        from recbole_asthn.checkins.downloads import download

        download(name, data_path)
    renames = {settings["USER_ID_FIELD"]: USER, settings["ITEM_ID_FIELD"]: POI, settings["TIME_FIELD"]: TIME}
    visits, pois = read_atomic(data_path / name, renames)
    if OFFSET not in visits:
        from recbole_asthn.checkins.importing import local_offsets

        where = pois.set_index(POI).reindex(visits[POI], columns=[LATITUDE, LONGITUDE]).fillna(0.0)
        visits[OFFSET] = local_offsets(visits[TIME].to_numpy(), *where.to_numpy().T)
    return visits, pois


def prepare_split(settings: Mapping[str, Any], frames: Frames | None = None) -> Split:
    """Filter and split `frames`, or else the dataset that the settings name."""
    visits, pois = _filtered(*(frames or load_frames(settings)), settings)
    checkins, order = Checkins.from_frames(visits, pois)
    given = visits.filter([PART, TRAJECTORY]).iloc[order]
    protocol = settings["protocol"]
    if PART in given and protocol != "trajectory":
        logger.warning("protocol=%s splits afresh; protocol=trajectory uses the split of the files.", protocol)
    split = split_checkins(checkins, protocol, given)
    for part in (VALID, TEST):
        if not len(split.targets(part)):
            need = "a user with three check-ins" if protocol == "last" else "returning users in the last fifth"
            raise UserError(f"protocol={protocol} leaves no {PART_NAMES[part]} targets: the data needs {need}.")
    return split


def _filtered(visits: pd.DataFrame, pois: pd.DataFrame, settings: Mapping[str, Any]) -> Frames:
    """Drop users and POIs whose counts are outside their intervals until none is, as RecBole does."""
    user, poi = pd.factorize(visits[USER])[0], pd.factorize(visits[POI])[0]
    user_interval, poi_interval = settings["user_inter_num_interval"], settings["item_inter_num_interval"]
    kept = np.arange(len(visits))
    while len(kept):
        keep = within(np.bincount(user[kept]), user_interval)[user[kept]]
        keep &= within(np.bincount(poi[kept]), poi_interval)[poi[kept]]
        if keep.all():
            break
        kept = kept[keep]
    if len(kept) < len(visits):
        rule = f"user_inter_num_interval={user_interval} and item_inter_num_interval={poi_interval}"
        if not len(kept):
            raise UserError(f"{rule} leave no check-ins.")
        logger.info(f"{rule} keep {len(kept):,} of {len(visits):,} check-ins.")
        visits = visits.iloc[kept]
    return visits, pois if within(0, poi_interval) else pois[pois[POI].isin(visits[POI])]
