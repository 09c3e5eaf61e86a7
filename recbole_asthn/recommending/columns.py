"""The columns that recommendations have beside those of users and POIs."""

import numpy as np
import pandas as pd

RANK, SCORE, DISTANCE, QUERY_TIME, REASON = "rank", "score", "distance_km", "query_time", "reason"
PROBABILITY, VISITS = "probability", "visits"

Columns = dict[str, np.ndarray]


def as_frame(columns: Columns) -> pd.DataFrame:
    """Text has one type, whether or not there are rows to infer it from."""
    typed = {name: pd.array(values, "str") if values.dtype.kind in "OU" else values for name, values in columns.items()}
    return pd.DataFrame(typed, copy=False)


def as_records(columns: Columns) -> list[dict[str, object]]:
    """Rows for JSON, in which what is not known is null."""
    plain = {}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            # By way of text, a 32-bit 0.1 stays 0.1.
            values = values.astype(str).astype(float) if values.dtype == np.float32 else values
            values = np.where(np.isnan(values), None, values.round(6) if name == DISTANCE else values)  # type: ignore[call-overload]
        plain[name] = values.tolist()
    return [dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)]
