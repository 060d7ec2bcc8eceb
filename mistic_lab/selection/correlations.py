"""Correlations of columns with each other, and with the target."""

import numpy as np
from sklearn.preprocessing import normalize

from mistic_lab.arrays import FloatArray


def unit_columns(X: FloatArray) -> FloatArray:
    """Return each column centred and scaled to length 1, as a row. A constant one becomes 0."""
    centred = np.where(np.ptp(X, axis=0) > 0, X - X.mean(axis=0), 0).T
    return np.ascontiguousarray(normalize(centred))


def association(X: FloatArray, targets: FloatArray) -> FloatArray:
    """Return each column's strongest absolute correlation with a row of ``targets``."""
    strongest: FloatArray = np.abs(unit_columns(X) @ unit_columns(targets.T).T).max(axis=1)
    return strongest
