"""A training table, with each column recognised as numbers or as categories."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled, read_only
from mistic_lab.tables import cells, lookalikes
from mistic_lab.tables.frames import require_unique_columns
from mistic_lab.tables.notices import Finding, quote
from mistic_lab.tables.scaling import LARGEST

# So many of a column's distinct values show what kind it is.
_EXAMINED = 2000


class Survey(NamedTuple):
    """Each column's range, how many values it has, and whether all of them are whole."""

    low: FloatArray
    high: FloatArray
    present: IntArray
    whole: BoolArray


@compiled
def _survey(columns: FloatArray) -> FloatArray:
    facts = np.full((4, len(columns)), np.nan)
    for k in range(len(columns)):
        low, high, present, fractions = np.inf, -np.inf, 0, 0
        for value in columns[k]:
            if not np.isnan(value):
                low, high = min(low, value), max(high, value)
                present += 1
                fractions += value != np.floor(value)
        if present:
            facts[0, k], facts[1, k] = low, high
        facts[2, k], facts[3, k] = present, fractions
    return facts


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose cells have been read.

    Attributes
    ----------
    frame : DataFrame
        The cells as they came.
    named : bool
        Whether the columns came with names.
    values : ndarray of shape (rows, columns)
        Each number, or the position of each category; NaN for a gap.
    categories : mapping
        The categories of each categorical column, by its position.
    faults : mapping
        What is wrong with some columns, should they be features.
    """

    frame: pd.DataFrame
    named: bool
    values: FloatArray
    categories: Mapping[int, tuple[Hashable, ...]]
    faults: Mapping[int, Finding]

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.frame.columns.tolist())

    @cached_property
    def survey(self) -> Survey:
        low, high, present, fractions = _survey(read_only(self.values.T))
        return Survey(low, high, present.astype(np.intp), fractions == 0)

    def cells(self, position: int) -> AnyArray:
        """Return a categorical column's category in each row, or NaN."""
        codes = np.nan_to_num(self.values[:, position], nan=-1).astype(np.intp)
        return np.fromiter([*self.categories[position], np.nan], dtype=object)[codes]

    def counts(self, position: int) -> IntArray:
        """Return how many rows hold each category of a column."""
        codes = self.values[:, position]
        return np.bincount(codes[~np.isnan(codes)].astype(np.intp))

    def take(self, rows: IntArray) -> Self:
        if len(rows) == len(self.values):
            return self
        frame = self._joined_frame if len(self.names) > len(self.values) else self.frame
        return replace(self, frame=frame.iloc[rows], values=self.values.T.take(rows, 1).T)

    @cached_property
    def _joined_frame(self) -> pd.DataFrame:
        """`read_csv` stores columns one by one, and rows are slow to take until they are joined."""
        return self.frame.copy()

    def with_flags(self) -> Self:
        """Read each column of one value and blanks as that value's presence or absence."""
        low, high, present, _ = self.survey
        flags = np.flatnonzero((low == high) & (present < len(self.values)))
        if not len(flags):
            return self
        values, categories = self.values.copy(order="F"), dict(self.categories)
        values[:, flags] = np.isnan(values[:, flags])
        for position, value in zip(flags.tolist(), low[flags].tolist(), strict=True):
            value = int(value) if value.is_integer() else value
            mark = categories[position][value] if position in categories else value
            categories[position] = (mark, cells.BLANK)
        return replace(self, values=values, categories=categories)


def read_table(frame: pd.DataFrame, named: bool = True) -> Table:
    """Decide what each column of a training table holds.

    Examples
    --------
    >>> table = read_table(pd.DataFrame({"dose": ["1.5", "?"], "sex": ["m ", "f"]}))
    >>> table.values.tolist(), table.categories
    ([[1.5, 1.0], [nan, 0.0]], {1: ('f', 'm')})
    """
    require_unique_columns(frame)
    values, unread = cells.parse_numbers(frame)
    categories, faults = {}, dict[int, Finding]()
    if unread:
        values, unsure = (
            np.require(values, requirements=["F", "O"]),
            frame.take(list(unread), axis=1),
        )
        columns = zip(unread, unsure.dtypes, unsure.astype(object).to_numpy().T, strict=True)
        for position, dtype, column in columns:
            numbers, texts, name = values[:, position], unread[position], frame.columns[position]
            declared = isinstance(dtype, pd.CategoricalDtype)
            numeric = not (texts.any() or np.isnan(numbers).all())
            if numeric and not declared and pd.api.types.infer_dtype(column) != "boolean":
                continue
            codes, found = cells.factorise(column)
            fault = None
            if texts.any() and not declared:
                fault = _lookalike(frame, position, codes, found, numbers, texts)
            if fault := fault or cells.spelling_twins(
                f"Column {quote(name)}", name, found, declared
            ):
                faults[position] = fault
            order = cells.sorted_order(found)
            values[:, position] = np.append(np.argsort(order), np.nan)[codes]
            categories[position] = tuple(found[k] for k in order)
    table = Table(frame, named, values, categories, faults)
    sizes = np.maximum(-table.survey.low, table.survey.high)
    if not (sizes > LARGEST).any():
        return table
    huge = np.abs(values) > LARGEST
    for position in np.flatnonzero(sizes > LARGEST).tolist():
        if np.isinf(sizes[position]):
            kind, message = "infinity", cells.infinity(frame, position, values)
        else:
            cell = cells.point_at(frame, position, huge[:, position])
            kind, message = "too large", f"{cell}, which is too large to scale."
        faults[position] = Finding("error", kind, (table.names[position],), message)
    return replace(table, values=np.where(huge, np.nan, values))


def _lookalike(
    frame: pd.DataFrame,
    position: int,
    codes: IntArray,
    found: list[Hashable],
    numbers: FloatArray,
    texts: BoolArray,
) -> Finding | None:
    """Find dates and mistyped numbers, which would otherwise pass for categories."""
    filled = np.flatnonzero(texts | ~np.isnan(numbers))
    seen, first, counts = np.unique(codes[filled], return_index=True, return_counts=True)
    some = cells.sorted_order([found[k] for k in seen])[:: len(seen) // _EXAMINED + 1]
    values, name = [found[k] for k in seen[some]], frame.columns[position]
    if lookalikes.are_dates(values):
        message = (
            f"{cells.point_at(frame, position, texts)}, and holds dates or times. Turn it into a "
            "number, such as an age or the days since enrolment, or drop it."
        )
        return Finding("error", "dates", (name,), message)
    if lookalikes.are_measurements(values, numbers[filled[first[some]]], counts[some]):
        message = (
            f"{cells.point_at(frame, position, texts)}, but otherwise looks numeric. Make every "
            "cell a plain number or a gap (read_csv has decimal=, thousands= and na_values=). "
            "For categories use .astype('category'); an identifier can be dropped or be groups=."
        )
        return Finding("error", "text among numbers", (name,), message)
    return None
