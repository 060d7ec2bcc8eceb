"""Roughly trained machines of the linear+rbf kernel, which rank and score the steps of a path.

A search trains hundreds of soft machines, and needs each only roughly. Coordinate descent gets
there in a few sweeps, and a whole path runs in one compiled call. The exact solver takes over
for the panel that is chosen.
"""

import math
from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, compiled
from mistic_lab.kernels import Params
from mistic_lab.kernels.loops import linear_rbf
from mistic_lab.svm.descent import descend
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.smo import Flag, Single

# In the units of the outputs. Tighter ones gave the same scores and rankings.
_SCORING_TOLERANCE, _RANKING_TOLERANCE = 0.05, 0.1
# More training rows are dealt into parts, whose machines are averaged. The parts grow with the
# root of the rows, so that a larger table still shows fainter interactions.
_ROWS_OF_ONE_PART = 400
# So many rows of a kernel matrix are still in the cache when their exponentials are taken.
_BLOCK_ROWS = 128


class RoughTrainer:
    """Trains on one split's training rows."""

    def __init__(self, problem: Problem, split: Split, grams: Grams, stop: Flag) -> None:
        self._problem, self._split, self._grams, self._stop = problem, split, grams, stop
        count = math.ceil(math.sqrt(len(split.train) / _ROWS_OF_ONE_PART))
        order = np.lexsort(problem.targets[:, split.train])
        self._places = [np.sort(order[first::count]) for first in range(count)]
        self._parts: dict[Params, list[tuple[IntArray, FloatArray]]] = {}

    def held_out(self, panels: Sequence[IntArray], candidates: Sequence[Candidate]) -> FloatArray:
        """Return the outputs on the validation rows, with shape (panels, outputs, rows).

        Each panel of columns has a candidate, and these differ in their kernels alone.
        """
        columns, ends = np.concatenate(panels), np.cumsum([0, *map(len, panels)])
        kernels = np.array([(each.kernel["weight"], each.kernel["gamma"]) for each in candidates])
        # A part's rows stand for all, so each costs that much more.
        model = candidates[0].model
        parts = self._posed(Candidate({**model, "C": model["C"] * len(self._places)}).model)
        answers = [
            _held_out(
                self._problem.X,
                np.append(rows, self._split.test),
                len(rows),
                columns,
                ends,
                kernels,
                duals,
                self._grams.buffer(),
                self._stop,
            )
            for rows, duals in parts
        ]
        return np.asarray(sum(answers) / len(answers))

    def importance(
        self, columns: IntArray, owner: IntArray, candidate: Candidate, exact: bool
    ) -> FloatArray:
        """Return what the dual objective of an rbf machine loses with each column's group.

        ``owner`` has the group of each of ``columns``, group after group, and a group's value is
        the sum over its columns. Unless it is ``exact``, it is taken to first order.
        """
        worth, gamma = np.zeros(len(columns)), candidate.kernel["gamma"]
        for rows, duals in self._posed(candidate.model):
            cells, buffer = _gathered(self._problem.X, rows, columns), self._grams.buffer()
            worth += _importance(cells, owner, gamma, exact, duals, buffer, self._stop)
        return worth

    def _posed(self, model: Params) -> list[tuple[IntArray, FloatArray]]:
        """Return each part's rows, and its dual for each output."""
        if model not in self._parts:
            problem, train = self._problem, self._split.train
            settings, outputs = problem.settings(model), range(len(problem.targets))
            duals = np.array([problem.dual(train, k, settings).stacked() for k in outputs])
            by_row = duals.reshape(*duals.shape[:2], -1, len(train))
            self._parts[model] = [
                (train[places], by_row.take(places, axis=-1).reshape(*duals.shape[:2], -1))
                for places in self._places
            ]
        return self._parts[model]


@compiled
def _gathered(X: AnyArray, rows: IntArray, columns: IntArray) -> Single:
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
    train = np.arange(count)
    for step in range(len(kernels)):
        cells = _gathered(X, rows, columns[ends[step] : ends[step + 1]])
        gram = _kernel(cells, count, kernels[step, 0], kernels[step, 1], buffer)
        for output in range(len(duals)):
            _, outputs, intercept, _ = descend(gram, train, duals[output], _SCORING_TOLERANCE, stop)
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
    coef, worth = np.zeros((len(duals), count), np.float32), np.zeros(width)
    weighted = np.empty((count, width), np.float32)
    objective, train = 0.0, np.arange(count)
    for output in range(len(duals)):
        values, outputs, _, _ = descend(gram, train, duals[output], _RANKING_TOLERANCE, stop)
        own = coef[output]
        for v in range(len(values)):
            own[v % count] += values[v]
        objective += np.dot(own, outputs)
        for i in range(count):
            for j in range(width):
                weighted[i, j] = own[i] * cells[i, j]
        if not exact:
            # The slope is -gamma times the sum of a_i a_k K_ik (x_i - x_k)^2, multiplied out.
            mixed = np.dot(gram, weighted)
            for i in range(count):
                for j in range(width):
                    pull = mixed[i, j] - outputs[i] * cells[i, j]
                    worth[j] += 2 * gamma * weighted[i, j] * pull
    if exact:
        _fill_exact(worth, cells, coef, owner, gamma, objective, buffer)
    for j in range(width):
        worth[j] /= 2 * len(duals)
    return worth


@compiled
def _fill_exact(
    worth: FloatArray,
    cells: Single,
    coef: Single,
    owner: IntArray,
    gamma: float,
    objective: float,
    buffer: Single,
) -> None:
    """Put at each group's first column the ``objective``, less the same without that group."""
    vectors, count = np.empty(len(cells), np.intp), 0
    for i in range(len(cells)):
        used = False
        for output in range(len(coef)):
            used |= coef[output, i] != 0
        vectors[count] = i
        count += used
    support = _gathered(cells, vectors[:count], np.arange(len(owner)))
    coef = _gathered(coef, np.arange(len(coef)), vectors[:count])
    others = np.empty_like(support)
    for first in range(len(owner) if count else 0):
        if first == 0 or owner[first] != owner[first - 1]:
            for i in range(count):
                for j in range(len(owner)):
                    others[i, j] = 0 if owner[j] == owner[first] else support[i, j]
            gram = _kernel(others, count, 0.0, gamma, buffer)
            worth[first] = objective
            for output in range(len(coef)):
                worth[first] -= np.dot(coef[output], np.dot(gram, coef[output]))
