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
from mistic_lab.tables.learning import learn_numbers
from mistic_lab.tables.targets import describe, read_quantity
from mistic_lab.tasks.base import Machines, Target, Task
from mistic_lab.tasks.scorers import ExplainedShare


class Regression(Task):
    name, machine_name, prototype = "regression", "support vector regressor", SVR
    parameters = frozenset({"C", "epsilon", "tol", "max_iter"})
    published_scorer = RegressionScore()
    has_classes = False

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
        (self._unit,) = learn_numbers(["y"], self.observed[:, None])
        if self._unit.low == self._unit.high:
            raise ValueError(f"{describe('y', y)} is {self._unit.low:g} in every row.")
        # Single precision drops the last digits, in which a change of units would show.
        self.outputs = self._unit.encode(self.observed).T.astype(np.float32).astype(np.float64)

    def present(self, values: FloatArray) -> FloatArray:
        return values * self._unit.scale + self._unit.centre

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        raw = (fit.machines(problem)[0] for fit in fits)
        return [(machine.rescaled(self._unit.scale, self._unit.centre),) for machine in raw]
