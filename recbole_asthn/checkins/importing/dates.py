"""What is left of a written time once the clock is taken out: the day, and the offset from UTC."""

import re
from datetime import datetime
from typing import NamedTuple

from recbole_asthn.checkins.importing.zones import written_offset

NAN = float("nan")
_EPOCH = datetime(1970, 1, 1)
_ZONE = re.compile(r"((?:Z|UTC|GMT)?\s*[+-][\d:]+|Z|UTC|GMT)?\s*(\d{4})?\s*(?:\(.*\)|\[.*\])?", re.IGNORECASE)
_FILLER = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bat\b|(?<=\d)(?:st|nd|rd|th|t)\b|[年月日]")
_WITH_MONTH_NAME = [
    order.replace("M", month)
    for order in ("M %d %Y", "%d M %Y", "%Y M %d", "%d M %y", "M %d %y")
    for month in ("%b", "%B")
]


class Day(NamedTuple):
    """Seconds from 1970 to the day's start, under each order of day and month. NaN marks what cannot be read."""

    day_first: float = NAN
    month_first: float = NAN
    offset: float = NAN
    short_year: bool = False
    """12/04/25 could also begin with its year."""


def read_day(before_clock: str, after_clock: str) -> Day:
    zone = _ZONE.fullmatch(after_clock.strip().replace("−", "-"))
    if not zone:
        return Day()
    offset = written_offset(zone[1]) if zone[1] else NAN
    if offset is None:
        return Day()
    date = " ".join(re.split(r"[\s,./-]+", _FILLER.sub(" ", f"{before_clock} {zone[2] or ''}".lower()))).strip()
    if numeric := re.fullmatch(r"\d\d? \d\d? (\d\d)(\d\d)?", date):
        year = "%Y" if numeric[2] else "%y"
        return Day(_start(date, [f"%d %m {year}"]), _start(date, [f"%m %d {year}"]), offset, not numeric[2])
    if re.fullmatch(r"\d{4} \d\d? \d\d?|\d{8}", date):
        start = _start(date, ["%Y %m %d", "%Y%m%d"])
    elif re.fullmatch(r"\w+ \w+ \d+", date):
        start = _start(date.replace("sept ", "sep "), _WITH_MONTH_NAME)
    else:
        return Day()
    return Day(start, start, offset)


def _start(date: str, formats: list[str]) -> float:
    for candidate in formats:
        try:
            return (datetime.strptime(date, candidate) - _EPOCH).total_seconds()
        except ValueError:
            continue
    return NAN
