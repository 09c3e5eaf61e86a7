"""Importing check-ins as a named dataset."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_asthn.checkins.atomic import write_atomic
from recbole_asthn.checkins.importing.reading import Imported, read_checkins
from recbole_asthn.checkins.protocols import PART_NAMES
from recbole_asthn.checkins.table import OFFSET, TIME
from recbole_asthn.errors import UserError


@dataclass(frozen=True)
class Summary:
    """What an import wrote. The days are local ones."""

    folder: Path
    rows: int
    users: int
    pois: int
    first_day: date
    last_day: date
    revisit_share: float
    skipped: int

    @classmethod
    def of(cls, imported: Imported, folder: Path) -> Summary:
        visits = imported.visits
        local = visits[TIME] + 60 * visits[OFFSET]
        first, last = (pd.Timestamp(seconds, unit="s").date() for seconds in (local.min(), local.max()))
        share = imported.revisits / len(visits)
        return cls(folder, len(visits), imported.users, len(imported.pois), first, last, share, imported.skipped)

    def __str__(self) -> str:
        facts = {
            "dataset": self.folder,
            "rows": f"{self.rows:,}",
            "users": f"{self.users:,}",
            "POIs": f"{self.pois:,}",
            "dates": f"{self.first_day} to {self.last_day}",
            "revisits": f"{self.revisit_share:.1%}",
        }
        if self.skipped:
            facts["skipped"] = f"{self.skipped:,}"
        return "\n".join(f"{name:<10}{value}" for name, value in facts.items())


def import_checkins(
    source: str | Path | pd.DataFrame,
    name: str,
    data_path: str | Path = "dataset",
    overwrite: bool = False,
    **options: Any,
) -> Summary:
    """Write `source` as the atomic files of `data_path/name`. `options` are those of `read_checkins`."""
    if not re.fullmatch(r"\w([\w.-]{0,78}\w)?", name):
        raise UserError(f"{name!r} cannot name a dataset. Use up to 80 letters, digits and _, with - and . inside.")
    folder = Path(data_path).expanduser() / name
    check_replaceable(folder, overwrite)
    if isinstance(source, str | Path) and Path(source).expanduser().resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{source} is inside {folder}, which the import would replace. Choose another --name.")
    imported = read_checkins(source, known_pois=None, **options)
    check_replaceable(folder, overwrite)  # again, as reading can take minutes
    write_atomic(folder, imported.visits, imported.pois)
    return Summary.of(imported, folder)


def check_replaceable(folder: Path, overwrite: bool) -> None:
    """Refuse to write a dataset at `folder` if that would lose anything that the user has not given up."""
    if blocking := [path for path in (folder, *folder.parents) if path.exists() and not path.is_dir()]:
        raise UserError(f"{blocking[0]} is a file, not a folder. Choose another --name or --data_path.")
    if not folder.exists():
        return
    ours = {f"{folder.name}.{suffix}" for suffix in ("inter", "item", *(f"{part}.inter" for part in PART_NAMES))}
    entries = sorted(entry for entry in folder.iterdir() if entry.name != ".DS_Store")
    if others := [entry.name for entry in entries if entry.name not in ours or entry.is_dir()]:
        raise UserError(
            f"{folder} holds {others[0]}, which is no part of an imported dataset and would be lost. "
            "Move it, or choose another --name."
        )
    if entries and not overwrite:
        raise UserError(f"The dataset {folder} already exists. Give --overwrite to replace it, or another --name.")
