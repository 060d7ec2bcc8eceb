"""The logistic fit behind a classifier's calibration slope and intercept."""

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray

_NEWTON_STEPS, _CONVERGED = 60, 1e-10
# Below this determinant the classes are parted, and no coefficient is finite.
_SINGULAR = 1e-18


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
