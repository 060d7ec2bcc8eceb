"""A forward search by ridge regression, which sees that a column repeats those before it."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.selection.greedy import RUNGS
from mistic_lab.selection.search import Search

# Times the root of columns over rows: about how far chance moves a table's correlations.
_PENALTY = 0.3


def ridge(search: Search) -> Iterator[IntArray]:
    """Add, one at a time, the group that most lowers a ridge regression's loss."""
    study, groups, least = search.study, search.study.groups, search.options.min_features
    rows = np.unique(np.concatenate([train for train, _ in study.splits]))
    columns = groups.columns(np.arange(len(groups)))
    owner, X, targets = groups.owner[columns], *_centred(search, rows, columns)
    variance = np.einsum("ij,ij->j", X, X) / len(X) + _PENALTY * np.sqrt(len(groups) / len(X))
    covariance = targets @ X / len(X)
    factor = np.empty((0, len(columns)), X.dtype)
    last = max(RUNGS[-1], least, groups.size(study.keep) + 1)
    stops, chosen, size = {*RUNGS, search.limit, least}, list(study.keep), 0
    search.expected_steps = sum(stop <= min(last, len(groups)) for stop in stops)
    joining, free = study.keep, ~groups.holds(study.keep)
    while True:
        # Each column extends a Cholesky factor, and leaves the others what it does not explain.
        for column in np.flatnonzero(groups.holds(joining)[owner]):
            root = variance[column] ** 0.5
            row = (X[:, column] @ X / len(X) - factor[:, column] @ factor) / root
            covariance -= np.outer(covariance[:, column] / root, row)
            variance, factor = np.maximum(variance - row**2, 1e-9), np.vstack([factor, row])
        gains = np.bincount(owner, (covariance**2).sum(axis=0) / variance) / groups.sizes
        before, size = size, size + groups.size(joining)
        # What fits in max_features comes first.
        fitting = free & (groups.sizes <= search.limit - size)
        open_ = np.flatnonzero(fitting if fitting.any() else free)
        ended = size >= last or not len(open_)
        full = size <= search.limit and not fitting.any()
        due = joining is study.keep or any(before < stop <= size for stop in stops)
        if chosen and (ended or full or due):
            order = np.append(chosen, groups.best_first(np.flatnonzero(free), gains[free]))
            search.places[0][order] = np.arange(len(order))
            yield np.sort(chosen)
        if ended:
            return
        best = open_[gains[open_] == gains[open_].max()]
        joining = groups.best_first(best)[:1]
        chosen, free[joining] = [*chosen, *joining], False


def _centred(search: Search, rows: IntArray, columns: IntArray) -> tuple[AnyArray, AnyArray]:
    """Return the centred columns, and the standardised targets as rows."""
    problem = search.study.problem
    X, targets = problem.X[rows].astype(np.float32).take(columns, axis=1), problem.targets[:, rows]
    targets = targets - targets.mean(axis=1, keepdims=True)
    targets /= targets.std(axis=1, keepdims=True) + 1e-12
    X -= X.mean(axis=0)
    if problem.subjects is not None:
        subject = np.unique(problem.subjects[rows], return_inverse=True)[1]
        averaging = csr_array((1 / np.bincount(subject)[subject], (subject, np.arange(len(rows)))))
        # Where the target varies mostly within subjects, as in pairs, their levels are only noise.
        if (averaging @ targets.T)[subject].var() < 0.5:
            X -= (averaging @ X)[subject]
    return X, targets.astype(np.float32)


plugins.register("search", "ridge", ridge)
