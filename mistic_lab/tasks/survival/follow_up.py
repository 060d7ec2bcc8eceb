"""Who is still at risk at each time, and the curves that follow from it.

``weights`` have one number for each row, or the shape (resamples, rows). Results have the same
leading shape.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray

OUTCOME = np.dtype([("time", float), ("event", bool)])


def outcomes(time: AnyArray, event: AnyArray) -> AnyArray:
    """Join times and events into the one array that stands for a survival target."""
    joined = np.empty(len(time), OUTCOME)
    joined["time"], joined["event"] = time, event
    return joined


def cut_off_at(truth: AnyArray, horizon: float) -> AnyArray:
    """Return the outcomes as they would be if follow-up had ended at the horizon."""
    return outcomes(np.minimum(truth["time"], horizon), truth["event"] & (truth["time"] <= horizon))


class Turns(NamedTuple):
    """Events under Efron's rule: those that tie leave one after another, each as their average.

    If they all stayed to the end, times in whole years would give risks too low and too alike.
    Each turn has its time's step, how many events are ``tied`` there, and the share of those that
    are ``gone`` before it.
    """

    steps: IntArray
    tied: IntArray
    gone: FloatArray


class FollowUp:
    """Outcomes, sorted once. A row that is censored at the time of an event outlived that event.

    Attributes
    ----------
    times : ndarray
        The distinct times, rising. Every curve has one value for each.
    steps : ndarray of int
        Each row's position in ``times``.
    """

    times: FloatArray
    steps: IntArray

    def __init__(self, truth: AnyArray) -> None:
        self.time: FloatArray = truth["time"]
        self.event: BoolArray = truth["event"]
        self.times, self.steps = np.unique(self.time, return_inverse=True)
        self._order = np.argsort(self.steps, kind="stable")
        self._starts = np.searchsorted(self.steps[self._order], np.arange(len(self.times)))

    def leaving(self, weights: FloatArray) -> FloatArray:
        """Sum the rows whose follow-up ends at each time."""
        return np.add.reduceat(weights.take(self._order, axis=-1), self._starts, axis=-1)

    def events(self, weights: FloatArray) -> FloatArray:
        """Sum the rows that have the event at each time."""
        return self.leaving(weights * self.event)

    def at_risk(self, weights: FloatArray) -> FloatArray:
        """Sum the rows that are followed until each time, or longer."""
        return self.leaving(weights)[..., ::-1].cumsum(axis=-1)[..., ::-1]

    def survival(self, weights: FloatArray) -> FloatArray:
        """Return Kaplan and Meier's share without the event, just after each time."""
        return np.asarray(np.cumprod(1 - share(self.events(weights), self.at_risk(weights)), -1))

    def survival_band(
        self, weights: FloatArray, z: float, alike: float = 1.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return Greenwood's limits around `survival`, found on the scale of log(-log).

        ``alike`` rows tell as much as one independent row.
        """
        at_risk, curve = self.at_risk(weights), self.survival(weights)
        hazard = share(self.events(weights), at_risk)
        # Unequal weights tell as much as a smaller number of equal ones.
        rows_at_risk = share(at_risk**2, alike * self.at_risk(weights**2))
        variance = share(hazard, rows_at_risk * (1 - hazard)).cumsum(axis=-1)
        reach = np.exp(z * share(np.sqrt(variance), -np.log(np.where(curve > 0, curve, 1))))
        return curve**reach, curve ** (1 / reach)

    def still_followed(self, weights: FloatArray) -> FloatArray:
        """Return the chance of not being censored, just after each time."""
        censored = self.leaving(weights * ~self.event)
        later = np.zeros_like(censored)
        later[..., :-1] = self.at_risk(weights)[..., 1:]
        return np.asarray(np.cumprod(1 - share(censored, censored + later), axis=-1))

    def sides(self, weights: FloatArray, horizon: float) -> FloatArray:
        """Weigh the rows without the event by the horizon, and those with it.

        They count for more, to stand in for the rows that were censored before.
        """
        followed = np.append(1, self.still_followed(weights))[self.steps]
        early = self.event & (self.time <= horizon)
        well = ~early & (self.time >= horizon)
        return np.array([weights * well, share(weights * early, followed)])

    def cumulative_hazard(self, weights: FloatArray) -> FloatArray:
        """Return Nelson and Aalen's estimate, which takes all rows to be alike."""
        return share(self.events(weights), self.at_risk(weights)).cumsum(axis=-1)

    @cached_property
    def turns(self) -> Turns:
        """The events, in order."""
        steps = np.sort(self.steps[self.event])
        tied = np.bincount(steps)[steps]
        return Turns(steps, tied, (np.arange(len(steps)) - steps.searchsorted(steps)) / tied)

    def events_in_turn(self, weights: FloatArray) -> FloatArray:
        """Return the weight that leaves at each of the `turns`."""
        return self.events(weights).take(self.turns.steps, axis=-1) / self.turns.tied

    def at_risk_in_turn(self, weights: FloatArray) -> FloatArray:
        """Sum the rows that are at risk at each of the `turns`."""
        steps, _, gone = self.turns
        at_risk = self.at_risk(weights).take(steps, axis=-1)
        return at_risk - gone * self.events(weights).take(steps, axis=-1)

    def by_time(self, amounts: FloatArray) -> FloatArray:
        """Sum one amount for each of the `turns` into one for each time."""
        return np.asarray(np.bincount(self.turns.steps, amounts, len(self.times)), float)

    def share_passed(self, weights: FloatArray) -> FloatArray:
        """Return the share of the survival curve's whole fall that each time's events have seen."""
        hazards = share(self.events_in_turn(weights), self.at_risk_in_turn(weights))
        fallen = 1 - np.cumprod(1 - hazards)
        return share(self.by_time(fallen / self.turns.tied), fallen.max(initial=0))

    def baseline_hazard(self, log_hazards: FloatArray, weights: FloatArray) -> FloatArray:
        """Return Breslow's cumulative hazard, for a row whose log relative hazard is 0."""
        exposed = self.at_risk_in_turn(weights * np.exp(log_hazards))
        return self.by_time(share(self.events_in_turn(weights), exposed)).cumsum()

    def read(self, curve: FloatArray, times: FloatArray | float) -> FloatArray:
        """Read a curve at any times. It is at 1 before the first of its own."""
        steps = np.searchsorted(self.times, times, side="right") - 1
        return np.where(steps < 0, 1.0, curve.take(steps, axis=-1))

    def risk(self, weights: FloatArray, horizon: float) -> FloatArray:
        """Return Kaplan and Meier's share with the event by the horizon."""
        return 1 - self.read(self.survival(weights), horizon)


def share(part: FloatArray, whole: FloatArray) -> FloatArray:
    """Divide, with 0 where nobody is left."""
    return part / np.where(whole > 0, whole, np.inf)
