"""The reduced-set solver: a machine over given centres, in time that grows in step with the rows.

It takes the same `Dual` as the exact solver, and minimises its primal by Newton's method. That
needs a hinge that is rounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag, eigh

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.kernels import Params
from mistic_lab.svm.batches import offset_variance
from mistic_lab.svm.centres import Centres
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.gram import require_finite
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.newton import pulls
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.workers import Workers

# Directions weaker than this share of the strongest would need huge coefficients that cancel.
_CUTOFF = 1e-9
# The last step is the first that promises less than this share of the loss.
_TOLERANCE = 1e-3
_MOST_PASSES = 60
# Newton's method finds no curvature in a plain hinge.
_LEAST_ROUNDING = 0.02
# Rows are summed in lanes whatever the threads, so that these cannot change a digit.
_LANES = 16
_BLOCK_CELLS = 1 << 18
# The curvature is taken from a sample: so many rows for each centre, or this share of all. That
# changes how the steps near the minimum, and not where it is.
_CURVATURE_ROWS, _CURVATURE_SHARE = 10, 0.04


@dataclass(frozen=True, eq=False, kw_only=True)
class ReducedFit(Fit):
    """A `Fit` whose ``coef`` has a column for each centre. ``total`` is its dual's sum."""

    centres: Centres
    total: float

    @property
    def mass(self) -> float:
        return self.total

    def machines(self, problem: Problem) -> tuple[Machine, ...]:
        params = problem.kernel.resolve(self.candidate.kernel, len(self.columns))
        points, sizes = self.centres
        shared = partial(Machine, problem.kernel, params, self.columns, points, sizes=sizes)
        each = zip(self.coef, self.intercepts.tolist(), self.at_bound, strict=True)
        return tuple(shared(coef, b, np.empty(0, np.intp), bound) for coef, b, bound in each)


class Hinges:
    """The loss of each output on some rows. Arrays have shape (outputs, hinges of a row, rows)."""

    def __init__(self, problem: Problem, rows: IntArray, model: Params) -> None:
        settings, outputs = problem.settings(model), range(len(problem.targets))
        settings["rounding"] = max(settings["rounding"], _LEAST_ROUNDING)
        duals = [problem.dual(rows, output, settings) for output in outputs]
        shape = len(duals), -1, len(rows)
        self.rows, self.total = rows, float(duals[0].start.sum())
        self._terms = np.reshape(np.swapaxes([dual.stacked() for dual in duals], 0, 1), (4, *shape))

    def at(self, values: FloatArray, part: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each output's loss on a part of the rows, and each row's slope and curvature."""
        loss, pull, bend = pulls(self._terms[..., part], values[:, None])
        return loss.sum(axis=(1, 2)), -pull.sum(axis=1), bend.sum(axis=1)


class Basis:
    """The machines that one kernel and one set of centres can make.

    Their weights have a row for each output: a coefficient for each centre, an offset for each
    batch, then the intercept.
    """

    def __init__(
        self, problem: Problem, X: FloatArray, centres: Centres, kernel: Params, workers: Workers
    ) -> None:
        self._X, self._workers, self._outputs = X, workers, len(problem.targets)
        self._kernel, self._points = problem.kernel, centres.points
        self._params = problem.kernel.resolve(kernel, X.shape[1])
        gram = self._kernel.values(self._points, self._points, **self._params)
        require_finite(gram, problem.kernel)
        self._batches = problem.offset_batches
        if self._batches is not None:
            # An offset's penalty is its square over its variance.
            precision = 1 / offset_variance(problem, X.shape[1])
            gram = block_diag(gram, precision * np.eye(self._batches.max() + 1))
        strengths, directions = eigh(gram)
        kept = strengths > _CUTOFF * max(strengths[-1], 0)
        # In these coordinates the penalty is half the sum of squares, but for the intercept's.
        self._axes = np.zeros((len(gram) + 1, kept.sum() + 1))
        self._axes[:-1, :-1] = directions[:, kept] / np.sqrt(strengths[kept])
        self._axes[-1, -1] = 1
        self._penalised = np.append(np.ones(kept.sum()), 0)

    def weights(self, solution: FloatArray) -> FloatArray:
        return solution @ self._axes.T

    def decision(self, solutions: Sequence[FloatArray], rows: IntArray) -> FloatArray:
        """Return the outputs at ``rows``, with shape (solutions, outputs, rows)."""
        weights = self.weights(np.array(solutions))
        values = np.empty((len(weights), self._outputs, len(rows)))

        def fill(part: slice) -> None:
            values[..., part] = _outputs(weights, self._design(rows[part]))

        self._workers.map(fill, blocks(len(rows), len(self._axes), _BLOCK_CELLS))
        return values

    def solve(self, hinges: Hinges, start: FloatArray | None = None) -> FloatArray:
        """Return the solution: a row for each output. ``start`` is that of a similar problem."""
        best = np.zeros((self._outputs, len(self._penalised))) if start is None else start.copy()
        lowest, step = np.full(self._outputs, np.inf), np.zeros(best.shape)
        settled = np.zeros(self._outputs, bool)
        for _ in range(_MOST_PASSES):
            trial = best - step
            loss, slope, bend = self._pass(hinges, trial)
            loss = loss + (trial**2) @ self._penalised / 2
            value = loss + hinges.total * trial[:, -1]
            slope = slope + trial * self._penalised
            slope[:, -1] += hinges.total
            for k in np.flatnonzero(~settled):
                if not value[k] <= lowest[k]:
                    step[k] /= 4
                    continue
                best[k], lowest[k] = trial[k], value[k]
                ridge = self._penalised + 1e-12 * (1 + bend[k].diagonal().max())
                step[k] = np.linalg.solve(bend[k] + np.diag(ridge), slope[k])
                settled[k] = step[k] @ slope[k] < 2 * _TOLERANCE * loss[k]
            if settled.all():
                break
        solution: FloatArray = best - step * settled[:, None]
        require_finite(solution + lowest[:, None], self._kernel)
        return solution

    def _pass(self, hinges: Hinges, solution: FloatArray) -> list[FloatArray]:
        """Sum the loss and its first two derivatives over the rows, a block at a time."""
        weights, size = self.weights(solution), len(self._axes)
        parts = list(blocks(len(hinges.rows), size, _BLOCK_CELLS))
        # Each lane holds a matrix for each output.
        count = min(max(2, _LANES // len(weights)), len(parts))
        share = max(_CURVATURE_SHARE, _CURVATURE_ROWS * size / len(hinges.rows))

        def lane(first: int) -> tuple[FloatArray, ...]:
            loss, slope = np.zeros(len(weights)), np.zeros(weights.shape)
            bend = np.zeros((len(weights), size, size))
            for part in parts[first::count]:
                design = self._design(hinges.rows[part])
                own, slopes, bends = hinges.at(_outputs(weights, design), part)
                loss += own
                slope += np.hstack([slopes @ each for each in design])
                for total, by_row in zip(bend, bends, strict=True):
                    self._workers.run.check()
                    some, standing = _sampled(by_row, share)
                    scaled = np.hstack([each[some] for each in design])
                    scaled *= np.sqrt(standing)[:, None]
                    total += scaled.T @ scaled
            return loss, slope, bend

        lanes = self._workers.map(lane, range(count))
        loss, slope, bend = (sum(each[1:], each[0]) for each in zip(*lanes, strict=True))
        return [loss, slope @ self._axes, self._axes.T @ bend @ self._axes]

    def _design(self, rows: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the rows' kernel values, and their columns for the offsets and the intercept."""
        offsets = np.zeros((len(rows), len(self._axes) - len(self._points)))
        if self._batches is not None:
            offsets[np.arange(len(rows)), self._batches[rows]] = 1
        offsets[:, -1] = 1
        return self._kernel.values(self._X[rows], self._points, **self._params), offsets


def _outputs(weights: FloatArray, design: tuple[FloatArray, FloatArray]) -> FloatArray:
    values, offsets = design
    count = values.shape[1]
    return np.asarray(weights[..., :count] @ values.T + weights[..., count:] @ offsets.T)


def _sampled(bends: FloatArray, share: float) -> tuple[IntArray, FloatArray]:
    """Draw a share of the rows by their curvature; return them, and how much each stands for."""
    if share >= 1 or not bends.any():
        return np.flatnonzero(bends), bends[bends > 0]
    step = bends.sum() / np.ceil(share * len(bends))
    draws = np.diff(np.floor(bends.cumsum() / step + 0.5), prepend=0)
    return np.flatnonzero(draws), step * draws[draws > 0]
