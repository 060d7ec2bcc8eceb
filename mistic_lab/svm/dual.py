"""Each kind of machine, written as the one dual that the solver takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm import smo
from mistic_lab.svm.problem import Problem


def iteration_limit(max_iter: int, num_rows: int) -> int:
    """Cap a solve that has no limit of its own: badly scaled columns can make it endless."""
    return int(max_iter) if max_iter >= 0 else 1_000_000 + 200 * num_rows


@dataclass(frozen=True, eq=False)
class Solved:
    """A solution for each dual of a `Chain`."""

    chain: "Chain"
    values: FloatArray
    decisions: FloatArray
    intercepts: FloatArray
    unfinished: int

    def coefficients(self, index: int) -> tuple[FloatArray, BoolArray]:
        """Return one solution's coefficient for every Gram row, and whether it is at a limit."""
        values, dual = self.values[index], self.chain.duals[index]
        rows, size = self.chain.rows, self.decisions.shape[1]
        limited = np.abs(values) >= (dual[smo.HIGH] - dual[smo.LOW]) * (1 - 1e-9)
        coef = np.bincount(rows, values, size).astype(np.float64)
        return coef, np.bincount(rows, limited, size) > 0


class Chain:
    """The duals of one training set and one output, under several machine parameters."""

    def __init__(
        self, problem: Problem, train: IntArray, output: int, models: Sequence[Params], floor: float
    ) -> None:
        settings = [problem.settings(model) for model in models]
        # Regression has two variables a row: above and below the tube.
        self.rows = np.tile(train, 2 if problem.task == "regression" else 1).astype(np.intp)
        self.duals = np.array([_dual(problem, train, output, each) for each in settings])
        self.cold = np.zeros((len(settings), len(self.rows)))
        self.growth = np.zeros(len(settings))
        for index, each in enumerate(settings):
            if problem.task == "novelty":
                self.cold[index] = np.clip(each["nu"] * len(train) - np.arange(len(train)), 0, 1)
            elif index and {**each, "C": 0} == {**settings[index - 1], "C": 0}:
                self.growth[index] = each["C"] / settings[index - 1]["C"]
        self.tolerances = np.array([max(each["tol"], floor) for each in settings], dtype=float)
        limits = [iteration_limit(each["max_iter"], len(train)) for each in settings]
        self.limits = np.array(limits, dtype=np.intp)

    def solve(self, gram: smo.Single, stop: smo.Flag, start: Solved | None = None) -> Solved:
        """Solve every dual, starting from the solutions on a similar Gram matrix if given."""
        values = (self.cold if start is None else start.values).copy()
        decisions, intercepts = np.zeros((len(values), len(gram))), np.zeros(len(values))
        unfinished = smo.solve(
            gram,
            self.rows,
            self.duals,
            self.growth,
            start is not None,
            self.tolerances,
            self.limits,
            values,
            decisions,
            intercepts,
            stop,
        )
        return Solved(self, values, decisions, intercepts, unfinished)


def _dual(
    problem: Problem, train: IntArray, output: int, settings: dict[str, Any]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each variable's target, lower limit and upper limit."""
    target, ones = problem.targets[output, train], np.ones(len(train))
    if problem.task == "novelty":
        return 0 * ones, 0 * ones, ones
    if problem.task == "regression":
        side = np.concatenate([ones, -ones])
        target, limit = np.tile(target, 2) - settings["epsilon"] * side, settings["C"] * side
    else:
        limit = settings["C"] * target * problem.weights(settings["class_weight"], output, train)
    return target, np.minimum(limit, 0), np.maximum(limit, 0)
