"""What every task supplies."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.kernels import Kernel, Params
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scoring import Scorer
from mistic_lab.tasks.metrics import ClassMetrics, Metrics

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
    names : tuple of str
        What the user calls ``classes``, where `predict` gives other labels.
    """

    observed: AnyArray
    outputs: FloatArray
    strata: IntArray | None = None
    classes: AnyArray | None = None
    names: tuple[str, ...] = ()

    @property
    def labelled(self) -> bool:
        """Whether the rows differ in their target, so that a score can tell panels apart."""
        return bool(np.ptp(self.outputs))

    @abstractmethod
    def present(self, values: FloatArray) -> FloatArray:
        """Turn the engine's (..., machines, rows) values into the user's order and units."""

    @abstractmethod
    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        """Return each fit as the machines that a user sees. ``tuned`` holds the splits' fits."""


@dataclass(frozen=True)
class Task(ABC):
    """A kind of learning problem. Code elsewhere asks it, and never compares its name.

    Attributes
    ----------
    name, machine_name : str
    prototype : type
        scikit-learn's estimator for the same dual.
    parameters : frozenset of str
        The machine's side of a grid.
    published_scorer : Scorer
        MISTIC's own selection score.
    metrics : Metrics
        What an assessment reports.
    has_classes : bool
        Whether it predicts labels, either side of a boundary, rather than a quantity.
    calibrated : bool
        Whether it learns from each of its classes, and so can give probabilities.
    one_class : bool
        Whether it trains on ordinary rows alone, and may do without a target.
    ridge_penalty : float
        How far the ridge path distrusts the table's correlations.
    softness : float
        Over how much of the output the reduced-set solver rounds off a hinge.
    """

    name: ClassVar[str]
    machine_name: ClassVar[str]
    prototype: ClassVar[type]
    parameters: ClassVar[frozenset[str]]
    published_scorer: ClassVar[Scorer]
    metrics: ClassVar[Metrics] = ClassMetrics()
    has_classes: ClassVar[bool] = True
    calibrated: ClassVar[bool] = False
    one_class: ClassVar[bool] = False
    ridge_penalty: ClassVar[float] = 0.3
    softness: ClassVar[float]

    def __str__(self) -> str:
        return self.name

    @abstractmethod
    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        """Pose one machine's training problem."""

    @abstractmethod
    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        """Check the column ``y`` of a table of ``count`` rows."""

    @abstractmethod
    def scorer(self, labelled: bool, mixed: bool) -> Scorer:
        """Return the default score. ``mixed`` says that validation sets hold differing targets."""

    def check_kernel(self, kernel: Kernel) -> None:
        """Refuse a kernel that an estimator cannot do this task with."""
        return

    def ranker(self, labelled: bool) -> str:
        """Name the default ranker."""
        return "soft_margin"

    def class_name(self, label: Hashable) -> Hashable:
        """Return what a label is called in views and reports."""
        return label

    def default_positive(self, classes: Sequence[Hashable]) -> int | None:
        """Return the position of the class that sensitivity refers to, unless a user names one."""
        return None


def validation_rows(splits: Sequence[Split]) -> tuple[IntArray, IntArray]:
    """Return all splits' validation rows, one split after another, and each one's split."""
    sizes = [len(split.test) for split in splits]
    return np.concatenate([split.test for split in splits]), np.arange(len(splits)).repeat(sizes)
