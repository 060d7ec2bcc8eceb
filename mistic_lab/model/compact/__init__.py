"""A model that can be published: a few centres and rounded summaries, and no training row."""

import warnings
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.checks import check_number
from mistic_lab.model.compact.imitation import imitate, shown
from mistic_lab.model.compact.rounding import (
    reach,
    rounded_marginals,
    rounded_number,
    rounded_region,
)
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.machines import JointOutputs
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.rarity import people
from mistic_lab.model.training_cells import training_cells
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.workers import single_threaded_blas
from mistic_lab.tables.features import Numeric
from mistic_lab.tasks.base import Machines
from mistic_lab.wording import listing

_MOST_ROWS = 50_000


@single_threaded_blas
def compact(fitted: Fitted, tolerance: float) -> Fitted:
    """Return a model's stand-in. Its summary has the largest deviation that was found."""
    original, summary, training = fitted.predictor, fitted.summary, fitted.training
    check_number("tolerance", tolerance, 0, 1)
    if training is None:
        raise ValueError(
            "compact needs the training table, which a saved or compact model does not hold. "
            "Call it on the model that was fitted."
        )
    if len(training.table) < 2 * LEAST_ROWS:
        raise ValueError(f"compact needs {2 * LEAST_ROWS} training rows or more, to hide each one.")
    cells = _Cells(original, training)
    wanted = shown(original, original.decision(original.space.encode(cells.sample)))
    allowed = tolerance * (1.0 if original.has_chances else float(wanted.std()))
    machines, deviation = _machines(original, cells, allowed)

    space, region, marginals = cells.space, original.region, original.marginals
    ordinary = original.task.ordinary(training.observed)[cells.order]
    if region is not None:
        region = rounded_region(region, space, cells.rows[ordinary] if cells.rescaled else None)
    if marginals is not None:
        marginals = rounded_marginals(marginals, original.space, space)
    small = replace(
        original,
        space=space,
        machines=machines,
        members=(),
        region=region,
        marginals=marginals,
        risks=None if original.risks is None else original.risks.published(),
    )
    found = shown(small, JointOutputs(machines)(space.encode(cells.sample)))
    deviation = max(deviation, float(np.abs(found - wanted).max()))
    if deviation > allowed:
        cause = "The original follows single rows or subjects, which the copy must hide."
        if cells.ignored:
            cause = f"Too few subjects differ in {listing(cells.ignored)} for the copy to use it."
        warnings.warn(
            f"The compact model strays from the original by up to {deviation:.2g}, where "
            f"{allowed:.2g} was wanted. {cause} Validate it before you publish it, or fit fewer "
            "features.",
            stacklevel=4,
        )
    if quantiles := summary.held_out_quantiles:
        quantiles = np.round(quantiles, 2).tolist()
    summary = replace(summary, deviation=float(f"{deviation:.3g}"), held_out_quantiles=quantiles)
    return Fitted(small, summary, fitted.evidence.copy)


class _Cells:
    """The published features, and a sample of the training rows as those encode them.

    Attributes
    ----------
    order : ndarray of int
        The sample's positions among the training rows.
    rows : ndarray
        The encoded sample. A feature that was ``rescaled`` is pulled into its published range.
    ignored : list
        The names of the numbers that lose their effect.
    stretch, shift : ndarray
        Within that range, ``stretch * rows + shift`` is nearly what the original's machines read.
    """

    def __init__(self, original: Predictor, training: Training) -> None:
        old, table = original.space, training_cells(training, original.space)
        subjects = people(training.rows)
        # Rows are taken in the order of their values, so the table's order leaves no trace.
        order = np.lexsort(training.encoded[:, training.space.columns_of(old)].T)
        self.order = order[np.random.default_rng(0).permutation(len(order))][:_MOST_ROWS]
        self.sample: pd.DataFrame = table.iloc[self.order]
        self.subjects, self.rescaled = subjects[self.order], False
        self.stretch, self.shift = np.ones(len(old.owner)), np.zeros(len(old.owner))
        self.ignored: list[Hashable] = []
        self._rounded: dict[int, tuple[Numeric, Numeric]] = {}
        features, pulled = list(old.features), self.sample.copy()
        for at, (before, column) in enumerate(zip(old.features, old.starts, strict=True)):
            if not isinstance(before, Numeric):
                continue
            values, raw = table.iloc[:, at], training.table.iloc[:, old.positions[at]]
            after, rescaled = rounded_number(
                before, values.set_axis(subjects), raw.set_axis(subjects)
            )
            features[at] = after
            if before.low < before.high and after.low == after.high:
                self.ignored.append(before.name)
            if rescaled:
                self.rescaled = True
                pulled.isetitem(at, pulled.iloc[:, at].clip(*reach(after)))
            else:
                self._rounded[column] = before, after
            self.stretch[column], self.shift[column] = _line_between(
                after, before, pulled.iloc[:, at]
            )
        self.space = replace(old, features=tuple(features))
        self.rows = self.space.encode(pulled)

    def as_original(self, rows: FloatArray) -> FloatArray:
        """Return what the original's machines would read: exactly, unless a scale is new."""
        read = self.stretch * rows + self.shift
        for column, (before, after) in self._rounded.items():
            read[:, column] = before.to_kernel(after.from_kernel(rows[:, column]))
        return read


def _line_between(new: Numeric, old: Numeric, values: pd.Series) -> tuple[float, float]:
    """Return the slope and offset that best take one encoding of some values to the other."""
    found, wanted = (each.encode(values.to_numpy())[:, 0] for each in (new, old))
    slope = np.cov(found, wanted, ddof=0)[0, 1] / found.var() if new.low < new.high else 0.0
    return float(slope), float(wanted.mean() - slope * found.mean())


def _machines(original: Predictor, cells: _Cells, allowed: float) -> tuple[Machines, float]:
    """Return machines that rest on no row, and their deviation on made-up rows."""
    if original.machines[0].kernel.linear:
        return tuple(_folded(machine, cells) for machine in original.machines), 0.0

    def teacher(rows: FloatArray) -> FloatArray:
        return original.decision(cells.as_original(rows))

    copy = replace(original, space=cells.space)
    machines, deviation = imitate(copy, teacher, cells.rows, cells.subjects, allowed)
    # A tall table's own centres are means of five rows, but may all be of one subject.
    own_will_do = original.has_centres and len(np.unique(cells.subjects)) == len(cells.subjects)
    if deviation > allowed and own_will_do and not cells.rescaled:
        return original.machines, 0.0
    return machines, deviation


def _folded(machine: Machine, cells: _Cells) -> Machine:
    shift, stretch = cells.shift[machine.columns], cells.stretch[machine.columns]
    intercept = machine.intercept + float(machine.coef @ machine.support @ shift)
    moved = replace(machine, support=machine.support * stretch, intercept=intercept)
    return moved.folded(len(cells.rows))
