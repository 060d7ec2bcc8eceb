"""The counterfactual explorer as a still picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mistic_lab.plots.style import GUIDE, plain, tidy
from mistic_lab.views.labels import format_number, shorten
from mistic_lab.views.palette import BLUE, PURPLE

_MOST_CURVES = 9
_OUTLOOK_HEIGHT = 2.0


def response_curves(
    about: Mapping[str, Any], scene: Mapping[str, Any], answer: Mapping[str, Any]
) -> Figure:
    """Draw the output against each of the strongest features, with the others held still."""
    dials, path, here = answer["features"][:_MOST_CURVES], scene["path"], answer["here"]
    columns = min(3, len(dials))
    outlook = answer["outlook"]
    rows = -(-len(dials) // columns)
    heights = [_OUTLOOK_HEIGHT, 1.5 * rows] if outlook else [1.5 * rows]
    figure = Figure(figsize=(6.4, 0.9 + sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel()
    if outlook:
        _draw_outlook(outlook, about["states"], parts[0].add_subplot())
    grid = parts[-1].subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax, dial, marks in zip(grid, dials, scene["features"], strict=False):
        _draw_dial(dial, marks, path["gauge"]["threshold"], ax)
    for ax in grid[len(dials) :]:
        ax.remove()

    observed, moved = (
        format_number(reading["output"][0], 4)
        if path["gauge"]["regression"]
        else shorten(about["states"][reading["state"][0]]["name"])
        for reading in (path, here)
    )
    title = f"Row {shorten(path['label'])}: predicted {observed}"
    title += f"; {moved} with the sliders moved" if here["distance"][0] else ""
    title += "; no counterfactual found" if path["failed"] else ""
    figure.suptitle(plain(title), fontsize=11, wrap=True)
    parts[-1].supylabel(plain(shorten(path["gauge"]["output"])), fontsize=9)
    keys = {str(line.get_label()): line for ax in figure.axes for line in ax.lines}
    keys = {label: line for label, line in keys.items() if not label.startswith("_")}
    figure.legend(handles=list(keys.values()), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_dial(
    dial: Mapping[str, Any], marks: Mapping[str, Any], threshold: float, ax: Axes
) -> None:
    outputs = dial["curve"]["output"]
    if options := dial["options"]:
        ax.plot(outputs, "o", color=BLUE, markersize=4)
        names = [plain(shorten(option, 16)) if len(options) < 10 else "" for option in options]
        crowded = max(map(len, names)) * len(names) > 27
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
        ax.set_xticks(range(len(options)), names, **slant)
        ax.margins(x=0.2)
    else:
        ax.plot(outputs, color=BLUE)
        ticks = dial["ticks"]
        ax.set_xticks([tick["stop"] for tick in ticks], [tick["text"] for tick in ticks])
    ax.axhline(threshold, **GUIDE)
    lines = {"observed": (marks["from"], "grey", "-"), "now": (dial["value"], "black", ":")}
    if marks["steps"]:
        lines["counterfactual"] = marks["steps"][-1], PURPLE, "--"
    for label, (value, colour, style) in lines.items():
        if value is not None:
            place = value if options else np.interp(value, dial["stops"], range(len(outputs)))
            ax.axvline(place, color=colour, linestyle=style, linewidth=1.2, label=label)
    tidy(ax).set_title(plain(shorten(dial["name"], 20)), fontsize=9)
    ax.tick_params(labelsize=8)


def _draw_outlook(chart: Mapping[str, Any], states: Any, ax: Axes) -> None:
    observed, now, at_horizon = chart["lines"]
    colour = states[now["model"]]["colour"]
    ax.plot(observed["x"], observed["y"], "--", **GUIDE)
    ax.plot(now["x"], now["y"], at_horizon["x"], at_horizon["y"], "o", color=colour, markersize=4)
    ax.axvline(chart["horizon"], **GUIDE)
    ax.set_xlabel(chart["x"]["title"], fontsize=9)
    ax.set_ylabel(chart["y"]["title"], fontsize=9)
    ax.set(xlim=(0, chart["x"]["high"]), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    tidy(ax).tick_params(labelsize=8)
