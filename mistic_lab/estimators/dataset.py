"""Everything that was passed to ``fit``, read and checked together."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_number
from mistic_lab.estimators.defaults import EXACT_ROWS
from mistic_lab.svm.gram import memory_budget
from mistic_lab.svm.resources import GIB, allowance
from mistic_lab.tables.cells import factorise
from mistic_lab.tables.frames import as_frame, locate
from mistic_lab.tables.notices import is_quiet, listing
from mistic_lab.tables.suspects import check_leaks, unusable_columns
from mistic_lab.tables.table import Table, read_table
from mistic_lab.tables.targets import as_column, read_codes
from mistic_lab.tasks import Target, Task

# What the fit of a tall table holds at its peak, beside the user's own copy.
_BYTES_A_CELL, _BYTES_A_ROW = 32, 400


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table without its empty rows, with its target and groups.

    Attributes
    ----------
    index : pandas.Index
        The labels of all rows that were passed.
    rows : ndarray of int
        The positions among those of the rows in ``table``.
    subjects : ndarray of int or None
        Each row's group, numbered by first appearance.
    keep : list of int
        The columns that every panel must hold.
    left_out : dict
        Why some columns are no features, by position.
    """

    task: Task
    table: Table
    target: Target
    index: pd.Index
    rows: IntArray
    subjects: IntArray | None
    keep: list[int]
    left_out: dict[int, str]


def read_dataset(task: Task, params: dict[str, Any], X: Any, y: Any, groups: Any) -> Dataset:
    """Read the arguments of ``fit`` for an estimator with these parameters."""
    if y is None and not task.one_class:
        raise ValueError(f"A {task} model requires y to be passed, but the target y is None.")
    if params["memory_limit"] is not None:
        check_number("memory_limit", params["memory_limit"], 0)
    if len(shape := getattr(X, "shape", ())) == 2:
        _require_room(shape[0], shape[1], params["memory_limit"])
    frame, named = as_frame(X)
    table = read_table(frame, named)
    if isinstance(groups, str):
        groups = frame.iloc[:, find_columns("groups", groups, table)[0]]
    y = None if y is None else as_column("y", y, frame.index)
    groups = None if groups is None else as_column("groups", groups, frame.index)

    # Spreadsheets leave rows with nothing in them, not even a label.
    empty = np.all(np.isnan(table.values), axis=1)
    if y is not None:
        empty[empty] = factorise(y.to_numpy(object)[empty])[0] < 0
    rows = np.flatnonzero(~empty)
    if len(rows) < 2:
        raise ValueError(f"X has {len(rows)} sample(s) with values, too few to cross-validate.")
    table = table.take(rows)
    y, groups = (None if column is None else column.iloc[rows] for column in (y, groups))

    keep = find_columns("keep", params["keep"], table)
    subjects = None if groups is None else read_codes("groups", groups)[0]
    banned = find_columns("exclude", params["exclude"], table)
    if both := [table.names[k] for k in banned if k in keep]:
        raise ValueError(f"{listing(both)} is in both keep and exclude.")
    left_out = unusable_columns(table, groups, [*keep, *banned]) | dict.fromkeys(banned, "excluded")
    if len(left_out) == len(table.names):
        raise ValueError("exclude leaves no column to be a feature.")
    target = task.read_target(y, len(rows), params.get("inlier_label"))
    if target.labelled and not is_quiet():
        check_leaks(table, y, {*keep, *left_out})
    return Dataset(task, table, target, frame.index, rows, subjects, keep, left_out)


def _require_room(rows: int, columns: int, limit: float | None) -> None:
    """Refuse, before any copy is made, a table that a fit could not hold."""
    if rows <= EXACT_ROWS:
        memory_budget(rows, limit)
        return
    each, budget = _BYTES_A_CELL * columns + _BYTES_A_ROW, allowance(limit)
    if rows * each > budget:
        raise MemoryError(
            f"{rows:,} rows of {columns:,} columns need about {rows * each / GIB:.3g} GiB, and the "
            f"limit is {budget / GIB:.3g} GiB. Fit on at most {budget // each:,} rows or on fewer "
            "columns, or raise memory_limit (in GiB; by default half of the available memory)."
        )


def find_columns(argument: str, wanted: Any, table: Table) -> list[int]:
    """Return the positions of columns that an argument gives by name, or by position."""
    if wanted is None:
        return []
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    items: list[Hashable] = list(wanted) if several else [wanted]
    names = table.names
    numbered = any(isinstance(name, int) for name in names)
    positions = locate(items, names).tolist()
    for k, item in enumerate(items):
        if positions[k] < 0 and not numbered and isinstance(item, int | np.integer):
            positions[k] = int(item) if item < len(names) and not isinstance(item, bool) else -1
    if unknown := [item for item, position in zip(items, positions, strict=True) if position < 0]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, which X lacks. Its columns are {listing(names)}."
        )
    return list(dict.fromkeys(positions))
