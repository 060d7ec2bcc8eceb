"""Means, quantiles and counts of rows that have sampling weights."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mistic_lab.arrays import AnyArray, FloatArray, IntArray


def relative_weights(weights: FloatArray | None, count: int) -> FloatArray:
    """Return the weights of ``count`` rows with a mean of 1."""
    return np.ones(count) if weights is None else weights / weights.mean()


def effective_rows(weights: FloatArray) -> float:
    """Return how many equally weighted rows would give a mean as precise (Kish's rule)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_quantiles(
    values: FloatArray, shares: Any, weights: FloatArray | None = None
) -> FloatArray:
    """Return quantiles, with each value standing in the middle of its share of the weight."""
    order, weights = np.argsort(values), relative_weights(weights, len(values))
    middles = (weights[order].cumsum() - weights[order] / 2) / len(values)
    return np.asarray(np.interp(shares, middles, values[order]))


def new_row_quantiles(
    values: FloatArray, shares: Any, cases: float, weights: FloatArray | None
) -> FloatArray:
    """Return what new rows fall below, from values that are worth so many independent ``cases``.

    A new row falls below the kth of n with chance k / (n + 1).
    """
    return weighted_quantiles(values, (shares * (cases + 1) - 0.5) / cases, weights)


def places_at(shares: FloatArray, levels: Any) -> IntArray:
    """Return where sorted values with these ``shares`` of the weight reach each of the levels."""
    return np.asarray(np.searchsorted(np.cumsum(shares)[:-1], levels))


def set_means(values: AnyArray, sets: IntArray, weights: FloatArray) -> AnyArray:
    """Return, in place of each row of ``values``, the weighted mean of the rows of its set."""
    shares = weights / np.bincount(sets, weights)[sets]
    averaging = csr_array((shares, (sets, np.arange(len(sets)))))
    return np.asarray((averaging @ values)[sets])
