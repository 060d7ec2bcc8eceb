"""Curves over all thresholds: ROC, counts of positive calls, and net benefit."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_curve

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut


def mean_roc(held: HeldOut, label: int) -> tuple[FloatArray, FloatArray]:
    """Return the false and true positive rates of the folds' mean curve, whose area is the AUC."""
    truth, sets, curves, pairs = held.observed == label, held.ranked_within, [], []
    for own in (sets == number for number in np.unique(sets)):
        if count := truth[own].sum() * (~truth[own]).sum():
            curves.append(roc_curve(truth[own], held.scores[own, label])[:2])
            pairs.append(count)
    if not curves:
        raise ValueError("A ROC curve needs rows of the class, and rows of another.")
    # Each corner is visited from both sides, so that vertical steps stay vertical.
    corners = np.unique(np.concatenate([false for false, _ in curves]))
    rates = np.clip(np.add.outer(corners, [-1e-12, 1e-12]).ravel(), 0, 1)
    heights = np.average([np.interp(rates, *curve) for curve in curves], axis=0, weights=pairs)
    return np.repeat(corners, 2), np.append(0, heights[1:])


def risks(held: HeldOut, label: int) -> FloatArray:
    """Return what a threshold is set on: a class's probability, or else its score."""
    return (held.probabilities if held.probabilities.size else held.scores)[:, label]


def boundary_of(held: HeldOut, label: int) -> float:
    """Return the probability of one of two classes at which its score is 0."""
    return round(float(expit(np.median(held.log_odds(label) - held.scores[:, label]))), 9)


def calls(held: HeldOut, label: int, thresholds: FloatArray) -> tuple[IntArray, IntArray]:
    """Count the rows of the class, and the other rows, that reach each threshold."""
    values, truth = risks(held, label), held.observed == label
    hits, alarms = (
        len(own) - np.searchsorted(np.sort(own), thresholds)
        for own in (values[truth], values[~truth])
    )
    return hits, alarms


def net_benefits(
    models: Mapping[Hashable, HeldOut], label: int, thresholds: FloatArray
) -> pd.DataFrame:
    """Return true positives less false ones, at the odds of each threshold, for each row seen."""
    truth = next(iter(models.values())).observed == label
    counts: dict[Hashable, tuple[IntArray | int, IntArray | int]] = {
        name: calls(held, label, thresholds)
        for name, held in models.items()
        if held.probabilities.size
    }
    counts |= {"treat all": (int(truth.sum()), int((~truth).sum())), "treat none": (0, 0)}
    odds = thresholds / (1 - thresholds)
    benefits = {k: (hits - alarms * odds) / len(truth) for k, (hits, alarms) in counts.items()}
    return pd.DataFrame(benefits, pd.Index(thresholds, name="threshold"))
