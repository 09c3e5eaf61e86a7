"""One file, unpacked and read as a table by the library that reads its format."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.records import json_table
from recbole_asthn.checkins.importing.table import Table, choose_member
from recbole_asthn.checkins.importing.text import decoded, text_table
from recbole_asthn.checkins.importing.typed import parquet_table
from recbole_asthn.errors import NoRows, UserError
from recbole_asthn.files import latest
from recbole_asthn.limits import check_file, check_rows

_ZIP, _GZIP, _PARQUET, _OLD_EXCEL = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]])')
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson", ".geojson"}
_NOT_DATA = re.compile(
    r"(?i)\.|~\$|_(_macosx|success|(common_)?metadata|committed|started|temporary)|licen[cs]e(\.txt)?$"
    r"|.*(readme|\.(md|pdf|crc|sha256)$)"
)


def file_table(path: Path, options: Options) -> Table:
    member = options.member
    with latest(path).open("rb") as file:
        content = _read_limited(file, path)
    try:
        if content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                sizes = {entry.filename: entry.file_size for entry in archive.infolist() if not entry.is_dir()}
                if {"[Content_Types].xml", "mimetype"} & set(sizes):
                    check_file(sum(sizes.values()), f"bytes in {path} once unpacked")
                    return _workbook_table(content, path, options)
                name = choose_member([name for name in sizes if member or is_data(name)], member, path, "file")
                check_file(sizes[name], f"bytes in {path} once unpacked")
                content, member = archive.read(name), None
        if content.startswith(_GZIP):
            content = _read_limited(gzip.GzipFile(fileobj=io.BytesIO(content)), path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} cannot be unpacked; it may be damaged, cut short or encrypted: {error}") from error
    if content.startswith(_OLD_EXCEL):
        return _workbook_table(content, path, options)
    if not content.startswith(_PARQUET):
        content = decoded(content, path, options)
        if not content or content.isspace():
            raise NoRows(f"{path} is empty.")
        if _JSON.match(content) or _JSON_SUFFIXES & set(path.suffixes):
            return json_table(content, path, member, options)
        check_rows(content.count(b"\n"), f"lines in {path}")
    if member is not None:
        raise UserError(f"--member picks a file of a zip archive, a sheet or a list of JSON, and {path} has none.")
    return parquet_table(content, path, options) if content.startswith(_PARQUET) else text_table(content, path, options)


def is_data(name: str) -> bool:
    """Whether a file of a folder or an archive is neither a note nor a tool's marker."""
    return not _NOT_DATA.match(PurePosixPath(name).name)


def _read_limited(stream: IO[bytes] | gzip.GzipFile, path: Path) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**24):
        check_file(content.tell() + len(chunk), f"or more bytes in {path} once unpacked")
        content.write(chunk)
    return content.getvalue()


def _workbook_table(content: bytes, path: Path, options: Options) -> Table:
    """A sheet, read as the CSV that it would be saved as, one row to a line."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {sheet.name: sheet for sheet in every if sheet.height}
        rows = sheets[choose_member(list(sheets), options.member, path, "sheet")].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(f"{path} is not a workbook that can be read: {error}") from error

    def written(cell: object) -> str:
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else " ".join(str(cell).splitlines())

    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(written, row) for row in rows)
    return text_table(text.getvalue().encode(), path, options.model_copy(update={"separator": ","}))
