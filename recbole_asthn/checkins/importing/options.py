"""How to read a source. Each field is a flag of `recbole-asthn import`."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from recbole_asthn.checkins.importing.zones import zone_named
from recbole_asthn.errors import UserError, unknown

CHOICES = {"times_in": ("utc", "local"), "time_unit": ("s", "ms", "us", "ns", "excel")}


@dataclass(frozen=True)
class Options:
    user_column: str | None = None
    poi_column: str | None = None
    time_column: str | None = None
    date_column: str | None = None
    latitude_column: str | None = None
    longitude_column: str | None = None
    category_column: str | None = None
    name_column: str | None = None
    offset_column: str | None = None
    timezone: str | None = None
    times_in: str | None = None
    time_unit: str | None = None
    day_first: bool = False
    month_first: bool = False
    encoding: str | None = None
    separator: str | None = None
    member: str | None = None
    skip_bad_rows: bool = False

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Options:
        names = [field.name for field in fields(cls)]
        if strangers := sorted(set(keywords) - set(names)):
            raise unknown("option", strangers[0], names)
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown(f"--{name}", getattr(self, name), choices)
        if self.day_first and self.month_first:
            raise UserError("Give --day_first or --month_first, not both.")
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii() and self.separator not in '"\r\n\0'
        ):
            raise UserError(f"--separator is one ASCII character, and not a quote; got {self.separator!r}.")
        if self.timezone is not None:
            zone_named(self.timezone)
