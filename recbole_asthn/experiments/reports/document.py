"""A report before it has a format. All its text is plain: each renderer escapes it."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Cell:
    text: str
    style: Literal["", "best", "second"] = ""
    suffix: str = ""
    """Follows the text, outside its style."""


@dataclass(frozen=True)
class Column:
    title: str
    flush_right: bool = True


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    footer: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Picture:
    title: str
    path: str
    """Relative to the report."""
    png: bytes


@dataclass(frozen=True)
class Chapter:
    title: str
    summary: str
    tables: list[Table]
    pictures: list[Picture]
    notes: list[str]


@dataclass(frozen=True)
class Document:
    title: str
    legend: list[str]
    chapters: list[Chapter]


def one_line(text: str) -> str:
    """Without line breaks and control characters, which would end a table's row."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
