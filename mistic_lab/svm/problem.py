"""What is to be learned, and the parameter values to try."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.events import FrozenDict
from mistic_lab.kernels import Kernel, Params
from mistic_lab.rows import Rows
from mistic_lab.weights import relative_weights

_DEFAULTS = {
    "C": 1.0,
    "epsilon": 0.1,
    "nu": 0.5,
    "rounding": 0.0,
    "tol": 1e-3,
    "max_iter": -1,
    "class_weight": None,
}

_ALLOWED: dict[str, tuple[Callable[[float], bool], str]] = {
    "C": (lambda value: value > 0, "a positive number"),
    "tol": (lambda value: value > 0, "a positive number"),
    "epsilon": (lambda value: value >= 0, "a number from 0"),
    "rounding": (lambda value: value >= 0, "a number from 0"),
    "nu": (lambda value: 0 < value < 1, "a number between 0 and 1"),
    "max_iter": (lambda value: value == -1 or value >= 0, "-1 or a count"),
}


class Split(NamedTuple):
    """Row positions that one member learns from, and is scored on."""

    train: IntArray
    test: IntArray

    def parts(self, units: IntArray) -> bool:
        """Whether rows of one of the ``units``, such as subjects, are on both sides."""
        return bool(np.isin(units[self.test], units[self.train]).any())


@dataclass(frozen=True)
class Candidate:
    """One point of a grid: the machine's parameters (C, nu, ...) and the kernel's."""

    model: Params = field(default_factory=dict)
    kernel: Params = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", FrozenDict(self.model))
        object.__setattr__(self, "kernel", FrozenDict(self.kernel))

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self.model, **self.kernel}


# Given a panel's size, the candidates to try. Their number must not depend on the size.
Grid = Callable[[int], Sequence[Candidate]]


class FixedGrid:
    """The same candidates for every panel."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.candidates = tuple(candidates)
        if not self.candidates:
            raise ValueError("The parameter grid is empty: give at least one candidate.")

    def __call__(self, num_features: int) -> Sequence[Candidate]:
        return self.candidates


class Dual(NamedTuple):
    """Minimise b'Kb / 2 - target'b, with each b within its limits and their sum that of ``start``.

    ``rows`` ties each variable to a row of the table: the training rows, once or several times
    over. A variable stands for a hinge: a loss that is the row's shortfall from its target, times
    the limit. Over the first ``rounding`` of the shortfall it is a parabola instead, which adds
    `ridge` to the diagonal of K. A task gives that as a multiple of the setting "rounding".
    """

    rows: IntArray
    target: FloatArray
    low: FloatArray
    high: FloatArray
    start: FloatArray
    rounding: FloatArray | float = 1.0

    @property
    def ridge(self) -> FloatArray:
        return self.rounding / np.maximum(self.high, -self.low)

    def stacked(self) -> FloatArray:
        """Return the target, the two limits and the ridge, as the compiled solvers take them."""
        return np.array([self.target, self.low, self.high, self.ridge])


class Formulation(Protocol):
    """What training and selection ask of a task."""

    one_class: ClassVar[bool]
    calibrated: ClassVar[bool]
    ranking_cost: ClassVar[float]

    def dual(self, problem: "Problem", train: IntArray, output: int, settings: Params) -> Dual:
        """Pose one machine's training problem."""

    def ridge_penalty(self, problem: "Problem", rows: IntArray) -> float:
        """Say how far the ridge path distrusts the correlations among these rows."""

    def ordinary(self, observed: AnyArray) -> BoolArray:
        """Mark the rows that machines learn from."""

    def sampling_strata(self, problem: "Problem") -> IntArray:
        """Number the kinds of row of which a sample must hold enough."""

    def check_training(self, problem: "Problem", train: IntArray, split: int) -> None:
        """Refuse a split's training rows, if no machine could learn from them."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked float64 table and its targets.

    Attributes
    ----------
    rows : Rows
        With encoded cells and the machines' targets. A ``class_weight`` mapping is keyed by
        their truth.
    defaults : mapping
        The machine parameters that every candidate starts from.
    probability : bool
        Whether every fit gets a calibration, from out-of-fold values within its training rows.
    reach : float
        In the final model, a row with a value beyond this has less say; see `robust`.
    """

    task: Formulation
    rows: Rows[FloatArray]
    kernel: Kernel
    defaults: Params = field(default_factory=dict)
    probability: bool = False
    reach: float = math.inf

    @property
    def X(self) -> FloatArray:
        """The encoded table."""
        return self.rows.cells

    @cached_property
    def targets(self) -> FloatArray:
        """A row for each machine: +1 and -1 for classes, inliers and outliers, or numbers."""
        assert self.rows.targets is not None
        return np.ascontiguousarray(self.rows.targets.T)

    @cached_property
    def batches(self) -> IntArray | None:
        """Each row's batch, numbered from 0."""
        return None if self.rows.batches is None else pd.factorize(self.rows.batches)[0]

    @property
    def offset_batches(self) -> IntArray | None:
        """The batches that get an offset. A machine of one class has no rows to set apart."""
        return self.batches if self.batches is not None and self.learnable.all() else None

    def weights_of(self, rows: IntArray) -> FloatArray | None:
        return None if self.rows.weights is None else self.rows.weights[rows]

    def take(self, rows: IntArray) -> "Problem":
        """Return the problem of some rows."""
        return replace(self, rows=self.rows.take(rows))

    @property
    def learnable(self) -> BoolArray:
        """Mark the rows that a machine may train on: all, or a one-class machine's inliers."""
        return self.task.ordinary(self.targets[0])

    def robust(self, columns: IntArray) -> "Problem":
        """Return the problem in which no far-out row can tilt the linear trend of ``columns``."""
        farthest = np.abs(self.X.take(columns, axis=1)).max(axis=1)
        influence = np.maximum(farthest / self.reach, 1) ** -2.0
        return replace(self, rows=replace(self.rows, influence=influence))

    def dual(self, train: IntArray, output: int, settings: Params) -> Dual:
        """Pose one machine's training problem for either solver, with each row's say in it."""
        dual = self.task.dual(self, train, output, settings)
        weights, influence = self.rows.weights, self.rows.influence
        say = np.ones(len(dual.rows)) if influence is None else influence[dual.rows]
        start = dual.start
        if weights is not None:
            say = say * relative_weights(weights[dual.rows], len(say))
            start = start.sum() * say / say.sum()
        # A one-class machine's outputs grow with the sum of its variables.
        rounding = dual.rounding * settings["rounding"] * max(1.0, float(start.sum()))
        return Dual(dual.rows, dual.target, say * dual.low, say * dual.high, start, rounding)

    def settings(self, model: Params) -> dict[str, Any]:
        """Return a candidate's machine parameters, completed and checked."""
        settings = {**_DEFAULTS, **self.defaults, **model}
        for name, (allows, wording) in _ALLOWED.items():
            value = settings[name]
            if not (isinstance(value, Real) and math.isfinite(value) and allows(float(value))):
                raise ValueError(f"{name} must be {wording}, not {value!r}.")
        return settings

    def class_factors(self, class_weight: object, output: int, rows: IntArray) -> FloatArray:
        """Return the factor on C of each of ``rows``."""
        labels, weights = self.rows.truth, self.rows.weights
        if class_weight is None or labels is None:
            return np.ones(len(rows))
        if class_weight in ("auto", "balanced"):
            positive = self.targets[output, rows] > 0
            alike: FloatArray = np.where(positive, positive.sum(), (~positive).sum())
            # Both give the classes equal weight. "auto" gives less in all if one of them is rare.
            factor = 2 - 2 * alike / len(rows) if class_weight == "auto" else len(rows) / 2 / alike
            if weights is None:
                return factor
            side = positive.astype(np.intp)
            total = np.bincount(side, relative_weights(weights[rows], len(rows)))[side]
            return np.asarray(factor * alike / total)
        if not isinstance(class_weight, Mapping):
            raise ValueError(
                f"class_weight must be None, 'auto', 'balanced' or a mapping, not {class_weight!r}."
            )
        classes = set(labels.tolist())
        for label, weight in class_weight.items():
            if label not in classes:
                raise ValueError(f"class_weight names {label!r}, which is not a class of y.")
            if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
                raise ValueError(f"class_weight[{label!r}] must be positive, not {weight!r}.")
        return np.array([class_weight.get(label, 1.0) for label in labels[rows].tolist()], float)

    def check(self, splits: Sequence[Split]) -> None:
        """Refuse splits that a machine cannot learn from or be scored on."""
        subjects = self.rows.subjects
        for number, split in enumerate(splits):
            for part, rows in (("training", split.train), ("validation", split.test)):
                if not len(rows):
                    raise ValueError(f"Split {number} has no {part} rows.")
            if split.parts(np.arange(len(self.X))):
                raise ValueError(f"Split {number} validates on rows that it also trains on.")
            if subjects is not None and split.parts(subjects):
                raise ValueError(f"Split {number} has rows of one group on both of its sides.")
            self.task.check_training(self, split.train, number)
