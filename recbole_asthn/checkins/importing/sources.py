"""Which files an import reads, and what each is: check-ins, a part of a split, or a table of places."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_asthn.checkins.importing.cells import TEXT
from recbole_asthn.checkins.importing.formats import file_table, is_data
from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.checkins.importing.table import Table, joined
from recbole_asthn.checkins.importing.typed import frame_table
from recbole_asthn.checkins.protocols import PART_NAMES, TEST, TRAIN
from recbole_asthn.checkins.table import Ints
from recbole_asthn.errors import UserError
from recbole_asthn.files import INCOMING, latest
from recbole_asthn.limits import check_file

type Source = str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame]
type Piece = Path | pd.DataFrame

# RecBole's and LibCity's check-ins keep their places in a file beside them.
COMPANIONS = {".inter": ".item", ".dyna": ".geo"}
_PART_WORDS = ("train|training", "val|valid|validate|validation|dev", "test|testing")


@dataclass(frozen=True, eq=False)
class Inputs:
    table: Table
    part: Ints | None
    """Each row's part, if the files are a split."""
    given_parts: frozenset[int]
    companion: Path | None


def gather(source: Source | None, options: Options) -> Inputs:
    parts = [getattr(options, name) for name in PART_NAMES]
    part_of: list[int] | None
    if any(part is not None for part in parts):
        if source is not None or parts[TRAIN] is None or parts[TEST] is None:
            raise UserError("A split is --train and --test, with or without --valid, and no other file of check-ins.")
        found = [(number, piece) for number, part in enumerate(parts) if part is not None for piece in pieces_of(part)]
        part_of, pieces = [number for number, _ in found], [piece for _, piece in found]
    elif source is None:
        raise UserError("Name the check-ins: files or folders, or a split as --train and --test.")
    else:
        places = {path.resolve() for path in paths_in(options.places)}
        pieces = pieces_of(source)
        pieces = [piece for piece in pieces if not isinstance(piece, Path) or piece.resolve() not in places] or pieces
        part_of = _parts_by_name(pieces)
    tables = tables_of(pieces, options, paths_in([source, *parts]))
    part = None if part_of is None else np.repeat(part_of, list(map(len, tables)))
    return Inputs(joined(tables), part, frozenset(part_of or ()), _companion(pieces[0]))


def paths_in(source: object) -> list[Path]:
    """The files and folders that a source names."""
    if isinstance(source, list | tuple):
        return [path for piece in source for path in paths_in(piece)]
    return [Path(source).expanduser()] if isinstance(source, str | os.PathLike) else []


def pieces_of(source: object) -> list[Piece]:
    """The files and DataFrames of a source, with folders opened."""
    if isinstance(source, pd.DataFrame):
        return [source]
    if isinstance(source, list | tuple) and source:
        return [piece for item in source for piece in pieces_of(item)]
    if not (paths := paths_in(source)):
        raise UserError(f"Give a path, a pandas DataFrame or a list of them, not a {type(source).__name__}.")
    if not paths[0].exists():
        raise UserError(f"There is no file {paths[0]}.")
    return [*(_files_in(paths[0]) if paths[0].is_dir() else paths)]


def tables_of(pieces: Sequence[Piece], options: Options, named: Sequence[Path] = ()) -> list[Table]:
    """Read `pieces`. Those in one of the `named` folders gain the columns that their partitions stand for."""
    files = [piece for piece in pieces if isinstance(piece, Path)]
    if files:
        what = f"bytes in {files[0]}" + " and the other files" * (len(files) > 1)
        check_file(sum(latest(path).stat().st_size for path in files), what)
    if len({path.resolve() for path in files}) < len(files):
        raise UserError("A file is named twice, perhaps once through its folder. Name it once.")
    folders = [path for path in named if path.is_dir()]
    return [
        _with_partitions(file_table(piece, options), piece, folders)
        if isinstance(piece, Path)
        else frame_table(piece, "The DataFrame" if len(pieces) == 1 else f"DataFrame {number}", options)
        for number, piece in enumerate(pieces, 1)
    ]


def _files_in(folder: Path) -> list[Path]:
    found = {*folder.rglob("*"), *(folder / path.name for path in folder.glob(f"{INCOMING}/*"))}
    files = [
        path
        for path in sorted(found)
        if all(map(is_data, path.relative_to(folder).parts)) and latest(path).is_file() and latest(path).stat().st_size
    ]
    if not files:
        raise UserError(f"The folder {folder} has no data in it.")
    return [path for path in files if path.suffix in COMPANIONS] or files


def _with_partitions(table: Table, path: Path, folders: list[Path]) -> Table:
    """Spark, DuckDB and Arrow leave a column out of the files when they put it in the path, as `user_id=7/`."""
    steps = [
        step for folder in folders if path.is_relative_to(folder) for step in path.parent.relative_to(folder).parts
    ]
    pairs = [unquote(step).split("=", 1) for step in steps if "=" in step]
    extra = {name: value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in pairs if name not in table.header}
    if not extra:
        return table
    header = [*table.header, *extra]

    def column(at: int) -> pa.Array:
        return table.column(at) if at < len(table.header) else pa.repeat(pa.scalar(extra[header[at]], TEXT), len(table))

    return replace(table, header=header, column=column)


def _parts_by_name(pieces: list[Piece]) -> list[int] | None:
    """The part of each file, if they are named as those of a split are, so that it is never merged unnoticed."""
    parts = [_part_named_by(piece.name) if isinstance(piece, Path) else None for piece in pieces]
    if TRAIN not in parts or TEST not in parts:
        return None
    if None in parts:
        other = pieces[parts.index(None)]
        raise UserError(
            f"{other if isinstance(other, Path) else 'A DataFrame'} is beside the parts of a split. Name them with "
            "--train, --valid and --test, and a table of places with --places; or name only the whole file."
        )
    return [part for part in parts if part is not None]


def _part_named_by(name: str) -> int | None:
    words = reversed(re.findall("[a-z]+", name.lower()))
    return next((part for word in words for part, names in enumerate(_PART_WORDS) if re.fullmatch(names, word)), None)


def _companion(piece: Piece) -> Path | None:
    if not isinstance(piece, Path) or piece.suffix not in COMPANIONS:
        return None
    path = piece.with_name(re.sub(rf"\.({'|'.join(PART_NAMES)})$", "", piece.stem) + COMPANIONS[piece.suffix])
    return path if latest(path).is_file() else None
