"""DataFrames and Parquet files, whose columns have types, as sheets."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from recbole_asthn.checkins.importing.cells import TEXT, as_text, is_empty, is_number
from recbole_asthn.checkins.importing.columns import find_columns
from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.sheet import Sheet
from recbole_asthn.errors import UserError
from recbole_asthn.limits import MAX_CHECKINS, MAX_FILE_BYTES, check_limit

PARQUET_MAGIC = b"PAR1"


def frame_sheet(frame: pd.DataFrame, options: Options, need_coordinates: bool) -> Sheet:
    columns: list[pd.Series | pd.Index] = [column for _, column in frame.items()]
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns += [level for level in levels if level.name is not None and level.name not in frame.columns]
    header = [str(column.name) for column in columns]
    found = find_columns(header, options, "The DataFrame", need_coordinates)
    try:
        cells = {role: _from_pandas(columns[at]) for role, at in found.items()}
    except UnicodeEncodeError as error:
        raise UserError(f"The DataFrame holds {error.object!r}, which is not valid Unicode.") from error
    return _sheet(header, found, cells, lambda row: f"The DataFrame, row {row} (index {frame.index[row]})")


def parquet_sheet(content: bytes, path: Path, options: Options, need_coordinates: bool) -> Sheet:
    try:
        file = pyarrow.parquet.ParquetFile(pa.py_buffer(content))
        check_limit(file.metadata.num_rows, MAX_CHECKINS, f"rows in {path}")
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        check_limit(size, MAX_FILE_BYTES, f"bytes in {path} once unpacked")
        header = file.schema_arrow.names
        found = find_columns(header, options, str(path), need_coordinates)
        table = file.read(sorted({header[at] for at in found.values()}))
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is a damaged Parquet file: {error}") from error
    cells = {role: table[header[at]] for role, at in found.items()}
    return _sheet(header, found, cells, lambda row: f"{path}, row {row + 1}")


def _from_pandas(column: pd.Series | pd.Index) -> pa.Array:
    # Arrow would give all of a column of datetime objects the zone of the first.
    if column.dtype != object or pd.api.types.infer_dtype(column) != "datetime":
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass  # mixed types, or objects such as UUIDs
    return pa.array([str(value) for value in column], TEXT, mask=np.asarray(column.isna()))


def _sheet(
    header: Sequence[str], found: dict[str, int], cells: dict[str, pa.Array], locate: Callable[[int], str]
) -> Sheet:
    names = {role: header[at] for role, at in found.items()}
    cells = {role: _plain(column, names[role]) for role, column in cells.items()}
    rows = np.flatnonzero(~np.logical_and.reduce([is_empty(column) for column in cells.values()]))
    return Sheet(names, {role: column.take(rows) for role, column in cells.items()}, lambda row: locate(int(rows[row])))


def _plain(column: pa.Array | pa.ChunkedArray, name: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if getattr(column.type, "extension_name", "") == "arrow.uuid":
        column = pa.array([value and str(value) for value in column.to_pylist()], TEXT)
    if pa.types.is_duration(column.type) or pa.types.is_float16(column.type):
        raise UserError(f"The column {name!r} holds {column.type}. Convert it to text, ordinary numbers or times.")
    if not (is_number(column) or pa.types.is_timestamp(column.type)):
        try:
            column = pc.utf8_trim_whitespace(as_text(column))
        except pa.ArrowException as error:
            raise UserError(f"The column {name!r} holds {column.type}, not text, numbers or times.") from error
        column = pc.replace_substring(pc.replace_substring(column, "\r\n", "\n"), "\r", "\n")
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
