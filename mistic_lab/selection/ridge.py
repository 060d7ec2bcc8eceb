"""A forward search by ridge regression, which sees that a column repeats those before it."""

from collections.abc import Iterator

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray, IntArray, compiled
from mistic_lab.selection.centring import centred
from mistic_lab.selection.greedy import RUNGS
from mistic_lab.selection.groups import Groups, union
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.search import Search
from mistic_lab.svm.problem import Problem

# A pilot path with next to no penalty measures the target's noise. It takes few features, and
# fewer on very few rows, so that luck stays calculable.
_PILOT_SIZE, _ROWS_A_FEATURE = 8, 4
# Single precision cannot tell a smaller share of a column's variance from none.
_LEAST_PENALTY = 1e-4
# Under this share of noise, a penalty that multiplies the loss by more is cut, step by step.
CLEAN, _TOLERATED_LOSS, _PENALTY_STEP = 0.25, 1.5, 4.0


@Needs(scores=False, one_thread=False, ranker=False, curved_machine=False)
def ridge(search: Search) -> Iterator[IntArray]:
    """Add, one at a time, the group that most lowers a ridge regression's loss."""
    study, groups, least = search.study, search.study.groups, search.options.min_features
    path = RidgePath(study.problem, groups, union([train for train, _ in study.splits]))
    last = max(RUNGS[-1], least, groups.size(study.keep) + 1)
    order, grown = path.grow(study.keep, search.limit, last)
    search.places[0][order] = np.arange(len(order))
    sizes = groups.sizes[order[:grown]].cumsum()
    counts = {len(study.keep), *sizes.searchsorted([*RUNGS, search.limit, sizes[-1]], "right")}
    counts = {
        count for count in {*counts, sizes.searchsorted(least) + 1} if count >= len(study.keep)
    }
    search.expected_steps = len(counts - {0})
    for count in sorted(counts - {0}):
        yield order[:count]


class RidgePath:
    """Some rows of a problem, ready to have their groups ordered for any targets."""

    def __init__(self, problem: Problem, groups: Groups, rows: IntArray) -> None:
        self._groups, columns = groups, groups.by_group
        self._X, self._targets = centred(problem, rows, columns)
        self._starts = np.flatnonzero(np.diff(groups.owner[columns], prepend=-1, append=-1))
        # The columns come group by group; this is each run's group.
        self._group = groups.owner[columns[self._starts[:-1]]]
        self._widest = int(np.diff(self._starts).max())
        self._squares = np.einsum("ij,ij->j", self._X, self._X)
        self.noise = self._noise()
        # Chance moves a table's correlations by about the root of its columns over its rows.
        chance = np.sqrt(len(groups) / len(rows))
        self._penalty = self._suited(problem.task.ridge_penalty(problem, rows) * chance)

    def grow(
        self, keep: IntArray, limit: int, last: int, targets: FloatArray | None = None
    ) -> tuple[IntArray, int]:
        """Return all groups, best first, and how many the path added to reach ``last`` features."""
        gains = np.where(self._groups.holds(keep)[self._group], np.inf, 0.0)
        own = self._targets if targets is None else targets.astype(np.float32)
        chosen = self._walk(own, self._penalty, gains, limit, last)[0]
        gains[chosen] = -np.inf
        rest = np.argsort(-gains, kind="stable")[: -len(chosen)]
        return self._group[np.append(chosen, rest)], len(chosen)

    def _noise(self) -> float:
        """Estimate the share of the targets' variance that no small panel explains."""
        rows, groups = len(self._X), len(self._group)
        losses = self._losses(_LEAST_PENALTY, min(_PILOT_SIZE, 1 + rows // _ROWS_A_FEATURE))
        # The best of so many groups explains this much by luck, at each step.
        luck = 2 * np.log(groups) / rows * np.arange(1, len(losses) + 1)
        return min(1.0, float((losses * np.exp(luck)).min()))

    def _suited(self, penalty: float) -> float:
        """Scale the penalty for a target of pure noise by the share of noise in this one."""
        penalty *= self.noise
        # A spectrum's signal lies in tiny differences between columns, which that penalty hides.
        while (
            self.noise < CLEAN
            and penalty > _LEAST_PENALTY
            and self._losses(penalty, _PILOT_SIZE)[-1] > _TOLERATED_LOSS * self.noise
        ):
            penalty /= _PENALTY_STEP
        return max(penalty, _LEAST_PENALTY)

    def _losses(self, penalty: float, last: int) -> FloatArray:
        """Return the share of the targets' variance that is left after each step."""
        gains, unlimited = np.zeros(len(self._group)), int(self._groups.sizes.sum())
        explained = self._walk(self._targets, penalty, gains, unlimited, last)[1]
        return np.asarray(1 - explained.cumsum() / self._targets.size).clip(_LEAST_PENALTY)

    def _walk(
        self, targets: AnyArray, penalty: float, gains: FloatArray, limit: int, last: int
    ) -> tuple[IntArray, FloatArray]:
        X, starts, sizes = self._X, self._starts, self._groups.sizes[self._group]
        variance = self._squares + np.float32(len(X) * penalty)
        factor = np.empty((min(X.shape[1], last * self._widest), X.shape[1]), np.float32)
        return _grow(X, targets @ X, variance, factor, starts, sizes, limit, last, gains)


@compiled
def _grow(
    X: AnyArray,
    covariance: AnyArray,
    variance: AnyArray,
    factor: AnyArray,
    starts: IntArray,
    sizes: IntArray,
    limit: int,
    last: int,
    gains: FloatArray,
) -> tuple[IntArray, FloatArray]:
    """Choose groups until they hold ``last`` features; return them, and the loss that each removes.

    An infinite gain marks a group that must come first. Each chosen column extends a Cholesky
    ``factor``, which leaves the other columns the variance and covariance that it cannot explain.
    """
    chosen, explained = np.empty(len(sizes), np.intp), np.empty(len(sizes))
    by_column = np.empty(len(variance), np.float32)
    size = count = depth = 0
    while size < last and count < len(chosen):
        for j in range(len(variance)):
            by_column[j] = 0
        for output in range(len(covariance)):
            for j in range(len(variance)):
                by_column[j] += covariance[output, j] * covariance[output, j] / variance[j]
        best, best_gain, fits = -1, -1.0, False
        for group in range(len(sizes)):
            gain = gains[group]
            if 0 <= gain < np.inf:
                gain = 0.0
                for j in range(starts[group], starts[group + 1]):
                    gain += by_column[np.uintp(j)]
                gains[group] = gain = gain if sizes[group] == 1 else gain / sizes[group]
            # What fits in max_features comes first.
            room = size + sizes[group] <= limit
            if gain >= 0 and (room > fits or (room == fits and gain > best_gain)):
                best, best_gain, fits = group, gain, room
        chosen[count], explained[count], gains[best] = best, 0, -1
        for column in range(starts[best], starts[best + 1]):
            line, scale = factor[depth], np.float32(variance[column] ** -0.5)
            for j in range(len(line)):
                line[j] = 0
            _add_rows(line, X, column, scale)
            _add_rows(line, factor[:depth], column, -scale)
            for output in range(len(covariance)):
                weight = covariance[output, column] * scale
                explained[count] += weight * weight
                for j in range(len(line)):
                    covariance[output, j] -= weight * line[j]
            for j in range(len(line)):
                variance[j] = max(variance[j] - line[j] * line[j], np.float32(1e-6))
            depth += 1
        size, count = size + sizes[best], count + 1
    return chosen[:count], explained[:count]


@compiled
def _add_rows(total: AnyArray, rows: AnyArray, column: int, scale: np.float32) -> None:
    """Add each row, times its own value in ``column`` and ``scale``. Four at once save stores."""
    whole = len(rows) // 4 * 4
    for i in range(0, whole, 4):
        a, b = scale * rows[i, column], scale * rows[i + 1, column]
        c, d = scale * rows[i + 2, column], scale * rows[i + 3, column]
        for j in range(len(total)):
            total[j] += (
                a * rows[i, j] + b * rows[i + 1, j] + c * rows[i + 2, j] + d * rows[i + 3, j]
            )
    for i in range(whole, len(rows)):
        a = scale * rows[i, column]
        for j in range(len(total)):
            total[j] += a * rows[i, j]


plugins.register("search", "ridge", ridge)
