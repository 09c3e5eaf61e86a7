"""Text files, as sheets."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbole_asthn.checkins.importing.cells import TEXT, is_empty
from recbole_asthn.checkins.importing.columns import find_columns
from recbole_asthn.checkins.importing.layout import HEAD_LINES, Layout, find_layout, is_like_checkin
from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.sheet import Sheet
from recbole_asthn.checkins.table import Ints
from recbole_asthn.errors import UserError

HEAD_BYTES = 2**18
BATCH_ROWS = 512


class Rows(NamedTuple):
    columns: list[pa.ChunkedArray]
    """One for each name of the header, then one with whatever a row has beyond them."""
    lines: Ints


def text_sheet(content: bytes, path: Path, options: Options, need_coordinates: bool) -> Sheet:
    content = _as_utf8(content, path, options)
    if not content or content.isspace():
        raise UserError(f"{path} is empty.")
    layout = find_layout(_head(content, "utf-8"), options)
    if layout.stray_line:
        raise UserError(
            f"{path}, line {layout.stray_line}: a check-in is above the header, which is line {layout.first_row}. "
            "Move the header to the top."
        )
    found = find_columns(layout.header, options, str(path), need_coordinates)
    body = io.BytesIO(content)
    start = sum(map(len, islice(body, layout.first_row)))
    rows = _regular_rows(content, start, layout) or _irregular_rows(body, layout, path)

    columns = [pc.utf8_trim_whitespace(column) for column in rows.columns]
    filled = ~np.logical_and.reduce([is_empty(column) for column in columns])
    lines = rows.lines
    if not filled.all():
        columns, lines = [column.filter(filled) for column in columns], lines[filled]
    sheet = Sheet(
        names={role: layout.header[at] for role, at in found.items()},
        cells={role: columns[at].combine_chunks() for role, at in found.items()},
        locate=lambda row: f"{path}, line {lines[row]}",
    )
    sheet.reject(
        ~is_empty(columns[-1]),
        lambda _: f"the row has more than {len(layout.header)} cells. A cell with {layout.separator!r} needs quotes.",
    )
    return sheet


def _as_utf8(content: bytes, path: Path, options: Options) -> bytes:
    """The file in UTF-8, with no byte-order mark and one kind of line end."""
    encoding = options.encoding
    if encoding is None:
        is_tsmc = content[:1].isdigit() and find_layout(_head(content, "latin-1"), options).original_tsmc
        encoding = "latin-1" if is_tsmc else "utf-8"
    try:
        content = content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError as error:
        raise UserError(f"Unknown --encoding {encoding!r}. Usual ones are utf-8, cp1252 and utf-16.") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{path}, line {line}: the text is not {encoding}. If this is a CSV or TSV file, name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from error
    if b"\0" in content[:4]:
        raise UserError(f"{path} is not {encoding} text. Name its encoding, as in --encoding utf-16-le.")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _head(content: bytes, encoding: str) -> list[str]:
    return [line.decode(encoding, "ignore") for line in content[:HEAD_BYTES].splitlines()[:HEAD_LINES]]


def _regular_rows(content: bytes, start: int, layout: Layout) -> Rows | None:
    """The rows, fast, if every line is blank or is one row with the header's cells and perhaps a trailing separator."""
    if not layout.original_tsmc and b'"' in content and f'{layout.separator} "'.encode() in content:
        return None  # Arrow would keep a quote that follows a space
    blank = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        blank.append(row.number - 1)
        return "error" if row.text.replace(layout.separator, "").strip() else "skip"

    first_line = content[start : start + HEAD_BYTES].partition(b"\n")[0].decode(errors="ignore")
    has_surplus = first_line.endswith(layout.separator) and first_line.count(layout.separator) == len(layout.header)
    names = [str(at) for at in range(len(layout.header) + has_surplus)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content).slice(start),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=not layout.original_tsmc and '"',
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    line_count = content.count(b"\n", start) + (not content.endswith(b"\n"))
    if len(table) + len(blank) != line_count:
        return None
    if not has_surplus:
        table = table.append_column("surplus", pa.repeat(pa.scalar("", TEXT), len(table)))
    return Rows(table.columns, layout.first_row + 1 + np.delete(np.arange(line_count), blank))


def _irregular_rows(body: io.BytesIO, layout: Layout, path: Path) -> Rows:
    """The rows of any file, whatever their widths and however many lines each takes."""
    records = _records(body, layout, path)
    chunks: list[list[pa.Array]] = [[] for _ in range(len(layout.header) + 1)]
    lines = [np.empty(0, np.int64)]
    while batch := list(islice(records, BATCH_ROWS)):
        numbers, rows = zip(*batch, strict=True)
        lines.append(np.array(numbers))
        for chunk, column in zip(chunks, zip(*rows, strict=True), strict=True):
            chunk.append(pa.array(column, TEXT))
    return Rows([pa.chunked_array(chunk, TEXT) for chunk in chunks], np.concatenate(lines))


def _records(body: io.BytesIO, layout: Layout, path: Path) -> Iterator[tuple[int, list[str]]]:
    dialect: dict[str, Any] = {
        "delimiter": layout.separator,
        "skipinitialspace": True,
        "quoting": csv.QUOTE_NONE if layout.original_tsmc else csv.QUOTE_MINIMAL,
    }
    reader = csv.reader(map(bytes.decode, body), **dialect)
    width, lines_read, start = len(layout.header), 0, body.tell()
    try:
        for cells in reader:
            if reader.line_num > lines_read + 1:
                _check_quoting(body.getvalue()[start : body.tell()].decode(), dialect)
            if len(cells) > width:
                cells[width:] = ["".join(cells[width:])]
            else:
                cells += [""] * (width + 1 - len(cells))
            yield layout.first_row + lines_read + 1, cells
            lines_read, start = reader.line_num, body.tell()
    except csv.Error as error:
        raise UserError(
            f"{path}, line {layout.first_row + lines_read + 1}: a quote opens a cell and does not close it ({error}). "
            'Inside a quoted cell, write a quote as "".'
        ) from error


def _check_quoting(record: str, dialect: dict[str, Any]) -> None:
    """Tell a cell of several lines from a stray quote, which would swallow the rows below it unnoticed."""
    list(csv.reader([record], strict=True, **dialect))
    if sum(is_like_checkin(line.split(dialect["delimiter"])) for line in record.split("\n")) > 1:
        raise csv.Error("it runs over other check-ins")
