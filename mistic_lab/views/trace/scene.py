"""What the live trace says about a run and its points, and where it says it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from mistic_lab.events import (
    Event,
    FoldCompleted,
    MoveProposed,
    Progress,
    RunFinished,
    RunStarted,
    StepCompleted,
)
from mistic_lab.views.chart import Chart
from mistic_lab.views.labels import count_of, format_number, format_value, shorten
from mistic_lab.views.trace.curves import Curve, Point, metric_name, run_title
from mistic_lab.views.trace.drawing import chosen_sizes

MAP_ROWS = 60
_CHARACTERS, _DETAIL_CHARACTERS = 110, 260

CAVEATS = {
    "greedy": "These scores steered the search, so they run high; assess gives blind ones.",
    "assessment": "Each fold repeats the whole selection, and is scored on rows that it never saw.",
}
CAVEATS["annealed"] = CAVEATS["greedy"]


@dataclass(frozen=True)
class Status:
    """Where the latest run stands: idle, running, done, stopped or failed."""

    state: str = "idle"
    text: str = ""
    fraction: float | None = None
    failure: str = ""


def run_status(history: Sequence[Event]) -> Status:
    """Describe the last run in a log."""
    progress = None
    for event in reversed(history):
        if isinstance(event, Progress):
            progress = progress or event
        elif isinstance(event, RunStarted):
            title = run_title(event.kind)
            break
    else:
        return Status()
    if isinstance(last := history[-1], RunFinished):
        verb = {"done": "took", "stopped": "was stopped after", "failed": "failed after"}
        text = f"{title} {verb[last.status]} {_duration(last.elapsed)}"
        if event.kind == "resize" and last.status == "done":
            text = "Panel changed"
        return Status(last.status, text, failure=last.message if last.status == "failed" else "")
    if progress is None or not progress.total:
        return Status("running", f"{title}…")
    text = f"{progress.stage.capitalize() or title}: {progress.done:,} of {progress.total:,}"
    if isfinite(progress.seconds_left):
        text += f", about {_duration(max(1, round(progress.seconds_left)))} left"
    return Status("running", text, progress.done / progress.total)


def _duration(seconds: float) -> str:
    return f"{format_number(seconds, 2)} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def _score(value: float) -> str:
    if not isfinite(value):
        return "undefined"
    return f"{value:.3f}".replace("-", "−") if 0.01 <= abs(value) < 10 else format_number(value)


def _listed(names: Sequence[str], limit: int) -> str:
    """List as many names as fit in about ``limit`` characters, and count the rest."""
    text = shorten(names[0])
    for count, name in enumerate(names[1:], 1):
        if len(text) + len(name) > limit and count < len(names) - 1:
            return f"{text} and {len(names) - count:,} more"
        text += f", {shorten(name)}"
    return text


def _moves(point: Point) -> list[str]:
    if isinstance(point, FoldCompleted):
        return []
    tried = isinstance(point, MoveProposed) and not point.accepted
    verbs = ("Tried adding", "Tried removing") if tried else ("Added", "Removed")
    pairs = zip(verbs, (point.added, point.removed), strict=True)
    return [f"{verb} {_listed(names, 60)}" for verb, names in pairs if names]


def describe_points(curve: Curve, metric: str) -> list[list[str]]:
    """Return a heading and some lines for each point."""
    label = curve.score_label(metric)
    notes = []
    for number, (point, (mean, low, high)) in enumerate(
        zip(curve.points, curve.scores(metric).T.tolist(), strict=True), 1
    ):
        size = count_of(point.num_features, "feature")
        score = f"{label} {_score(mean)}"
        if isinstance(point, StepCompleted):
            spread = f" ({_score(low)} to {_score(high)})" if low < high else ""
            note = [f"Step {point.step}: {size}", score + spread]
        elif isinstance(point, MoveProposed):
            verdict = "accepted" if point.accepted else "rejected"
            state = f"best {_score(point.best_score)}"
            state += f", temperature {format_number(point.temperature)}"
            note = [f"Proposal {number}, {verdict}: {size}", f"{score} ({state})"]
        else:
            note = [f"Fold {point.fold + 1}: {size}", score]
        notes.append(note + _moves(point))
    return notes


def describe_panel(curve: Curve, point: Point, limit: int = _CHARACTERS) -> list[str]:
    """Return a line that lists a point's panel, if it has one, the longest-lasting first."""
    panel = sorted(getattr(point, "panel", ()), key=curve.presence.__getitem__, reverse=True)
    return [f"Panel: {_listed(panel, limit)}"] if panel else []


def describe_parameters(point: Point) -> str:
    """Return the grid values that won at a point."""
    return ", ".join(
        f"{name} = {'varies' if isinstance(value, tuple) else format_value(value, 3)}"
        for name, value in getattr(point, "parameters", {}).items()
    )


def curve_scene(
    curve: Curve, metric: str, chart: Chart, selected: int | None, feature: object
) -> dict[str, Any]:
    """Describe a curve, with positions as shares of the chart's axes."""
    notes = describe_points(curve, metric)
    chosen = curve.index_of(curve.choices[-1]) if curve.choices else None
    detailed = next(at for at in (selected, chosen, _default_point(curve)) if at is not None)
    point = curve.points[detailed]
    return {
        "title": curve.title,
        "caveat": CAVEATS[curve.family],
        "metrics": curve.metrics,
        "metricNames": [metric_name(name) for name in curve.metrics],
        "metric": metric,
        "x": chart.x.share(curve.x).round(4),
        "y": chart.y.share(curve.scores(metric)[0]).round(4),
        "notes": [
            note + describe_panel(curve, at) for note, at in zip(notes, curve.points, strict=True)
        ],
        "chosen": chosen,
        "flags": [
            {"x": chart.x.share([size])[0], "text": text} for size, text in chosen_sizes(curve)
        ],
        "detail": {
            "index": detailed,
            "lines": notes[detailed] + describe_panel(curve, point, _DETAIL_CHARACTERS),
            "parameters": describe_parameters(point),
        },
        "map": _membership(curve, feature) if curve.presence else None,
        "temperature": _temperature(curve) if curve.family == "annealed" else None,
    }


def _default_point(curve: Curve) -> int:
    """Return the latest point, or a finished annealed search's best move."""
    if curve.family == "annealed" and curve.status != "running":
        best = np.flatnonzero(curve.track("score") == curve.track("best_score")[-1])
        if best.size:
            return int(best[0])
    return len(curve.points) - 1


def _membership(curve: Curve, feature: object) -> dict[str, Any]:
    names, held = curve.membership(MAP_ROWS)
    return {
        "names": names,
        "rows": ["".join(map(str, row)) for row in held.astype(int).tolist()],
        "total": len(curve.presence),
        "selected": None if feature is None else str(feature),
    }


def _temperature(curve: Curve) -> dict[str, Any]:
    values = np.nan_to_num(curve.track("temperature"))
    return {"y": (values / (values.max() or 1)).round(3), "last": format_number(values[-1])}
