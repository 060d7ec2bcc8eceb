"""An event log, read as curves: one for each greedy search, annealed search and assessment."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.events import (
    MEASURING,
    Assessed,
    ChanceScored,
    Event,
    FoldCompleted,
    KneeChosen,
    MoveProposed,
    RunFinished,
    RunStarted,
    StepCompleted,
    shaping_runs,
)
from mistic_lab.views.labels import metric_name

Point = StepCompleted | MoveProposed | FoldCompleted
Family = Literal["greedy", "annealed", "assessment"]

_FAMILIES: dict[type, Family] = {
    StepCompleted: "greedy",
    MoveProposed: "annealed",
    FoldCompleted: "assessment",
}
_TITLES = {
    "auto": "Two-path search",
    "backward": "Backward selection",
    "forward": "Forward selection",
    "none": "All features",
    "stochastic": "Annealed search",
    "ensemble_stochastic": "Pooled annealed search",
    "assess": "Assessment",
    "chance": "Shuffling the target",
    "tune": "Tuning",
    "resize": "Changing the panel",
    "threshold": "Changing the threshold",
}
_KEEPING_THE_PANEL = (*MEASURING, "threshold", "tune")


def run_title(kind: str) -> str:
    """Name a kind of run for a reader."""
    return _TITLES.get(kind, f"Search: {kind}")


def path_name(path: str) -> str:
    """Name one of a search's paths for a reader."""
    return f"{path.capitalize()} path"


@dataclass(eq=False)
class Curve:
    """The points of one kind that a run emitted, with what came of them.

    Attributes
    ----------
    choice : KneeChosen or None
        The search's own choice.
    held : KneeChosen or None
        The panel that the model holds now, if it came from this curve. One curve at most has it.
    verdict : Assessed or None
        A finished assessment's result.
    chance : ChanceScored or None
        What the same search scored on shuffled targets, if that was asked.
    """

    run_id: str
    family: Family
    title: str
    points: list[Point] = field(default_factory=list)
    choice: KneeChosen | None = None
    held: KneeChosen | None = None
    verdict: Assessed | None = None
    chance: ChanceScored | None = None
    status: str = "running"

    @property
    def key(self) -> str:
        return f"{self.run_id} {self.family}"

    @property
    def heading(self) -> str:
        """The title, marked if the run did not reach its end."""
        return self.title + (f" ({self.status})" if self.status in ("stopped", "failed") else "")

    @cached_property
    def paths(self) -> list[str]:
        """The path that each point lies on."""
        return [getattr(point, "path", "") for point in self.points]

    @cached_property
    def x(self) -> FloatArray:
        """Panel sizes of a greedy search; otherwise proposals or folds, counted from 1."""
        if self.family == "greedy":
            return np.array([point.num_features for point in self.points], dtype=float)
        if self.family == "assessment":
            return self.track("fold") + 1  # Folds may finish in any order.
        return np.arange(1.0, len(self.points) + 1)

    @cached_property
    def metrics(self) -> list[str]:
        """What `scores` has a value of, at some point."""
        names = getattr(self.points[0], "metrics", ())
        known = (name for name in names if np.isfinite(self.scores(name)).any())
        return list(dict.fromkeys(["score", *known]))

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

    def index_of(self, choice: KneeChosen | None) -> int | None:
        """Find the step that a choice took; a panel that the search never visited has none."""
        if choice is None:
            return None
        # A step lists what any member uses, which may be more than the final model does.
        matches = [
            at
            for at, point in enumerate(self.points)
            if set(choice.panel) == set(panel := getattr(point, "panel", ()))
            or (point.num_features == choice.num_features and set(choice.panel) < set(panel))
        ]
        return min(matches, key=lambda at: self.paths[at] != choice.path, default=None)

    @cached_property
    def presence(self) -> Counter[str]:
        """At how many points each feature is in the panel."""
        return Counter(chain.from_iterable(getattr(point, "panel", ()) for point in self.points))

    def features_on(self, path: str) -> list[str]:
        """Return one path's features: the chosen panel's first, then the longest-lasting."""
        points = (point for point, own in zip(self.points, self.paths, strict=True) if own == path)
        counts = Counter(chain.from_iterable(getattr(point, "panel", ()) for point in points))
        chosen = set(getattr(self.held or self.choice, "panel", ()))
        return sorted(counts, key=lambda name: (name not in chosen, -counts[name]))

    def membership(self, names: Sequence[str]) -> BoolArray:
        """Return which panels (columns) hold each of some features."""
        wanted = set(names)
        panels = [wanted.intersection(getattr(point, "panel", ())) for point in self.points]
        held = np.array([[name in panel for panel in panels] for name in names], dtype=bool)
        return held.reshape(len(names), len(panels))


def read_curves(history: Iterable[Event]) -> list[Curve]:
    """Split a log into curves, oldest first. A run that searches and then anneals gives two."""
    kinds: dict[str, str] = {}
    curves: dict[tuple[str, Family], Curve] = {}
    pending: dict[str, KneeChosen] = {}
    for event in history:
        run = event.run_id
        if isinstance(event, RunStarted):
            kinds[run] = event.kind
        elif isinstance(event, Point):
            key = (run, _FAMILIES[type(event)])
            if key not in curves:
                refining = key[1] == "annealed" and (run, "greedy") in curves
                title = run_title("stochastic" if refining else kinds.get(run, "unnamed"))
                curves[key] = Curve(*key, title)
            curves[key].points.append(event)
            pending.pop(run, None)  # Annealing moves on from the panel that was chosen.
        elif isinstance(event, KneeChosen):
            pending[run] = event
            if (run, "greedy") in curves:
                curves[run, "greedy"].choice = event
        elif isinstance(event, Assessed) and (run, "assessment") in curves:
            curves[run, "assessment"].verdict = event
        elif isinstance(event, ChanceScored) and (event.search_id, "greedy") in curves:
            curves[event.search_id, "greedy"].chance = event
        elif isinstance(event, RunFinished):
            changed = event.status == "done" and kinds.get(run) not in _KEEPING_THE_PANEL
            choice = pending.pop(run, None)
            for key, curve in curves.items():
                if curve.run_id == run:
                    curve.status = event.status
                if changed:
                    source = None if choice is None else (choice.search_id or run, "greedy")
                    curve.held = choice if key == source else None
    return list(curves.values())


def shaping_events(history: Iterable[Event]) -> list[Event]:
    """Return the events of the runs that shaped a model: not stopped, failed or assessing."""
    return [event for _, run in shaping_runs(history) for event in run]


def latest_search(curves: Sequence[Curve]) -> Curve:
    """Return the last curve that is no assessment, if there is one."""
    return ([curve for curve in curves if curve.family != "assessment"] or curves)[-1]


def measured(curves: Sequence[Curve], focus: Curve) -> Curve:
    """Annealing has one score, so its metrics are those of the search that it went on from."""
    before = [curve for curve in curves[: curves.index(focus)] if curve.family == "greedy"]
    return before[-1] if focus.family == "annealed" and before else focus


def keeps_steps(history: Iterable[Event], focus: Curve) -> bool:
    """A model keeps the steps of its latest greedy search, and of the one that it came from."""
    own = [curve for curve in read_curves(history) if curve.family == "greedy"]
    kept = own[-1:] + [curve for curve in own if curve.status == "done"][-1:]
    return focus.key in [curve.key for curve in own if curve.held or curve in kept]


def curve_names(curves: Iterable[Curve]) -> list[str]:
    """Number curves, so that repeats of one search can be told apart."""
    return [f"{number}. {curve.heading}" for number, curve in enumerate(curves, 1)]
