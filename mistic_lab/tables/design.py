"""The columns that say how rows were sampled and measured: their weights and their batches."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.tables import cells
from mistic_lab.tables.containers import annotation
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.targets import as_column, describe, refuse_rows

# The column of each of groups, batches and sample_weight, or None.
Design = Mapping[str, pd.Series | None]


def column_of(argument: str, given: Any, X: Any, frame: pd.DataFrame) -> pd.Series | None:
    """Return an argument that has a value for each row, or names the column that holds them."""
    given = annotation(X, given)
    if isinstance(given, str) and given in frame.index.names and given not in frame.columns:
        given = pd.Series(frame.index.get_level_values(given), frame.index)
    elif isinstance(given, str):
        given = frame.iloc[:, find_columns(argument, given, frame.columns.tolist())[0]]
    return None if given is None else as_column(argument, given, frame.index)


def column_names(
    given: Design, names: Sequence[Hashable], reasons: Mapping[int, str]
) -> dict[str, str]:
    """Say under which name another table may hold each of these arguments.

    That is the name of a column with the same values, or else the argument's own, unless the
    table has something else under it.
    """
    found = {}
    for argument, column in given.items():
        own = None if column is None else column.name
        holders = [names[k] for k, why in reasons.items() if why == f"same as {argument}"]
        name = holders[0] if holders and own not in holders else own
        if isinstance(name, str) and (holders or name not in names):
            found[argument] = name
    return found


def read_weights(column: pd.Series) -> FloatArray:
    """Check sampling weights, and return them as shares of the largest."""
    name = describe("sample_weight", column)
    weights = cells.parse_column(column)
    faults = {
        "missing or not a number": np.isnan(weights),
        "negative": weights < 0,
        "infinite": np.isinf(weights),
    }
    refuse_rows(name, column, faults, "Each row needs a weight of 0 or more.")
    if not weights.any():
        raise ValueError(f"{name} is zero in every row. At least one weight must be positive.")
    # Single precision drops the last digits, in which a common factor would show.
    return np.asarray((weights / weights.max()).astype(np.float32), np.float64)
