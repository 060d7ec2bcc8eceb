"""The estimators' own selection scores. None depends on which class is called positive."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from mistic_lab import plugins
from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.svm.scoring import Metrics, Trial, auc, over_outputs


def binormal_auc(decision: FloatArray, positive: BoolArray) -> FloatArray:
    """Return the AUC of two normal curves fitted to each row; NaN with one class."""
    above, below = decision[:, positive], decision[:, ~positive]
    if not (above.size and below.size):
        return np.full(len(decision), np.nan)
    spread = np.sqrt(above.var(axis=1) + below.var(axis=1))
    area: FloatArray = ndtr((above.mean(axis=1) - below.mean(axis=1)) / (spread + 1e-9))
    return area


@dataclass(frozen=True)
class Separation:
    """Three parts AUC to one part binormal AUC, which still tells panels apart at an AUC of 1."""

    prefix: str = ""

    def __call__(self, trial: Trial, /) -> Metrics:
        area = over_outputs(auc, trial)
        score = 0.75 * area + 0.25 * over_outputs(binormal_auc, trial)
        return {f"{self.prefix}auc": area, "score": score}


@dataclass(frozen=True)
class Margin:
    """How far rows lie on their own side, up to the margin: a score that one row can have."""

    def __call__(self, trial: Trial, /) -> Metrics:
        side = np.clip(trial.truth * trial.decision, -1, 1)
        return {"score": (1 + side.mean(axis=(1, 2))) / 2}


@dataclass(frozen=True)
class ExplainedShare:
    """R², against the variance of the whole training target, so that one row can have it."""

    def __call__(self, trial: Trial, /) -> Metrics:
        return {"score": 1 - ((trial.decision - trial.truth) ** 2).mean(axis=(1, 2))}


plugins.register("scorer", "separation", Separation())
plugins.register("scorer", "margin", Margin())
plugins.register("scorer", "explained_share", ExplainedShare())
