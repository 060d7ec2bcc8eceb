"""An event log, read as curves: one for each greedy search, annealed search and assessment."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.events import (
    Event,
    FoldCompleted,
    KneeChosen,
    MoveProposed,
    RunFinished,
    RunStarted,
    StepCompleted,
)

Point = StepCompleted | MoveProposed | FoldCompleted
Family = Literal["greedy", "annealed", "assessment"]

_FAMILIES: dict[type, Family] = {
    StepCompleted: "greedy",
    MoveProposed: "annealed",
    FoldCompleted: "assessment",
}
_TITLES = {
    "backward": "Backward selection",
    "forward": "Forward selection",
    "none": "All features",
    "stochastic": "Annealed search",
    "ensemble_stochastic": "Pooled annealed search",
    "assess": "Assessment",
    "tune": "Tuning",
    "resize": "Changing the panel",
}
_METRICS = {"auc": "AUC", "f1": "F1", "roc_auc": "AUC", "r2": "R²", "rmse": "RMSE"}


def run_title(kind: str) -> str:
    """Name a kind of run for a reader."""
    return _TITLES.get(kind, f"Search: {kind}")


def metric_name(metric: str) -> str:
    """Name a metric for a reader."""
    return _METRICS.get(metric.lower(), metric.replace("_", " "))


@dataclass(eq=False)
class Curve:
    """The points of one kind that a run emitted, and the panels chosen from them."""

    run_id: str
    family: Family
    title: str
    points: list[Point] = field(default_factory=list)
    choices: list[KneeChosen] = field(default_factory=list)
    status: str = "running"

    @cached_property
    def x(self) -> FloatArray:
        """Panel sizes of a greedy search; otherwise proposals or folds, counted from 1."""
        if self.family == "greedy":
            return np.array([point.num_features for point in self.points], dtype=float)
        if self.family == "assessment":
            return self.track("fold") + 1  # Folds may finish in any order.
        return np.arange(1.0, len(self.points) + 1)

    @property
    def metrics(self) -> list[str]:
        """What `scores` can be asked for."""
        return list(dict.fromkeys(["score", *getattr(self.points[0], "metrics", ())]))

    def score_label(self, metric: str) -> str:
        """Say what the scores are, so that one which steered a search never passes for blind."""
        if isinstance(first := self.points[0], FoldCompleted):
            return f"Held-out {metric_name(first.metric)}"
        return f"Selection {metric_name(metric)}"

    def scores(self, metric: str = "score") -> FloatArray:
        """Return the mean, lowest and highest member's score at each point; NaN is a gap."""
        summary = np.full((3, len(self.points)), np.nan)
        for index, point in enumerate(self.points):
            if metric == "score":
                mean, members = point.score, getattr(point, "scores", ())
            else:
                members = getattr(point, "metrics", {}).get(metric, ())
                mean = sum(members) / len(members) if members else np.nan
            summary[:, index] = mean, min(members, default=mean), max(members, default=mean)
        summary[:, ~np.isfinite(summary).all(axis=0)] = np.nan
        return summary

    def track(self, name: str) -> FloatArray:
        """Return one field of every point, with gaps for infinities."""
        values = np.array([getattr(point, name) for point in self.points], dtype=float)
        return np.where(np.isfinite(values), values, np.nan)

    def index_of(self, choice: KneeChosen) -> int | None:
        """Find the step that a choice took; a size between two steps has none."""
        panels = [set(getattr(point, "panel", ())) for point in self.points]
        if choice.panel and set(choice.panel) in panels:
            return panels.index(set(choice.panel))
        matches = np.flatnonzero(self.x == choice.num_features)
        return int(matches[0]) if matches.size else None

    @cached_property
    def presence(self) -> Counter[str]:
        """At how many points each feature is in the panel."""
        return Counter(chain.from_iterable(getattr(point, "panel", ()) for point in self.points))

    def membership(self, limit: int) -> tuple[list[str], BoolArray]:
        """Return the longest-lasting features, and which panels (columns) hold each."""
        names = [name for name, _ in self.presence.most_common(limit)]
        wanted = set(names)
        panels = [wanted.intersection(getattr(point, "panel", ())) for point in self.points]
        held = np.array([[name in panel for panel in panels] for name in names], dtype=bool)
        return names, held.reshape(len(names), len(panels))


def read_curves(history: Iterable[Event]) -> list[Curve]:
    """Split a log into curves, oldest first. A run that searches and then anneals gives two."""
    kinds: dict[str, str] = {}
    curves: dict[tuple[str, Family], Curve] = {}
    for event in history:
        if isinstance(event, RunStarted):
            kinds[event.run_id] = event.kind
        elif isinstance(event, Point):
            key = (event.run_id, _FAMILIES[type(event)])
            if key not in curves:
                refining = key[1] == "annealed" and (event.run_id, "greedy") in curves
                title = run_title("stochastic" if refining else kinds.get(event.run_id, "unnamed"))
                curves[key] = Curve(*key, title)
            curves[key].points.append(event)
        elif isinstance(event, KneeChosen):
            if (key := (event.search_id or event.run_id, "greedy")) in curves:
                curves[key].choices.append(event)
        elif isinstance(event, RunFinished):
            for family in _FAMILIES.values():
                if (event.run_id, family) in curves:
                    curves[event.run_id, family].status = event.status
    return list(curves.values())


def curve_names(curves: Iterable[Curve]) -> list[str]:
    """Number curves, so that repeats of one search can be told apart."""
    return [f"{number}. {curve.title}" for number, curve in enumerate(curves, 1)]
