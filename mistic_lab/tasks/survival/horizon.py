"""Who has had the event by one time, allowing for those who were censored before it."""

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.tasks.held_out import ratio
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.follow_up import FollowUp, cut_off_at, outcomes, share

# Keeps the log hazard of a risk of 0 or 1 finite.
_SUREST = 1e-12
_MOST_STEPS, _CONVERGED = 50, 1e-10


def log_hazard(risks: FloatArray) -> FloatArray:
    """Return the logarithm of the cumulative hazard behind each risk."""
    return np.log(-np.log1p(-np.clip(risks, _SUREST, 1 - _SUREST)))


class AtHorizon:
    """Outcomes at one time. ``weights`` have the shape (resamples, rows).

    Attributes
    ----------
    cases, controls : ndarray of bool
        The rows that had the event by then, and those that were followed past it.
    """

    def __init__(self, truth: AnyArray, horizon: float) -> None:
        time, event = truth["time"], truth["event"]
        # Where a study closes at the horizon, those who reach its end are the controls.
        closing = (time == horizon) & ~event
        if closing.sum() > (time > horizon).sum():
            time = np.where(closing, np.inf, time)
        self.horizon, self._truth = horizon, cut_off_at(truth, horizon)
        self.cases: BoolArray = self._truth["event"]
        self.controls: BoolArray = time > horizon
        self._follow_up = FollowUp(outcomes(np.where(self.controls, np.inf, time), self.cases))

    def known(self, weights: FloatArray) -> FloatArray:
        """Hand the weight of the rows whose state is unknown on to those that outlasted them."""
        follow_up = self._follow_up
        times = np.minimum(follow_up.time, self.horizon)
        followed = follow_up.read(follow_up.still_followed(weights), times)
        return share(weights * (self.cases | self.controls), followed)

    def risk(self, weights: FloatArray) -> FloatArray:
        """Return the share with the event, by Kaplan and Meier's estimate."""
        return self._follow_up.risk(weights, self.horizon)

    def auc(
        self, scores: FloatArray, weights: FloatArray, sets: IntArray | None = None
    ) -> FloatArray:
        """Return how often a case scores above a control of the same set."""
        return Pairs(scores, outcomes(~self.cases, self.cases), sets).harrell(self.known(weights))

    def brier_score(self, risks: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the mean squared error of the predicted risks."""
        return ratio(self.known(weights) @ (self.cases - risks) ** 2, weights.sum(axis=-1))

    def split(self, chosen: BoolArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the shares of all rows that are chosen and have the event, or chosen and do not.

        The chosen rows get their own curve, since how long they are followed may be their own.
        """
        size = ratio((weights * chosen).sum(axis=-1), weights.sum(axis=-1))
        risk = self.risk(weights * chosen)
        return size * risk, size * (1 - risk)

    def calibration_slope(
        self, risks: FloatArray, own: FloatArray, weights: FloatArray
    ) -> FloatArray:
        """Return Cox's slope on the predicted log hazards, up to the horizon. 1 is right.

        It is fitted under the rows' ``own`` weights, and ``weights`` move it by one Newton step.
        """
        return Cox(log_hazard(risks), self._truth, own).resampled(weights)

    def calibration_intercept(
        self, risks: FloatArray, own: FloatArray, weights: FloatArray
    ) -> FloatArray:
        """Return what to add to each log hazard, for the mean risk to be that seen. 0 is right."""
        predicted = log_hazard(risks)

        def step(shift: float, weights: FloatArray) -> FloatArray:
            hazards, total = np.exp(predicted + shift), weights.sum(axis=-1)
            spared = weights @ np.exp(-hazards)
            gap = log_hazard(self.risk(weights)) - log_hazard(1 - ratio(spared, total))
            rate = ratio(weights @ (hazards * np.exp(-hazards)), spared)
            return gap * ratio(np.exp(log_hazard(1 - ratio(spared, total))), rate)

        shift = 0.0
        for _ in range(_MOST_STEPS):
            move = float(np.clip(step(shift, own), -1, 1))
            if abs(move) < _CONVERGED and 0 < self.risk(own) < 1:
                return shift + step(shift, weights)
            shift += move
        return np.full(len(weights), np.nan)
