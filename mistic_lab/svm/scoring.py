"""Calling a scorer on a whole grid at once, and checking its answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.comparing import mean_of_known
from mistic_lab.svm.fit import Fit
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
    weights : ndarray or None
        The rows' sampling weights, if they have any.
    batches : ndarray of int or None
        The rows' batches. A scorer is handed one batch at a time, so it need not look.
    """

    truth: FloatArray
    decision: FloatArray
    probability: FloatArray | None
    rows: IntArray
    member: int = 0
    fits: Callable[[int], Sequence[Fit]] | None = None
    weights: FloatArray | None = None
    batches: IntArray | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        rows: IntArray,
        decision: FloatArray,
        probability: FloatArray | None = None,
        member: int = 0,
        fits: Callable[[int], Sequence[Fit]] | None = None,
    ) -> "Trial":
        """Set the answers for some rows of a problem beside what is known of those rows."""
        truth, weights = problem.targets[:, rows], problem.weights_of(rows)
        batches = None if problem.batches is None else problem.batches[rows]
        return cls(truth, decision, probability, rows, member, fits, weights, batches)

    @classmethod
    def pooled(cls, trials: Sequence["Trial"]) -> "Trial":
        """Join members' trials, row after row."""
        parts = [trial._by_row() for trial in trials]
        joined = {name: np.concatenate([own[name] for own in parts], -1) for name in parts[0]}
        return replace(trials[0], member=0, fits=None, **joined)

    def take(self, places: IntArray) -> "Trial":
        """Return the trial of some of these rows."""
        return replace(self, **{name: own[..., places] for name, own in self._by_row().items()})

    def mean(self, values: FloatArray) -> FloatArray:
        """Average values shaped like ``decision`` over outputs and rows, by the rows' weights."""
        weighted = values if self.weights is None else values * self.weights / self.weights.mean()
        return np.asarray(weighted.mean(axis=(1, 2)))

    def _by_row(self) -> dict[str, Any]:
        names = "truth", "decision", "probability", "rows", "weights", "batches"
        return {name: own for name in names if (own := getattr(self, name)) is not None}


class Scorer(Protocol):
    """Scores candidates; higher is better."""

    def __call__(self, trial: Trial, /) -> ArrayLike | Mapping[str, ArrayLike]:
        """Return a score for each candidate, or named metrics of which one is ``"score"``."""


def evaluate(scorer: Scorer, trial: Trial) -> Scored:
    """Call a scorer, within each batch if there are any, and check its answer."""
    if trial.batches is None:
        return _checked_answer(scorer, trial)
    places = [np.flatnonzero(trial.batches == batch) for batch in np.unique(trial.batches)]
    # A batch counts by how much its targets vary, so one of a single class has no say.
    says = np.array([len(own) * trial.truth[:, own].var(axis=1).sum() for own in places])
    if not says.any():
        return _checked_answer(scorer, trial)
    each = [_checked_answer(scorer, trial.take(places[k])) for k in np.flatnonzero(says)]
    return {name: _weighted([own[name] for own in each], says[says > 0]) for name in each[0]}


def evaluate_members(
    scorer: Scorer, trials: Sequence[Trial], pooled: bool, check: Callable[[], None]
) -> list[Scored]:
    """Score each member's trial, or give all of them the score of their rows together."""
    if pooled:
        return [evaluate(scorer, Trial.pooled(trials))] * len(trials)
    scored = []
    for trial in trials:
        scored.append(evaluate(scorer, trial))
        check()  # A user's scorer may be slow.
    return scored


def _weighted(scores: list[FloatArray], says: FloatArray) -> FloatArray:
    counted = np.where(np.isnan(scores), np.nan, says[:, None])
    return mean_of_known(counted * scores) / mean_of_known(counted)


def _checked_answer(scorer: Scorer, trial: Trial) -> Scored:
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
    trial = Trial.of(problem, rows, decision, probability, member, lambda _: fits)
    return {name: float(values[0]) for name, values in evaluate(scorer, trial).items()}
