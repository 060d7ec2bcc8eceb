"""Curves over all thresholds: ROC, counts of positive calls, and net benefit."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_curve

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.tasks.held_out import HeldOut, net_benefit


def mean_roc(held: HeldOut, label: int) -> tuple[FloatArray, FloatArray]:
    """Return the false and true positive rates of the mean curve of all batches and folds.

    Its area is the AUC.
    """
    curves, shares = [], []
    for _, batch in held.scored_batches:
        truth, sets, pairs = batch.observed == label, batch.ranked_within, []
        for own in (sets == number for number in np.unique(sets)):
            weights, scores = batch.weights[own], batch.scores[own, label]
            if count := (weights @ truth[own]) * (weights @ ~truth[own]):
                curves.append(roc_curve(truth[own], scores, sample_weight=weights)[:2])
                pairs.append(count)
        shares += [batch.say(batch.weights[None]).item() * count / sum(pairs) for count in pairs]
    if not curves:
        raise ValueError("A ROC curve needs rows of the class, and rows of another.")
    # Each corner is visited from both sides, so that vertical steps stay vertical.
    corners = np.unique(np.concatenate([false for false, _ in curves]))
    rates = np.clip(np.add.outer(corners, [-1e-12, 1e-12]).ravel(), 0, 1)
    heights = np.average([np.interp(rates, *curve) for curve in curves], axis=0, weights=shares)
    return np.repeat(corners, 2), np.append(0, heights[1:])


def risks(held: HeldOut, label: int) -> FloatArray:
    """Return what a threshold is set on: a class's probability, or else its score."""
    return (held.probabilities if held.probabilities.size else held.scores)[:, label]


def boundary_of(held: HeldOut, label: int) -> float:
    """Return the probability of one of two classes at which its score is 0."""
    return round(float(expit(np.median(held.log_odds(label) - held.scores[:, label]))), 9)


def calls(
    held: HeldOut, label: int, thresholds: FloatArray, weights: AnyArray
) -> tuple[AnyArray, AnyArray]:
    """Add up the weights of the class's rows, and of the others, that reach each threshold."""
    values, truth = risks(held, label), held.observed == label

    def reaching(own: BoolArray) -> AnyArray:
        order = np.argsort(values[own])
        from_here_on = np.append(np.cumsum(weights[own][order][::-1])[::-1], 0)
        return from_here_on[np.searchsorted(values[own][order], thresholds)]

    return reaching(truth), reaching(~truth)


def net_benefits(
    models: Mapping[Hashable, HeldOut],
    label: int,
    thresholds: FloatArray,
    prevalence: float | None = None,
) -> pd.DataFrame:
    """Return true positives less false ones, at the odds of each threshold, for each row seen."""
    first = next(iter(models.values()))
    truth, shares = first.observed == label, first.shares(label, prevalence)
    called: dict[Hashable, tuple[AnyArray | float, AnyArray | float]] = {
        name: calls(held, label, thresholds, shares)
        for name, held in models.items()
        if held.probabilities.size
    }
    called |= {"treat all": (shares[truth].sum(), shares[~truth].sum()), "treat none": (0, 0)}
    benefits = {name: net_benefit(*counts, thresholds) for name, counts in called.items()}
    return pd.DataFrame(benefits, pd.Index(thresholds, name="threshold"))
