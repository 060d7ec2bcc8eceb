"""MISTIC's selection scores, and the AUC and F1 that they blend."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.svm.areas import Ranking
from mistic_lab.svm.comparing import mean_of_known
from mistic_lab.svm.scoring import Scored, Trial
from mistic_lab.weights import relative_weights


def auc(decision: FloatArray, positive: BoolArray, weights: FloatArray | None = None) -> FloatArray:
    """Return the area under the ROC curve of each row of ``decision``; NaN with one class."""
    weights = relative_weights(weights, len(positive))
    return Ranking.of(decision, positive).auc(weights[None])[:, 0]


def f1(decision: FloatArray, positive: BoolArray, weights: FloatArray | None = None) -> FloatArray:
    """Return the F1 of calling positive the values above 0."""
    called, weights = decision > 0, relative_weights(weights, len(positive))
    hits = (called & positive) @ weights
    return np.asarray(2 * hits / np.maximum(called @ weights + positive @ weights, 1e-300))


def over_outputs(metric: Callable[..., FloatArray], trial: Trial) -> FloatArray:
    """Average a two-class metric over the one-vs-rest outputs."""
    each = [
        metric(trial.decision[:, k], truth > 0, trial.weights)
        for k, truth in enumerate(trial.truth)
    ]
    return each[0] if len(each) == 1 else mean_of_known(np.array(each))


@dataclass(frozen=True)
class ClassScore:
    """A blend of AUC and F1, and of the Brier score where there are probabilities."""

    weight: float = 0.5
    calibration_weight: float = 0.2

    def __call__(self, trial: Trial, /) -> Scored:
        area, harmonic = over_outputs(auc, trial), over_outputs(f1, trial)
        score = self.weight * area + (1 - self.weight) * harmonic
        brier = np.full(len(score), np.nan)
        if trial.probability is not None:
            brier = trial.mean((trial.probability - (trial.truth > 0)) ** 2)
            score += self.calibration_weight * (1 - brier - score)
        return {
            "f1": harmonic,
            "auc": area,
            "brier": brier,
            "calibration": 1 - brier,
            "score": score,
        }


@dataclass(frozen=True)
class NoveltyScore:
    """`ClassScore` with inliers positive; with no outlier to judge by, the share kept inside."""

    weight: float = 0.5

    def __call__(self, trial: Trial, /) -> Scored:
        blend, inside = (
            ClassScore(self.weight)(trial),
            trial.mean((trial.decision > 0).astype(np.float64)),
        )
        score = blend["score"] if (trial.truth < 0).any() else inside
        return {"inlier_rate": inside, "f1": blend["f1"], "auc": blend["auc"], "score": score}


@dataclass(frozen=True)
class RegressionScore:
    """A blend of squared correlation and R², each counted as 0 where it is negative."""

    weight: float = 0.5

    def __call__(self, trial: Trial, /) -> Scored:
        truth, predicted = trial.truth[0], trial.decision[:, 0]
        shares = relative_weights(trial.weights, len(truth)) / len(truth)
        squared_error = (predicted - truth) ** 2 @ shares
        # Less their first value, constant rows are exactly 0.
        truth, predicted = truth - truth[0], predicted - predicted[:, :1]
        truth, predicted = truth - truth @ shares, predicted - predicted @ shares[:, None]
        variance = truth**2 @ shares
        r2 = 1 - squared_error / (variance or np.nan)
        spread = np.sqrt(predicted**2 @ shares * variance)
        covariance = predicted @ (truth * shares)
        pearson = (np.maximum(covariance, 0) / np.where(spread > 0, spread, np.inf)) ** 2
        score = self.weight * pearson + (1 - self.weight) * np.maximum(r2, 0)
        return {"rmse": np.sqrt(squared_error), "pearson": pearson, "r2": r2, "score": score}


plugins.register("scorer", "auc_f1", ClassScore())
plugins.register("scorer", "pearson_r2", RegressionScore())
