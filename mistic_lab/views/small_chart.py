"""The charts that the browser draws by itself, as ``js/src/shared/plot.ts`` reads them."""

from typing import Any

from mistic_lab.views.chart import round_ticks
from mistic_lab.views.labels import format_number

Json = dict[str, Any]


def chart(title: str, x: Json, y: Json, lines: list[Json], marker: str = "") -> Json:
    """``marker`` says how a slider shows: as a "point" on each line, or as a "level" of x."""
    return {"title": title, "x": x, "y": y, "lines": lines, "marker": marker}


def axis(title: str, span: tuple[float, float], percent: bool = False, steps: int = 5) -> Json:
    low, high = span
    scale, unit = (100, "%") if percent else (1, "")
    ticks = [
        [v, format_number(round(scale * v, 12), 4) + unit] for v in round_ticks(low, high, steps)
    ]
    return {"title": title, "low": low, "high": high, "ticks": ticks}


def line(x: Any, y: Any, model: int, kind: str = "line", label: str = "") -> Json:
    """``model`` picks the colour."""
    x, y = ([float(f"{value:.6g}") for value in own] for own in (x, y))
    return {"x": x, "y": y, "model": model, "kind": kind, "label": label}


def guide(x: Any, y: Any, label: str = "") -> Json:
    return line(x, y, -1, "guide", label)


def band(x: Any, low: Any, high: Any, model: int) -> Json:
    return line([*x, *x[::-1]], [*low, *high[::-1]], model, "band")
