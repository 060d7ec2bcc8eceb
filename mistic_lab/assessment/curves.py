"""Curves over all thresholds: ROC and net benefit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from mistic_lab.arrays import FloatArray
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
        shares += [
            batch.batch_weight(batch.weights[None]).item() * count / sum(pairs) for count in pairs
        ]
    if not curves:
        raise ValueError("A ROC curve needs rows of the class, and rows of another.")
    # Each corner is visited from both sides, so that vertical steps stay vertical.
    corners = np.unique(np.concatenate([false for false, _ in curves]))
    rates = np.clip(np.add.outer(corners, [-1e-12, 1e-12]).ravel(), 0, 1)
    heights = np.average([np.interp(rates, *curve) for curve in curves], axis=0, weights=shares)
    return np.repeat(corners, 2), np.append(0, heights[1:])


def net_benefits(
    models: Mapping[Any, HeldOut],
    label: int,
    thresholds: FloatArray,
    prevalence: float | None = None,
) -> pd.DataFrame:
    """Return true positives less false ones, at the odds of each threshold, for each row seen."""
    treated = {
        name: held.treated(label, thresholds, prevalence)
        for name, held in models.items()
        if held.probabilities.size
    }
    treated["treat all"] = next(iter(models.values())).treated(label, np.zeros(1), prevalence)
    benefits = {name: net_benefit(*shares, thresholds) for name, shares in treated.items()}
    return pd.DataFrame(benefits | {"treat none": 0.0}, pd.Index(thresholds, name="threshold"))
