"""What a log relative hazard means: survival at any time, and the risk at the horizon."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.expressions import SCORE, exp, where
from mistic_lab.rounding import significant
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tables.notices import notify
from mistic_lab.tables.outcomes import as_outcomes, read_outcomes
from mistic_lab.tasks.answer import Answer, bounded_exp
from mistic_lab.tasks.base import Model
from mistic_lab.tasks.readout import Goal, Readout, SurvivalCurves, typed_chance
from mistic_lab.tasks.survival.follow_up import FollowUp, outcomes
from mistic_lab.tasks.survival.horizon_choice import LAST_EVENTS
from mistic_lab.tasks.threshold import boundary
from mistic_lab.wording import listing, quote

# Beyond this a log relative hazard changes no chance, and its exponential could overflow.
LARGEST_OUTPUT = 100.0
# A longer baseline is thinned to steps of equal size, each under a thousandth of all the events.
_MOST_STEPS = 2000
# A published baseline has so many straight pieces, whose ends have so many digits.
_PUBLISHED_PIECES, _PUBLISHED_DIGITS = 20, 3
# A later study may run for longer, but so many times the whole follow-up suggests another unit.
_OTHER_UNIT = 4
# Up to this share of the rows may last that long all the same.
_LONG_SURVIVORS = 0.1


@dataclass(frozen=True, eq=False)
class Risks(Readout):
    """A baseline hazard, a horizon, and the cut-off between low and high risk.

    A row whose output is f survives until t with the chance exp(-baseline(t) * exp(f)).

    Attributes
    ----------
    times, hazards : ndarray
        Rising times, and the cumulative hazard by each of a row whose output is 0.
    last : float
        The last follow-up, past which there is no answer.
    horizon : float
        The time that risks refer to.
    middle : float
        The output that halves the training rows.
    threshold : float
        The risk above which a row is at high risk.
    stepped : bool
        Whether the hazard jumps at each of ``times``, or else rises evenly between them.
    """

    times: FloatArray
    hazards: FloatArray
    last: float
    horizon: float
    middle: float
    threshold: float = math.nan
    stepped: bool = True

    output, title = "log relative hazard", "Log relative hazard"
    rising = "risk"
    truth_titles: ClassVar = {"event": "Events", "time": "Time to the event or the last visit"}
    default_rule = "halves the training rows"

    @classmethod
    def of(cls, follow_up: FollowUp, hazards: FloatArray, horizon: float, middle: float) -> Self:
        """Keep the jumps of a cumulative hazard, which has a value for each time of follow-up."""
        jumps = np.flatnonzero(np.diff(hazards, prepend=0))
        at_horizon = jumps[follow_up.times[jumps] <= horizon][-1:]
        kept = np.union1d(jumps[:: -math.ceil(len(jumps) / _MOST_STEPS)], at_horizon)
        last = max(float(follow_up.times[-1]), horizon)
        return cls(follow_up.times[kept], hazards[kept], last, horizon, middle).cut_by(None, None)

    def baseline(self, times: Any) -> FloatArray:
        """Return the cumulative hazard at an output of 0. Refuse times that have no answer."""
        times = _checked_times(times, self.last)
        if not self.stepped:
            return np.asarray(np.interp(times, self.times, self.hazards))
        return np.asarray(np.append(0, self.hazards)[self.times.searchsorted(times, "right")])

    def survival(self, outputs: FloatArray, times: Any) -> FloatArray:
        """Return the chance of no event yet, with the shape (rows, times)."""
        return np.asarray(np.exp(-np.outer(_relative(outputs), self.baseline(times))))

    def risk(self, outputs: FloatArray, time: float | None = None) -> FloatArray:
        """Return the chance of the event by a time, or else by the horizon."""
        hazard = self.baseline(self.horizon if time is None else time)
        return np.asarray(-np.expm1(-hazard * _relative(outputs)))

    def is_high(self, outputs: FloatArray) -> BoolArray:
        return self.risk(outputs) > self.threshold

    def output_at(self, risk: FloatArray | float) -> FloatArray:
        """Return the output that has this risk at the horizon."""
        return np.asarray(np.log(-np.log1p(-risk) / self.baseline(self.horizon)))

    @property
    def cut(self) -> float:
        """The output at the threshold."""
        return float(self.output_at(self.threshold))

    def cut_by(self, rule: Any, quantiles: list[list[float]] | None) -> Self:
        """Place the threshold by a checked rule. ``quantiles`` are as `boundary` takes them."""
        if isinstance(rule, float):
            return replace(self, threshold=rule)
        if rule is not None and quantiles is None:
            raise ValueError(
                f"threshold={quote(rule)} needs held-out rows with and without the event by the "
                f"horizon of {self.horizon:g}. Give a risk, or choose an earlier horizon."
            )
        cut = self.middle if rule is None else boundary(rule, quantiles, 1)
        risk = np.clip(self.risk(np.array(cut)), np.finfo(float).tiny, np.nextafter(1, 0))
        return replace(self, threshold=float(risk))

    def published(self) -> Self:
        """Return nearly the same risks, from a curve that gives away nobody's time."""
        last = max(significant(self.last, 2, math.floor), self.horizon)
        even = np.linspace(0, 1, _PUBLISHED_PIECES + 1)
        # Early events crowd together, so the pieces are shorter there.
        times = np.union1d([significant(time, 2) for time in last * even**2], [self.horizon, last])
        times = times[times <= last]
        hazards = np.array([significant(each, _PUBLISHED_DIGITS) for each in self.baseline(times)])
        middle = round(self.middle, _PUBLISHED_DIGITS)
        return replace(self, times=times, hazards=hazards, last=last, middle=middle, stepped=False)

    @property
    def states(self) -> tuple[Hashable, ...]:
        return "low risk", "high risk"

    def predict(self, outputs: FloatArray) -> AnyArray:
        return outputs[:, 0]

    def answer(self, calibration: Calibration | None, names: tuple[str, ...]) -> Answer:
        hazard, by = float(self.baseline(self.horizon)), f"by time {self.horizon:g}"
        return Answer(
            column="risk",
            title=f"Risk of the event within {self.horizon:g} of the study's units of time",
            result=1 - exp(-hazard * bounded_exp(SCORE)),
            chance=True,
            call=where(self.cut < SCORE, 2, 1),
            calls=tuple(map(str, self.states)),
            rule=f"The call is high risk if the risk {by} is above {self.threshold:.6g}, and "
            "otherwise low risk.",
            scales=(self.output,),
            link=f"The risk of the event {by} is 1 - exp(-{hazard:.6g} * exp({self.output})).",
        )

    @property
    def chance_name(self) -> str:
        return f"risk by time {self.horizon:g}"

    def chance_of(self, state: str) -> str:
        return self.chance_name

    @property
    def target_title(self) -> str:
        return f"Target {self.chance_name}"

    def threshold_in_words(self, threshold: float, write: Callable[[float], str]) -> str:
        return f"above {self._risk_of(write(100 * threshold))}"

    def target_in_words(self, target: Any, write: Callable[[Any], str]) -> str:
        if np.ndim(target):
            return f"its own target {self.chance_name}"
        return self._risk_of(f"{100 * target:g}")

    def _risk_of(self, percent: str) -> str:
        return f"a risk of {percent}% by time {self.horizon:g}"

    def risk_columns(self, outputs: FloatArray) -> dict[str, AnyArray]:
        return {
            self.chance_name: self.risk(outputs[:, 0]),
            "high risk": self.is_high(outputs[:, 0]),
        }

    def risk_changes(self, before: FloatArray, after: FloatArray) -> dict[str, Any]:
        old, new = self.risk(before[:, 0]), self.risk(after[:, 0])
        return {"horizon": self.horizon, "risks": old, "new_risks": new}

    def survival_curves(self, outputs: FloatArray, points: int) -> SurvivalCurves:
        end = max(self.horizon, float(self.times[-LAST_EVENTS:][0]))
        times = np.union1d(np.linspace(0, end, points), self.horizon)
        return SurvivalCurves(times, self.survival(outputs, times), self.horizon)

    def truth_parts(self, truth: AnyArray) -> dict[str, AnyArray]:
        return {"time": truth["time"], "event": truth["event"]}

    def read_truth(self, y: Any) -> AnyArray:
        time, event = read_outcomes(as_outcomes(y))
        if (time > _OTHER_UNIT * self.last).sum() > _LONG_SURVIVORS * len(time):
            notify(
                f"The times in y reach {time.max():g}, and the model's follow-up ended at "
                f"{self.last:g}. Are they in the same unit? If not, convert them, or the risks "
                f"by the horizon of {self.horizon:g} are for the wrong time."
            )
        return outcomes(time, event)

    def truth_columns(self, machine: Machine, index: int, known: AnyArray | None) -> dict[str, Any]:
        return {name: np.nan if known is None else known[name] for name in ("time", "event")}

    def truth_in(self, table: pd.DataFrame) -> pd.DataFrame | None:
        return table[["time", "event"]] if "time" in table else None

    def levels(self, target: Any, name: str) -> FloatArray:
        risks = np.asarray(self.threshold if target is None else target)
        if risks.dtype.kind != "f" or not ((risks > 0) & (risks < 1)).all():
            raise ValueError(
                f"{name} must be the risk to reach by the horizon of {self.horizon:g}, strictly "
                f"between 0 and 1, or one for each row; got {target!r}."
            )
        return self.output_at(risks.astype(np.float64))

    def level(self, target: Any) -> float:
        return self.cut

    def level_reached(self, output: float) -> float:
        return self.cut

    def votes(self, outputs: FloatArray) -> AnyArray:
        return self.is_high(outputs[:, 0]).astype(np.intp)

    def arrival(self, output: float, state: int) -> str:
        return self._risk_of(f"{100 * float(self.risk(np.array(output))):.3g}")

    def goal(self, target: Any) -> Goal:
        return Goal(None, None if target is None else float(np.ravel(target)[0]))

    def target(self, goal: Goal) -> Any:
        return None if goal.number is None else typed_chance(goal.number)


def risks_of(model: Model) -> Risks:
    """Return what a fitted survival model holds of its risks."""
    assert model.risks is not None
    return model.risks


def _checked_times(given: Any, last: float) -> FloatArray:
    """Return times from 0 to the last follow-up."""
    times = np.asarray(given)
    if times.dtype.kind not in "iuf" or not (times >= 0).all():
        raise ValueError(f"times must be numbers from 0, in the unit of y; got {quote(given)}.")
    if (late := times > last).any():
        raise ValueError(
            f"times has {listing(times[late].tolist())}, past the last follow-up at {last:g}. "
            "Nobody was followed that long, so there is no answer. Is it in the unit of y?"
        )
    return times.astype(np.float64)


def _relative(outputs: FloatArray) -> FloatArray:
    return np.asarray(np.exp(np.minimum(outputs, LARGEST_OUTPUT)))
