"""A `Chart`, drawn by bqplot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bqplot
import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.views.chart import BAND_OPACITY, Axis, Chart, Dots, Line
from mistic_lab.views.labels import shorten, shorten_all

# Everything is drawn on fixed scales from 0 to this, so that a log or category axis needs no
# other scale, and new limits cost no message.
_SPAN = 10_000
_LARGEST_DOT = 200
_UPRIGHT_ROOM = 24


class LiveChart:
    """A bqplot figure with a fixed set of marks, each updated by at most one message."""

    def __init__(self) -> None:
        scales = {name: bqplot.LinearScale(min=0, max=_SPAN, allow_padding=False) for name in "xy"}
        sized = scales | {"size": bqplot.LinearScale(min=0, max=_LARGEST_DOT)}
        dots = {"scales": sized, "default_size": _LARGEST_DOT, "enable_hover": False}
        self._axes = (
            bqplot.Axis(scale=scales["x"], grid_lines="none", label_offset="36px"),
            bqplot.Axis(scale=scales["y"], side="left"),
        )
        self._bands = bqplot.Lines(scales=scales, fill="inside", stroke_width=0)
        self._guides = bqplot.Lines(scales=scales, line_style="dashed", stroke_width=1)
        self._lines = bqplot.Lines(scales=scales)
        self._dots = bqplot.Scatter(**dots, stroke_width=0)
        self._rings = bqplot.Scatter(**dots, fill=False, stroke_width=1.3)
        self.figure = bqplot.Figure(
            marks=[self._bands, self._guides, self._lines, self._dots, self._rings],
            axes=list(self._axes),
            # The margins are in chart.css: with its own, a hidden figure gets a negative size.
            fig_margin={"top": 0, "right": 0, "bottom": 0, "left": 0},
            display_toolbar=False,
            padding_y=0,
        )
        self._chart = Chart()

    def show(self, chart: Chart) -> dict[str, Any]:
        """Draw a chart, and return the part that the front end writes around it."""
        if chart is not self._chart:
            self._chart = chart
            self._set_axis(self._axes[0], chart.x, shorten(chart.x.label, 70), chart.x.room)
            self._set_axis(self._axes[1], chart.y, "", _UPRIGHT_ROOM)
            lines = [stretch for line in chart.lines for stretch in _stretches(line)]
            bands = [
                Line(np.r_[line.x, line.x[::-1]], np.r_[line.low, line.high[::-1]], line.colour)
                for line in lines
                if line.low is not None and line.high is not None
            ]
            fills = [band.colour for band in bands]
            self._set_lines(
                self._bands, bands, fill_colors=fills, fill_opacities=[BAND_OPACITY] * len(bands)
            )
            self._set_lines(self._guides, chart.guides)
            self._set_lines(self._lines, lines)
            self._set_dots(self._dots, [dots for dots in chart.dots if not dots.hollow])
            self._set_dots(self._rings, [dots for dots in chart.dots if dots.hollow])
        letters = min(_UPRIGHT_ROOM, max(map(len, chart.y.names), default=0))
        return {"label": chart.y.label, "legend": list(map(vars, chart.legend)), "letters": letters}

    def _set_axis(self, mark: Any, axis: Axis, label: str, room: int) -> None:
        places = np.rint(axis.share(axis.ticks) * _SPAN).astype(np.int32)
        names = dict(zip(map(str, places), shorten_all(axis.names, room), strict=True))
        # Without any, bqplot would invent ticks on the hidden scale.
        names = names or {"0": ""}
        # Names go first, in their own message, and cover the old ticks too: bqplot writes new
        # ticks with the names that it had when they arrived.
        old = [] if mark.tick_values is None else map(str, mark.tick_values)
        if any((mark.tick_labels or {}).get(at) != name for at, name in names.items()):
            mark.tick_labels = {at: mark.tick_labels[at] for at in old} | names
        _update(mark, tick_values=np.array(list(names), dtype=np.int32), label=label)

    def _place(self, x: FloatArray, y: FloatArray) -> FloatArray:
        return np.array([self._chart.x.share(x), self._chart.y.share(y)]) * _SPAN

    def _set_lines(self, mark: Any, lines: Sequence[Line], **style: Any) -> None:
        # At least two, because bqplot squeezes a single point into a scalar, and refuses that.
        longest = max([2, *(len(line.x) for line in lines)])
        padded = [
            np.pad(self._place(line.x, line.y), [(0, 0), (0, longest - len(line.x))], mode="edge")
            for line in lines
        ]
        x, y = np.stack(padded, axis=1) if lines else np.empty((2, 0))
        colours = [line.colour for line in lines]
        _update(mark, x=x, y=y, colors=colours, opacities=[line.opacity for line in lines], **style)

    def _set_dots(self, mark: Any, groups: Sequence[Dots]) -> None:
        rows, colours = [np.empty((4, 0))], []
        for dots in groups:
            row = np.array(
                np.broadcast_arrays(*self._place(dots.x, dots.y), dots.size, dots.opacity)
            )
            rows.append(row[:, np.isfinite(row).all(axis=0)])
            colours += [dots.colour] * rows[-1].shape[1]
        x, y, size, opacities = np.hstack(rows)
        _update(mark, x=x, y=y, size=size, opacities=opacities, colors=colours)


def _stretches(line: Line) -> list[Line]:
    """Cut a line at its gaps: bqplot logs an error for one that ends in NaN."""
    edges = np.flatnonzero(np.diff(np.r_[False, np.isfinite(line.y), False]))
    arrays = {name: value for name, value in vars(line).items() if isinstance(value, np.ndarray)}
    return [
        replace(line, **{name: values[start:stop] for name, values in arrays.items()})  # type: ignore[arg-type]
        for start, stop in edges.reshape(-1, 2)
    ]


def _update(widget: Any, **values: Any) -> None:
    with widget.hold_sync():
        for name, value in values.items():
            setattr(widget, name, value)
