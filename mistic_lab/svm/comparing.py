"""Choosing among scores, of which some may be unknown and some only luckier."""

import numpy as np

from mistic_lab.arrays import FloatArray

# Added to errors before they are compared: near a perfect score, a large share of the error is
# still too little to tell.
ERROR_FLOOR = 0.01


def mean_of_known(values: FloatArray) -> FloatArray:
    """Average the first axis, skipping NaN: a split that cannot be scored has no say."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean: FloatArray = np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
    return mean


def first_best(scores: FloatArray) -> int:
    """Return the position of the first highest score, ignoring NaN and rounding noise."""
    known = np.where(np.isnan(scores), -np.inf, scores)
    top = known.max()
    return int(np.argmax(known >= (top - 1e-12 * abs(top) if np.isfinite(top) else top)))


def errors(scores: FloatArray) -> FloatArray:
    """Return how far scores fall short: of 1, or of 0 if they are negated losses."""
    top = scores[first_best(scores)]
    return np.asarray((1 if 0 <= top <= 1 else 0 if top < 0 else 2 * top) - scores)


def first_unless_beaten(scores: FloatArray, margin: float, floor: float = ERROR_FLOOR) -> int:
    """Return 0, or the best position if that lowers the first's error by the share ``margin``."""
    best = first_best(scores)
    return 0 if scores[best] - scores[0] <= margin * (errors(scores)[0] + floor) else best
