"""Selection scores, computed for a whole grid at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab import plugins
from mistic_lab.arrays import BoolArray, FloatArray, IntArray, compiled
from mistic_lab.svm.fit import Fit, mean_of_known
from mistic_lab.svm.problem import Problem

Scored = dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class Trial:
    """What every candidate of a grid said about one member's validation rows.

    Attributes
    ----------
    truth : ndarray of shape (outputs, rows)
        +1 and -1, or the regression target. There is one output, or one for each of three or
        more classes.
    decision : ndarray of shape (candidates, outputs, rows)
    probability : ndarray or None
        Shaped like ``decision``, where members are calibrated.
    rows : ndarray of int
        The rows' positions in the training table.
    member : int
    fits : callable or None
        Given a candidate's position, every member's fit. None for a pooled prediction.
    """

    truth: FloatArray
    decision: FloatArray
    probability: FloatArray | None
    rows: IntArray
    member: int = 0
    fits: Callable[[int], Sequence[Fit]] | None = None

    @classmethod
    def pooled(cls, trials: Sequence["Trial"]) -> "Trial":
        """Join members' trials, row after row."""
        parts = zip(*((t.truth, t.decision, t.probability, t.rows) for t in trials), strict=True)
        joined: list[Any] = [None if own[0] is None else np.concatenate(own, -1) for own in parts]
        return cls(*joined)


class Scorer(Protocol):
    """Scores candidates; higher is better."""

    def __call__(self, trial: Trial, /) -> ArrayLike | Mapping[str, ArrayLike]:
        """Return a score for each candidate, or named metrics of which one is ``"score"``."""


def evaluate(scorer: Scorer, trial: Trial) -> Scored:
    """Call a scorer and check its answer."""
    answer = scorer(trial)
    named = answer if isinstance(answer, Mapping) else {"score": answer}
    if "score" not in named:
        raise ValueError(f"The scorer must return a 'score'; it returned {list(named)}.")
    metrics = {name: np.asarray(values, dtype=np.float64) for name, values in named.items()}
    for name, values in metrics.items():
        if values.shape != trial.decision.shape[:1]:
            raise ValueError(
                f"The scorer's {name!r} has shape {values.shape}; expected one number for each "
                f"of {len(trial.decision)} candidates."
            )
    return metrics


def score_fit(
    scorer: Scorer, problem: Problem, fits: Sequence[Fit], member: int, rows: IntArray
) -> dict[str, float]:
    """Return one finished member's metrics on ``rows``."""
    fit = fits[member]
    decision = fit.decision[None][..., rows]
    probability = fit.probability(decision) if fit.calibrations else None
    trial = Trial(problem.targets[:, rows], decision, probability, rows, member, lambda _: fits)
    return {name: float(values[0]) for name, values in evaluate(scorer, trial).items()}


@compiled
def _count_wins(above: FloatArray, below: FloatArray, wins: FloatArray) -> None:
    """For sorted rows, count the pairs in which ``above`` is greater; a tie is half."""
    for row in range(len(wins)):
        less = no_more = 0
        for value in above[row]:
            while less < below.shape[1] and below[row, less] < value:
                less += 1
            while no_more < below.shape[1] and below[row, no_more] <= value:
                no_more += 1
            wins[row] += (less + no_more) / 2


def auc(decision: FloatArray, positive: BoolArray) -> FloatArray:
    """Return the area under the ROC curve of each row of ``decision``; NaN with one class."""
    above, below = (np.sort(decision.compress(side, axis=1)) for side in (positive, ~positive))
    wins = np.zeros(len(decision))
    _count_wins(above, below, wins)
    return wins / (above.shape[1] * below.shape[1] or np.nan)


def f1(decision: FloatArray, positive: BoolArray) -> FloatArray:
    """Return the F1 of calling positive the values above 0."""
    called = decision > 0
    hits: FloatArray = 2.0 * (called & positive).sum(axis=1)
    score: FloatArray = hits / np.maximum(called.sum(axis=1) + positive.sum(), 1)
    return score


def over_outputs(metric: Callable[[FloatArray, BoolArray], FloatArray], trial: Trial) -> FloatArray:
    """Average a two-class metric over the one-vs-rest outputs."""
    each = [metric(trial.decision[:, k], truth > 0) for k, truth in enumerate(trial.truth)]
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
            brier = ((trial.probability - (trial.truth > 0)) ** 2).mean(axis=(1, 2))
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
        blend, inside = ClassScore(self.weight)(trial), (trial.decision[:, 0] > 0).mean(axis=1)
        score = blend["score"] if (trial.truth < 0).any() else inside
        return {"inlier_rate": inside, "f1": blend["f1"], "auc": blend["auc"], "score": score}


@dataclass(frozen=True)
class RegressionScore:
    """A blend of squared correlation and R², each counted as 0 where it is negative."""

    weight: float = 0.5

    def __call__(self, trial: Trial, /) -> Scored:
        truth, predicted = trial.truth[0], trial.decision[:, 0]
        squared_error = ((predicted - truth) ** 2).mean(axis=1)
        r2 = 1 - squared_error / (truth.var() or np.nan)
        spread = predicted.std(axis=1) * truth.std()
        covariance = (predicted - predicted[:, :1]) @ (truth - truth.mean()) / len(truth)
        pearson = (np.maximum(covariance, 0) / np.where(spread > 0, spread, np.inf)) ** 2
        score = self.weight * pearson + (1 - self.weight) * np.maximum(r2, 0)
        return {"rmse": np.sqrt(squared_error), "pearson": pearson, "r2": r2, "score": score}


plugins.register("scorer", "auc_f1", ClassScore())
plugins.register("scorer", "pearson_r2", RegressionScore())
