"""A training table, with each column recognised as numbers or as categories."""

import datetime
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled, read_only
from mistic_lab.tables import cells
from mistic_lab.tables.notices import listing, quote

_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{2,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?")
# "1,5", "1 200", "<0.01", "12%", "$3": a person sees a number, but which one is a guess.
_DIGITS = r"[-+−–<>≤≥=~$€£¥('\s]*[.,]?\d[\d\s.,'’]*([eE][-+]?\d+)?[%$€£)*\s]*"
_NEAR_NUMBER = re.compile(_DIGITS)
_WITH_UNIT = re.compile(_DIGITS + r"([^\W\d_]|[°/²³]){0,8}")
# A handful of values such as "10 mg" and "20 mg" are categories.
_MOST_NAMED_LEVELS = 10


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
    """A checked table.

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
    """

    frame: pd.DataFrame
    named: bool
    values: FloatArray
    categories: Mapping[int, tuple[Hashable, ...]]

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

    def take(self, rows: IntArray) -> Self:
        if len(rows) == len(self.values):
            return self
        return replace(self, frame=self.frame.iloc[rows], values=self.values.T.take(rows, 1).T)


def read_table(frame: pd.DataFrame, named: bool = True) -> Table:
    """Check a training table, and decide what each column holds.

    Examples
    --------
    >>> table = read_table(pd.DataFrame({"dose": ["1.5", "?"], "sex": ["m ", "f"]}))
    >>> table.values.tolist(), table.categories
    ([[1.5, 1.0], [nan, 0.0]], {1: ('f', 'm')})
    """
    if frame.columns.has_duplicates:
        twice = listing(frame.columns[frame.columns.duplicated()].unique())
        raise ValueError(f"X has more than one column named {twice}. Rename or drop the copies.")
    values, unread = cells.parse_numbers(frame)
    dtypes, categories = frame.dtypes.tolist(), {}
    unsure = [k for k, dtype in enumerate(dtypes) if dtype.kind not in "iuf"]
    for position, column in zip(unsure, frame.iloc[:, unsure].to_numpy(object).T, strict=True):
        declared = isinstance(dtypes[position], pd.CategoricalDtype)
        numeric = not (unread[:, position].any() or np.isnan(values[:, position]).all())
        if numeric and not declared and pd.api.types.infer_dtype(column) != "boolean":
            continue
        codes, found = cells.factorise(column)
        if not declared:
            _refuse_lookalikes(frame, position, codes, found, unread[:, position])
        cells.check_spellings(f"Column {quote(frame.columns[position])}", found, declared)
        order = cells.sorted_order(found)
        values[:, position] = np.append(np.argsort(order), np.nan)[codes]
        categories[position] = tuple(found[k] for k in order)
    cells.refuse_infinities(frame, values)
    return Table(frame, named, values, categories)


def _refuse_lookalikes(
    frame: pd.DataFrame, position: int, codes: IntArray, found: list[Hashable], unread: BoolArray
) -> None:
    """Refuse dates and mistyped numbers, which would otherwise pass for categories."""
    counts = np.bincount(codes[codes >= 0], minlength=len(found))

    def mostly(matches: list[bool]) -> bool:
        return bool(2 * counts[matches].sum() > counts.sum())

    moments = datetime.date | datetime.time | datetime.timedelta | pd.Period
    if mostly([isinstance(cell, moments) or bool(_DATE.fullmatch(str(cell))) for cell in found]):
        raise cells.date_error(frame.columns[position])
    pattern = _WITH_UNIT if len(found) > _MOST_NAMED_LEVELS else _NEAR_NUMBER
    if mostly([bool(pattern.fullmatch(str(cell))) for cell in found]):
        cells.refuse_cells(
            frame.iloc[:, [position]],
            unread[:, None],
            "but otherwise looks numeric. Make every cell a plain number or a gap (read_csv has "
            "decimal=, thousands= and na_values=), or use .astype('category') for categories.",
        )
