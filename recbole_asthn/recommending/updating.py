"""Telling a run about new check-ins, places that changed, and people to forget."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, fields

from recbole_asthn.errors import UserError, check_unicode
from recbole_asthn.recommending.arguments import as_ids, some_of
from recbole_asthn.recommending.holdings import Holdings
from recbole_asthn.recommending.reading import read_listed, read_visits
from recbole_asthn.storage.forgetting import scrub
from recbole_asthn.storage.saved_model import writing
from recbole_asthn.storage.updates import Forgotten, Place, hashed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Updated:
    """How many of each an update held. Check-ins that the run had already are among them, and count once."""

    checkins: int = 0
    new_places: int = 0
    changed_places: int = 0
    closed_places: int = 0
    forgotten_users: int = 0

    def __str__(self) -> str:
        return "\n".join(f"{field.name.replace('_', ' '):<17}{getattr(self, field.name):,}" for field in fields(self))


def apply_update(
    holdings: Holdings, checkins: object, places: object, close: object, forget: object, options: Mapping[str, object]
) -> Updated:
    """All of it or, after a mistake, none of it."""
    held, updates = holdings.base, holdings.updates
    listed = [] if places is None else read_listed(places, held, options)
    visits, found = ([], []) if checkins is None else read_visits(checkins, held, options, listed)
    closed, people = ([] if ids is None else as_ids(ids) for ids in (close, forget))
    for user in people:
        check_unicode(user, "--forget")
    new = {place.poi for place in (*listed, *found) if place.poi not in held.poi_index}
    named = dict.fromkeys([*(visit.poi for visit in visits), *closed])
    if unknown := [poi for poi in named if poi not in held.poi_index and poi not in new]:
        raise UserError(f"Unknown POI {some_of(unknown)}. Add it with --places first. Nothing was changed.")
    latest, now = holdings.latest(people), time.time()
    if strangers := [user for user in people if user not in latest]:
        logger.warning(f"The run holds no check-in of {some_of(strangers)}, whom it was told to forget.")
    changes = [*found, *listed, *(Place(poi, closed=True) for poi in closed)]
    forgotten = Forgotten({hashed(user): max(now, latest.get(user, 0)) for user in people})
    updates.add([visit for visit in visits if visit.user not in people], changes, forgotten)
    if people:
        updates.erase_deleted()
        if updates.path:
            with writing(updates.path.parent):
                scrub(updates.path.parent)
    shut = {place.poi for place in changes if place.closed}
    return Updated(len(visits), len(new), len({place.poi for place in listed} - new - shut), len(shut), len(latest))
