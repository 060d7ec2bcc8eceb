"""What is to be learned, and the parameter values to try."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.events import FrozenDict
from mistic_lab.kernels import Kernel, Params

_DEFAULTS = {"C": 1.0, "epsilon": 0.1, "nu": 0.5, "tol": 1e-3, "max_iter": -1, "class_weight": None}

_ALLOWED: dict[str, tuple[Callable[[float], bool], str]] = {
    "C": (lambda value: value > 0, "a positive number"),
    "tol": (lambda value: value > 0, "a positive number"),
    "epsilon": (lambda value: value >= 0, "a number from 0"),
    "nu": (lambda value: 0 < value < 1, "a number between 0 and 1"),
    "max_iter": (lambda value: value == -1 or value >= 0, "-1 or a count"),
}


class Split(NamedTuple):
    """Row positions that one member learns from, and is scored on."""

    train: IntArray
    test: IntArray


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

    ``rows`` ties each variable to a row of the table.
    """

    rows: IntArray
    target: FloatArray
    low: FloatArray
    high: FloatArray
    start: FloatArray


class Formulation(Protocol):
    """What training and selection ask of a task."""

    one_class: ClassVar[bool]
    calibrated: ClassVar[bool]
    ridge_penalty: ClassVar[float]
    has_classes: ClassVar[bool]
    softness: ClassVar[float]

    def dual(self, problem: "Problem", train: IntArray, output: int, settings: Params) -> Dual:
        """Pose one machine's training problem."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked float64 table and its targets.

    Attributes
    ----------
    targets : ndarray of shape (outputs, rows)
        A row for each machine: +1 and -1 for classes and for inliers and outliers, or numbers.
    labels : ndarray or None
        The class of each row, which a ``class_weight`` mapping is keyed by.
    subjects : ndarray of int or None
        Rows with the same value stay together when calibration splits the training rows.
    defaults : mapping
        The machine parameters that every candidate starts from.
    probability : bool
        Whether every fit gets a calibration, from out-of-fold values within its training rows.
    reach : float
        In the final model, a row with a value beyond this has less say; see `tamed`.
    influence : ndarray or None
        A factor on each row's limits.
    """

    task: Formulation
    X: FloatArray
    targets: FloatArray
    kernel: Kernel
    labels: AnyArray | None = None
    subjects: IntArray | None = None
    defaults: Params = field(default_factory=dict)
    probability: bool = False
    reach: float = math.inf
    influence: FloatArray | None = None

    @property
    def learnable(self) -> BoolArray:
        """Mark the rows that a machine may train on: all, or a one-class machine's inliers."""
        return np.asarray((self.targets[0] > 0) | (not self.task.one_class))

    def tamed(self, columns: IntArray) -> "Problem":
        """Return the problem in which no far-out row can tilt the linear trend of ``columns``."""
        farthest = np.abs(self.X.take(columns, axis=1)).max(axis=1)
        return replace(self, influence=np.maximum(farthest / self.reach, 1) ** -2.0)

    def settings(self, model: Params) -> dict[str, Any]:
        """Return a candidate's machine parameters, completed and checked."""
        settings = {**_DEFAULTS, **self.defaults, **model}
        for name, (allows, wording) in _ALLOWED.items():
            value = settings[name]
            if not (isinstance(value, Real) and math.isfinite(value) and allows(float(value))):
                raise ValueError(f"{name} must be {wording}, not {value!r}.")
        return settings

    def weights(self, class_weight: object, output: int, rows: IntArray) -> FloatArray:
        """Return the factor on C of each of ``rows``."""
        if class_weight is None or self.labels is None:
            return np.ones(len(rows))
        if class_weight in ("auto", "balanced"):
            positive = self.targets[output, rows] > 0
            alike: FloatArray = np.where(positive, positive.sum(), (~positive).sum())
            # Both give the classes equal weight. "auto" gives less in all if one of them is rare.
            return 2 - 2 * alike / len(rows) if class_weight == "auto" else len(rows) / 2 / alike
        if not isinstance(class_weight, Mapping):
            raise ValueError(
                f"class_weight must be None, 'auto', 'balanced' or a mapping, not {class_weight!r}."
            )
        classes = set(self.labels.tolist())
        for label, weight in class_weight.items():
            if label not in classes:
                raise ValueError(f"class_weight names {label!r}, which is not a class of y.")
            if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
                raise ValueError(f"class_weight[{label!r}] must be positive, not {weight!r}.")
        return np.array(
            [class_weight.get(label, 1.0) for label in self.labels[rows].tolist()], float
        )

    def check(self, splits: Sequence[Split]) -> None:
        """Refuse splits that a machine cannot learn from or be scored on."""
        for number, (train, test) in enumerate(splits):
            for part, rows in (("training", train), ("validation", test)):
                if not len(rows):
                    raise ValueError(f"Split {number} has no {part} rows.")
            if np.isin(test, train).any():
                raise ValueError(f"Split {number} validates on rows that it also trains on.")
            if (
                self.subjects is not None
                and np.isin(self.subjects[test], self.subjects[train]).any()
            ):
                raise ValueError(f"Split {number} has rows of one group on both of its sides.")
            if self.task.calibrated and not np.ptp(self.targets[:, train], axis=1).all():
                raise ValueError(
                    f"The training rows of split {number} lack a class; every class needs rows "
                    "on the training side of every split."
                )
