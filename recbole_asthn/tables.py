"""Tables in which users' text stays text."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

_FORMULA = re.compile(r"^(?![+-]\d+(?:\.\d+)?\Z)(?=\s*[=+\-@]|[\t\r])")


def write_csv(frame: pd.DataFrame, destination: Path | IO[str]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {name: frame[name].replace(_FORMULA, "'", regex=True) for name in frame.select_dtypes(["object", "string"])}
    frame.assign(**text).to_csv(destination, index=False, lineterminator="\n")
