"""Which column holds what."""

import re
from collections.abc import Sequence

from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.errors import UserError, unknown

_PLACES = ("venue", "poi", "place", "location", "business", "spot", "loc", "item")


def _of_places(*endings: str) -> str:
    return " ".join(place + ending for place in _PLACES for ending in endings)


# For each role, groups of names from the most telling to the least. Two columns in one group are ambiguous.
USUAL_NAMES = {
    "user": ["userid uid personid visitorid customerid memberid", "user person visitor customer username deviceid"],
    "poi": [_of_places("id"), _of_places(""), _of_places("name")],
    "time": [
        "utctimestamp timestamputc utctime timeutc utcdatetime datetimeutc utc",
        "timestamp timestampms datetime unixtime unixtimestamp epoch epochms ts timems",
        "checkintime checkinat checkedinat visittime visitedat eventtime",
        "localtime timelocal localtimestamp timestamplocal localdatetime datetimelocal",
        "time",
        "createdat starttime arrivaltime when",
    ],
    "date": ["date checkindate visitdate localdate utcdate dateutc"],
    "latitude": [_of_places("latitude", "lat"), "latitude lat"],
    "longitude": [_of_places("longitude", "lon", "lng"), "longitude lon lng long"],
    "category": [
        _of_places("categoryname", "catname") + " categoryname catname",
        _of_places("category") + " category",
        _of_places("type") + " categories cat",
        _of_places("categoryid", "catid") + " categoryid catid",
    ],
    "name": [_of_places("name"), "name", _of_places("")],
    "offset": [
        "timezoneoffset tzoffset utcoffset timezoneoffsetminutes utcoffsetminutes offsetminutes tzoffsetminutes",
        "offset",
        "timezone tz",
    ],
}
_ALL_NAMES = {role: set(" ".join(groups).split()) for role, groups in USUAL_NAMES.items()}


def count_roles(header: Sequence[str], options: Options) -> int:
    """How many roles the cells of a line would fill, were it the header."""
    keys = {_key(name) for name in header} - {""}
    return sum(
        bool(keys & (names | {_key(getattr(options, f"{role}_column") or "")})) for role, names in _ALL_NAMES.items()
    )


def find_columns(header: Sequence[str], options: Options, source: str, need_coordinates: bool) -> dict[str, int]:
    """The position of each role's column. A flag set to "" leaves its role out."""
    keys = [_key(name) for name in header]
    if "clicktimes" in keys or "numrepeat" in keys:
        raise UserError(
            f"{source} is one of RecBole's `merged` files. They keep only a user's last visit to each POI, so the "
            "sequence of check-ins is lost. Import the original."
        )
    given = {role: getattr(options, f"{role}_column") for role in USUAL_NAMES}
    found = {role: _named(str(name), header, source) for role, name in given.items() if name not in (None, "")}
    for role in (role for role, name in given.items() if name is None):
        for group in USUAL_NAMES[role]:
            matches = [at for at, key in enumerate(keys) if key in group.split() and at not in found.values()]
            if len(matches) > 1:
                raise UserError(
                    f"{source} has more than one {role} column: {', '.join(repr(header[at]) for at in matches)}. "
                    f"Pick one with --{role}_column."
                )
            if matches:
                found[role] = matches[0]
                break
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    has_coordinates = need_coordinates or "latitude" in found or "longitude" in found
    for role in ("user", "poi", "time", *(("latitude", "longitude") if has_coordinates else ())):
        if role not in found:
            raise UserError(
                f"{source} has no {role} column; it has {', '.join(repr(name[:40]) for name in header[:30])}. "
                f"Name it with --{role}_column, or add a header row if there is none."
            )
    return found


def clock_named_by(column: str) -> str | None:
    """The clock, "utc" or "local", that the name of a time column mentions."""
    return next((clock for clock in ("utc", "local") if clock in column.lower()), None)


def _named(name: str, header: Sequence[str], source: str) -> int:
    matches = [at for at, other in enumerate(header) if other == name]
    matches = matches or [at for at, other in enumerate(header) if _key(other) == _key(name) != ""]
    if not matches:
        raise unknown(f"column of {source}:", name, header)
    if len(matches) > 1:
        raise UserError(f"{source} has the column {name!r} twice. Rename one.")
    return matches[0]


def _key(name: str) -> str:
    """A name without its case, punctuation, unit in brackets or RecBole type."""
    return re.sub(r":(token|float)$|\(.*\)|\[.*\]|[\W_]", "", name.casefold())
