"""The histories of the users who ask: what the crowd holds of them, their latest check-ins, and a request's own."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from recbole_asthn.checkins.table import Checkins, Ints, spans
from recbole_asthn.recommending.arguments import some_of
from recbole_asthn.recommending.holdings import joined, rows_of
from recbole_asthn.recommending.live import View
from recbole_asthn.recommending.reading import read_visits
from recbole_asthn.storage.updates import Visit

logger = logging.getLogger(__name__)

type Source = str | Path | pd.DataFrame | Sequence[Mapping[str, object]]


class Histories(NamedTuple):
    checkins: Checkins
    users: Ints
    """Their indexes in the table, in the order asked. One may have no row."""
    unknown: list[str]


def read_history(view: View, history: Source, options: Mapping[str, object]) -> list[Visit]:
    """Those of its visits that are at POIs that the model knows."""
    visits, index = read_visits(history, view.held, options)[0], view.held.poi_index
    if lost := [visit.poi for visit in visits if visit.poi not in index]:
        ids = list(dict.fromkeys(lost))
        logger.warning(
            f"Left out {len(lost):,} of the history's {len(visits):,} check-ins, at POIs that the model does "
            f"not know ({len(ids):,}): {some_of(ids)}. `recbole-asthn update` adds places."
        )
    return [visit for visit in visits if visit.poi in index]


def histories_of(view: View, ids: list[str] | None, brought: list[Visit] | None) -> Histories:
    """Of the users `ids`; None is everyone. An empty list `brought` says that a stranger has no check-in yet."""
    held, index = view.held, view.held.user_index
    checkins, visits = held.checkins, view.recent(ids) + (brought or [])
    if ids is not None and brought:
        wanted = set(ids)
        visits = [visit for visit in visits if visit.user in wanted]
    vouched = {visit.user for visit in visits} | set(ids or () if brought == [] else ())
    newcomers = {user: len(checkins.user_ids) + n for n, user in enumerate(sorted(vouched - index.keys()))}
    if newcomers:
        checkins = replace(checkins, user_ids=np.r_[checkins.user_ids, np.array(list(newcomers), object)])

    def number(user: str) -> int:
        return index.get(user) or newcomers.get(user, 0)

    if ids is not None:
        users = np.array([user for user in map(number, ids) if user], np.int64)
        checkins = checkins.select(spans(*rows_of(checkins, np.sort(users))))
    if visits := [visit for visit in visits if visit.poi in held.poi_index]:
        user, poi, time, offset = zip(*visits, strict=True)
        pois = [held.poi_index[one] for one in poi]
        checkins = joined(checkins, *map(np.array, (list(map(number, user)), pois, time, offset)))
    if ids is None:
        return Histories(checkins, pd.unique(checkins.user), [])
    return Histories(checkins, users, [user for user in ids if not number(user)])
