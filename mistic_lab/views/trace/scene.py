"""What the live trace says about a curve and its points, and where it says it."""

from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from mistic_lab.assessment.provenance import changed_by_hand
from mistic_lab.events import (
    Assessed,
    Event,
    FoldCompleted,
    MoveProposed,
    StepCompleted,
)
from mistic_lab.model.fitted import Summary
from mistic_lab.views.chart import Chart
from mistic_lab.views.labels import (
    format_fixed,
    format_label,
    format_number,
    format_value,
    metric_name,
    shorten,
)
from mistic_lab.views.trace.curves import Curve, Point, path_name
from mistic_lab.views.trace.drawing import held_caption
from mistic_lab.wording import count_of, with_rest

MAP_ROWS = 60
# The room for a list of names: in a tooltip's panel, in its moves, and on the card.
_CHARACTERS, _MOVE_CHARACTERS, _DETAIL_CHARACTERS = 110, 60, 260

CAVEATS = {
    "greedy": "These scores steered the search, so they run high; assess gives blind ones.",
    "assessment": "Each fold repeats the whole selection, and is scored on rows that it never saw.",
}
CAVEATS["annealed"] = CAVEATS["greedy"]
NOT_ALLOWED = "This panel cannot be adopted: min_features or max_features rules out its size."
OTHER_RECIPE = "That score is for other settings or rows than this model's. Assess it again."
BY_HAND = "The panel has since been changed by hand. Assess it again."


def assessment_scene(history: Sequence[Event], key: Callable[[], str]) -> dict[str, str] | None:
    """State the last finished assessment, and how it relates to the model, whose key is given."""
    verdict = next((event for event in reversed(history) if isinstance(event, Assessed)), None)
    if verdict is None:
        return None
    text = f"{describe_verdict(verdict)}, on {count_of(verdict.rows, 'row')}."
    return {"text": text, "caution": caution_about(verdict, history, key())}


def caution_about(verdict: Assessed, history: Sequence[Event], key: str) -> str:
    """Say so if a logged score is not that of the model whose key is given."""
    if key != verdict.key and changed_by_hand(history[history.index(verdict) :]):
        return BY_HAND
    return "" if key in ("", verdict.key) else OTHER_RECIPE


def _score(value: float) -> str:
    if not isfinite(value):
        return "undefined"
    return format_fixed(value, 3) if 0.01 <= abs(value) < 10 else format_number(value)


def _listed(names: Sequence[str], limit: int) -> str:
    """List as many names as fit in about ``limit`` characters, and count the rest."""
    text = shorten(names[0])
    for count, name in enumerate(map(shorten, names[1:]), 1):
        if len(text) + len(name) > limit and count < len(names) - 1:
            return with_rest([text], len(names) - count)
        text += f", {name}"
    return text


def _moves(point: Point) -> list[str]:
    if isinstance(point, FoldCompleted):
        return []
    tried = isinstance(point, MoveProposed) and not point.accepted
    verbs = ("Tried adding", "Tried removing") if tried else ("Added", "Removed")
    pairs = zip(verbs, (point.added, point.removed), strict=True)
    return [f"{verb} {_listed(names, _MOVE_CHARACTERS)}" for verb, names in pairs if names]


def describe_points(curve: Curve, metric: str) -> list[list[str]]:
    """Return a heading and some lines for each point."""
    label = curve.score_label(metric)
    notes, several = [], len(set(curve.paths)) > 1
    for number, (point, (mean, low, high)) in enumerate(
        zip(curve.points, curve.scores(metric).T.tolist(), strict=True), 1
    ):
        size = count_of(point.num_features, "feature")
        score = f"{label} {_score(mean)}"
        if isinstance(point, StepCompleted):
            spread = f" ({_score(low)} to {_score(high)})" if low < high else ""
            path = f", {path_name(point.path).lower()}" if several else ""
            note = [f"Step {point.step}{path}: {size}", score + spread]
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


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    """Write a point of the grid."""
    return ", ".join(
        f"{name} = {'varies' if isinstance(value, tuple) else format_value(value, 3)}"
        for name, value in parameters.items()
    )


def describe_verdict(verdict: Assessed) -> str:
    """State an assessment's result with its interval."""
    ends = f"{_score(verdict.low)} to {_score(verdict.high)}"
    interval = f"{verdict.confidence * 100:g}% interval {ends}"
    return f"Held-out {metric_name(verdict.metric)} {_score(verdict.estimate)} ({interval})"


def describe_model_panel(panel: Sequence[object]) -> str:
    names = _listed([format_label(name) for name in panel], _CHARACTERS)
    return f"The model holds {count_of(len(panel), 'feature')}: {names}."


def curve_scene(
    curve: Curve,
    metric: str,
    chart: Chart,
    selected: int | None,
    feature: str | None,
    model: Summary | None,
) -> dict[str, Any]:
    """Describe a curve, with positions as shares of the chart's axes.

    ``model`` sums up the fitted model, if that holds a panel of this curve.
    """
    notes, chosen = describe_points(curve, metric), curve.index_of(curve.held)
    detail = _detail(curve, notes, chosen if selected is None else selected)
    if model is not None and detail["index"] == chosen:
        detail = _as_model(detail, model, metric)
    allowed = detail["index"] is None or getattr(curve.points[detail["index"]], "eligible", True)
    detail["barred"] = "" if allowed else NOT_ALLOWED
    flag = None
    if curve.held is not None:
        flag = {"x": chart.x.share([curve.held.num_features])[0], "text": held_caption(curve)}
    return {
        "key": curve.key,
        "title": curve.heading,
        "caveat": CAVEATS[curve.family],
        "x": chart.x.share(curve.x).round(4),
        "y": chart.y.share(curve.scores(metric)[0]).round(4),
        "paths": curve.paths,
        "notes": [
            note + describe_panel(curve, at) for note, at in zip(notes, curve.points, strict=True)
        ],
        "chosen": chosen,
        "flag": flag,
        "detail": detail,
        "map": _membership(curve, detail["index"] or 0, feature) if curve.presence else None,
        "temperature": _temperature(curve) if curve.family == "annealed" else None,
    }


def _detail(curve: Curve, notes: list[list[str]], index: int | None) -> dict[str, Any]:
    """Describe one point or, where none stands for the outcome, the outcome itself."""
    if index is None and curve.held:
        size, names = count_of(curve.held.num_features, "feature"), curve.held.panel
        lines = [f"The model: {size}", "The search did not visit this panel."]
        lines += [f"Panel: {_listed(names, _DETAIL_CHARACTERS)}"] if names else []
        return {"index": None, "lines": lines, "parameters": ""}
    if index is None and curve.family == "assessment":
        folds = count_of(len(curve.points), "fold")
        outcome = describe_verdict(curve.verdict) if curve.verdict else "No result yet."
        return {"index": None, "lines": [folds, outcome], "parameters": ""}
    point = curve.points[index := _default_point(curve) if index is None else index]
    lines = notes[index] + describe_panel(curve, point, _DETAIL_CHARACTERS)
    chosen, held = curve.index_of(curve.choice), curve.index_of(curve.held)
    if curve.status == "done" and index == chosen != held:
        lines.append("This was the search's own choice; the model has moved on.")
    parameters = describe_parameters(getattr(point, "parameters", {}))
    return {"index": index, "lines": lines, "parameters": parameters}


def _as_model(detail: dict[str, Any], model: Summary, metric: str) -> dict[str, Any]:
    """Put the model's own score and parameters on its card: it was tuned again after the step."""
    heading, on_curve, *rest = detail["lines"]
    own = f"Selection score {_score(model.score)}"
    if detail["index"] is None:
        scores = [own, on_curve]
    elif metric != "score":
        scores = [on_curve, f"The model's own selection score is {_score(model.score)}"]
    elif on_curve.startswith(own):
        scores = [on_curve]
    else:
        scores = [own, f"During the search: {on_curve.removeprefix('Selection score ')}"]
    lines = [heading, *scores, *rest]
    return detail | {"lines": lines, "parameters": describe_parameters(model.parameters)}


def _default_point(curve: Curve) -> int:
    """Return the latest point, or a finished annealed search's best move."""
    if curve.family == "annealed" and curve.status != "running":
        best = np.flatnonzero(curve.track("score") == curve.track("best_score")[-1])
        if best.size:
            return int(best[0])
    return len(curve.points) - 1


def _membership(curve: Curve, index: int, feature: str | None) -> dict[str, Any]:
    """Map the path that one point lies on."""
    features = curve.features_on(curve.paths[index])
    held = curve.membership(names := features[:MAP_ROWS])
    return {
        "names": names,
        "rows": ["".join(map(str, row)) for row in held.astype(int).tolist()],
        "total": len(features),
        "selected": feature,
    }


def _temperature(curve: Curve) -> dict[str, Any]:
    values = np.nan_to_num(curve.track("temperature"))
    return {"y": (values / (values.max() or 1)).round(3), "last": format_number(values[-1])}
