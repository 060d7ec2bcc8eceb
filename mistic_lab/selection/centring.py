"""A problem's columns and targets, made ready for plain least squares."""

import numpy as np

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.rough import gathered
from mistic_lab.weights import set_means

# Where subjects' means hold less than this share of the target's variance, rows come in pairs.
_PAIRED_BELOW = 0.5


def centred(problem: Problem, rows: IntArray, columns: IntArray) -> tuple[AnyArray, AnyArray]:
    """Return centred columns, and the standardised targets as rows, both in single precision.

    Each batch is centred by itself, and each row is scaled by the root of its weight.
    """
    X, targets = gathered(problem.X, rows, columns), problem.targets[:, rows]
    weights, plain = np.ones(len(rows)), problem.rows.weights is None and problem.batches is None
    if plain:
        X -= X.mean(axis=0)
        targets = targets - targets.mean(axis=1, keepdims=True)
    else:
        weights = problem.rows.with_cells(None).take(rows).weights_within_strata()
        batches = np.zeros_like(rows) if problem.batches is None else problem.batches[rows]
        X -= set_means(X, batches, weights)
        targets = targets - set_means(targets.T, batches, weights).T
    targets /= np.sqrt(targets**2 @ weights / len(rows))[:, None] + 1e-12
    if problem.rows.subjects is not None:
        subjects = problem.rows.subjects[rows]
        # Where the target varies mostly within subjects, their levels are only noise.
        if set_means(targets.T, subjects, weights).var() < _PAIRED_BELOW:
            X -= set_means(X, subjects, weights)
    if not plain:
        X *= np.sqrt(weights)[:, None]
        targets *= np.sqrt(weights)
    return X, targets.astype(np.float32)
