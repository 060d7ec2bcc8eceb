"""A training table, with each column recognised as numbers or as categories."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled, read_only
from mistic_lab.tables import cells
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.copies import distinct_rows
from mistic_lab.tables.frames import require_unique_columns
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.scaling import LARGEST
from mistic_lab.tables.strays import Far, find_far
from mistic_lab.tables.text_columns import LONGEST_EXACT, read_column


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
    low_gaps : frozenset of int
        The columns in which a blank means "below the detection limit".
    stand_ins : mapping
        What "<LOD" and ">ULOQ" were read as, in each column that holds limits.
    far : mapping
        The codes and far values of some columns. In ``values``, a code is a gap.
    """

    frame: pd.DataFrame
    named: bool
    values: FloatArray
    categories: Mapping[int, tuple[Hashable, ...]]
    faults: Mapping[int, Finding]
    low_gaps: frozenset[int] = frozenset()
    stand_ins: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    far: Mapping[int, Far] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.frame.columns.tolist())

    @property
    def as_given(self) -> Any:
        """The cells as a model takes them: an array, if the columns came without names."""
        return self.frame if self.named else self.frame.to_numpy()

    @cached_property
    def survey(self) -> Survey:
        low, high, present, fractions = _survey(read_only(self.values.T))
        return Survey(low, high, present.astype(np.intp), fractions == 0)

    @cached_property
    def numeric(self) -> BoolArray:
        """Marks the columns that are not categorical."""
        numeric = np.ones(len(self.names), bool)
        numeric[list(self.categories)] = False
        return numeric

    def all_but(self, left_out: Iterable[int]) -> IntArray:
        """Return the positions of the other columns."""
        return np.delete(np.arange(len(self.names)), list(left_out))

    @cached_property
    def distinct_rows(self) -> IntArray:
        return distinct_rows(self.values)

    @cached_property
    def _all_names(self) -> str:
        return "\0".join(["", *(str(name).strip() for name in self.names), ""]).lower()

    def named_with(self, patterns: Iterable[str]) -> list[int]:
        """Return the columns whose lower-case name holds a pattern. "\\0" is a name's edge.

        It is a quick first look, since a table may have a million names.
        """
        text = self._all_names
        starts = [hit.start() for pattern in patterns for hit in re.finditer(pattern, text)]
        if not starts:
            return []
        edges = np.flatnonzero(np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32) == 0)
        found = np.unique(np.searchsorted(edges, starts, "right") - 1)
        return list(found[found < len(self.names)].tolist())

    def cells(self, position: int) -> AnyArray:
        """Return a categorical column's category in each row, or NaN."""
        codes = np.nan_to_num(self.values[:, position], nan=-1).astype(np.intp)
        return np.fromiter([*self.categories[position], np.nan], dtype=object)[codes]

    def counts(self, position: int) -> IntArray:
        """Return how many rows hold each category of a column."""
        codes = self.values[:, position]
        return np.bincount(codes[~np.isnan(codes)].astype(np.intp))

    def has_low_gaps(self, position: int) -> bool:
        """Whether a column has blanks that are values below its detection limit."""
        numeric = position in self.low_gaps and position not in self.categories
        return numeric and self.survey.present[position] < len(self.values)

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
        """Read each column of one tick (text, True or 1) and blanks as yes or no."""
        low, high, present, _ = self.survey
        lone = np.flatnonzero((low == high) & (present < len(self.values))).tolist()
        marks = {k: self.categories[k][int(low[k])] for k in lone if k in self.categories}
        marks |= {k: 1 for k in lone if k not in marks and low[k] == 1}
        ticks = {k: mark for k, mark in marks.items() if isinstance(mark, str) or mark == 1}
        if not ticks:
            return self
        values = self.values.copy(order="F")
        values[:, list(ticks)] = np.isnan(values[:, list(ticks)])
        categories = {**self.categories, **{k: (mark, BLANK) for k, mark in ticks.items()}}
        return replace(self, values=values, categories=categories)

    def with_far_values(self, columns: IntArray) -> Self:
        """Find the far values of the numbers among ``columns``, and read their codes as gaps."""
        numeric = columns[self.numeric[columns]]
        if not (far := find_far(self.values, numeric, np.array(self.survey[:2]))):
            return self
        for position in far.keys() & self.stand_ins.keys():
            # A cell such as ">90" was read as 99, but is no code.
            typed = cells.parse_column(self.frame.iloc[:, position])
            codes = tuple(code for code in far[position].codes if code in typed)
            far[position] = far[position]._replace(codes=codes)
        coded = {k: own.codes for k, own in far.items() if own.codes}
        values = self.values.copy(order="F") if coded else self.values
        for position, codes in coded.items():
            values[np.isin(values[:, position], codes), position] = np.nan
        return replace(self, values=values, far=far)


def read_table(frame: pd.DataFrame, named: bool = True, low_gaps: Collection[int] = ()) -> Table:
    """Decide what each column of a training table holds.

    Examples
    --------
    >>> table = read_table(pd.DataFrame({"dose": ["1.5", "?"], "sex": ["m ", "f"]}))
    >>> table.values.tolist(), table.categories
    ([[1.5, 1.0], [nan, 0.0]], {1: ('f', 'm')})
    """
    require_unique_columns(frame)
    values, unread = cells.parse_numbers(frame)
    table = Table(frame, named, values, {}, {}, frozenset(low_gaps))
    if unread:
        table = _with_text_read(table, unread)
    sizes = np.maximum(-table.survey.low, table.survey.high)
    if long := [k for k in np.flatnonzero(sizes >= LONGEST_EXACT).tolist() if k not in unread]:
        table = _with_text_read(table, dict.fromkeys(long, np.zeros(len(frame), bool)))
    return _without_huge(table, sizes) if (sizes > LARGEST).any() else table


def _with_text_read(table: Table, texts: Mapping[int, BoolArray]) -> Table:
    """Read some columns cell by cell. ``texts`` marks their cells that are no number or gap."""
    values = np.require(table.values, requirements=["F", "O", "W"])
    categories, faults = dict(table.categories), dict(table.faults)
    stand_ins = dict(table.stand_ins)
    columns = table.frame.take(list(texts), axis=1).items()
    for position, (_, own) in zip(texts, columns, strict=True):
        column = read_column(own, values[:, position], texts[position], position in table.low_gaps)
        values[:, position] = column.values
        if column.categories is not None:
            categories[position] = column.categories
        if column.fault:
            faults[position] = column.fault
        if column.stand_ins:
            stand_ins[position] = column.stand_ins
    return replace(table, values=values, categories=categories, faults=faults, stand_ins=stand_ins)


def _without_huge(table: Table, sizes: FloatArray) -> Table:
    faults, huge = dict(table.faults), np.abs(table.values) > LARGEST
    for position in np.flatnonzero(sizes > LARGEST).tolist():
        if np.isinf(sizes[position]):
            kind, message = "infinity", cells.infinity(table.frame, position, table.values)
        else:
            cell = cells.point_at(table.frame, position, huge[:, position])
            kind, message = "too large", f"{cell}, which is too large to scale."
        faults[position] = Finding("error", kind, (table.names[position],), message)
    return replace(table, values=np.where(huge, np.nan, table.values), faults=faults)
