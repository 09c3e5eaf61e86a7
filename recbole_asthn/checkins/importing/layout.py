"""Where the table starts in a text file, what separates its cells, and what its columns are called."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from recbole_asthn.checkins.importing.columns import count_roles
from recbole_asthn.checkins.importing.options import Options

SEPARATORS = "\t;|,"
HEAD_LINES = 200
SNAP = ("user", "time", "latitude", "longitude", "poi")
TSMC = ("user", "poi", "category_id", "category", "latitude", "longitude", "offset", "time")

_DEGREES = re.compile(r"[-+−]?\d{1,3}([.,]\d+)?([eE][+-]?\d+)?°?")
_TIME = re.compile(r".*\d:\d\d.*|\d{9,19}([.,]\d+)?")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Sequence[str]
    first_row: int
    """The number of lines above the data."""
    original_tsmc: bool = False
    """Whether this is TSMC2014 as published: Latin-1, with quotes that are plain text."""
    stray_line: int | None = None
    """A line above the header that is a check-in and not a title."""


def find_layout(lines: Sequence[str], options: Options) -> Layout:
    """The layout of the file that starts with `lines`."""
    tables = {mark: [_cells(line, mark) for line in lines] for mark in options.separator or SEPARATORS}
    candidates = [(mark, at, cells) for mark, rows in tables.items() for at, cells in enumerate(rows)]
    mark, at, header = max(candidates, key=lambda candidate: count_roles(candidate[2], options))
    roles = count_roles(header, options)
    if roles < 3:
        for separator, rows in tables.items():
            if published := _published_layout(rows, separator, lines):
                return published
    if roles < 2:  # the widest line makes the most useful "no such column" message
        mark, at, header = max(candidates, key=lambda candidate: len(candidate[2]))
    above = (line for line, cells in enumerate(tables[mark][:at], 1) if roles > 2 and is_like_checkin(cells))
    return Layout(mark, header, at + 1, stray_line=next(above, None))


def is_like_checkin(cells: list[str]) -> bool:
    return len(cells) >= len(SNAP) and any(map(_TIME.fullmatch, cells)) and any(map(_DEGREES.fullmatch, cells))


def _published_layout(rows: list[list[str]], separator: str, lines: Sequence[str]) -> Layout | None:
    for header in (SNAP, TSMC):
        if any(_fits(cells, header) for cells in rows):
            # A damaged first row must be reported, so only lines too narrow to be rows count as titles.
            first = next(at for at, cells in enumerate(rows) if len(cells) > 2 or (cells and cells[0].isdigit()))
            if any(re.search(r"\d", cell) for cell in rows[first]):
                original = header == TSMC and separator == "\t" and not lines[first].startswith('"')
                return Layout(separator, header, first, original)
    return None


def _fits(cells: list[str], header: Sequence[str]) -> bool:
    if len(cells) != len(header):
        return False
    row = dict(zip(header, cells, strict=True))
    return bool(_TIME.fullmatch(row["time"])) and all(
        _DEGREES.fullmatch(row[axis]) for axis in ("latitude", "longitude")
    )


def _cells(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()].replace("\0", "")
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells
