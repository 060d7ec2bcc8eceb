"""What differs between the three tasks: the engine's targets, and the meaning of its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.selection.outcome import Selection
from mistic_lab.svm.calibration import fit_sigmoids
from mistic_lab.svm.fit import Fit, out_of_fold
from mistic_lab.svm.machine import Calibration, Machine, Task
from mistic_lab.tables.frames import loose
from mistic_lab.tables.learning import learn_numbers
from mistic_lab.tables.notices import listing, notify, quote
from mistic_lab.tables.targets import describe, read_codes, read_labels, read_quantity

Machines = tuple[Machine, ...]


class Target(ABC):
    """A checked ``y``.

    Attributes
    ----------
    observed : ndarray
        Each row's label or value, as `predict` would give it.
    outputs : ndarray of shape (machines, rows)
        What the engine learns.
    strata : ndarray of int or None
        What folds are balanced by.
    classes : ndarray or None
        The sorted labels.
    """

    task: ClassVar[Task]
    observed: AnyArray
    outputs: FloatArray
    strata: IntArray | None = None
    classes: AnyArray | None = None

    def reordered(self, order: IntArray) -> Self:
        """Return the target in which each row has the value of another."""
        other = copy(self)
        other.observed, other.outputs = self.observed[order], self.outputs[:, order]
        other.strata = None if self.strata is None else self.strata[order]
        return other

    @abstractmethod
    def present(self, values: FloatArray) -> FloatArray:
        """Turn the engine's (..., machines, rows) values into the user's order and units."""

    @abstractmethod
    def finish(self, selection: Selection, fits: Sequence[Fit]) -> list[Machines]:
        """Return each fit as the machines that a user sees."""


class Classes(Target):
    """Two classes, or several that are each set against the rest."""

    task = "classification"
    strata: IntArray
    classes: AnyArray

    def __init__(self, y: pd.Series) -> None:
        labels = read_labels(y)
        if len(labels.names) < 2:
            raise ValueError(
                f"{describe('y', y)} has one class, {quote(labels.names[0])}, and a classifier "
                "needs two or more. MisticNoveltyDetector learns from one."
            )
        self._order = labels.order
        self.strata, self.classes = labels.codes, labels.names[self._order]
        self.observed = labels.names[labels.codes]
        aimed_at = [1] if len(self.classes) == 2 else range(len(self.classes))
        self.outputs = np.array([np.where(labels.codes == k, 1.0, -1.0) for k in aimed_at])
        # The one machine points at the class that appeared second, and must end at the last.
        self._sign = -1.0 if self._order.tolist() == [1, 0] else 1.0
        self._machines = self._order if len(self.classes) > 2 else np.zeros(1, np.intp)

    def present(self, values: FloatArray) -> FloatArray:
        return self._sign * values[..., self._machines, :]

    def finish(self, selection: Selection, fits: Sequence[Fit]) -> list[Machines]:
        """Fold a sigmoid, fitted on held-out values, into each machine."""
        study, problem = selection.study, selection.study.problem
        members = [(m.decision - _level(m)) / _spread(m) for m in selection.shared.judges]
        rows, held_out = out_of_fold(members, study.splits)
        class_weight = problem.settings(selection.unified.candidate.model)["class_weight"]
        sigmoids = np.empty((2, len(held_out), 1))
        for k, truth in enumerate(self.outputs):
            # Unweighted, the sigmoid would move the boundary back to where the weights found it.
            weights = problem.weights(class_weight, k, np.arange(len(truth)))[rows]
            sigmoids[:, k] = fit_sigmoids(held_out[[k]], truth[rows] > 0, weights)

        def calibrated(fit: Fit) -> Machines:
            slopes = self._sign * sigmoids[0] / _spread(fit)
            offsets = self._sign * sigmoids[1] - slopes * _level(fit)
            raw = fit.machines(problem)
            folded = (raw[k].rescaled(slopes.item(k), offsets.item(k)) for k in self._machines)
            return tuple(replace(machine, calibration=Calibration()) for machine in folded)

        return list(map(calibrated, fits))


# One sigmoid serves all members and the final model only if they are on one scale. Their raw
# values are not: at a small C, the intercept swings with each training set's majority class.
def _level(fit: Fit) -> FloatArray:
    return np.asarray(fit.decision.mean(axis=1, keepdims=True))


def _spread(fit: Fit) -> FloatArray:
    return np.asarray(np.maximum(fit.decision.std(axis=1, keepdims=True), 1e-6))


class Quantity(Target):
    """A number, which the engine sees with mean 0 and variance 1."""

    task = "regression"

    def __init__(self, y: pd.Series) -> None:
        self.observed = read_quantity(y)
        (self._unit,) = learn_numbers(["y"], self.observed[:, None])
        if self._unit.low == self._unit.high:
            raise ValueError(f"{describe('y', y)} is {self._unit.low:g} in every row.")
        # Single precision drops the last digits, in which a change of units would show.
        self.outputs = self._unit.encode(self.observed).T.astype(np.float32).astype(np.float64)

    def present(self, values: FloatArray) -> FloatArray:
        return values * self._unit.scale + self._unit.centre

    def finish(self, selection: Selection, fits: Sequence[Fit]) -> list[Machines]:
        raw = (fit.machines(selection.study.problem)[0] for fit in fits)
        return [(machine.rescaled(self._unit.scale, self._unit.centre),) for machine in raw]


class Inliers(Target):
    """Ordinary rows (+1), perhaps with known outliers (-1) to validate against."""

    task = "novelty"
    strata: IntArray

    def __init__(self, y: pd.Series | None, count: int, inlier_label: Hashable) -> None:
        inside = np.ones(count, bool) if y is None else read_inliers(y, inlier_label)
        self.observed, self.classes = np.where(inside, 1, -1), np.array([-1, 1])
        self.outputs, self.strata = self.observed[None].astype(np.float64), 1 - inside

    def present(self, values: FloatArray) -> FloatArray:
        return values

    def finish(self, selection: Selection, fits: Sequence[Fit]) -> list[Machines]:
        """Move the boundary to where it leaves out a share ``nu`` of unseen inliers.

        The solver's own boundary does that for its training rows, and rejects far more new ones.
        """
        study, problem = selection.study, selection.study.problem
        members = selection.shared.members
        likeness = [(m.decision - m.intercepts[0]) / m.coef.sum() for m in members]
        rows, held_out = out_of_fold(likeness, study.splits)
        ordinary = held_out[0, problem.targets[0, rows] > 0]
        if not len(ordinary):
            raise ValueError("cv holds out no inlier, so the boundary cannot be placed.")
        nu = problem.settings(selection.unified.candidate.model)["nu"]
        threshold = float(np.quantile(ordinary, nu, method="weibull"))
        raw = (fit.machines(problem)[0] for fit in fits)
        return [(replace(m.rescaled(1 / m.coef.sum(), 0), intercept=-threshold),) for m in raw]


def read_inliers(y: pd.Series, inlier_label: Hashable, training: bool = True) -> AnyArray:
    """Mark the ordinary rows. Unless they are for training, all of them may be outliers."""
    codes, found = read_codes("y", y)
    advice = "Mark inliers 1 and outliers -1, or name the ordinary rows' label in inlier_label=."
    if inlier_label is None and not all(v in (1, -1) and v is not True for v in found):
        if any(isinstance(label, str | bool) for label in found):
            raise ValueError(f"{describe('y', y)} has the labels {listing(found)}. {advice}")
        # scikit-learn hands any y to an outlier detector, and expects it to be ignored.
        notify(f"y is ignored and every row counts as ordinary: it has {listing(found)}. {advice}")
        return np.ones(len(y), bool)
    wanted = 1 if inlier_label is None else inlier_label
    inside = np.array([label == wanted or loose(label) == loose(wanted) for label in found])
    recoded = isinstance(found[0], str) != isinstance(wanted, str)
    if not inside.any() and (training or recoded):
        raise ValueError(f"No row has the inlier label {quote(wanted)}; y has {listing(found)}.")
    return inside[codes]
