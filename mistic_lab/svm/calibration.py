"""Probabilities, from decision values on rows that a machine did not train on."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, log_softmax, logit

from mistic_lab.arrays import TINY, BoolArray, FloatArray, IntArray
from mistic_lab.weights import effective_rows, relative_weights, set_means

# In units of the values' spread. A negative slope would turn a weak machine upside down.
_LEAST_SLOPE = 0.01
_FOLD_EVENTS = 3
# Platt's one row would keep a class of two or three under a probability of a half.
_DOUBT = 0.2
# About so much of a chi-squared is luck, when the same folds also chose the size and the machine.
_LUCK = 3.0


def fit_sigmoids(
    decisions: FloatArray,
    positive: BoolArray,
    weights: FloatArray | None = None,
    folds: IntArray | None = None,
    doubt: float = 1.0,
) -> tuple[FloatArray, FloatArray]:
    """Fit Platt's sigmoid to each row of ``decisions`` at once; return slopes and offsets.

    With ``folds``, numbered from 0, each has an offset of its own, and the first's is returned.
    """
    weights = relative_weights(weights, len(positive))
    member = np.ones((len(positive), 1)) if folds is None else np.eye(folds.max() + 1)[folds]
    target = _softened(positive, weights, doubt)
    centre, spread = decisions.mean(axis=1), decisions.std(axis=1)
    spread = np.where(spread > 1e-9, spread, 1.0)
    values = (decisions - centre[:, None]) / spread[:, None]
    slope = np.full((len(values), 1), _LEAST_SLOPE)
    offset = np.full((len(values), member.shape[1]), logit(target @ weights / len(target)))
    for _ in range(100):
        probability = expit(slope * values + offset @ member.T)
        error, bend = (probability - target) * weights, probability * (1 - probability) * weights
        pull, cross, level = error @ member, (bend * values) @ member, bend @ member + 1e-12
        pull_slope = (error * values).sum(axis=1) - (cross * pull / level).sum(axis=1)
        stiffness = (bend * values**2).sum(axis=1) - (cross**2 / level).sum(axis=1) + 1e-12
        slope_step = np.minimum((pull_slope / stiffness)[:, None], slope - _LEAST_SLOPE)
        offset_step = (pull - cross * slope_step) / level
        length = np.hypot(slope_step, np.abs(offset_step).max(axis=1, keepdims=True))
        # Newton's method overshoots on the sigmoid's flat tails unless its steps are limited.
        damping = 1 / np.maximum(1, length / np.maximum(1, slope / 2))
        slope, offset = slope - damping * slope_step, offset - damping * offset_step
        if length.max() < 1e-7:
            break
    return slope[:, 0] / spread, offset[:, 0] - slope[:, 0] * centre / spread


def fit_sigmoid_by_fold(
    values: FloatArray,
    positive: BoolArray,
    weights: FloatArray,
    folds: IntArray,
    batches: IntArray | None = None,
) -> tuple[float, float]:
    """Fit the slope within folds and shrink it by its evidence, then fit one offset for all.

    Folds that differ in prevalence, as sites do, would flatten a slope fitted across them. Folds
    too small to show a slope count as one. Differences between batches may flatten the slope,
    since a prediction cannot allow for them, but they never steepen it.
    """
    rarer = np.minimum(np.bincount(folds, positive), np.bincount(folds, ~positive))
    own = np.unique(np.where(rarer[folds] >= _FOLD_EVENTS, folds, -1), return_inverse=True)[1]
    within = [own] if batches is None else [own, np.unique(batches, return_inverse=True)[1]]
    slope = min(
        fit_sigmoids(values[None], positive, weights, sets, _DOUBT)[0].item() for sets in within
    )
    slope = max(slope * _credible_share(values, positive, weights, own), _LEAST_SLOPE)
    target, reach = (
        _softened(positive, weights / weights.mean(), _DOUBT),
        slope * np.abs(values).max() + 40,
    )
    return slope, brentq(lambda b: weights @ (expit(slope * values + b) - target), -reach, reach)


def _credible_share(
    values: FloatArray, positive: BoolArray, weights: FloatArray, sets: IntArray
) -> float:
    """Return the share of a fitted slope that new rows bear out. It nears 1 as evidence grows."""
    pair = np.column_stack([values, positive])
    pair -= set_means(pair, sets, weights)
    (own, joint), (_, theirs) = (pair.T * weights) @ pair
    unexplained = 1 - joint**2 / (own * theirs + TINY)
    chi_squared = -effective_rows(weights) * np.log(max(unexplained, TINY))
    return float(chi_squared / (chi_squared + _LUCK))


def fit_temperature(log_odds: FloatArray, truth: BoolArray, weights: FloatArray) -> float:
    """Return the factor, at most 1, that suits (classes, rows) of log-odds to a softmax.

    Each class's odds against the rest already count its rivals, which a softmax counts again.
    """

    def loss(factor: float) -> float:
        return float(-(log_softmax(factor * log_odds, axis=0) * weights)[truth].sum())

    return float(minimize_scalar(loss, bounds=(0.2, 1)).x)


def _softened(positive: BoolArray, weights: FloatArray, doubt: float) -> FloatArray:
    """Return targets as if ``doubt`` rows of each class were wrong, to keep the slope finite."""
    above, below = weights[positive].sum(), weights[~positive].sum()
    return np.asarray(
        np.where(positive, 1 - doubt / (above + 2 * doubt), doubt / (below + 2 * doubt))
    )
