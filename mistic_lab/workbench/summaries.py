"""The svmSet calls that read its scores and its selection curve."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from mistic_lab.selection.knee import best_point, knee_point, mean_height
from mistic_lab.workbench.attributes import average
from mistic_lab.workbench.inference import NotTunedError
from mistic_lab.workbench.state import Fitting, f1_cutoff
from mistic_lab.workbench.utility import dotdict


class Summaries(Fitting):
    """All scores here steered the selection, so none is a blind estimate."""

    performance_: Any
    feature_performance_: Mapping[int, Mapping[str, Any]]

    def mean_performance(self) -> dotdict:
        """Return ``performance_``, averaged over the members where it has a row for each."""
        rows = self.performance_
        if rows is None:
            raise NotTunedError
        if isinstance(rows, Mapping):
            return dotdict(rows)
        if not (isinstance(rows, Sequence) and rows and all(isinstance(r, Mapping) for r in rows)):
            raise TypeError(f"performance_ must be a mapping or a list of them, not {rows!r}.")
        return average(rows)

    def calibrate_decision_value_cutoff(self) -> float:
        """Set and return the cutoff that gives the members' out-of-fold values the best F1."""
        selection = self._current.selection
        if not selection.study.problem.task.calibrated:
            raise ValueError("Only an SVC svmSet has a cutoff to calibrate.")
        self.decision_value_cutoff_ = f1_cutoff(selection.study, selection.ensemble)
        return self.decision_value_cutoff_

    def find_knee(self, metric: str = "score") -> int:
        """Return the panel size after which ``metric`` gains little; the best one if none is.

        The size is kept in ``knee_num_features_``, and `fit_unified_model` then uses it.
        """
        sizes, values = self._curve(metric, eligible_only=True)
        self.knee_num_features_: int | None = sizes[knee_point(sizes, values)]
        if self._state is not None:
            self._state = replace(self._state, unified_size=self.knee_num_features_)
        return self.knee_num_features_

    def enrichment_score(self, metric: str = "score", type: Literal["auc", "max"] = "auc") -> float:
        """Return the curve's mean height over panel sizes (``"auc"``), or its top (``"max"``)."""
        if type not in ("auc", "max"):
            raise ValueError(f"type must be 'auc' or 'max', not {type!r}.")
        sizes, values = self._curve(metric)
        if type == "max":
            return float(values[best_point(sizes, values)])
        return mean_height(sizes, values)

    def plot_performance(self, metric: str = "score") -> None:
        """Draw ``metric`` against panel size on Matplotlib's current axes."""
        from mistic_lab.plots.performance import performance_line

        performance_line(*self._curve(metric), metric)

    def _curve(self, metric: str, eligible_only: bool = False) -> tuple[list[int], list[float]]:
        rows = list(self.feature_performance_.values())
        if not rows:
            raise NotTunedError("It has no selection curve until a greedy search has run.")
        if not any(metric in row for row in rows):
            raise ValueError(f"Unknown metric {metric!r}. The curve has {list(rows[0])}.")
        if all(pd.isna(row.get(metric)) for row in rows):
            raise ValueError(f"The metric {metric!r} is NaN at every step of the curve.")
        rows = [row for row in rows if row.get("eligible", True) or not eligible_only]
        return [row["num_features"] for row in rows], [row.get(metric, np.nan) for row in rows]
