"""The result of `assess`."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.assessment.intervals import metric_table
from mistic_lab.tables.notices import listing, quote
from mistic_lab.tasks import task_named
from mistic_lab.tasks.metrics import HeldOut

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment:
    """How a model's whole recipe does on rows that it never saw. Each table read is a copy.

    Attributes
    ----------
    task : {"classification", "regression", "novelty"}
    classes : tuple or None
        The sorted labels.
    positive : label or None
        The class that sensitivity, specificity, precision and F1 refer to.
    confidence : float
        The level of the intervals.
    stability : DataFrame
        By feature: its ``selection_frequency`` over the folds, its strongly correlated
        ``stand_ins``, and the share of folds that chose it or one of them (``with_stand_ins``).
    permutation_scores : ndarray
        The headline metric on each shuffle of the target.
    num_rows, num_groups : int
        ``num_groups`` is None without groups.
    settings : dict
        The model's parameters, as `comparable_settings` gives them.
    held_out : HeldOut
        The predictions as arrays.
    caveat : str
        A last sentence for `description`.
    """

    task: str
    classes: tuple[Hashable, ...] | None
    positive: Hashable
    confidence: float
    stability: pd.DataFrame
    permutation_scores: FloatArray
    num_rows: int
    num_groups: int | None
    settings: dict[str, Any]
    held_out: HeldOut
    caveat: str = ""
    _full: HeldOut | None
    _positions: pd.Series
    _units: IntArray
    _panels: list[tuple[Hashable, ...]]
    _seed: int

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            value = object.__getattribute__(self, name)
            return value.copy() if isinstance(value, pd.DataFrame | np.ndarray) else value

    @property
    def metric(self) -> str:
        """The headline metric, which folds and permutations are scored by."""
        return str(self.metrics.index[0])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """``estimate``, ``low`` and ``high`` by scikit-learn's scorer names; higher is better."""
        return self._table(self.held_out)

    @cached_property
    def baseline(self) -> pd.DataFrame | None:
        """The metrics of a model tuned on all features, on the same folds."""
        return self._full and self._table(self._full)

    @property
    def predictions(self) -> pd.DataFrame:
        """By row: ``position``, ``fold``, ``observed``, ``predicted``, the positive's ``score``."""
        held = self.held_out
        table = self._positions.to_frame("position").assign(fold=held.folds)
        for name, values in {"observed": held.observed, "predicted": held.predicted}.items():
            table[name] = values if self.classes is None else pd.Index(self.classes)[values]
        return table if self._place is None else table.assign(score=held.scores[:, self._place])

    @property
    def probabilities(self) -> pd.DataFrame | None:
        """The same rows, with a column for each class."""
        chances, index = self.held_out.probabilities, self._positions.index
        return pd.DataFrame(chances, index, list(self.classes or ())) if chances.size else None

    @cached_property
    def folds(self) -> pd.DataFrame:
        """Each outer fold's ``num_features``, ``score`` and ``panel``."""
        held, metrics = self.held_out, task_named(self.task).metrics
        rows = [
            (len(panel), metrics.score(held.take(held.folds == number))[1], panel)
            for number, panel in enumerate(self._panels)
        ]
        return pd.DataFrame(rows, columns=["num_features", "score", "panel"]).rename_axis("fold")

    @property
    def description(self) -> str:
        """The design, in words."""
        groups, pooled = self.num_groups, self.classes and self.held_out.pooled
        grouped = "" if groups is None else f" in {groups:,} groups, each kept whole"
        sentences = [
            f"Nested cross-validation of {self.num_rows:,} rows{grouped}: preprocessing, selection "
            f"and tuning were repeated in each of {len(self._panels)} outer folds.",
            f"Intervals resample {'rows' if groups is None else 'groups'}, and are widened because "
            "folds share training rows.",
            "" if self.positive is None else f"The positive class is {quote(self.positive)}.",
            "Folds lacked classes, so the AUC pools them, which understates it." if pooled else "",
        ]
        return " ".join(filter(None, [*sentences, self.caveat]))

    @property
    def _place(self) -> int | None:
        return None if self.positive is None else (self.classes or ()).index(self.positive)

    def _table(self, held: HeldOut) -> pd.DataFrame:
        metrics = task_named(self.task).metrics
        return metric_table(metrics, held, self._units, self._place, self.confidence, self._seed)

    @property
    def p_value(self) -> float | None:
        """The chance of so high a headline score if the target were unrelated to the features."""
        scores, estimate = self.permutation_scores, self.metrics.loc[self.metric, "estimate"]
        if not len(scores):
            return None
        # A shuffle that could not be scored counts against the model.
        return float((1 + (~(scores < estimate - 1e-12)).sum()) / (1 + len(scores)))

    def roc_curve(self, label: Hashable = None) -> tuple[FloatArray, FloatArray]:
        """Return the false and true positive rates of the folds' mean ROC curve for one class.

        Its area is that class's AUC as reported. The default class is ``positive``.
        """
        label = self.positive if label is None else label
        if self.classes is None:
            raise ValueError("A regression has no ROC curve.")
        if label is None and len(self.classes) == 2:
            label = self.classes[1]
        if label not in self.classes:
            raise ValueError(f"label must be one of {listing(self.classes)}, not {quote(label)}.")
        ones = np.ones((1, len(self.held_out.rows)))
        curves = [
            (np.append(0, below.cumsum()), np.append(0, above.cumsum()))
            for above, below in self.held_out.roc_parts(self.classes.index(label), ones)
            if above.any() and below.any()
        ]
        # Each corner is visited from both sides, so that vertical steps stay vertical.
        corners = np.unique(np.concatenate([false / false[-1] for false, _ in curves]))
        rates = np.clip(np.add.outer(corners, [-1e-12, 1e-12]).ravel(), 0, 1)
        heights = sum(np.interp(rates, x / x[-1], y) * x[-1] for x, y in curves)
        heights = np.append(0, np.asarray(heights)[1:]) / sum(x[-1] * y[-1] for x, y in curves)
        return np.repeat(corners, 2), heights

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean of the folds' ROC curves."""
        return self._plot("roc_plot", ax)

    def plot_precision_recall(self, ax: "Axes | None" = None) -> "Axes":
        """Draw precision against recall."""
        return self._plot("precision_recall_plot", ax)

    def plot_calibration(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often a class occurred, against its predicted probability."""
        return self._plot("calibration_plot", ax)

    def plot_residuals(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a regression's errors against its predictions."""
        return self._plot("residual_plot", ax)

    def plot_stability(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often the folds chose each feature."""
        return self._plot("stability_plot", ax)

    def plot_permutations(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the score among those of shuffled targets."""
        return self._plot("permutation_plot", ax)

    def _plot(self, name: str, ax: Any) -> "Axes":
        from mistic_lab import plots

        axes: Axes = getattr(plots, name)(self, ax=ax)
        return axes

    def _heading(self) -> str:
        estimate, low, high = self.metrics.loc[self.metric]
        test = "" if self.p_value is None else f", permutation p = {self.p_value:.3g}"
        interval = f"{self.confidence * 100:g}% interval {low:.3f} to {high:.3f}"
        return f"Nested {self.metric} {estimate:.3f} ({interval}){test}"

    def __repr__(self) -> str:
        return f"<{self._heading()}>"

    def _repr_html_(self) -> str:
        metrics = self.metrics
        if self.baseline is not None:
            metrics["all features"] = self.baseline["estimate"]
        chosen = self.stability.query("selection_frequency > 0").head(10)
        chosen["stand_ins"] = [", ".join(map(str, names)) for names in chosen["stand_ins"]]
        tables = (t.to_html(border=0, float_format="{:.3f}".format) for t in (metrics, chosen))
        # These classes stop notebooks from typesetting the text between two dollar signs.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        text = f"<p><b>{escape(self._heading())}</b></p><p>{escape(self.description)}</p>"
        return f"{opening}{text}{''.join(tables)}</div>"
