"""Predicted hazards and risks for rows that their model never saw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut, Values, ratio
from mistic_lab.tasks.survival.follow_up import FollowUp
from mistic_lab.tasks.survival.horizon import AtHorizon, log_hazard


class Outlook(Protocol):
    """What one model makes of a log relative hazard."""

    def risk(self, outputs: FloatArray, time: float) -> FloatArray:
        """Return the chance of the event by a time."""

    @property
    def last(self) -> float:
        """The latest time that it can answer for."""


@dataclass(frozen=True, eq=False)
class HeldOutSurvival(HeldOut):
    """``observed`` holds times and events, and a higher ``predicted`` means a sooner event.

    Attributes
    ----------
    scores : ndarray of shape (entries, 1)
        By how much an entry passes its own model's cut-off for high risk; NaN if it has none.
    probabilities : ndarray of shape (entries, 2)
        Of no event by the horizon, and of one. A model that only ranks has no columns.
    thresholds : ndarray
        The risk at the cut-off of the model that is assessed, in each entry's fold.
    outlooks : ndarray of object
        Each entry's model, as an `Outlook`; None if it has answered for the horizon alone.
    """

    horizon: float = field(kw_only=True)
    thresholds: FloatArray = field(kw_only=True)
    outlooks: AnyArray = field(kw_only=True)

    by_entry = (*HeldOut.by_entry, "thresholds", "outlooks")

    @classmethod
    def of(
        cls,
        truth: AnyArray,
        predicted: FloatArray,
        margins: FloatArray,
        risks: FloatArray | None,
        horizon: float,
        threshold: float,
        outlook: Outlook | None = None,
    ) -> Self:
        """Return one model's answers as one fold."""
        count = len(truth)
        return cls(
            rows=np.arange(count),
            folds=np.zeros(count, np.intp),
            observed=truth,
            predicted=predicted,
            scores=margins[:, None],
            probabilities=np.empty((count, 0)) if risks is None else _both(risks),
            horizon=horizon,
            thresholds=np.full(count, threshold),
            outlooks=np.full(count, outlook, object),
        )

    @property
    def risks(self) -> FloatArray:
        return self.probabilities[:, 1]

    @property
    def threshold(self) -> float:
        """The risk at the cut-off: the folds' median, if each chose its own."""
        return float(np.median(self.thresholds))

    def high_risk(self, threshold: float | None = None) -> BoolArray:
        """Mark the entries past their own model's cut-off, or those above another risk."""
        return self.scores[:, 0] > 0 if threshold is None else self.risks > threshold

    @property
    def last(self) -> float:
        """The latest time that every model answers for, and some row is followed to."""
        ends = [outlook.last for _, outlook in self._models()]
        return float(min([self.observed["time"].max(), *ends]))

    def at(self, horizon: float) -> Self:
        """Return the same calls with the risks by another time, if the models can tell them."""
        if horizon == self.horizon:
            return self
        risks = np.full(len(self.rows), np.nan)
        for entries, outlook in self._models():
            risks[entries] = outlook.risk(self.predicted[entries], horizon)
        known = self.probabilities[:, :0] if np.isnan(risks).any() else _both(risks)
        return replace(self, horizon=horizon, probabilities=known)

    def _models(self) -> Iterator[tuple[IntArray, Outlook]]:
        for entries in pd.Series(self.folds).groupby(self.folds).indices.values():
            if (outlook := self.outlooks[entries[0]]) is not None:
                yield entries, outlook

    @cached_property
    def follow_up(self) -> FollowUp:
        return FollowUp(self.observed)

    @cached_property
    def at_horizon(self) -> AtHorizon:
        return AtHorizon(self.observed, self.horizon)

    @cached_property
    def pooled(self) -> bool:
        """Whether most events have no row of their own fold to be compared with."""
        time, event = self.observed["time"], self.observed["event"]
        alone = time == pd.Series(time).groupby(self.folds).transform("max").to_numpy()
        return bool(2 * (event & alone).sum() > event.sum())

    @property
    def strata(self) -> IntArray:
        """The sets of entries whose hazards are compared: those of one fold and one batch."""
        return np.asarray(self.ranked_within * (self.batches.max() + 1) + self.batches)

    def calls(self, high: BoolArray, weights: FloatArray, times: FloatArray | float) -> Values:
        """Return the four rates of calling some entries high risk, by one time or by several.

        Each group has its own Kaplan-Meier curve, since it may be followed for longer or shorter.
        """
        follow_up, cells = self.follow_up, []
        for group in (weights * high, weights * ~high):
            spared = follow_up.read(follow_up.survival(group), times)
            size = ratio(group.sum(axis=1), weights.sum(axis=1))
            cells += [(size * (1 - spared.T)).T, (size * spared.T).T]
        hits, alarms, misses, cleared = cells
        return {
            "sensitivity": ratio(hits, hits + misses),
            "specificity": ratio(cleared, cleared + alarms),
            "precision": ratio(hits, hits + alarms),
            "npv": ratio(cleared, cleared + misses),
        }

    def as_classes(self) -> HeldOut:
        """Return the entries whose state at the horizon is known, weighted to stand for all."""
        weights = np.zeros(len(self.rows))
        for entries, batch in self.scored_batches:
            weights[entries] = batch.at_horizon.known(batch.weights)
        return HeldOut(
            rows=self.rows,
            folds=self.ranked_within,
            observed=self.at_horizon.cases.astype(np.intp),
            predicted=self.high_risk().astype(np.intp),
            scores=np.column_stack([-self.predicted, self.predicted]),
            probabilities=self.probabilities,
            classes=("no event", "event"),
            weights=weights,
            batches=self.batches,
        ).take(weights > 0)

    @property
    def by_horizon(self) -> str:
        return f" by time {self.horizon:g}"

    def case_column(self, positive: int | None) -> int:
        return 1

    def fold_threshold(self, positive: int | None, moved: bool) -> float:
        return self.threshold

    def treated(
        self, label: int, thresholds: FloatArray, prevalence: float | None
    ) -> tuple[FloatArray, FloatArray]:
        def of_batch(batch: Self, weights: FloatArray) -> Values:
            at = batch.at_horizon
            shares = np.hstack([at.split(batch.risks >= level, weights) for level in thresholds])
            hits, alarms = np.where(at.controls.any(), shares, np.nan)
            return {"hits": hits, "alarms": alarms}

        found = self.averaged(of_batch, self.weights[None])
        return found["hits"], found["alarms"]

    def frequencies(self, label: int, bins: IntArray) -> FloatArray:
        members = bins == np.arange(bins.max() + 1)[:, None]
        return self.at_horizon.risk(members * self.weights)

    def columns(self) -> dict[str, Any]:
        columns = {name: self.observed[name] for name in ("time", "event")}
        columns["predicted"] = self.predicted
        if self.probabilities.size:
            columns["risk"] = self.risks
        return columns | {"high_risk": self.high_risk()}

    def counted(self, positive: int | None) -> dict[str, BoolArray]:
        return {"events": self.observed["event"]}

    def _merged(self, first: Self, mean: Callable[[AnyArray], FloatArray]) -> Self:
        chances = first.probabilities
        if chances.size:
            chances = _both(-np.expm1(-np.exp(mean(log_hazard(self.risks))[:, 0])))
        return replace(
            first,
            predicted=mean(self.predicted)[:, 0],
            scores=mean(self.scores),
            probabilities=chances,
        )


def _both(risks: FloatArray) -> FloatArray:
    return np.column_stack([1 - risks, risks])
