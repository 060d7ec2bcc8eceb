"""Chains of duals that differ in their machine parameters, and their solutions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm import newton, smo
from mistic_lab.svm.descent import balanced, descend
from mistic_lab.svm.problem import Problem

# libsvm's default. A tighter one changes no ranking, and costs a search dearly.
SEARCH_TOLERANCE = 1e-3
# In the units of the outputs. It moves a member's probabilities by well under 0.01.
_DESCENT_TOLERANCE = 0.02
# Beyond the first C, descent takes too many sweeps. Beyond the second, so does the exact solver.
FIRM_COST, _NEWTON_COST = 16.0, 100.0


def iteration_limit(max_iter: int, num_rows: int) -> int:
    """Cap a solve that has no limit of its own: badly scaled columns can make it endless."""
    return int(max_iter) if max_iter >= 0 else 1_000_000 + 200 * num_rows


@dataclass(frozen=True, eq=False)
class Solutions:
    """A solution for each dual of a `Chain`."""

    chain: "Chain"
    values: FloatArray
    decisions: FloatArray
    intercepts: FloatArray
    unfinished: int

    def coefficients(self, index: int) -> tuple[FloatArray, BoolArray]:
        """Return one solution's coefficient for every Gram row, and whether it is at a bound."""
        values, dual = self.values[index], self.chain.duals[index]
        rows, size = self.chain.rows, self.decisions.shape[1]
        limit = np.maximum(dual[smo.HIGH], -dual[smo.LOW])
        # Few rows reach the limit of a rounded hinge. Half of it marks the wrong side.
        limited = np.abs(values) >= limit * np.where(dual[smo.RIDGE], 0.5, 1 - 1e-9)
        coef = np.bincount(rows, values, size).astype(np.float64)
        return coef, np.bincount(rows, limited, size) > 0


class Chain:
    """The duals of one training set and one output, under several machine parameters."""

    def __init__(
        self, problem: Problem, train: IntArray, output: int, models: Sequence[Params], floor: float
    ) -> None:
        settings = [problem.settings(model) for model in models]
        duals = [problem.dual(train, output, each) for each in settings]
        self.rows = duals[0].rows.astype(np.intp)
        self.duals = np.array([dual.stacked() for dual in duals])
        self.cold = np.array([dual.start for dual in duals])
        self.growth = np.zeros(len(settings))
        for index, (before, each) in enumerate(pairwise(settings), 1):
            # A solution can be scaled up to wider limits only if it sums to zero.
            if not self.cold[index].any() and {**each, "C": 0} == {**before, "C": 0}:
                self.growth[index] = each["C"] / before["C"]
        self.tolerances = np.array([max(each["tol"], floor) for each in settings], dtype=float)
        limits = [iteration_limit(each["max_iter"], len(train)) for each in settings]
        self.limits = np.array(limits, dtype=np.intp)
        self._train = self.rows[: len(train)]
        # The other methods need a rounded hinge and a sum of 0, and cannot count a user's steps.
        rounded = all(each["rounding"] and each["max_iter"] < 0 for each in settings)
        rounded = rounded and not self.cold.any()
        costs = np.array([each["C"] for each in settings])
        rough, small = floor >= SEARCH_TOLERANCE, len(train) <= newton.MOST_ROWS
        self._soft = np.flatnonzero((costs <= FIRM_COST) & (rounded and rough)).tolist()
        self._hard = np.flatnonzero((costs > _NEWTON_COST) & (rounded and small)).tolist()

    def solve(self, gram: smo.Single, stop: smo.Flag, start: Solutions | None = None) -> Solutions:
        """Solve every dual, starting from the solutions on a similar Gram matrix if given.

        Descent solves the soft ones. The exact solver takes over where that does not settle.
        """
        values, growth = (self.cold if start is None else start.values).copy(), self.growth.copy()
        decisions, intercepts = np.zeros((len(values), len(gram))), np.zeros(len(values))
        unsolved = list(range(len(values)))
        for k in self._soft:
            before = 0.0 if start is None else start.intercepts[k]
            outputs, intercept, settled = descend(
                gram, self._train, self.duals[k], values[k], before, _DESCENT_TOLERANCE, stop
            )
            if settled:
                decisions[k], intercepts[k] = outputs + intercept, intercept
                growth[k + 1 : k + 2] = 0
                unsolved.remove(k)
            else:
                values[k], growth[k] = balanced(values[k]), 0
        for k in self._hard:
            if (solved := newton.newton(gram, self._train, self.duals[k])) is not None:
                values[k], growth[k] = solved, 0
        if not unsolved:
            return Solutions(self, values, decisions, intercepts, 0)
        # A slice copies nothing, and an svmSet solves thousands of whole chains.
        rest = slice(None) if len(unsolved) == len(values) else unsolved
        parts = values[rest], decisions[rest], intercepts[rest]
        unfinished = smo.solve(
            gram,
            self.rows,
            self.duals[rest],
            growth[rest],
            start is not None,
            self.tolerances[rest],
            self.limits[rest],
            *parts,
            stop,
        )
        values[rest], decisions[rest], intercepts[rest] = parts
        return Solutions(self, values, decisions, intercepts, unfinished)
