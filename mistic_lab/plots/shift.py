"""A comparison of new rows with the training rows, as a still picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mistic_lab.plots.style import GUIDE, plain
from mistic_lab.views.labels import shorten

# Of a feature's line, whose height is 1: the part that its series share, and where its ticks are.
_LANES, _TICKS = 0.62, 0.82


def shift_figure(scene: Mapping[str, Any]) -> Figure:
    """Draw a scene of `mistic_lab.views.shift`."""
    lines, series = scene["features"], scene["series"]
    figure = Figure(figsize=(6.4, 0.9 + 0.5 * len(lines)), layout="constrained")
    values, effects = figure.subplots(1, 2, sharey=True, width_ratios=[5, 2])
    height = _LANES / len(series)
    for row, line in enumerate(lines):
        lanes = row + height * (np.arange(len(series)) + 0.5)
        for lane, own, drawn in zip(
            lanes, series, line.get("boxes") or line["shares"], strict=True
        ):
            if drawn is not None:
                (_box if "boxes" in line else _parts)(values, drawn, lane, height, own["colour"])
        for place, name in line.get("ticks", ()):
            values.text(place, row + _TICKS, name, size=6.5, ha="center", va="center", color="grey")
        for lane, effect in zip(lanes[1:], line["effects"], strict=True):
            effects.barh(lane, effect["length"], 0.8 * height, color=effect["colour"])
            effects.text(1.1, lane, effect["text"], size=7, va="center")
    names = [plain(shorten(line["name"], 24)) for line in lines]
    names = [
        f"{name}\n{line['gaps'][1]} blank" if line["gapsDiffer"] else name
        for name, line in zip(names, lines, strict=True)
    ]
    values.set_yticks(np.arange(len(lines)) + _LANES / 2, names, size=8)
    values.set(xlim=(0, 1), ylim=(len(lines), -0.1))
    effects.set_xlim(-1.05, 1.7)
    effects.axvline(0, **GUIDE)
    effects.set_title(plain(f"Effect on the mean\n{scene['output']}"), size=8, wrap=True)
    for ax in (values, effects):
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0, labelbottom=False)
    keys = [Patch(color=own["colour"], label=own["name"]) for own in series]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _box(ax: Axes, box: Mapping[str, Any], lane: float, height: float, colour: str) -> None:
    first, low, median, high, last = box["places"]
    ax.hlines(lane, first, last, color=colour, linewidth=1)
    ax.barh(lane, high - low, 0.7 * height, low, color=colour, alpha=0.5)
    ax.vlines(median, lane - 0.4 * height, lane + 0.4 * height, color=colour, linewidth=1.8)


def _parts(ax: Axes, parts: list[Any], lane: float, height: float, colour: str) -> None:
    start = 0.0
    for number, part in enumerate(parts):
        ax.barh(
            lane, part["share"], 0.9 * height, start, color=colour, alpha=(0.2, 0.4)[number % 2]
        )
        # Some 60 characters fit the whole width.
        if len(part["text"]) < 60 * part["share"]:
            ax.text(start + 0.01, lane, plain(part["text"]), size=6.5, va="center")
        start += part["share"]
