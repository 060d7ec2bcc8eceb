"""Everything that was passed to ``fit``, read for one task."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.checks import check_number
from mistic_lab.estimators.batches import with_usable_batches
from mistic_lab.estimators.defaults import EXACT_ROWS
from mistic_lab.model.rarity import nearly_constant
from mistic_lab.resources import GIB, allowance
from mistic_lab.rows import Rows
from mistic_lab.selection.shuffles import shuffled_rows
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.gaps import low_columns, read_gaps, with_gaps_hidden
from mistic_lab.tables.notices import announce
from mistic_lab.tables.reading import Reading, read_training
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.table import Table
from mistic_lab.tasks import Target, Task

# What the fit of a tall table holds at its peak, beside the user's own copy.
_BYTES_A_CELL, _BYTES_A_ROW = 32, 400


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Reading):
    """A table as it was read, with the target as a task learns it.

    ``needs_support`` says that a search is to pass over measurements that are nearly constant.
    A model of an ``outer_fold`` will only predict, so it needs no summary of its rows.
    """

    task: Task
    target: Target
    needs_support: bool = False
    outer_fold: bool = False

    @cached_property
    def left_out(self) -> dict[int, str]:
        """Why some columns are no features, by position."""
        reasons = super().left_out
        rare = nearly_constant(self.rows, self.target.strata) if self.needs_support else []
        more = {k: "nearly constant" for k in rare if k not in self.keep} | reasons
        return more if len(more) < len(self.table.names) else reasons

    def part(self, rows: IntArray) -> Self:
        """Return some rows, for ``fit`` to take as X. Every column keeps its reading."""
        some = replace(self._as_predicted().take(rows), positions=np.arange(len(rows)))
        target = self.task.read_target(some.truth, len(some))
        index = some.cells.frame.index
        return replace(self, index=index, rows=some, target=target, outer_fold=True)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Return the rows, each with the truth of another, so that it means nothing."""
        rows = self._as_predicted()
        order = shuffled_rows(
            self.target.outputs, rows.subjects, rng, rows.groups is None, rows.batches
        )
        # Weights often follow the class, so they go with it.
        others = rows.with_cells(None).take(order)
        rows = replace(rows, truth=others.truth.set_axis(rows.truth.index), weights=others.weights)
        return replace(self, rows=rows, target=self.task.read_target(rows.truth, len(rows)))

    def encoded(self, space: FeatureSpace) -> Rows[FloatArray]:
        """Return the rows as the engine takes them."""
        target = self.target
        X = space.encode_training(with_gaps_hidden(self.table, space.positions, target.outputs))
        return self.rows.with_cells(
            X, truth=target.observed, targets=target.outputs.T, strata=target.strata
        )

    def _as_predicted(self) -> Rows[Table]:
        """Return the rows with their truth as ``predict`` gives it, which needs no second check."""
        return replace(self.rows, truth=self.task.as_y(self.target.observed))


def read_dataset(
    task: Task,
    params: dict[str, Any],
    X: Any,
    y: Any,
    groups: Any,
    batches: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    """Read the arguments of ``fit`` for an estimator with these parameters."""
    if params["memory_limit"] is not None:
        check_number("memory_limit", params["memory_limit"], 0)
    if isinstance(X, Dataset):
        keep, excluded = (find_columns(k, params[k], X.table.names) for k in ("keep", "exclude"))
        table = replace(X.table, low_gaps=low_columns(read_gaps(params["gaps"], X.table.names)))
        data = replace(X, rows=replace(X.rows, cells=table), keep=keep, excluded=excluded)
    else:
        if y is None and task.needs_target:
            raise ValueError(f"A {task} model requires y to be passed, but the target y is None.")
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2:
            _require_room(shape[0], shape[1], params["memory_limit"])
        read = read_training(
            X,
            y,
            groups,
            params["keep"],
            params["exclude"],
            gaps=params["gaps"],
            batches=batches,
            sample_weight=sample_weight,
            classes=task.has_classes,
            read_y=task.read_y,
        )
        with read.naming_weights():
            if (count := len(read.rows)) < 2:
                raise ValueError(f"X has {count} sample(s) with values, too few to cross-validate.")
            target = task.read_target(read.rows.truth, count, params.get("inlier_label"))
        parts = {field.name: getattr(read, field.name) for field in fields(read)}
        parts["rows"] = with_usable_batches(read.rows, target)
        data = Dataset(**parts, task=task, target=target)
    # To a model that looks for outliers, a rare value is the evidence.
    needs_support = params["search"] not in (None, "none") and not task.trusts_far_rows
    watches_constants = _watches_constants(params, data)
    target = data.target.without_strays(data.table.values).settled(params, data.rows.weights)
    data = replace(
        data, target=target, watches_constants=watches_constants, needs_support=needs_support
    )
    for finding in data.unusable():
        announce(finding)
    return data


def _watches_constants(params: dict[str, Any], data: Dataset) -> bool:
    """Whether a model is to find far rows by all the columns. A search would favour constants."""
    if not data.task.trusts_far_rows or params["max_features"] is not None:
        return False
    if params["search"] == "auto":
        return data.task.searches(data.target.labelled, False, math.inf) == ("none",)
    return params["search"] in (None, "none")


def _require_room(rows: int, columns: int, limit: float | None) -> None:
    """Refuse, before any copy is made, a tall table that a fit could not hold."""
    if rows <= EXACT_ROWS:
        return
    each, budget = _BYTES_A_CELL * columns + _BYTES_A_ROW, allowance(limit)
    if rows * each > budget:
        raise MemoryError(
            f"{rows:,} rows of {columns:,} columns need about {rows * each / GIB:.3g} GiB, and the "
            f"limit is {budget / GIB:.3g} GiB. Fit on at most {budget // each:,} rows or on fewer "
            "columns, or raise memory_limit (in GiB; by default half of the available memory)."
        )
