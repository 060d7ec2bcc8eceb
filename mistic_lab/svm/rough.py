"""Roughly trained machines of the linear+rbf kernel, which rank and score the steps of a path.

A search trains hundreds of soft machines, and needs each only roughly. Coordinate descent gets
there in a few sweeps, and a whole path runs in one compiled call. The exact solver takes over
for the panel that is chosen.
"""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.kernels import Params
from mistic_lab.kernels.loops import linear_rbf
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.smo import HIGH, LOW, RIDGE, TARGET, Flag, Single

# A sweep that moves no output by more than this is the last. Tighter ones gave the same scores.
_TOLERANCE = 0.05
_MOST_SWEEPS = 50
# The sum of the variables is held at 0 by a penalty of this weight, and by its multiplier.
_SUM_PENALTY = 0.3
# So many rows of a kernel matrix are still in the cache when their exponentials are taken.
_BLOCK_ROWS = 128


class RoughTrainer:
    """Trains on one split's training rows."""

    def __init__(self, problem: Problem, split: Split, grams: Grams, stop: Flag) -> None:
        self._problem, self._split, self._grams, self._stop = problem, split, grams, stop
        self._duals: dict[Params, FloatArray] = {}

    def held_out(self, panels: Sequence[IntArray], candidates: Sequence[Candidate]) -> FloatArray:
        """Return the outputs on the validation rows, with shape (panels, outputs, rows).

        Each panel of columns has a candidate, and these differ in their kernels alone.
        """
        ends = np.cumsum([0, *map(len, panels)])
        kernels = np.array([(each.kernel["weight"], each.kernel["gamma"]) for each in candidates])
        return _held_out(
            self._problem.X,
            np.concatenate(self._split),
            len(self._split.train),
            np.concatenate(panels),
            ends,
            kernels,
            self._posed(candidates[0].model),
            self._grams.buffer(),
            self._stop,
        )

    def importance(
        self, columns: IntArray, owner: IntArray, candidate: Candidate, exact: bool
    ) -> FloatArray:
        """Return what the dual objective of an rbf machine loses with each column's group.

        ``owner`` has the group of each of ``columns``, group after group, and a group's value is
        the sum over its columns. Unless it is ``exact``, it is taken to first order.
        """
        return _importance(
            _gathered(self._problem.X, self._split.train, columns),
            owner,
            candidate.kernel["gamma"],
            exact,
            self._posed(candidate.model),
            self._grams.buffer(),
            self._stop,
        )

    def _posed(self, model: Params) -> FloatArray:
        """Return each output's dual, stacked."""
        if model not in self._duals:
            problem, train = self._problem, self._split.train
            settings, outputs = problem.settings(model), range(len(problem.targets))
            duals = [problem.dual(train, output, settings).stacked() for output in outputs]
            self._duals[model] = np.array(duals)
        return self._duals[model]


@compiled
def _gathered(X: FloatArray, rows: IntArray, columns: IntArray) -> Single:
    cells = np.empty((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        for j in range(len(columns)):
            cells[i, j] = X[np.uintp(rows[i]), np.uintp(columns[j])]
    return cells


@compiled
def _kernel(cells: Single, count: int, weight: float, gamma: float, buffer: Single) -> Single:
    """Return the kernel's values between the first ``count`` rows and all of them."""
    gram = buffer[: count * len(cells)].reshape(count, len(cells))
    squares = np.empty(len(cells), np.float32)
    for i in range(len(cells)):
        squares[i] = np.dot(cells[i], cells[i])
    for start in range(0, count, _BLOCK_ROWS):
        end = min(start + _BLOCK_ROWS, count)
        np.dot(cells[start:end], cells.T, gram[start:end])
        linear_rbf(gram[start:end], squares[start:end], squares, gamma, weight)
    return gram


@compiled
def _descend(gram: Single, dual: FloatArray, stop: Flag) -> tuple[Single, Single, float]:
    """Return each row's coefficient, the kernel's part of every output, and the intercept."""
    count = len(gram)
    values, order = np.zeros(dual.shape[1]), np.arange(count)
    coef, outputs = np.zeros(count, np.float32), np.zeros(gram.shape[1], np.float32)
    intercept = total = 0.0
    draw = 1
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for turn in range(count):
            # A new order in each sweep converges many times faster than a fixed one.
            draw = (draw * 1664525 + 1013904223) & 0xFFFFFFFF
            other = turn + (draw * (count - turn) >> 32)
            row, order[other] = order[other], order[turn]
            order[turn] = row
            output = outputs[row] + intercept + _SUM_PENALTY * total
            own, moved = gram[row, row] + _SUM_PENALTY, 0.0
            for v in range(row, len(values), count):
                slope = dual[TARGET, v] - output - own * moved - dual[RIDGE, v] * values[v]
                bend = own + dual[RIDGE, v]
                move = min(max(values[v] + slope / bend, dual[LOW, v]), dual[HIGH, v]) - values[v]
                if abs(move) * bend > _TOLERANCE / 3:
                    largest = max(largest, abs(move) * bend)
                    values[v] += move
                    moved += move
            if moved:
                total += moved
                coef[row] += moved
                step, line = np.float32(moved), gram[row]
                for k in range(len(outputs)):
                    outputs[k] += step * line[k]
        intercept += _SUM_PENALTY * total / 2
        if largest < _TOLERANCE or stop[0]:
            break
    return coef, outputs, intercept + _SUM_PENALTY * total / 2


@compiled
def _held_out(
    X: FloatArray,
    rows: IntArray,
    count: int,
    columns: IntArray,
    ends: IntArray,
    kernels: FloatArray,
    duals: FloatArray,
    buffer: Single,
    stop: Flag,
) -> FloatArray:
    """Train on the first ``count`` of ``rows`` at each step, and answer for the others."""
    answers = np.empty((len(kernels), len(duals), len(rows) - count))
    for step in range(len(kernels)):
        cells = _gathered(X, rows, columns[ends[step] : ends[step + 1]])
        gram = _kernel(cells, count, kernels[step, 0], kernels[step, 1], buffer)
        for output in range(len(duals)):
            _, outputs, intercept = _descend(gram, duals[output], stop)
            for k in range(count, len(rows)):
                answers[step, output, k - count] = outputs[k] + intercept
    return answers


@compiled
def _importance(
    cells: Single,
    owner: IntArray,
    gamma: float,
    exact: bool,
    duals: FloatArray,
    buffer: Single,
    stop: Flag,
) -> FloatArray:
    count, width = cells.shape
    gram = _kernel(cells, count, 0.0, gamma, buffer)
    coef, worth = np.empty((len(duals), count), np.float32), np.zeros(width)
    weighted = np.empty((count, width), np.float32)
    objective = 0.0
    for output in range(len(duals)):
        own, outputs, _ = _descend(gram, duals[output], stop)
        objective += np.dot(own, outputs)
        for i in range(count):
            coef[output, i] = own[i]
            for j in range(width):
                weighted[i, j] = own[i] * cells[i, j]
        if not exact:
            # The slope is -gamma times the sum of a_i a_k K_ik (x_i - x_k)^2, multiplied out.
            mixed = np.dot(gram, weighted)
            for i in range(count):
                for j in range(width):
                    pull = mixed[i, j] - outputs[i] * cells[i, j]
                    worth[j] += 2 * gamma * weighted[i, j] * pull
    for first in range(width if exact else 0):
        if first == 0 or owner[first] != owner[first - 1]:
            for i in range(count):
                for j in range(width):
                    weighted[i, j] = 0 if owner[j] == owner[first] else cells[i, j]
            gram = _kernel(weighted, count, 0.0, gamma, buffer)
            worth[first] = objective
            for output in range(len(duals)):
                worth[first] -= np.dot(coef[output], np.dot(gram, coef[output]))
    for j in range(width):
        worth[j] /= 2 * len(duals)
    return worth
