"""A curve's notes, markers and membership map, placed for the live trace's front end."""

from typing import Any

import numpy as np

from mistic_lab.views.chart import Chart
from mistic_lab.views.labels import format_number
from mistic_lab.views.trace.curves import Curve, metric_name
from mistic_lab.views.trace.drawing import chosen_sizes
from mistic_lab.views.trace.text import (
    CAVEATS,
    describe_panel,
    describe_parameters,
    describe_points,
)

MAP_ROWS = 60
_DETAIL_CHARACTERS = 260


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
