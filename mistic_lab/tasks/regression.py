"""Predicting a quantity."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scores import RegressionScore
from mistic_lab.svm.scoring import Scorer
from mistic_lab.tables.scaling import LARGEST
from mistic_lab.tables.target_checks import without_strays
from mistic_lab.tables.targets import describe, read_quantity
from mistic_lab.tasks.base import Machines, Model, Target, Task
from mistic_lab.tasks.defaults import EXACT, FIRM, SHARP, SOFT, STRAIGHT, Defaults
from mistic_lab.tasks.metrics import QuantityMetrics
from mistic_lab.tasks.predictions import QuantityPredictions
from mistic_lab.tasks.readout import Amount, Readout
from mistic_lab.tasks.recalibration import Line
from mistic_lab.tasks.scorers import ExplainedShare


class Regression(Task):
    name, machine_name, prototype = "regression", "support vector regressor", SVR
    parameters = frozenset({"C", "epsilon", "tol", "max_iter"})
    published_scorer = RegressionScore()
    predictions = QuantityPredictions()
    metrics = QuantityMetrics()
    curves = ("residuals",)
    defaults = Defaults(
        linear_presets=(SOFT, STRAIGHT, FIRM, SHARP),
        clean_presets=(EXACT,),
        settings={"epsilon": 0.0},
        rounding=1.0,
    )
    recalibration = Line()
    responses = frozenset({"predict"})
    has_classes = False

    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        # Each row has two variables: above and below the tube.
        rows, side = np.tile(train, 2), np.repeat([1.0, -1.0], len(train))
        target = problem.targets[output, rows] - settings["epsilon"] * side
        limit = settings["C"] * side
        return Dual(rows, target, np.minimum(limit, 0), np.maximum(limit, 0), np.zeros(len(rows)))

    def ridge_penalty(self, problem: Problem, rows: IntArray) -> float:
        return 0.3  # A quantity says more about each row than a label does.

    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        return Quantity(y)

    def scorer(self, target: Target, mixed: bool) -> Scorer:
        return ExplainedShare()

    def readout(self, model: Model) -> Readout:
        return Amount()

    def as_y(self, observed: AnyArray) -> pd.Series:
        return pd.Series(observed)

    def example(self, signal: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, Any]:
        return signal, signal + rng.normal(0, 0.3, len(signal))

    def sampling_strata(self, problem: Problem) -> IntArray:
        return np.zeros(len(problem.X), np.intp)


class Quantity(Target):
    """A number, which the engine sees with mean 0 and variance 1."""

    def __init__(self, y: pd.Series, values: FloatArray | None = None) -> None:
        self._y, self.observed = y, read_quantity(y)
        learned = self.observed if values is None else without_strays(self.observed, values)
        outputs, self._centre, self._scale = _scaled(y, learned)
        # Single precision drops the last digits, in which a change of units would show.
        self.outputs = outputs[None].astype(np.float32).astype(np.float64)
        self.quantity = self.outputs[0]

    def without_strays(self, values: FloatArray) -> Self:
        return type(self)(self._y, values)

    def present(self, values: FloatArray) -> FloatArray:
        return values * self._scale + self._centre

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        raw = (fit.machines(problem)[0] for fit in fits)
        return [(machine.rescaled(self._scale, self._centre),) for machine in raw]


def _scaled(y: pd.Series, observed: FloatArray) -> tuple[FloatArray, float, float]:
    """Return what the engine learns of a regression target, and the centre and scale to undo.

    Nothing is bent, so that outputs and attributions stay in the target's units.
    """
    if not np.ptp(observed):
        raise ValueError(f"{describe('y', y)} is {observed[0]:g} in every row.")
    if np.abs(observed).max() > LARGEST:
        raise ValueError(f"{describe('y', y)} has values beyond {LARGEST:g}, too large to scale.")
    centre, scale = float(observed.mean()), float(observed.std())
    return (observed - centre) / scale, centre, scale
