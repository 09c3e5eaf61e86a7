"""Any source, as columns of cells that can say where they came from, and the rows found to be bad."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recbole_asthn.checkins.table import Bools
from recbole_asthn.errors import UserError


@dataclass(eq=False)
class Sheet:
    names: dict[str, str]
    """The source's own name for each role's column."""
    cells: dict[str, pa.Array]
    """Each role's column: text without nulls or outer spaces, numbers, or timestamps."""
    locate: Callable[[int], str]
    """The file and line of a row."""
    bad: Bools = field(init=False)
    first_fault: tuple[int, str] | None = None

    def __post_init__(self) -> None:
        self.bad = np.zeros(len(self.cells["user"]), bool)

    def __len__(self) -> int:
        return len(self.bad)

    def reject(self, rows: Bools, cause: Callable[[int], str]) -> None:
        """Mark `rows` as bad. Only the earliest row of the source is ever explained."""
        if rows.any():
            self.bad |= rows
            row = int(rows.argmax())
            if self.first_fault is None or row < self.first_fault[0]:
                self.first_fault = row, f"{self.locate(row)}: {cause(row)}"

    def reject_cells(self, rows: Bools, role: str, complaint: str) -> None:
        """Mark `rows` as bad for what they hold in one column."""

        def cause(row: int) -> str:
            shown = self.show(role, row)
            return f"{self.names[role]} is empty." if shown == "''" else f"{self.names[role]} is {shown}, {complaint}."

        self.reject(rows, cause)

    def ambiguity(self, rows: Bools, role: str, complaint: str) -> UserError:
        """The error for a doubt that only a flag can settle. Skipping rows is no answer to it."""
        row = int(rows.argmax())
        return UserError(f"{self.locate(row)}: {self.names[role]} is {self.show(role, row)}, {complaint}.")

    def show(self, role: str, row: int) -> str:
        text = self.cells[role].slice(row, 1).cast(pa.large_string())[0].as_py() or ""
        return repr(text if len(text) <= 60 else text[:60] + "…")
