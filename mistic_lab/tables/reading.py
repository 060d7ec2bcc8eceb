"""A training table with its target and groups, read and checked together."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.rows import Rows
from mistic_lab.tables import suspects
from mistic_lab.tables.cells import factorise
from mistic_lab.tables.copies import find_copies
from mistic_lab.tables.design import column_names, column_of, read_weights
from mistic_lab.tables.frames import annotation, as_frame, find_columns
from mistic_lab.tables.notices import Finding, announce, listing, quote
from mistic_lab.tables.outcomes import as_truth, columns_of, follow_up_times, outcome_leaks
from mistic_lab.tables.subjects import (
    as_groups,
    copy_notes,
    grouping_notes,
    repeated_identifiers,
    straddling_notes,
    with_copies,
)
from mistic_lab.tables.table import Table, read_table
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
    """

    index: pd.Index
    rows: Rows[Table]
    keep: list[int]
    excluded: list[int]
    suspects: dict[int, str]
    findings: tuple[Finding, ...]
    independent: bool = False
    design_columns: dict[str, str] = field(default_factory=dict)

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
        return _left_out(self.table, self.suspects, self.keep, self.excluded)

    @property
    def num_groups(self) -> int | None:
        return None if self.rows.groups is None else len(pd.unique(self.rows.groups))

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
    independent = groups is False
    y = annotation(X, y)
    y = None if y is None else read_y(y, frame.index, frame.shape[1])
    groups = column_of("groups", None if independent else groups, X, frame)
    batches = column_of("batches", None if batches is False else batches, X, frame)
    weights_named = isinstance(sample_weight, str)
    sample_weight = column_of(
        "sample_weight", None if sample_weight is False else sample_weight, X, frame
    )
    table = read_table(frame, named)
    positions, weights = _rows_with_a_say(_filled_rows(table, y), sample_weight)
    table = table.take(positions).with_flags()
    y, groups, batches, sample_weight = (
        None if column is None else column.iloc[positions]
        for column in (y, groups, batches, sample_weight)
    )
    rows = Rows(table, positions, y, weights=weights)
    names = table.names
    kept, excluded = find_columns("keep", keep, names), find_columns("exclude", exclude, names)

    codes = _target_codes(next(reversed(columns_of(y)), None))
    # Mistyped numbers are mostly distinct too, so only its name clears a faulty column.
    naming = suspects.identifiers(table, codes)
    reasons = {k: "identifier" for k, sure in naming.items() if sure or k not in table.faults}
    subjects, labels = None, None
    if groups is not None:
        subjects, labels = read_codes("groups", groups)
        holders = suspects.holders(table, groups, subjects) if named else []
        reasons |= dict.fromkeys(holders, "same as groups")
        note(straddling_notes(table, [k for k in reasons if reasons[k] == "identifier"], subjects))
    if batches is not None:
        batch, batch_labels = read_codes("batches", batches)
        rows = replace(rows, batches=np.fromiter(batch_labels, object)[batch])
        holders = suspects.holders(table, batches, batch) if named else []
        reasons |= {k: "same as batches" for k in holders if reasons.get(k) != "same as groups"}
    if sample_weight is not None and weights is not None:
        # Weights often follow the class, by design.
        holders = suspects.holders(table, sample_weight, pd.factorize(weights)[0])
        reasons |= {k: "same as sample_weight" for k in holders if k not in table.categories}
    named_rows = [k for k in sorted(reasons) if reasons[k] == "identifier" and k not in kept]
    inferred = [] if labels or independent else repeated_identifiers(table, named_rows)
    note(grouping_notes(table, inferred))
    if len(inferred) == 1:
        subjects, labels = read_codes("groups", as_groups(table, inferred[0]))
    # Weights that were computed from y have its name.
    design = {"groups": groups, "batches": batches}
    design["sample_weight"] = sample_weight if weights_named else None
    design_columns = column_names(design, names, reasons)
    if len(inferred) == 1 and isinstance(name := names[inferred[0]], str):
        design_columns["subjects"] = name
    faults = {k: own for k, own in table.faults.items() if k in kept or k not in reasons}
    note(fault for k, fault in faults.items() if k not in excluded)
    reasons |= {k: "unreadable" for k, fault in faults.items() if fault.level == "error"}
    left_out = _left_out(table, reasons, kept, excluded)
    others = sorted(left_out.keys() - inferred)
    note(_identified([names[k] for k in others if left_out[k] == "identifier"]))
    if isinstance(y, pd.DataFrame):
        note(outcome_leaks(table, y, {*kept, *excluded}))
    elif y is not None and codes is not None:
        classes = holds_classes(y) if classes is None else classes
        note(suspects.leaks(table, y, codes, classes, {*kept, *left_out}))
        if classes:
            note(follow_up_times(table, codes, {*kept, *left_out}))

    # A copy may have been given a new serial number.
    features = np.delete(np.arange(len(names)), [*left_out, *suspects.serial_numbers(table)])
    copies = None if independent or not len(features) else find_copies(table.values, features)
    groups = None if labels is None else np.fromiter(labels, object)[subjects]
    if copies is not None:
        note(copy_notes(copies, frame.index[positions], subjects))
        subjects = with_copies(subjects, copies, table.values, features)
    return Reading(
        index=frame.index,
        rows=replace(rows, groups=groups, copies=copies, subjects=subjects),
        independent=independent,
        design_columns=design_columns,
        keep=kept,
        excluded=excluded,
        suspects=reasons,
        findings=tuple(findings),
    )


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


def _target_codes(y: pd.Series | None) -> IntArray | None:
    """Number the values of a target that varies; numbers in their order."""
    if y is None:
        return None
    codes = (factorise(y.to_numpy(object)) if y.dtype.kind == "O" else y.factorize(sort=True))[0]
    return codes if codes.max() > 0 else None


def _left_out(
    table: Table, suspected: dict[int, str], keep: Collection[int], excluded: Collection[int]
) -> dict[int, str]:
    low, high, present, _ = table.survey
    reasons = dict.fromkeys(np.flatnonzero(low == high).tolist(), "constant")
    reasons |= dict.fromkeys(np.flatnonzero(present == 0).tolist(), "empty") | suspected
    reasons |= dict.fromkeys(excluded, "excluded")
    return {k: reason for k, reason in reasons.items() if k not in keep}


def _identified(names: list[Hashable]) -> Iterator[Finding]:
    if names:
        yield Finding(
            "warning",
            "identifier",
            tuple(names),
            f"Left out as identifiers, because they name or count the rows: {listing(names)}. "
            "Drop such columns from X, or list a real feature in keep=.",
        )
