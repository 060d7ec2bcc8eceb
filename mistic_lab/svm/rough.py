"""Roughly trained machines of the linear+rbf kernel, which rank and score the steps of a path.

A search trains hundreds of soft machines, and needs each only roughly. Coordinate descent gets
there in a few sweeps, and a whole path runs in one compiled call. The exact solver takes over
for the panel that is chosen.
"""

import math
from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.kernels import Params
from mistic_lab.kernels.loops import add_rbf_slopes, linear_rbf
from mistic_lab.svm.batches import add_offsets, offset_variance
from mistic_lab.svm.descent import descend
from mistic_lab.svm.folds import dealt
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.smo import Flag, Single

# In the units of the outputs. Tighter ones gave the same scores and rankings.
_SCORING_TOLERANCE, _RANKING_TOLERANCE = 0.05, 0.1
# More training rows are dealt into parts, whose machines are averaged. The parts grow with the
# root of the rows, so that a larger table still shows fainter interactions.
_ROWS_OF_ONE_PART = 400
# A part keeps so many rows of a batch, on average, or it would have none to compare.
_ROWS_OF_A_BATCH = 8
# So many rows of a kernel matrix are still in the cache when their exponentials are taken.
_BLOCK_ROWS = 128


class RoughTrainer:
    """Trains on one split's training rows."""

    def __init__(self, problem: Problem, split: Split, grams: Grams, stop: Flag) -> None:
        self._problem, self._split, self._grams, self._stop = problem, split, grams, stop
        self._batches, self._variance = np.zeros(len(problem.X), np.intp), 0.0
        if problem.offset_batches is not None:
            self._batches, self._variance = problem.offset_batches, offset_variance(problem, 1)
        batches = self._batches[split.train]
        most = len(batches) // (_ROWS_OF_A_BATCH * len(np.unique(batches)))
        count = min(math.ceil(math.sqrt(len(batches) / _ROWS_OF_ONE_PART)), max(1, most))
        part_of = dealt((*problem.targets[:, split.train], batches), count)
        self._places = [np.flatnonzero(part_of == part) for part in range(count)]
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
        answers = []
        for train, duals in parts:
            rows = np.concatenate([train, self._split.test])
            offsets = self._batches[rows], self._variance
            answers.append(
                _held_out(
                    self._problem.X,
                    rows,
                    len(train),
                    columns,
                    ends,
                    kernels,
                    offsets,
                    duals,
                    self._grams.buffer(),
                    self._stop,
                )
            )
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
            cells, buffer = gathered(self._problem.X, rows, columns), self._grams.buffer()
            gram = _kernel(cells, len(cells), 0.0, gamma, buffer)
            coef = _trained(self._with_offsets(gram, rows), duals, self._stop)
            outputs = coef @ gram
            if exact:
                _add_losses(worth, cells, coef, outputs, owner, gamma, buffer)
            else:
                add_rbf_slopes(worth, cells, coef, outputs, gram, gamma)
        return worth / (2 * len(coef))

    def _with_offsets(self, gram: Single, rows: IntArray) -> Single:
        if self._variance:
            gram = gram.copy()
            add_offsets(gram, np.arange(len(rows)), self._batches[rows], self._variance)
        return gram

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
def gathered(X: FloatArray, rows: IntArray, columns: IntArray) -> Single:
    """Return some cells of a table in single precision."""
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
        total = np.float32(0)
        for j in range(cells.shape[1]):
            total += cells[i, j] * cells[i, j]
        squares[i] = total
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
    offsets: tuple[IntArray, float],
    duals: FloatArray,
    buffer: Single,
    stop: Flag,
) -> FloatArray:
    """Train on the first ``count`` of ``rows`` at each step, and answer for the others."""
    answers = np.empty((len(kernels), len(duals), len(rows) - count))
    train = np.arange(count)
    # Each step starts from the solution of the one before.
    values, intercepts = np.zeros((len(duals), duals.shape[2])), np.zeros(len(duals))
    for step in range(len(kernels)):
        cells = gathered(X, rows, columns[ends[step] : ends[step + 1]])
        gram = _kernel(cells, count, kernels[step, 0], kernels[step, 1], buffer)
        if offsets[1]:
            add_offsets(gram, train, *offsets)
        for k in range(len(duals)):
            outputs, intercepts[k], _ = descend(
                gram, train, duals[k], values[k], intercepts[k], _SCORING_TOLERANCE, stop
            )
            for row in range(count, len(rows)):
                answers[step, k, row - count] = outputs[row] + intercepts[k]
    return answers


@compiled
def _trained(gram: Single, duals: FloatArray, stop: Flag) -> Single:
    """Return each machine's coefficients."""
    count = len(gram)
    coef = np.zeros((len(duals), count), np.float32)
    for k in range(len(duals)):
        values = np.zeros(duals.shape[2])
        descend(gram, np.arange(count), duals[k], values, 0.0, _RANKING_TOLERANCE, stop)
        for i in range(count):
            for v in range(i, len(values), count):
                coef[k, i] += values[v]
    return coef


@compiled
def _add_losses(
    worth: FloatArray,
    cells: Single,
    coef: Single,
    outputs: Single,
    owner: IntArray,
    gamma: float,
    buffer: Single,
) -> None:
    """Add at each group's first column what the sum of a_i a_k K_ik loses without that group."""
    others, weights = np.empty(cells.shape, np.float32), np.empty(len(cells), np.float32)
    for first in range(len(owner)):
        for k in range(len(coef) if first == 0 or owner[first] != owner[first - 1] else 0):
            count = np.intp(0)
            for i in range(len(cells)):
                worth[first] += coef[k, i] * outputs[k, i]
                for j in range(len(owner)):
                    others[count, j] = 0 if owner[j] == owner[first] else cells[i, j]
                weights[count] = coef[k, i]
                count += coef[k, i] != 0
            gram = _kernel(others[:count], int(count), 0.0, gamma, buffer)
            sums = np.zeros(count, np.float32)
            for i in range(count):
                for j in range(count):
                    sums[j] += weights[i] * gram[i, j]
            for i in range(count):
                worth[first] -= weights[i] * sums[i]
