"""The columns that go with a table: labels, a regression target, and groups."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.tables import cells
from mistic_lab.tables.categories import factorise, spelling_twins
from mistic_lab.tables.containers import TRANSPOSE, as_pandas
from mistic_lab.tables.notices import announce
from mistic_lab.wording import listing, quote

MISSING = "missing (NaN or blank)"
_MOST_FRACTIONAL_CLASSES = 10
_PAIRS = "For a time and an event, use MisticSurvival."
# The share of row numbers that may have been changed by hand.
_RENAMED = 0.03
# In a table with its samples in columns, up to so many columns may describe the genes.
_NOTE_COLUMNS, _NOTE_SHARE = 3, 0.25


def as_column(argument: str, values: Any, index: pd.Index, width: int = -1) -> pd.Series:
    """Return ``y`` or ``groups`` with X's row labels. Rows are matched by position."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        require_same_order(argument, values, index)
    elif isinstance(values, list | tuple | pd.Categorical) and np.ndim(values) == 1:
        values = pd.Series(values)
    elif isinstance(values, str):
        raise ValueError(
            f"{argument} must hold a value for each row, not a name: pass X[{quote(values)}], "
            "and drop that column from X."
        )
    else:
        array = np.asarray(values)
        if array.ndim != 1 and array.shape[1:] != (1,):
            hint = f" {_PAIRS}" if argument == "y" and array.shape[1:] == (2,) else ""
            raise ValueError(
                f"{argument} should be a 1d array, but its shape is {array.shape}.{hint}"
            )
        if array.dtype.names:
            raise ValueError(f"{argument} should be one column, not a structured array. {_PAIRS}")
        # scikit-learn's warning about a column speaks of y, whatever it is given.
        values = pd.Series(column_or_1d(array, warn=argument == "y") if array.ndim > 1 else array)
    if len(values) != len(index):
        samples = max(width - _NOTE_COLUMNS, (1 - _NOTE_SHARE) * width)
        hint = f" {TRANSPOSE}" if samples <= len(values) <= width else ""
        raise ValueError(f"X has {len(index):,} rows, but {argument} has {len(values):,}.{hint}")
    return values.set_axis(index)


def require_same_order(argument: str, values: Any, index: pd.Index | None) -> None:
    """Refuse X's own row labels in another order: position and label would pair differently."""
    if index is None or not isinstance(values, pd.Series | pd.DataFrame):
        return
    if len(values) != len(index) or values.index.equals(index):
        return
    ours, theirs = label_codes(index, values.index)
    shared, shared_too = np.isin(ours, theirs), np.isin(theirs, ours)
    lacking = max(np.sum(~shared), np.sum(~shared_too))
    counted = pd.RangeIndex(len(index))
    if index.equals(counted) or values.index.equals(counted):
        # Renumbered rows share most labels with any large part of a table, and mean nothing by it.
        few = lacking <= max(1, _RENAMED * len(index)) and lacking < len(index) / 2
        misplaced = few and not np.array_equal(ours[shared], theirs[shared_too])
    else:
        misplaced = lacking < len(index) / 2 and (ours != theirs)[shared].any()
    if misplaced:
        absent = f" It lacks {listing(index[~shared])}." if not shared.all() else ""
        raise ValueError(
            f"{argument} has the row labels of X in another order.{absent} Pass "
            f"{argument}.loc[X.index] to match rows by label, or {argument}.to_numpy() to match "
            "them by position."
        )


def label_codes(one: pd.Index, other: pd.Index) -> tuple[IntArray, IntArray]:
    """Number the row labels of two tables, equal labels alike."""
    labels = one.to_flat_index().append(other.to_flat_index())
    codes = pd.factorize(labels, use_na_sentinel=False)[0]
    return codes[: len(one)], codes[len(one) :]


def describe(argument: str, column: pd.Series) -> str:
    """Name an argument, with its column's name if it has one."""
    return argument if column.name is None else f"{argument} (column {quote(column.name)})"


def read_codes(argument: str, column: pd.Series) -> tuple[IntArray, list[Hashable]]:
    """Number a column's values in order of first appearance, and refuse gaps."""
    codes, found = factorise(column)
    _refuse_gaps(argument, column, codes < 0)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if twins := spelling_twins(describe(argument, column), column.name, found, declared):
        announce(twins)
    return codes, found


def read_groups(argument: str, column: pd.Series) -> tuple[IntArray, AnyArray]:
    """Return each row's number as `read_codes` does, and each row's label."""
    codes, found = read_codes(argument, column)
    return codes, np.fromiter(found, object)[codes]


def refuse_rows(
    subject: str, column: pd.Series, faults: Mapping[str, BoolArray], advice: str
) -> None:
    """Name the rows that have the first of some faults, if any do."""
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(
                f"{subject} is {fault} in {rows.sum():,} row(s): "
                f"{listing(column.index[rows])}. {advice}"
            )


def _refuse_gaps(argument: str, column: pd.Series, gaps: BoolArray) -> None:
    advice = "Drop those rows, or fill them in."
    refuse_rows(describe(argument, column), column, {MISSING: gaps}, advice)


def holds_classes(y: pd.Series) -> bool:
    """Guess whether a target is labels rather than a quantity."""
    numbers = cells.parse_column(y)
    declared = isinstance(y.dtype, pd.CategoricalDtype)
    return declared or len(np.unique(numbers[~np.isnan(numbers)])) <= _MOST_FRACTIONAL_CLASSES


def read_labels(y: pd.Series) -> tuple[IntArray, AnyArray]:
    """Return class numbers, by first appearance so that names change nothing, and their labels."""
    codes, found = read_codes("y", y)
    fractions = [label for label in found if isinstance(label, float) and not label.is_integer()]
    many = len(found) > min(_MOST_FRACTIONAL_CLASSES, len(y) / 2)
    if fractions and (many or np.isinf(fractions).any()):
        raise ValueError(
            f"Unknown label type: {describe('y', y)} is continuous or infinite, with values "
            f"such as {listing(fractions, 3)}. Use MisticRegressor to predict a quantity."
        )
    if any(isinstance(label, str) for label in found):
        # Predictions keep each label's usual spelling, spaces and all, so that they equal y.
        usual = y.astype(object).groupby(codes).agg(lambda own: own.value_counts().index[0])
        found = [str(label) if isinstance(label, str) else label for label in usual]
    return codes, label_array(found)


def label_array(labels: list[Hashable]) -> AnyArray:
    """Return numbers and booleans in their own dtype, and other labels as objects."""
    if all(isinstance(label, int | float) for label in labels):
        return np.array(labels)
    return np.fromiter(labels, dtype=object)


def read_quantity(y: pd.Series) -> FloatArray:
    """Read a regression target."""
    numbers = cells.read_numbers(y.to_frame("y" if y.name is None else y.name))[:, 0]
    _refuse_gaps("y", y, np.isnan(numbers))
    return numbers
