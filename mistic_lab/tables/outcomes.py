"""A ``y`` of times and events: which column is which, and whether its cells will do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.tables import cells
from mistic_lab.tables.categories import factorise, sorted_order
from mistic_lab.tables.containers import as_pandas
from mistic_lab.tables.frames import loose
from mistic_lab.tables.outcome_names import may_say_time, says_censored, says_event
from mistic_lab.tables.targets import MISSING, as_column, describe, refuse_rows
from mistic_lab.wording import listing

_TRUTHS = {"true": 1.0, "false": 0.0}
# Each of 0 and 1 may be written in two ways in one column.
_SPELLINGS = 4
_FORMS = (
    "y must hold each row's time and event: a table of those two columns, such as "
    'table[["years", "died"]], or a structured array'
)


def as_truth(y: Any, index: pd.Index, width: int = -1) -> pd.Series | pd.DataFrame:
    """Return any task's ``y`` with X's row labels: one column, or a time and an event."""
    if _as_pair(y) is None:
        return as_column("y", y, index, width)
    return as_outcomes(y, index)


def as_outcomes(y: Any, index: pd.Index | None = None) -> pd.DataFrame:
    """Return the column of times, then that of events. Their cells are not checked yet."""
    if (pair := _as_pair(y)) is None:
        shape = np.shape(np.asarray(as_pandas(y), object))
        raise ValueError(f"{_FORMS}. This one has the shape {shape}.")
    index = pair.index if index is None else index
    is_labelled = isinstance(y, pd.DataFrame)
    columns = [
        as_column("y", column if is_labelled else column.to_numpy(), index).rename(name)
        for name, column in pair.items()
    ]
    first, second = map(_likeness_to_events, columns)
    if first == second:
        raise ValueError(
            f"Which of y's columns {listing(pair.columns)} is the time cannot be told. Name them "
            "'time' and 'event', with the event as 0 and 1."
        )
    return pd.concat(columns if second > first else columns[::-1], axis=1)


def read_outcomes(pair: pd.DataFrame) -> tuple[FloatArray, BoolArray]:
    """Check what `as_outcomes` returned, and return the times and the events."""
    return _read_times(pair.iloc[:, 0]), _read_events(pair.iloc[:, 1])


def as_table(observed: AnyArray) -> Any:
    """Return a Series of labels or values, or a DataFrame of times and events."""
    return pd.DataFrame(observed) if observed.dtype.names else pd.Series(observed)


def as_marks(y: Any) -> Any:
    """Return what marks each row in a plot: its label or value, or how its follow-up ended."""
    if _as_pair(y) is None:
        return y
    events = event_codes(as_outcomes(y).iloc[:, 1])
    return np.array(["censored", "event", None])[np.nan_to_num(events, nan=2).astype(np.intp)]


def columns_of(truth: pd.Series | pd.DataFrame | None) -> list[pd.Series]:
    """Return the columns of a truth. The last is the one that sorts rows into kinds."""
    if isinstance(truth, pd.DataFrame):
        return [column for _, column in truth.items()]
    return [] if truth is None else [truth]


def _as_pair(y: Any) -> pd.DataFrame | None:
    y = as_pandas(y)
    if isinstance(y, Mapping):
        y = pd.DataFrame(y)
    elif isinstance(y, list | np.ndarray):
        array = y if isinstance(y, np.ndarray) else np.array(y, dtype=object)
        if array.ndim == 2 or array.dtype.names:
            y = pd.DataFrame(array).infer_objects()
    return y if isinstance(y, pd.DataFrame) and y.shape[1] == 2 else None


def _likeness_to_events(column: pd.Series) -> tuple[bool, bool, int, int]:
    """Rank a column by its type, then its values, then its name, then how little it varies."""
    values = column.dropna().unique()
    binary = len(values) <= _SPELLINGS and not np.isnan(event_codes(pd.Series(values))).any()
    named = -1 if may_say_time(column.name) else int(says_event(column.name))
    return column.dtype.kind == "b", binary, named, -len(values)


def event_codes(column: pd.Series) -> FloatArray:
    """Return 0 and 1, and NaN for any other cell."""
    codes, found = factorise(column)
    spelled = pd.Series([_TRUTHS.get(loose(cell), cell) for cell in found], dtype=object)
    numbers = np.asarray(pd.to_numeric(spelled, errors="coerce"), float)
    return np.append(np.where(np.isin(numbers, (0, 1)), numbers, np.nan), np.nan)[codes]


def _read_times(column: pd.Series) -> FloatArray:
    if column.dtype.kind in "mM":
        raise ValueError(
            f"The time in {describe('y', column)} holds dates or durations. Give a number in one "
            "unit, such as (end - start).dt.days."
        )
    numbers, unread = cells.parse_numbers(column.to_frame())
    times, texts = numbers[:, 0], unread.get(0, np.zeros(len(column), bool))
    advice = "Each row needs the time from the start to its event or its last visit."
    faults = {
        "not a number": texts,
        MISSING: np.isnan(times),
        "negative": times < 0,
        "infinite": np.isinf(times),
    }
    refuse_rows(f"The time in {describe('y', column)}", column, faults, advice)
    return times


def _read_events(column: pd.Series) -> BoolArray:
    codes, found = factorise(column)
    advice = "Give 1 where the event happened and 0 where it had not yet, or drop those rows."
    refuse_rows(f"The event in {describe('y', column)}", column, {MISSING: codes < 0}, advice)
    events = event_codes(column)
    if np.isnan(events).any():
        found = [found[k] for k in sorted_order(found)]
        if set(found) <= {1, 2}:
            advice = "If 2 is the event, as in R, pass the column == 2."
        elif len(found) > 2:
            advice = (
                "Competing causes are not modelled: pass the column == the cause of interest, "
                "which censors the others."
            )
        else:
            advice = "Pass the column == the value that means the event."
        raise ValueError(
            f"The event in {describe('y', column)} must be 1 (or True) where it happened and 0 "
            f"(or False) where the row was censored, but it has {listing(found)}. {advice}"
        )
    if says_censored(column.name):
        raise ValueError(
            f"The event in {describe('y', column)} is named as if 1 meant no event. Pass its "
            "opposite under another name, or just rename it if 1 does mean the event."
        )
    return np.asarray(events == 1)
