"""What dropping or adding a group does to fitted members, with their coefficients frozen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks
from mistic_lab.selection.groups import union
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.workers import Workers

# One task's limits: cells of its result, and kernel values (a stop waits for a task to end).
_TASK_CELLS = 1 << 22
_TASK_WORK = 1 << 27


@dataclass(frozen=True, eq=False)
class Measures:
    """A value for each group; larger is more useful.

    Attributes
    ----------
    importance : ndarray
        The change in the dual objective.
    contribution : ndarray
        The variance of the change in the decision value. For a one-class model, how far the
        group shrinks the variance of the inliers' decision values.
    inside : ndarray
        For a one-class model, the share of inliers still inside after the move.
    """

    importance: FloatArray
    contribution: FloatArray
    inside: FloatArray


class Perturber:
    """Toggles ``groups`` for fits that have the same columns and kernel parameters."""

    def __init__(self, study: Study, fits: Sequence[Fit], groups: IntArray, adding: bool) -> None:
        self._study, self._fits, self._adding = study, fits, adding
        self.divisors = study.groups.divisors[groups]
        own = [study.groups.members[group] for group in groups.tolist()]
        self._coef = np.concatenate([fit.coef for fit in fits])
        self._vectors = np.flatnonzero(self._coef.any(axis=0))
        # Only the columns in play are copied, which matters on a wide table.
        self._used = union([fits[0].columns, *own])
        self._columns = [np.searchsorted(self._used, columns) for columns in own]
        self._support = study.problem.X.take(self._used, axis=1)[self._vectors]

    def changes(self, X: FloatArray) -> FloatArray:
        """Return f minus the perturbed f, with shape (groups, fits * outputs, rows)."""
        if not (self._columns and len(self._vectors) and len(X)):
            return np.zeros((len(self._columns), len(self._coef), len(X)))
        kernel, fit = self._study.problem.kernel, self._fits[0]
        params = kernel.resolve(fit.candidate.kernel, len(fit.columns))
        coef = self._coef[:, self._vectors]
        rows, active = X.take(self._used, axis=1), self._used.searchsorted(fit.columns)
        return kernel.toggle_effects(
            self._support, coef, rows, params, active, self._columns, self._adding
        )

    def contributions(self, X: FloatArray) -> FloatArray:
        """Return `changes`, each divided by its group's normalisation."""
        return self.changes(X) / self.divisors[:, None, None]

    def importance(self, workers: Workers) -> FloatArray:
        """Return the first fit's `Measures.importance`."""
        X = self._study.problem.X
        return self.measure(X, np.zeros((len(self._fits), len(X)), bool), workers)[0].importance

    def measure(self, table: FloatArray, watched: BoolArray, workers: Workers) -> list[Measures]:
        """Summarise each fit's changes in one pass.

        ``table`` starts with the problem's rows and may have more. ``watched`` has a row for
        each fit, and marks where its contributions are taken.
        """
        problem, outputs = self._study.problem, len(self._fits[0].coef)
        coef = np.hstack([self._coef, np.zeros((len(self._coef), len(table) - len(problem.X)))])
        share = np.repeat(watched / np.maximum(watched.sum(axis=1, keepdims=True), 1), outputs, 0)
        rows = np.flatnonzero(coef.any(axis=0) | watched.any(axis=0))
        one_class = problem.task.one_class
        before = np.zeros(coef.shape)
        if one_class:
            before[:, rows] = [fit.machines(problem)[0].decision(table[rows]) for fit in self._fits]

        def moments(part: slice) -> FloatArray:
            some = rows[part]
            change = self.changes(table[some])
            sums = np.zeros((4, *change.shape[:2]))
            sums[0] = np.einsum("gkr,kr->gk", change, coef[:, some])
            if not share.any():
                return sums
            moved = before[:, some] - change if one_class else change
            for total, term in zip(sums[1:], (moved, moved**2, (moved > 0) * 1.0), strict=True):
                total[...] = np.einsum("gkr,kr->gk", term, share[:, some])
            return sums

        num_groups = max(1, len(self._columns))
        at_once = min(
            _TASK_CELLS // (num_groups * len(coef)),
            _TASK_WORK // (num_groups * max(1, len(self._vectors))),
            max(128, len(rows) // 4 + 1),
        )
        totals = np.zeros((4, len(self._columns), len(coef)))
        parts = list(blocks(len(rows), 1, max(8, at_once)))
        # A few results at a time are held; they are added in order, whatever the thread count.
        for batch in blocks(len(parts), 1, 4 * workers.count):
            for result in workers.map(moments, parts[batch]):
                totals += result
        objective, mean, square, inside = totals
        sign, divisors = (-1 if self._adding else 1), self.divisors[:, None]
        importance, variance = sign * objective / 2 / divisors, square - mean**2
        if one_class:
            unmoved = (share * before**2).sum(axis=1) - (share * before).sum(axis=1) ** 2
            importance, variance = np.abs(importance), sign * (variance - unmoved) / divisors
        else:
            variance = variance / divisors**2
        by_fit = np.array([importance, variance, inside]).reshape(3, -1, len(self._fits), outputs)
        return [Measures(*each) for each in by_fit.mean(axis=3).transpose(2, 0, 1)]


def first_order_importance(study: Study, fit: Fit) -> FloatArray:
    """Return each group's importance as the dual objective's slope while its columns shrink.

    One gradient serves all groups, where the exact change costs a kernel matrix for each.
    """
    each = [
        m.kernel.stretch_slopes(m.support, m.coef, m.params) for m in fit.machines(study.problem)
    ]
    groups, slopes = study.groups, np.mean(each, axis=0) / 2
    return np.bincount(groups.owner[fit.columns], slopes, len(groups)) / groups.divisors
