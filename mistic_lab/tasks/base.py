"""What every task supplies."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Kernel, Params
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scoring import Scorer
from mistic_lab.tables.targets import as_column
from mistic_lab.tasks.defaults import Defaults
from mistic_lab.tasks.metrics import Metrics
from mistic_lab.tasks.readout import Readout

if TYPE_CHECKING:
    from mistic_lab.tasks.predictions import Predictions
    from mistic_lab.tasks.recalibration import Recalibration
    from mistic_lab.tasks.survival.risks import Risks

Machines = tuple[Machine, ...]


class Model(Protocol):
    """What a task reads of a fitted model. A `Predictor` has it all."""

    @property
    def classes(self) -> AnyArray | None: ...

    @property
    def positive(self) -> int | None: ...

    @property
    def risks(self) -> "Risks | None": ...

    @property
    def has_probability(self) -> bool: ...

    def probabilities(self, decision: FloatArray) -> FloatArray: ...

    def labels(self, decision: FloatArray) -> AnyArray: ...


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
    quantity : ndarray or None
        The target as a number, whose skew decides how the columns are scaled.
    """

    observed: AnyArray
    outputs: FloatArray
    strata: IntArray | None = None
    classes: AnyArray | None = None
    names: tuple[str, ...] = ()
    quantity: FloatArray | None = None

    @property
    def labels(self) -> tuple[Hashable, ...]:
        """The classes, if there are any."""
        return () if self.classes is None else tuple(self.classes.tolist())

    @property
    def cases(self) -> float:
        """How many rows' worth the target tells: those outside the commonest class, or half."""
        rows = len(self.observed)
        if self.strata is None:
            return rows / 2
        return rows - int(np.bincount(self.strata).max()) or rows

    @property
    def labelled(self) -> bool:
        """Whether the rows differ in their target, so that a score can tell panels apart."""
        return bool(np.ptp(self.outputs))

    def without_strays(self, values: FloatArray) -> Self:
        """Return the target with its far values pulled in, unless the table explains them."""
        return self

    def settled(self, params: Mapping[str, Any], weights: FloatArray | None) -> Self:
        """Return the target, completed by an estimator's parameters and the rows' weights."""
        return self

    @property
    def settled_params(self) -> dict[str, Any]:
        """The parameters that `settled` chose, which every fold of an assessment must share."""
        return {}

    def check_outer_folds(self, splits: Sequence[Split]) -> None:
        """Refuse folds whose training rows cannot answer what their other rows are scored on."""
        return

    def sides(self, weights: FloatArray | None) -> FloatArray | None:
        """Weigh each row as one that a threshold should clear, and as one that it should catch."""
        return None

    def risks(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, final: Fit
    ) -> "Risks | None":
        """Return what turns the final machine's outputs into risks over time, if there are any."""
        return None

    def needed(self, units: IntArray, least: int, noun: str, action: str) -> BoolArray:
        """Mark the units that hold each kind of row that every training set needs.

        A kind with fewer than ``least`` units is refused, as too few ``noun``s to be ``action``.
        """
        return units_holding(np.ones(len(units), bool), units, least, noun, action)

    def present(self, values: FloatArray) -> FloatArray:
        """Turn the engine's (..., machines, rows) values into the user's order and units."""
        return values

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
    predictions : Predictions
        How an assessment reads the answers of our models, and of other libraries'.
    metrics : Metrics
        What an assessment reports.
    curves : tuple of str
        The plots that describe an assessment.
    defaults : Defaults
    recalibration : Recalibration
        How its output is fitted to another site's outcomes.
    ranking_cost : float
        A factor on the C of the machine that the default ranker asks.
    responses : frozenset of str
        The methods that scikit-learn's scorers may call.
    needs_target : bool
        Whether ``fit`` must have a ``y``.
    trusts_far_rows : bool
        Whether a prediction far from the training rows is still sound.
    has_classes : bool
        Whether it predicts labels, either side of a boundary, rather than a quantity.
    calibrated : bool
        Whether it learns from each of its classes, and so can give probabilities.
    one_class : bool
        Whether it trains on ordinary rows alone, which turns the rankers' measures around.
    """

    name: ClassVar[str]
    machine_name: ClassVar[str]
    prototype: ClassVar[type]
    parameters: ClassVar[frozenset[str]]
    published_scorer: ClassVar[Scorer]
    predictions: ClassVar["Predictions"]
    metrics: ClassVar[Metrics[Any]]
    curves: ClassVar[tuple[str, ...]]
    defaults: ClassVar[Defaults]
    recalibration: ClassVar["Recalibration"]
    ranking_cost: ClassVar[float] = 1.0
    responses: ClassVar[frozenset[str]]
    needs_target: ClassVar[bool] = True
    trusts_far_rows: ClassVar[bool] = False
    has_classes: ClassVar[bool]
    calibrated: ClassVar[bool] = False
    one_class: ClassVar[bool] = False

    def __str__(self) -> str:
        return self.name

    @abstractmethod
    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        """Pose one machine's training problem."""

    @abstractmethod
    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        """Check the column ``y`` of a table of ``count`` rows."""

    @abstractmethod
    def scorer(self, target: Target, mixed: bool) -> Scorer:
        """Return the default score. ``mixed`` says that validation sets hold differing targets."""

    @abstractmethod
    def readout(self, model: Model) -> Readout:
        """Return what reads a fitted model's outputs."""

    @abstractmethod
    def as_y(self, observed: AnyArray) -> pd.Series | pd.DataFrame:
        """Turn some of `Target.observed` back into a ``y`` for ``fit``."""

    @abstractmethod
    def example(self, signal: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, Any]:
        """Make a column from normal draws and a ``y`` that follows it, to check plugins with."""

    def read_y(self, y: Any, index: pd.Index, width: int) -> pd.Series | pd.DataFrame:
        """Line ``y`` up with the rows of a table of ``width`` columns."""
        return as_column("y", y, index, width)

    def ridge_penalty(self, problem: Problem, rows: IntArray) -> float:
        """Say how far the ridge path distrusts the correlations among these rows."""
        return 1.0

    def for_others(self, observed: AnyArray) -> AnyArray:
        """Turn some of `Target.observed` into the ``y`` that other libraries' estimators take."""
        return observed

    def ordinary(self, observed: AnyArray) -> BoolArray:
        """Mark the rows that machines learn from, and that stand for the population.

        ``observed`` is `Target.observed`, or the first machine's targets.
        """
        return np.ones(len(observed), bool)

    def scaled_by(self, observed: AnyArray) -> BoolArray | None:
        """Mark the rows that set each column's scale, if the others' far values are evidence."""
        return None

    @abstractmethod
    def sampling_strata(self, problem: Problem) -> IntArray:
        """Number the kinds of row of which a tall table's sample must hold enough."""

    def check_training(self, problem: Problem, train: IntArray, split: int) -> None:
        """Refuse a split's training rows, if no machine could learn from them."""
        return

    def searches(self, labelled: bool, limited: bool, cases_a_feature: float) -> tuple[str, ...]:
        """Name the paths of ``search="auto"``. The last is preferred, since it is the steadiest."""
        return "backward", "ridge"

    def method_notes(self, parameters: Params, synthetic: bool) -> list[str]:
        """Return the sentences that a report's methods need for this task alone."""
        return []

    def check_kernel(self, kernel: Kernel) -> None:
        """Refuse a kernel that an estimator cannot do this task with."""
        return

    def ranker(self, labelled: bool) -> str:
        """Name the default ranker."""
        return "soft_margin"

    def class_name(self, label: Hashable) -> Hashable:
        """Return what a label is called in views and reports."""
        return label

    def spoken_labels(self, labels: AnyArray | None, names: Sequence[str]) -> AnyArray | None:
        """Return the classes as a report calls them. ``names`` are `Target.names`."""
        return labels

    def default_positive(self, classes: Sequence[Hashable]) -> int | None:
        """Return the position of the class that sensitivity refers to, unless a user names one."""
        return None


def units_holding(
    rows: BoolArray, units: IntArray, least: int, noun: str, action: str
) -> BoolArray:
    """Do `Target.needed` for one kind of row."""
    holds = np.bincount(units[rows], minlength=units.max() + 1)[None] > 0
    if holds.sum() < least:
        raise ValueError(
            f"A model needs {least} or more {noun}s to be {action}, and can train on {holds.sum()}."
        )
    return np.asarray(holds)
