"""A training table with its target and groups, read and checked together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.rows import Rows
from mistic_lab.tables.cells import factorise
from mistic_lab.tables.copies import find_copies
from mistic_lab.tables.design import column_names, column_of, read_weights
from mistic_lab.tables.exclusions import (
    design_holders,
    identifier_findings,
    leak_findings,
    unused_columns,
)
from mistic_lab.tables.frames import annotation, as_frame, find_columns, require_unique_columns
from mistic_lab.tables.gaps import gap_findings, low_columns, read_gaps
from mistic_lab.tables.identifiers import identifiers, serial_numbers
from mistic_lab.tables.notices import Finding, announce, count_of, listing, quote
from mistic_lab.tables.outcomes import as_truth, columns_of
from mistic_lab.tables.strays import Far, unexplained
from mistic_lab.tables.subjects import (
    copy_notes,
    find_markers,
    group_rows,
    side_table,
    with_copies,
)
from mistic_lab.tables.table import Table, read_table
from mistic_lab.tables.target_checks import (
    code_findings,
    coded_rows,
    outline_of,
    quantity_findings,
    ranks_of,
)
from mistic_lab.tables.targets import holds_classes, read_codes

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
    findings: tuple[Finding, ...]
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
    names, independent = frame.columns.tolist(), groups is False
    y = annotation(X, y)
    y = None if y is None else read_y(y, frame.index, frame.shape[1])
    given = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    design = {k: column_of(k, None if own is False else own, X, frame) for k, own in given.items()}
    require_unique_columns(frame)
    meanings = read_gaps(gaps, names)
    table = read_table(frame, named, low_columns(meanings))
    positions = _filled_rows(table, y)
    if classes is None:
        classes = isinstance(y, pd.Series) and holds_classes(y)
    quantity = isinstance(y, pd.Series) and not classes
    if quantity:
        coded = coded_rows(y.iloc[positions])
        note(code_findings(y.iloc[positions], coded))
        positions = positions[~coded]
    filled = len(positions)
    positions, weights = _rows_with_a_say(positions, design["sample_weight"])
    table = table.take(positions).with_flags()
    y = None if y is None else y.iloc[positions]
    design = {k: None if own is None else own.iloc[positions] for k, own in design.items()}
    kept, excluded = find_columns("keep", keep, names), find_columns("exclude", exclude, names)

    rows = Rows(table, positions, y, weights=weights)
    strata, numbers = outline_of(columns_of(y), classes) or (None, None)

    # Mistyped numbers are mostly distinct too, so only its name clears a faulty column.
    naming = identifiers(table)
    reasons = {k: "identifier" for k, sure in naming.items() if sure or k not in table.faults}
    reasons |= design_holders(table, design, weights)
    # Weights that were computed from y have its name.
    by_name = design if isinstance(sample_weight, str) else design | {"sample_weight": None}
    design_columns = column_names(by_name, names, reasons)

    # A copy may have been given a new serial number.
    compared = _all_but(
        table, [*unused_columns(table, reasons, kept, excluded), *serial_numbers(table)]
    )
    copies = None if independent or not len(compared) else find_copies(table.values, compared)
    used = [own.name for own in (*columns_of(y), *design.values()) if own is not None]
    side = side_table(X, frame.index, positions, used)
    markers = find_markers(table, side, reasons, kept, strata, copies)
    grouping = group_rows(table, markers, design["groups"], independent)
    note(grouping.findings)
    reasons |= dict.fromkeys(grouping.identifiers, "identifier")
    if grouping.column is not None:
        design_columns["subjects"] = grouping.column

    faults = {k: own for k, own in table.faults.items() if k in kept or k not in reasons}
    note(fault for k, fault in faults.items() if k not in excluded)
    reasons |= {k: "unreadable" for k, fault in faults.items() if fault.level == "error"}
    left_out = unused_columns(table, reasons, kept, excluded)
    note(identifier_findings(table, left_out, grouping.serving))
    note(leak_findings(table, y, classes, {*kept, *excluded}, left_out))
    subjects = grouping.subjects
    if copies is not None:
        note(copy_notes(copies, frame.index[positions], subjects))
        subjects = with_copies(subjects, copies, table.values, compared)

    # A constant is no feature, but its gaps may follow the target like any others.
    measured = _all_but(table, [k for k, why in left_out.items() if why != "constant"])
    table = table.with_far_values(measured)
    if quantity:
        note(quantity_findings(y, table.values))
    undecided = measured[~np.isin(measured, list(meanings))]
    note(gap_findings(table, undecided, numbers, subjects))
    rows = replace(rows, cells=table, groups=grouping.groups, copies=copies, subjects=subjects)
    if design["batches"] is not None:
        batch, batch_labels = read_codes("batches", design["batches"])
        rows = replace(rows, batches=np.fromiter(batch_labels, object)[batch])
    return Reading(
        index=frame.index,
        rows=rows,
        independent=independent,
        design_columns=design_columns,
        keep=kept,
        excluded=excluded,
        suspects=reasons,
        findings=tuple(findings),
        side=side,
        weightless=filled - len(positions),
    )


def _all_but(table: Table, left_out: list[int]) -> IntArray:
    return np.delete(np.arange(len(table.names)), left_out)


def _filled_rows(table: Table, y: pd.Series | pd.DataFrame | None) -> IntArray:
    """Spreadsheets leave rows with nothing in them, not even a label."""
    empty = np.full(len(table.values), table.survey.present.max() < len(table.values))
    if empty.any():
        empty = np.all(np.isnan(table.values), axis=1)
    for column in columns_of(y):
        empty[empty] = factorise(column[empty].to_numpy(object))[0] < 0
    if empty.all():
        raise ValueError("X has 0 sample(s) with values: every row is empty.")
    return np.flatnonzero(~empty)


def _rows_with_a_say(
    filled: IntArray, sample_weight: pd.Series | None
) -> tuple[IntArray, FloatArray | None]:
    """Drop the rows of weight 0, and return the others with their weights, if these differ."""
    if sample_weight is None:
        return filled, None
    weights = read_weights(sample_weight.iloc[filled])
    positions, weights = filled[weights > 0], weights[weights > 0]
    return positions, weights if np.ptp(weights) else None
