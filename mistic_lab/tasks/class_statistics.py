"""The loops behind a classifier's AUC, average precision and calibration slope."""

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled

# Keeps a logarithm or a quotient finite.
TINY = 1e-300
_NEWTON_STEPS, _CONVERGED = 60, 1e-10
# Below this determinant the classes are parted, and no coefficient is finite.
_SINGULAR = 1e-18


@compiled
def areas_under_curves(
    weights: FloatArray, order: IntArray, truth: BoolArray, tie_ends: BoolArray, set_ends: BoolArray
) -> FloatArray:
    areas = np.empty((2, len(weights)))
    for draw in range(len(weights)):
        wins = pairs = precision = cases = hits = misses = above = below = 0.0
        for k in range(len(order)):
            weight = weights[draw, order[k]]
            above += weight * truth[k]
            below += weight * (1 - truth[k])
            if tie_ends[k]:
                wins += below * (hits + above / 2)
                hits, misses = hits + above, misses + below
                precision += above * hits / max(hits + misses, TINY)
                above = below = 0.0
            if set_ends[k]:
                pairs, cases = pairs + hits * misses, cases + hits
                hits = misses = 0.0
        areas[0, draw], areas[1, draw] = wins / pairs, precision / cases
    return areas


def logistic_fit(
    X: FloatArray, offset: FloatArray | float, truth: BoolArray, weights: FloatArray
) -> tuple[AnyArray, ...]:
    """Return the coefficients (NaN if none is finite), and each row's gradient and curvature."""
    coef, squares = np.zeros(X.shape[1]), (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    for _ in range(_NEWTON_STEPS):
        chance = expit(X @ coef + offset)
        error, bend = truth - chance, chance * (1 - chance)
        curvature = ((weights * bend) @ squares).reshape(len(coef), -1)
        if np.linalg.det(curvature) < _SINGULAR:
            break
        step = np.linalg.solve(curvature, (weights * error) @ X)
        if (size := np.abs(X @ step).mean()) < _CONVERGED:
            return coef, error[:, None] * X, bend[:, None] * squares
        coef += step / max(1, size / 2)
    return coef * np.nan, X, squares
