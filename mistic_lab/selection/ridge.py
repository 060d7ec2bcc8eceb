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
        # Chance moves a table's correlations by about the root of its columns over its rows.
        penalty = problem.task.ridge_penalty(problem, rows) * np.sqrt(len(groups) / len(rows))
        variance = np.einsum("ij,ij->j", self._X, self._X) + len(rows) * penalty
        self._variance = variance.astype(np.float32)

    def grow(
        self, keep: IntArray, limit: int, last: int, targets: FloatArray | None = None
    ) -> tuple[IntArray, int]:
        """Return all groups, best first, and how many the path added to reach ``last`` features."""
        X, starts, group = self._X, self._starts, self._group
        covariance = (self._targets if targets is None else targets.astype(np.float32)) @ X
        gains = np.where(self._groups.holds(keep)[group], np.inf, 0.0)
        factor = np.empty((np.sort(np.diff(starts))[-last:].sum(), X.shape[1]), np.float32)
        chosen, sizes = np.empty(min(last, len(group)), np.intp), self._groups.sizes[group]
        variance = self._variance.copy()
        grown = _grow(X, covariance, variance, factor, starts, sizes, limit, last, gains, chosen)
        gains[chosen[:grown]] = -np.inf
        return group[np.append(chosen[:grown], np.argsort(-gains, kind="stable")[:-grown])], grown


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
    chosen: IntArray,
) -> int:
    """Fill ``chosen`` with groups until they hold ``last`` features, and return their number.

    An infinite gain marks a group that must come first. Each chosen column extends a Cholesky
    ``factor``, which leaves the other columns the variance and covariance that it cannot explain.
    """
    size = count = depth = 0
    while size < last and count < len(chosen):
        best, fits = -1, False
        for group in range(len(sizes)):
            if 0 <= gains[group] < np.inf:
                gains[group] = 0
                for j in range(starts[group], starts[group + 1]):
                    for output in range(len(covariance)):
                        gains[group] += covariance[output, j] ** 2 / variance[j] / sizes[group]
            # What fits in max_features comes first.
            room = size + sizes[group] <= limit
            if gains[group] >= 0 and (
                best < 0 or room > fits or (room == fits and gains[group] > gains[best])
            ):
                best, fits = group, room
        chosen[count], gains[best] = best, -1
        size, count = size + sizes[best], count + 1
        for column in range(starts[best], starts[best + 1]):
            line, scale = factor[depth], np.float32(variance[column] ** -0.5)
            for j in range(len(line)):
                line[j] = 0
            for row in range(len(X)):
                _add(line, X[row], X[row, column] * scale)
            for earlier in range(depth):
                _add(line, factor[earlier], -factor[earlier, column] * scale)
            for output in range(len(covariance)):
                _add(covariance[output], line, -covariance[output, column] * scale)
            for j in range(len(line)):
                variance[j] = max(variance[j] - line[j] * line[j], np.float32(1e-6))
            depth += 1
    return count


@compiled
def _add(total: AnyArray, values: AnyArray, weight: np.float32) -> None:
    for j in range(len(total)):
        total[j] += weight * values[j]


plugins.register("search", "ridge", ridge)
