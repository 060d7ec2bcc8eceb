"""A training table with its target and groups, read and checked together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.rows import Rows
from mistic_lab.tables.containers import annotation, as_frame
from mistic_lab.tables.copies import copy_note, find_copies, with_copies
from mistic_lab.tables.counted_rows import Note, training_rows
from mistic_lab.tables.design import Design, column_names, column_of
from mistic_lab.tables.exclusions import (
    identifier_findings,
    leak_findings,
    suspect_columns,
    unused_columns,
)
from mistic_lab.tables.frames import find_columns, require_unique_columns
from mistic_lab.tables.gaps import gap_findings, low_columns, read_gaps
from mistic_lab.tables.identifiers import serial_numbers
from mistic_lab.tables.notices import Finding, announce
from mistic_lab.tables.outcomes import as_truth, columns_of
from mistic_lab.tables.outline import outline_of, ranks_of
from mistic_lab.tables.strays import Far, unexplained
from mistic_lab.tables.subjects import (
    find_markers,
    group_rows,
    side_table,
)
from mistic_lab.tables.table import Table, read_table
from mistic_lab.tables.target_checks import quantity_findings
from mistic_lab.tables.targets import holds_classes, read_groups
from mistic_lab.wording import count_of, listing, quote

_MOST_CATEGORIES = 256


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """A table without its empty rows, and what each column and row is taken for.

    Attributes
    ----------
    index : pandas.Index
        The labels of all rows that were passed.
    rows : Rows
        Those that have values and a say, with ``y`` as their truth. Without given groups, a
        repeated identifier serves.
    keep, excluded : list of int
        The columns that every panel must hold, and those that none may.
    suspects : dict
        Why some columns are no features unless kept, by position.
    findings : tuple of Finding
    independent : bool
        Whether ``groups=False`` was given.
    design_columns : dict
        The column that ``groups``, ``batches`` or ``sample_weight`` came from, by argument.
    side : Table or None
        What an index with repeats, or an AnnData's ``obs``, says of the rows.
    weightless : int
        How many rows were left out for a weight of 0.
    watches_constants : bool
        Whether a constant column is a feature, since any other value in it would be news.
    """

    index: pd.Index
    rows: Rows[Table]
    keep: list[int]
    excluded: list[int]
    suspects: dict[int, str]
    findings: tuple[Finding, ...] = ()
    independent: bool = False
    design_columns: dict[str, str] = field(default_factory=dict)
    side: Table | None = None
    weightless: int = 0
    watches_constants: bool = False

    @property
    def table(self) -> Table:
        return self.rows.cells

    @property
    def y(self) -> pd.Series | None:
        """The labels or values; of times and events, the events."""
        return next(reversed(columns_of(self.rows.truth)), None)

    @cached_property
    def left_out(self) -> dict[int, str]:
        """Why some columns are no features, by position."""
        reasons = unused_columns(self.table, self.suspects, self.keep, self.excluded)
        if self.watches_constants and len(reasons) < len(self.table.names):
            return {k: reason for k, reason in reasons.items() if reason != "constant"}
        return reasons

    @cached_property
    def strays(self) -> dict[int, Far]:
        """The columns with far values that neither these rows' target nor a column explains."""
        if not self.table.far:
            return {}
        target = None if self.y is None else ranks_of(self.y).astype(np.float64)
        return unexplained(self.table.values, self.table.far, target)

    @property
    def num_groups(self) -> int | None:
        return None if self.rows.groups is None else len(pd.unique(self.rows.groups))

    @contextmanager
    def naming_weights(self) -> Iterator[None]:
        """Add to a refusal of these rows, as too few or too alike, that weights left others out."""
        try:
            yield
        except ValueError as error:
            if not self.weightless:
                raise
            rows = count_of(self.weightless, "row")
            raise ValueError(f"{error} This is without {rows} whose sample_weight is 0.") from error

    def unusable(self) -> Iterator[Finding]:
        """Yield what keeps these columns from making a panel."""
        names, reasons = self.table.names, self.left_out
        if both := tuple(names[k] for k in self.excluded if k in self.keep):
            yield Finding("error", "keep", both, f"{listing(both)} is in both keep and exclude.")
        if lacking := tuple(names[k] for k in self.keep if not self.table.survey.present[k]):
            message = f"keep names {listing(lacking)}, but it has no value in these rows."
            yield Finding("error", "keep", lacking, message)
        if len(reasons) == len(names):
            each = "; ".join(f"{quote(names[k])} ({reasons[k]})" for k in sorted(reasons)[:5])
            message = (
                f"exclude leaves no column to be a feature: {each}."
                if self.excluded
                else f"X has no usable column: {each}. If a file's columns ran together, check "
                "read_csv's sep= and header=."
            )
            yield Finding("error", "no feature", (), message)
        for position, categories in self.table.categories.items():
            if len(categories) > _MOST_CATEGORIES and position not in reasons:
                message = (
                    f"Column {quote(names[position])} has {len(categories):,} categories, and the "
                    f"limit is {_MOST_CATEGORIES}. Drop it, merge them, or pass it as groups."
                )
                yield Finding("error", "many categories", (names[position],), message)


def read_training(
    X: Any,
    y: Any = None,
    groups: Any = None,
    keep: Any = None,
    exclude: Any = None,
    *,
    gaps: Any = "typical",
    batches: Any = None,
    sample_weight: Any = None,
    classes: bool | None = None,
    read_y: Callable[[Any, pd.Index, int], pd.Series | pd.DataFrame] = as_truth,
    tell: Callable[[Finding], None] = announce,
) -> Reading:
    """Read what ``fit`` was given.

    ``classes`` says whether ``y`` holds labels, and is guessed if None. ``tell`` hears of each
    finding at once, and by default raises an error or warns.
    """
    findings: list[Finding] = []

    def note(found: Iterable[Finding]) -> None:
        for finding in found:
            findings.append(finding)
            tell(finding)

    frame, named = as_frame(X)
    y = annotation(X, y)
    y = None if y is None else read_y(y, frame.index, frame.shape[1])
    given = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    design = {k: column_of(k, None if own is False else own, X, frame) for k, own in given.items()}
    require_unique_columns(frame)
    names = frame.columns.tolist()
    meanings = read_gaps(gaps, names)
    table = read_table(frame, named, low_columns(meanings))
    if classes is None:
        classes = isinstance(y, pd.Series) and holds_classes(y)
    quantity = isinstance(y, pd.Series) and not classes

    rows, weightless = training_rows(table, y, quantity, design["sample_weight"], note)
    design = {k: None if own is None else own.iloc[rows.positions] for k, own in design.items()}
    suspects = suspect_columns(rows.cells, design, rows.weights)
    # Weights that were computed from y have its name.
    by_name = design if isinstance(sample_weight, str) else design | {"sample_weight": None}
    read = Reading(
        index=frame.index,
        rows=rows,
        keep=find_columns("keep", keep, names),
        excluded=find_columns("exclude", exclude, names),
        suspects=suspects,
        independent=groups is False,
        design_columns=column_names(by_name, names, suspects),
        weightless=weightless,
    )
    # A copy may have been given a new serial number.
    compared = read.table.all_but([*read.left_out, *serial_numbers(read.table)])
    if len(compared) and not read.independent:
        read = replace(read, rows=replace(rows, copies=find_copies(read.table.values, compared)))
    strata, numbers = outline_of(columns_of(rows.truth), classes) or (None, None)
    read, serving = _with_subjects(read, X, design, strata, note)
    read = _with_faults(read, note)
    note(identifier_findings(read.table, read.left_out, serving))
    note(
        leak_findings(read.table, rows.truth, classes, {*read.keep, *read.excluded}, read.left_out)
    )
    rows = _with_copies_tied(read.rows, compared, note)

    # A constant is no feature, but its gaps may follow the target like any others.
    measured = read.table.all_but(k for k, why in read.left_out.items() if why != "constant")
    rows = rows.with_cells(read.table.with_far_values(measured))
    if quantity:
        note(quantity_findings(rows.truth, rows.cells.values))
    undecided = measured[~np.isin(measured, list(meanings))]
    note(gap_findings(rows.cells, undecided, numbers, rows.subjects))
    if design["batches"] is not None:
        rows = replace(rows, batches=read_groups("batches", design["batches"])[1])
    return replace(read, rows=rows, findings=tuple(findings))


def _with_subjects(
    read: Reading, X: Any, design: Design, strata: IntArray | None, note: Note
) -> tuple[Reading, tuple[int, ...]]:
    """Find the rows of each subject. Also return the columns that serve as their groups."""
    table, rows = read.table, read.rows
    used = [own.name for own in (*columns_of(rows.truth), *design.values()) if own is not None]
    side = side_table(X, read.index, rows.positions, used)
    markers = find_markers(table, side, read.suspects, read.keep, strata, rows.copies)
    grouping = group_rows(table, markers, design["groups"], read.independent)
    note(grouping.findings)
    named = {} if grouping.column is None else {"subjects": grouping.column}
    read = replace(
        read,
        rows=replace(rows, groups=grouping.groups, subjects=grouping.subjects),
        suspects=read.suspects | dict.fromkeys(grouping.identifiers, "identifier"),
        design_columns=read.design_columns | named,
        side=side,
    )
    return read, grouping.serving


def _with_copies_tied(rows: Rows[Table], compared: IntArray, note: Note) -> Rows[Table]:
    if rows.copies is None:
        return rows
    note([copy_note(rows.copies, rows.cells.frame.index, rows.subjects)])
    subjects = with_copies(rows.subjects, rows.copies, rows.cells.values, compared)
    return replace(rows, subjects=subjects)


def _with_faults(read: Reading, note: Note) -> Reading:
    """Point out the faulty cells of the columns that would be features, and leave those out."""
    faults = read.table.faults
    faults = {k: own for k, own in faults.items() if k in read.keep or k not in read.suspects}
    note(fault for k, fault in faults.items() if k not in read.excluded)
    unreadable = {k: "unreadable" for k, fault in faults.items() if fault.level == "error"}
    return replace(read, suspects=read.suspects | unreadable)
