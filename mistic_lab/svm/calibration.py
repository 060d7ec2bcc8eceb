"""Probabilities and cutoffs, from decision values on rows that a machine did not train on."""

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.svm.problem import Problem, Split

# In units of the values' spread. A negative slope would turn a weak machine upside down.
_LEAST_SLOPE = 0.01


def fit_sigmoids(
    decisions: FloatArray, positive: BoolArray, weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Fit Platt's sigmoid to each row of ``decisions`` at once; return slopes and offsets."""
    weights = np.ones(len(positive)) if weights is None else weights / weights.mean()
    above, below = weights[positive].sum(), weights[~positive].sum()
    # Platt's softened targets keep the slope finite when the classes separate.
    target = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    centre, spread = decisions.mean(axis=1), decisions.std(axis=1)
    spread = np.where(spread > 1e-9, spread, 1.0)
    values = (decisions - centre[:, None]) / spread[:, None]
    slope = np.full(len(values), _LEAST_SLOPE)
    offset = np.full(len(values), np.log((above + 1) / (below + 1)))
    for _ in range(100):
        probability = expit(slope[:, None] * values + offset[:, None])
        error, bend = (probability - target) * weights, probability * (1 - probability) * weights
        pull_slope, pull_offset = (error * values).sum(axis=1), error.sum(axis=1)
        tilted = bend * values
        both, cross, level = (tilted * values).sum(axis=1), tilted.sum(axis=1), bend.sum(axis=1)
        level += 1e-12
        slope_step = (pull_slope - cross * pull_offset / level) / (both - cross**2 / level + 1e-12)
        slope_step = np.minimum(slope_step, slope - _LEAST_SLOPE)
        offset_step = (pull_offset - cross * slope_step) / level
        length = np.hypot(slope_step, offset_step)
        # Newton's method overshoots on the sigmoid's flat tails unless its steps are limited.
        damping = 1 / np.maximum(1, length / np.maximum(1, slope / 2))
        slope, offset = slope - damping * slope_step, offset - damping * offset_step
        if length.max() < 1e-7:
            break
    return slope / spread, offset - slope * centre / spread


def folds_within(problem: Problem, train: IntArray, count: int) -> list[Split]:
    """Deal ``train`` into folds by target, keeping each subject's rows together.

    There are none if too few rows differ to train and validate on.
    """
    subjects = train if problem.subjects is None else problem.subjects[train]
    _, first, subject_of_row = np.unique(subjects, return_index=True, return_inverse=True)
    dealt = np.lexsort(problem.targets[:, train[first]])
    fold_of_row = (np.argsort(dealt) % count)[subject_of_row]

    def varied(rows: IntArray) -> bool:
        return bool(len(rows) and np.ptp(problem.targets[:, rows], axis=1).all())

    folds = [Split(train[fold_of_row != k], train[fold_of_row == k]) for k in range(count)]
    folds = [fold for fold in folds if len(fold.test) and varied(fold.train)]
    return folds if folds and varied(np.hstack([fold.test for fold in folds])) else []


def best_f1_cutoff(decisions: FloatArray, positive: BoolArray) -> float:
    """Return the cutoff with the highest F1, midway between two values; nearest 0 on a tie."""
    values, position = np.unique(decisions, return_inverse=True)
    called = np.bincount(position)[::-1].cumsum()[::-1]
    hits = np.bincount(position, positive)[::-1].cumsum()[::-1]
    f1 = 2 * hits / (called + positive.sum())
    cutoffs = (np.append(values[0] - 1e-6, values[:-1]) + values) / 2
    best = cutoffs[f1 >= f1.max() - 1e-12]
    return float(best[np.abs(best).argmin()])
