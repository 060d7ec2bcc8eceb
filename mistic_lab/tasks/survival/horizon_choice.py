"""The time that risks refer to: choosing it, and whether follow-up reaches it."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.rounding import significant
from mistic_lab.tables.notices import notify
from mistic_lab.weights import places_at
from mistic_lab.wording import quote

# The last events fall among so few rows that each sends a curve far down, so it ends before them.
LAST_EVENTS = 5
# A horizon before this share of the events is early. With so many events by then it may well be
# meant, unless it could also be years, where the times are in one of these units.
_EARLY, _ENOUGH_EVENTS = 0.15, 10
_PER_YEAR = {"days": 365.25, "months": 12}
_ROUNDINGS = round, math.floor, math.ceil


class SharedHorizon(float):
    """A horizon that the whole table reaches. It holds for a fold whose follow-up ends sooner.

    That fold's risks are as of its last follow-up, so they are not scored if it `ends_too_soon`.
    """


def ends_too_soon(last: float, horizon: float, truth: AnyArray) -> bool:
    """Whether risks as of ``last`` would miss more than these rows' last few events by then."""
    missed = truth["event"] & (last < truth["time"]) & (truth["time"] <= horizon)
    return bool(missed.sum() >= LAST_EVENTS)


def choose_horizon(given: Any, truth: AnyArray, weights: FloatArray) -> float:
    """Check a user's horizon, or take a round time near the median follow-up."""
    time, first = truth["time"], float(truth["time"][truth["event"]].min())
    last = float(time.max())
    if given is None:
        order = np.flatnonzero(time)[np.argsort(time[time > 0])]
        median = time[order][places_at(weights[order], weights[order].sum() / 2)]
        near = max(float(median), first)
        rounds = (significant(near, digits, way) for digits in (1, 2) for way in _ROUNDINGS)
        # Where everyone's follow-up ends at one time, nobody is known to be well after it.
        return next((each for each in rounds if first <= each < last), near)
    if isinstance(given, bool) or not (isinstance(given, Real) and float(given) > 0):
        raise ValueError(f"horizon must be a time above 0, in the unit of y; got {quote(given)}.")
    if (horizon := float(given)) > last and not isinstance(given, SharedHorizon):
        raise ValueError(
            f"horizon={horizon:g} is past the last follow-up at {last:g}. Nobody was followed that "
            "long, so there is no answer. Is it in the unit of y?"
        )
    if horizon < first:
        raise ValueError(
            f"horizon={horizon:g} is before the first event at {first:g}, so every risk would be "
            "0. Is it in the unit of y?"
        )
    if not isinstance(given, SharedHorizon):
        _warn_if_early(horizon, time[truth["event"]], last)
    return horizon


def _warn_if_early(horizon: float, events: FloatArray, last: float) -> None:
    seen = int((events <= horizon).sum())
    guesses = [
        f" If they are {unit}, and you mean years, pass horizon={horizon * per_year:.0f}."
        for unit, per_year in _PER_YEAR.items()
        if horizon * per_year <= last
    ]
    if seen < _EARLY * len(events) and (guesses or seen < _ENOUGH_EVENTS):
        notify(
            f"By horizon={horizon:g}, only {seen:,} of the {len(events):,} events have happened. "
            f"The horizon is in the unit of y's times, which run to {last:g}.{''.join(guesses[:1])}"
        )
