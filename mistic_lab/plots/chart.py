"""A `Chart`, drawn by matplotlib."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mistic_lab.plots.style import plain, tidy
from mistic_lab.views.chart import BAND_OPACITY, Chart, Key
from mistic_lab.views.labels import shorten, shorten_all


def draw_chart(chart: Chart, ax: Axes) -> Axes:
    """Draw everything but the legend, which `legend_handles` supplies."""
    for guide in chart.guides:
        ax.plot(guide.x, guide.y, "--", color=guide.colour, alpha=guide.opacity, linewidth=1)
    for line in chart.lines:
        if line.low is not None and line.high is not None:
            ax.fill_between(
                line.x, line.low, line.high, color=line.colour, alpha=BAND_OPACITY, lw=0
            )
        ax.plot(line.x, line.y, color=line.colour, alpha=line.opacity, linewidth=1.5)
    for dots in (dots for dots in chart.dots if dots.x.size):
        colours = to_rgba_array([dots.colour] * len(dots.x))
        colours[:, 3] = dots.opacity
        points = ax.scatter(dots.x, dots.y, 0.6 * np.asarray(dots.size), zorder=3)
        points.set(facecolor="none" if dots.hollow else colours, edgecolor=colours)
        points.set_linewidth(0.8 if dots.hollow else 0)
    if chart.x.log:
        ax.set_xscale("log")
        ax.minorticks_off()
    for rescale, axis in ((ax.set_xscale, chart.x), (ax.set_yscale, chart.y)):
        if axis.knee:
            rescale("asinh", linear_width=axis.knee)
            ax.minorticks_off()
    for drawn, axis, room in ((ax.xaxis, chart.x, chart.x.room), (ax.yaxis, chart.y, 24)):
        drawn.set_ticks(axis.ticks, [plain(name) for name in shorten_all(axis.names, room)])
        drawn.set_label_text(plain(shorten(axis.label, 36)))
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    return tidy(ax)


def legend_handles(chart: Chart) -> list[Artist]:
    """Return the chart's legend, for ``legend(handles=...)``."""
    return [_handle(key) for key in chart.legend]


def _handle(key: Key) -> Artist:
    label = plain(shorten(key.label))
    if key.shape == "band":
        return Patch(color=key.colour, alpha=BAND_OPACITY, linewidth=0, label=label)
    if key.shape in ("line", "dashed"):
        return Line2D(
            [], [], color=key.colour, ls="-" if key.shape == "line" else "--", label=label
        )
    fill = "none" if key.shape == "ring" else key.colour
    size = 2.5 if key.shape == "small" else 5
    return Line2D([], [], color=key.colour, mfc=fill, ls="", marker="o", ms=size, label=label)
