"""The estimators' own selection scores. None depends on which class is called positive."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from mistic_lab import plugins
from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.svm.scores import auc, over_outputs
from mistic_lab.svm.scoring import Scored, Trial
from mistic_lab.weights import relative_weights

# Enough to break ties at an AUC of 1, and too little to outweigh the AUC itself.
_BINORMAL_SHARE = 0.25


def binormal_auc(
    decision: FloatArray, positive: BoolArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the AUC of two normal curves fitted to each row; NaN with one class."""
    if np.count_nonzero(positive) in (0, len(positive)):
        return np.full(len(decision), np.nan)
    sides = np.array([positive, ~positive]) * relative_weights(weights, len(positive))
    shares = sides.T / sides.sum(axis=1)
    means = decision @ shares
    variance = (decision - np.where(positive, means[:, :1], means[:, 1:])) ** 2 @ shares.sum(axis=1)
    area: FloatArray = ndtr((means[:, 0] - means[:, 1]) / (np.sqrt(variance) + 1e-9))
    return area


@dataclass(frozen=True)
class Separation:
    """Three parts AUC to one part binormal AUC, which still tells panels apart at an AUC of 1."""

    prefix: str = ""

    def __call__(self, trial: Trial, /) -> Scored:
        area = over_outputs(auc, trial)
        score = (1 - _BINORMAL_SHARE) * area + _BINORMAL_SHARE * over_outputs(binormal_auc, trial)
        return {f"{self.prefix}auc": area, "score": score}


@dataclass(frozen=True)
class Margin:
    """How far rows lie on their own side, up to the margin: a score that one row can have."""

    def __call__(self, trial: Trial, /) -> Scored:
        side = np.clip(trial.truth * trial.decision, -1, 1)
        return {"score": (1 + trial.mean(side)) / 2}


@dataclass(frozen=True)
class ExplainedShare:
    """R², against the variance of the whole training target, so that one row can have it."""

    def __call__(self, trial: Trial, /) -> Scored:
        return {"score": 1 - trial.mean((trial.decision - trial.truth) ** 2)}


plugins.register("scorer", "separation", Separation())
plugins.register("scorer", "margin", Margin())
plugins.register("scorer", "explained_share", ExplainedShare())
