"""A forward search by ridge regression, which sees that a column repeats those before it."""

from collections.abc import Iterator

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray, IntArray, compiled
from mistic_lab.selection.centring import centred
from mistic_lab.selection.greedy import RUNGS
from mistic_lab.selection.groups import union
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.search import Search


@Needs(scores=False, one_thread=False, ranker=False, curved_machine=False)
def ridge(search: Search) -> Iterator[IntArray]:
    """Add, one at a time, the group that most lowers a ridge regression's loss."""
    study, groups, least = search.study, search.study.groups, search.options.min_features
    rows, columns = union([train for train, _ in study.splits]), groups.by_group
    X, targets = centred(study.problem, rows, columns)
    starts = np.flatnonzero(np.diff(groups.owner[columns], prepend=-1, append=-1))
    # The columns come group by group; this is each run's group.
    group = groups.owner[columns[starts[:-1]]]
    last = max(RUNGS[-1], least, groups.size(study.keep) + 1)
    gains = np.where(groups.holds(study.keep)[group], np.inf, 0.0)
    # Chance moves a table's correlations by about the root of its columns over its rows.
    penalty = study.problem.task.ridge_penalty(study.problem, rows) * np.sqrt(len(groups) / len(X))
    variance = np.einsum("ij,ij->j", X, X) + len(X) * penalty
    factor = np.empty((np.sort(np.diff(starts))[-last:].sum(), len(columns)), np.float32)
    chosen = np.empty(min(last, len(groups)), np.intp)
    state = X, targets @ X, variance.astype(np.float32), factor
    chosen = chosen[: _grow(*state, starts, groups.sizes[group], search.limit, last, gains, chosen)]
    gains[chosen] = -np.inf
    order = group[np.append(chosen, np.argsort(-gains, kind="stable")[: -len(chosen)])]
    search.places[0][order] = np.arange(len(order))
    sizes = groups.sizes[order[: len(chosen)]].cumsum()
    counts = {len(study.keep), *sizes.searchsorted([*RUNGS, search.limit, sizes[-1]], "right")}
    counts = {
        count for count in {*counts, sizes.searchsorted(least) + 1} if count >= len(study.keep)
    }
    search.expected_steps = len(counts - {0})
    for count in sorted(counts - {0}):
        yield order[:count]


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
