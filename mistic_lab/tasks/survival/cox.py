"""Cox's model with one variable."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.tasks.held_out import ratio
from mistic_lab.tasks.survival.follow_up import FollowUp, outcomes, share

_MOST_STEPS = 50
# In log hazard for each standard deviation of the variable.
_LONGEST_STEP, _CONVERGED = 1.0, 1e-9
# A slope that sets rows this far apart in log hazard is on its way to infinity.
_UNBOUNDED = 300.0
# Tied rows are put in order again until the slope moves by less than this, per standard deviation.
_SETTLED, _MOST_ROUNDS = 0.003, 20
# Under so small a hazard, every moment of a period is as likely as any other.
_LEAST_HAZARD = 1e-12
# Multiples of this cover 0 to 1 more evenly than random draws, and so add no luck of their own.
_GOLDEN = (5**0.5 - 1) / 2


class Drift(NamedTuple):
    """How far a slope moves from the first events to the last, and the chance of as much."""

    change: float
    p_value: float


@dataclass(frozen=True, eq=False)
class _Stratum:
    """Rows that share a baseline hazard."""

    rows: IntArray
    values: FloatArray
    follow_up: FollowUp

    def moments(self, slope: float, weights: FloatArray) -> tuple[FloatArray, ...]:
        """Return the hazard of those at risk at each turn, and their mean and variance under it."""
        hazards, at_risk = weights * np.exp(slope * self.values), self.follow_up.at_risk_in_turn
        total, first, second = (at_risk(hazards * self.values**power) for power in range(3))
        mean = share(first, total)
        return total, mean, share(second, total) - mean**2

    def derivatives(self, slope: float, weights: FloatArray) -> FloatArray:
        """Return the gradient of the log partial likelihood, and the information."""
        weights = weights.take(self.rows, axis=-1)
        _, mean, variance = self.moments(slope, weights)
        events = self.follow_up.events_in_turn(weights)
        gradient = weights @ (self.values * self.follow_up.event) - (events * mean).sum(axis=-1)
        return np.array([gradient, (events * variance).sum(axis=-1)])

    def information(self, slope: float, weights: FloatArray) -> FloatArray:
        """Return each time's part in the information."""
        weights, follow_up = weights[self.rows], self.follow_up
        variance = self.moments(slope, weights)[2]
        return follow_up.by_time(follow_up.events_in_turn(weights) * variance)

    def residuals(self, slope: float, weights: FloatArray, emphasis: FloatArray) -> FloatArray:
        """Return each row's part in the gradient, when each time counts by its ``emphasis``."""
        weights, follow_up = weights[self.rows], self.follow_up
        steps, event, turns = follow_up.steps, follow_up.event, follow_up.turns

        def while_at_risk(amounts: FloatArray) -> FloatArray:
            missed = event * follow_up.by_time(turns.gone * amounts)[steps]
            return np.asarray(follow_up.by_time(amounts).cumsum()[steps] - missed)

        total, mean, _ = self.moments(slope, weights)
        jumps = emphasis[turns.steps] * share(follow_up.events_in_turn(weights), total)
        seen = event * emphasis[steps] * (self.values - follow_up.by_time(mean / turns.tied)[steps])
        expected = self.values * while_at_risk(jumps) - while_at_risk(jumps * mean)
        return np.asarray(weights * (seen - np.exp(slope * self.values) * expected))


class Cox:
    """The fit of outcomes on one value for each row.

    Each of the ``strata`` has its own baseline hazard. ``penalty`` is the precision of a normal
    prior around 0, which keeps the slope finite. Tied events follow Efron's rule.

    Attributes
    ----------
    slope : float
        The log hazard ratio for one unit of the value. It is NaN where the rows do not bound it,
        as when the values are all alike or one of two groups has no event.
    """

    def __init__(
        self,
        values: AnyArray,
        truth: AnyArray,
        weights: FloatArray | None = None,
        strata: IntArray | None = None,
        penalty: float = 0.0,
    ) -> None:
        centred = values - np.mean(values, dtype=float)
        strata = np.zeros(len(truth), np.intp) if strata is None else strata
        members = (np.flatnonzero(strata == stratum) for stratum in np.unique(strata))
        self._strata = [_Stratum(rows, centred[rows], FollowUp(truth[rows])) for rows in members]
        self._weights = np.ones(len(truth)) if weights is None else weights
        self._values, self._truth, self._labels, self._penalty = centred, truth, strata, penalty
        self.slope = self._solve(centred)

    def resampled(self, weights: FloatArray) -> FloatArray:
        """Return the slope under each row of other weights, to within one Newton step."""
        return self.slope + ratio(*self._derivatives(self.slope, weights))

    def error(self, units: IntArray | None = None) -> float:
        """Return the slope's standard error. Rows of one of the ``units`` may be alike."""
        information = self._derivatives(self.slope, self._weights)[1]
        steady = [np.ones(len(stratum.follow_up.times)) for stratum in self._strata]
        return float(np.sqrt(self._variance(steady, information, units)) / information)

    def drift(self, units: IntArray | None = None) -> Drift:
        """Test proportional hazards, against a slope that moves with the Kaplan-Meier curve.

        This is Grambsch and Therneau's score test, with tied rows put in a likely order.
        """
        return self._untied()._score_test(units)

    def _untied(self) -> "Cox":
        """Refit with each row at a moment within its time's period, drawn from its own hazard.

        Efron's rule takes every order of tied events to be as likely. That understates the slope
        where many tie, as in the first of whole years, so that it seems to grow later.
        """
        values, event = self._values, self._truth["event"]
        periods = np.unique(self._truth["time"], return_inverse=True)[1]
        if periods.max() + 1 == len(periods) or np.isnan(self.slope):
            return self
        # In the order of the rows' values, so that the table's order has no say.
        draws = np.empty(len(values))
        draws[np.lexsort((values, event, periods))] = (np.arange(len(values)) + 0.5) * _GOLDEN % 1

        def refitted(moments: FloatArray | float) -> Cox:
            truth = outcomes(periods + moments, event)
            return Cox(values, truth, self._weights, self._labels, self._penalty)

        fit = refitted(0.5)
        for _ in range(_MOST_ROUNDS):
            hazards = np.maximum(fit._hazards(periods, periods + 1), _LEAST_HAZARD)
            before, fit = fit, refitted(-np.log1p(draws * np.expm1(-hazards)) / hazards)
            if not abs(fit.slope - before.slope) * values.std() > _SETTLED:
                break
        return fit

    def _hazards(self, start: AnyArray, stop: AnyArray) -> FloatArray:
        """Return the hazard that each row gathers between its two times."""
        hazards: FloatArray = np.exp(self.slope * self._values)
        for stratum in self._strata:
            rows, follow_up = stratum.rows, stratum.follow_up
            baseline = follow_up.baseline_hazard(self.slope * stratum.values, self._weights[rows])
            steps = follow_up.times.searchsorted([start[rows], stop[rows]])
            first, last = np.append(0, baseline)[steps]
            hazards[rows] *= last - first
        return hazards

    def _score_test(self, units: IntArray | None) -> Drift:
        everyone = FollowUp(self._truth)
        passed = everyone.share_passed(self._weights)
        clocks = [everyone.read(passed, stratum.follow_up.times) for stratum in self._strata]
        informations = [stratum.information(self.slope, self._weights) for stratum in self._strata]
        clock, information = np.concatenate(clocks), np.concatenate(informations)
        middle = ratio(information @ clock, information.sum())
        emphases, left = [own - middle for own in clocks], information @ (clock - middle) ** 2
        gradient = self._residuals(emphases).sum()
        z = ratio(np.abs(gradient), np.sqrt(self._variance(emphases, left, units)))
        return Drift(float(ratio(gradient, left)), float(2 * ndtr(-z)))

    def _solve(self, values: FloatArray) -> float:
        slope, spread, reach = 0.0, values.std(), np.ptp(values)
        if not reach:
            return 0.0 if self._penalty else np.nan
        # The gradient falls as the slope rises, so each visit bounds the answer on one side.
        low, high, faintest = -np.inf, np.inf, _CONVERGED * spread**2 * self._weights.mean()
        for _ in range(_MOST_STEPS):
            gradient, information = self._derivatives(slope, self._weights)
            if not information > faintest or abs(slope) * reach > _UNBOUNDED:
                break
            step = float(np.clip(spread * gradient / information, -_LONGEST_STEP, _LONGEST_STEP))
            if abs(step) < _CONVERGED:
                return slope
            low, high = (slope, high) if step > 0 else (low, slope)
            slope += float(step / spread)
            if not low < slope < high:
                slope = (low + high) / 2
        return slope if self._penalty else np.nan

    def _derivatives(self, slope: float, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        parts = [stratum.derivatives(slope, weights) for stratum in self._strata]
        gradient, information = np.sum(parts, axis=0)
        return gradient - self._penalty * slope, information + self._penalty

    def _residuals(self, emphases: list[FloatArray]) -> FloatArray:
        residuals = np.empty(len(self._weights))
        for stratum, emphasis in zip(self._strata, emphases, strict=True):
            residuals[stratum.rows] = stratum.residuals(self.slope, self._weights, emphasis)
        return residuals

    def _variance(
        self, emphases: list[FloatArray], information: FloatArray, units: IntArray | None
    ) -> FloatArray:
        """Return a gradient's variance: the information, if rows are independent and count once."""
        units = np.arange(len(self._weights)) if units is None else units
        unit_of = np.unique(units, return_inverse=True)[1]
        if unit_of.max() + 1 == len(units) and (self._weights == 1).all():
            return information
        return np.asarray(np.square(np.bincount(unit_of, self._residuals(emphases))).sum())
