"""The risk groups of a survival model's held-out predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.assessment.intervals import Bootstrap
from mistic_lab.tasks.held_out import ratio
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.wording import as_html, quote

GROUPS = ("low risk", "high risk")


@dataclass(frozen=True, eq=False, repr=False)
class RiskGroups:
    """The rows that were called low and high risk by models that never saw them.

    Attributes
    ----------
    held_out, high, bootstrap
        For views: the predictions, which of them are of high risk, and how intervals are made.
    """

    held_out: HeldOutSurvival
    high: BoolArray
    bootstrap: Bootstrap

    @property
    def table(self) -> pd.DataFrame:
        """By group: ``rows``, ``events``, and the risk by the ``horizon``.

        That is ``predicted`` on average, and ``observed`` between ``low`` and ``high``.
        """
        held = self.held_out
        spared, low, high = self.curves(np.array([held.horizon]))[..., 0]
        columns = {
            "rows": self._count(np.ones(len(held.rows), bool)),
            "events": self._count(held.observed["event"]),
            "horizon": held.horizon,
            "predicted": self.mean(held.risks),
            "observed": 1 - spared,
            "low": 1 - high,
            "high": 1 - low,
        }
        return pd.DataFrame(columns, pd.Index(GROUPS, name="group"))

    @property
    def hazard_ratio(self) -> pd.Series:
        """High risk against low: the ``estimate``, ``low``, ``high`` and ``p_value``.

        Rows are compared within their fold and batch. All are NaN if a group has no event.
        """
        held, bootstrap = self.held_out, self.bootstrap
        cox = Cox(self.high, held.observed, self._weights, held.strata)
        error = cox.error(bootstrap.units) * bootstrap.widening
        ends = np.exp(cox.slope + np.array([0, -1, 1]) * self.bootstrap.z * error)
        p_value = 2 * stats.norm.sf(abs(cox.slope) / error)
        return pd.Series([*ends, p_value], ["estimate", "low", "high", "p_value"])

    def survival(self, times: Any = None) -> pd.DataFrame:
        """Return each group's Kaplan-Meier curve: by default, wherever either may step."""
        times = self._times(times)
        return pd.DataFrame(self.curves(times)[0].T, pd.Index(times, name="time"), GROUPS)

    def at_risk(self, times: Any = None) -> pd.DataFrame:
        """Count each group's rows that are still followed, and free of the event, up to a time."""
        times, held = self._times(times), self.held_out
        counts = {}
        for name, members in zip(GROUPS, self.members, strict=True):
            first = np.unique(held.rows[members], return_index=True)[1]
            own = np.sort(held.observed["time"][members][first])
            counts[name] = len(own) - np.searchsorted(own, times)
        return pd.DataFrame(counts, pd.Index(times, name="time"))

    def curves(self, times: FloatArray) -> FloatArray:
        """Return survival and its two limits, by group and time; NaN past a group's follow-up."""
        follow_up, weights = self.held_out.follow_up, self.members * self._weights
        band = follow_up.survival_band(weights, self.bootstrap.z, self._rows_per_unit)
        curves = follow_up.read(np.array([follow_up.survival(weights), *band]), times)
        ends = np.where(self.members, follow_up.time, -np.inf).max(axis=1, keepdims=True)
        return np.where((times <= ends) | (curves[0] == 0), curves, np.nan)

    def mean(self, values: FloatArray) -> FloatArray:
        """Average one value for each entry within each group."""
        weights = self.members * self._weights
        return ratio(weights @ values, weights.sum(axis=1))

    @cached_property
    def members(self) -> BoolArray:
        return np.array([~self.high, self.high])

    @property
    def _weights(self) -> FloatArray:
        return self.held_out.weights / float(self.held_out.weights.max())

    @cached_property
    def _rows_per_unit(self) -> float:
        """How many entries tell as much as one independent row, by their events' likeness."""
        follow_up, units = self.held_out.follow_up, self.bootstrap.units
        hazard = follow_up.cumulative_hazard(self._weights)
        surprises = self._weights * (follow_up.event - hazard[follow_up.steps])
        together = np.square(np.bincount(units, surprises)).sum()
        return float(np.fmax(1, ratio(together, np.square(surprises).sum())))

    def _count(self, chosen: BoolArray) -> list[int]:
        return [len(np.unique(self.held_out.rows[own & chosen])) for own in self.members]

    def _times(self, times: Any) -> FloatArray:
        if times is None:
            return np.union1d(0, self.held_out.follow_up.times)
        given = np.array(times, float, ndmin=1)
        if given.ndim > 1 or not (given >= 0).all():
            raise ValueError(f"times must be numbers from 0 on; got {quote(times)}.")
        return given

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.table.round(3)}"

    def _repr_html_(self) -> str:
        table = self.table.to_html(border=0, float_format="{:.3g}".format)
        return as_html(f"<p><b>{self._heading()}</b></p>{table}")

    def _heading(self) -> str:
        estimate, low, high, _ = self.hazard_ratio
        level = f"{self.bootstrap.confidence * 100:g}%"
        return f"Hazard ratio {estimate:.2f} ({level} interval {low:.2f} to {high:.2f})"
