"""Predicting a quantity."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scoring import RegressionScore, Scorer
from mistic_lab.tables.learning import scale_quantity
from mistic_lab.tables.targets import read_quantity
from mistic_lab.tasks.base import Machines, Target, Task
from mistic_lab.tasks.metrics import QuantityMetrics
from mistic_lab.tasks.scorers import ExplainedShare


class Regression(Task):
    name, machine_name, prototype = "regression", "support vector regressor", SVR
    parameters = frozenset({"C", "epsilon", "tol", "max_iter"})
    published_scorer = RegressionScore()
    metrics = QuantityMetrics()
    has_classes = False
    # A quantity says more about each row than a label does.
    ridge_penalty = 0.1
    softness = 0.5

    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        # Each row has two variables: above and below the tube.
        rows, side = np.tile(train, 2), np.repeat([1.0, -1.0], len(train))
        target = problem.targets[output, rows] - settings["epsilon"] * side
        limit = settings["C"] * side
        return Dual(rows, target, np.minimum(limit, 0), np.maximum(limit, 0), np.zeros(len(rows)))

    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        return Quantity(y)

    def scorer(self, labelled: bool, mixed: bool) -> Scorer:
        return ExplainedShare()


class Quantity(Target):
    """A number, which the engine sees with mean 0 and variance 1."""

    def __init__(self, y: pd.Series) -> None:
        self.observed = read_quantity(y)
        outputs, self._centre, self._scale = scale_quantity(y, self.observed)
        # Single precision drops the last digits, in which a change of units would show.
        self.outputs = outputs[None].astype(np.float32).astype(np.float64)

    def present(self, values: FloatArray) -> FloatArray:
        return values * self._scale + self._centre

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        raw = (fit.machines(problem)[0] for fit in fits)
        return [(machine.rescaled(self._scale, self._centre),) for machine in raw]
