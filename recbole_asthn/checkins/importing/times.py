"""The time column, as written: Unix numbers, text or timestamps."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from recbole_asthn.checkins.importing.cells import (
    TEXT,
    as_numbers,
    as_text,
    distinct,
    groups,
    is_empty,
    is_number,
    matching,
)
from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.sheet import Sheet
from recbole_asthn.checkins.plausibility import YEAR_1900
from recbole_asthn.checkins.table import DAY, HOUR, Bools, Floats
from recbole_asthn.checkins.zones import written_offset
from recbole_asthn.errors import UserError, check_unicode

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
YEAR_1980, YEAR_2100, YEAR_2200 = 315_532_800, 4_102_444_800, 7_258_118_400
EXCEL_DAYS_TO_1970 = 25_569
CLOCK_ONLY = r"^\d\d?:\d\d"

_DEFAULT_DAYS = (datetime(2000, 1, 1), datetime(2004, 3, 15))
_ZONE = re.compile(r"((?:Z|UTC|GMT)?\s*[+-][\d:]+|Z|UTC|GMT)?\s*(\d{4})?\s*(?:\(.*\)|\[.*\])?", re.IGNORECASE)
_NUMERIC_DAY = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)?\W*(\d\d?)\W+(\d\d?)\W+(\d\d|\d{4})\W*(?:at\s*)?"
)
_BEFORE_COLON = r"(?s)^(?P<date>.*[\sTt_,]|)(?P<hour>\d\d?)$"
_AFTER_COLON = (
    r"(?s)^(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\p{Zs}]*(?:(?P<half>[AaPp])\.?[Mm]\.?)?(?P<rest>.*)$"
)


class Times(NamedTuple):
    seconds: Floats
    """Since 1970, on the clock that the time was written in. NaN in a bad row."""
    offset: Floats
    """The minutes by which that clock is ahead of UTC; NaN where the cell does not say."""


def read_time(text: str, name: str, options: Options) -> tuple[float, float]:
    """The seconds and the offset of one time, which the user gave as `name`."""
    check_unicode(text, name)
    sheet = Sheet({"time": name}, {"time": pa.array([text], TEXT)}, np.arange(1), lambda _: "Cannot read the moment")
    # A pattern describes a file, and need not fit a time that is typed beside it.
    for attempt in (options, options.model_copy(update={"time_format": None})):
        sheet = sheet.select(np.ones(1, bool))
        seconds, offset = read_times(sheet, attempt)
        if not (sheet.first_fault or sheet.doubts):
            return float(seconds[0]), float(offset[0])
    raise UserError(sheet.first_fault[1] if sheet.first_fault else sheet.doubts[0])


def read_times(sheet: Sheet, options: Options) -> Times:
    cells = sheet.cells["time"]
    if pa.types.is_timestamp(cells.type):
        times = _timestamps(cells)
    elif options.time_format:
        times = _patterned(sheet, options.time_format)
    elif is_number(cells):
        times = _counted(as_numbers(cells), sheet, options)
    else:
        times = _texts(sheet, options)
    expected = options.time_format or "2012-04-03T18:00:09Z. --time_format reads other notations"
    sheet.reject_cells(np.isnan(times.seconds), "time", f"which is not a date and time such as {expected}")
    sheet.reject_cells((times.seconds < YEAR_1900) | (times.seconds > YEAR_2200), "time", "outside the years 1900-2199")
    return times


def _timestamps(cells: pa.Array) -> Times:
    per_second = PER_SECOND[cells.type.unit]
    empty = is_empty(cells)
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    offset = np.full(len(cells), np.nan)
    if cells.type.tz is not None:
        utc, ticks = ticks, cells.to_pandas().dt.tz_localize(None).to_numpy().astype(np.int64)
        ticks = np.where(empty, 0, ticks)
        offset = (ticks - utc) / (60 * per_second)
    return Times(np.where(empty, np.nan, ticks // per_second + ticks % per_second / per_second), offset)


def _patterned(sheet: Sheet, pattern: str) -> Times:
    text = as_text(sheet.cells["time"])
    codes, texts = distinct(_with_dates(text, sheet.cells["date"]) if "date" in sheet.cells else text)
    try:
        moments = pd.to_datetime(texts.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise UserError(f"--time_format {pattern!r} is not a strptime pattern: {error}") from error
    has_zone = "%z" in pattern.lower()
    times = _timestamps(pa.array(moments if has_zone else moments.dt.tz_localize(None)))
    return Times(times.seconds[codes], times.offset[codes])


def _counted(numbers: Floats, sheet: Sheet, options: Options) -> Times:
    if options.time_unit == "excel":
        return Times(np.rint((numbers - EXCEL_DAYS_TO_1970) * DAY), np.full(len(numbers), np.nan))
    if options.time_unit is not None:
        return Times(numbers / PER_SECOND[options.time_unit], np.zeros(len(numbers)))
    seconds = np.full(len(numbers), np.nan)
    for per_second in PER_SECOND.values():
        fits = (numbers >= YEAR_1980 * float(per_second)) & (numbers < YEAR_2100 * float(per_second))
        seconds[fits] = numbers[fits] / per_second
    if (unread := np.isnan(seconds) & ~np.isnan(numbers)).any():
        sheet.reject_cells(unread, "time", f"which is not a Unix time from 1980 to 2099. {_advice(numbers[unread])}")
    return Times(seconds, np.zeros(len(numbers)))


def _advice(numbers: Floats) -> str:
    if ((numbers > EXCEL_DAYS_TO_1970) & (numbers < EXCEL_DAYS_TO_1970 + YEAR_2100 / DAY)).all():
        return "If it counts a spreadsheet's days, give --time_unit excel"
    if np.abs(numbers).max() < 10**7:
        return "A number so small is an hour or a duration: the column has no dates, and --time_column names another"
    return "Say what it counts with --time_unit s, ms, us or ns, or if its digits are a date, give --time_format"


def _texts(sheet: Sheet, options: Options) -> Times:
    text = sheet.cells["time"]
    if "date" in sheet.cells:
        text = _with_dates(text, sheet.cells["date"])
    sheet.reject_cells(
        matching(text, r"^\d\d?:[\d:.]+ ?([AaPp][Mm])?$"),
        "time",
        "which is not a date, only a clock. If the file has dates, name their column with --date_column",
    )
    has_clock = pc.match_substring(text, ":").to_numpy(zero_copy_only=False)
    if has_clock.all():
        return _written(text, sheet, options)
    numbers = as_numbers(text)
    if options.time_unit is None:
        numbers[matching(text, r"^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$")] = np.nan  # 20120403180009 is a date
    rounded = matching(text, r"^\d[.,]\d{1,5}E\+\d+$")
    sheet.reject_cells(rounded, "time", "which a spreadsheet has rounded. Export the column with all its digits")
    counted, is_counted = _counted(numbers, sheet, options), ~np.isnan(numbers)
    if is_counted.all():
        return counted
    text = pc.if_else(is_counted, pa.scalar("", TEXT), text)
    text = pc.replace_substring_regex(text, r"^(\d{8})T?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    text = pc.replace_substring_regex(text, r"^([^:]*)$", r"\1 00:00")
    written = _written(text, sheet, options)
    return Times(*(np.where(is_counted, *pair) for pair in zip(counted, written, strict=True)))


def _with_dates(text: pa.Array, dates: pa.Array) -> pa.Array:
    """Join the date column to the times that are only a clock."""
    days = pc.replace_substring_regex(as_text(dates), r"[ T]00:00(:00(\.0+)?)?$", "")
    joined = pc.binary_join_element_wise(days, text, pa.scalar(" ", TEXT))
    return pc.if_else(matching(text, CLOCK_ONLY), joined, text)


def _written(text: pa.Array, sheet: Sheet, options: Options) -> Times:
    """Read times that each have a colon.

    Times rarely repeat, but the two sides of the first colon do, and days repeat more still. Reading only the distinct
    ones makes every format as fast as ISO.
    """
    halves = pc.split_pattern(text, ":", max_splits=1)
    (left, lefts), (right, rights) = (distinct(pc.list_element(halves, side)) for side in (0, 1))
    date, hour = groups(lefts, _BEFORE_COLON)
    minute, second, half, rest = groups(rights, _AFTER_COLON)
    minutes, seconds = as_numbers(minute), np.nan_to_num(as_numbers(second))
    within_hour = np.where((minutes < 60) & (seconds < 61), 60 * minutes + seconds, np.nan)[right]
    hours = as_numbers(hour)[left]
    is_am, is_pm = matching(half, "[Aa]")[right], matching(half, "[Pp]")[right]
    hours = np.where(is_am | is_pm, np.where(hours <= 12, hours % 12 + 12 * is_pm, np.nan), hours)
    clock = HOUR * hours + within_hour
    clock[clock > DAY] = np.nan

    (date_code, dates), (rest_code, rests) = distinct(date), distinct(rest)
    day, pairs = pd.factorize(date_code[left] * len(rests) + rest_code[right])
    sides = dates.take(pairs // len(rests)).to_pylist(), rests.take(pairs % len(rests)).to_pylist()
    day_first, month_first, offset, short_year = np.array(list(map(_read_day, *sides)), float).T[:, day]
    return Times(_in_order(day_first + clock, month_first + clock, short_year == 1, sheet, options), offset)


def _read_day(before_clock: str, after_clock: str) -> tuple[float, float, float, bool]:
    """A day's start with the day first and with the month first, its offset, and whether its year has two digits."""
    # The zone is not left to dateutil, which reverses the sign of GMT-0400.
    zone = _ZONE.fullmatch(after_clock.strip().replace("−", "-"))
    offset = zone and (written_offset(zone[1]) if zone[1] else np.nan)
    if zone is None or offset is None:
        return np.nan, np.nan, np.nan, False
    date = re.sub(r"[年月日_]|(?<=\d)[Tt]\b", " ", f"{before_clock} {zone[2] or ''}")
    if numeric := _NUMERIC_DAY.fullmatch(date):
        one, other, year = numeric.groups()
        is_short = len(year) == 2
        year = datetime.strptime(year, "%y").year if is_short else year
        return _start(f"{year:0>4}-{other}-{one}"), _start(f"{year:0>4}-{one}-{other}"), offset, is_short
    start = _start(date) if re.search(r"\d{4}|[A-Za-z]{3}", date) else np.nan
    return start, start, offset, False


@lru_cache(2**14)
def _start(date: str) -> float:
    """Seconds from 1970 to a day's start; NaN unless `date` names a day, a month and a year, and nothing more."""
    try:
        one, other = (parser.parse(date, default=default, ignoretz=True) for default in _DEFAULT_DAYS)
    except (ValueError, OverflowError):
        return np.nan
    return (one - datetime(1970, 1, 1)).total_seconds() if one == other and one.hour == 0 else np.nan


def _in_order(day_first: Floats, month_first: Floats, short_year: Bools, sheet: Sheet, options: Options) -> Floats:
    """Choose between the two readings of 03/04/2012: by flag, or by dates that can only be read one way."""
    if options.day_first or options.month_first:
        return day_first if options.day_first else month_first
    as_day, as_month = ~np.isnan(day_first), ~np.isnan(month_first)
    only_day, only_month = as_day & ~as_month, as_month & ~as_day
    role = "date" if "date" in sheet.cells else "time"
    advice, doubts_before = "Give --day_first or --month_first", len(sheet.doubts)
    if (doubtful := short_year & (as_day | as_month)).any():
        sheet.doubt_cells(doubtful, role, f"where the order of day, month and year is unclear. {advice}")
    elif only_day.any() and only_month.any():
        other = sheet.show(role, int(only_month.argmax()))
        sheet.doubt_cells(only_day, role, f"with the day first, but {other} has the month first. {advice}")
    elif not (only_day | only_month).any():
        doubtful = as_day & (day_first != month_first)
        sheet.doubt_cells(doubtful, role, f"where either the day or the month could be first. {advice}")
    if len(sheet.doubts) > doubts_before:
        return np.fmin(day_first, month_first)  # any reading will do for the remaining checks
    return day_first if only_day.any() else month_first
