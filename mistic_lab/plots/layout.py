"""Strips, colour bars and labels that stay inside the room given to one axes."""

import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, BboxBase
from mpl_toolkits.axes_grid1 import Size, make_axes_locatable

from mistic_lab.plots.style import plain
from mistic_lab.views.labels import shorten_all

_Part = Literal["whole", "upper", "lower"]
_ROWS = {"whole": (1, 4), "lower": (1, 2), "upper": (3, 4)}


class _Outline(Artist):
    """Draws nothing, but makes the axes beside a main one count toward its size."""

    def __init__(self, sides: Sequence[Axes]) -> None:
        super().__init__()
        self._sides = sides

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return Bbox.union([side.get_tightbbox(renderer) or side.bbox for side in self._sides])


class Layout:
    """An axes' cell, cut into columns with widths in inches.

    Parameters
    ----------
    before, after : sequence of float
        The widths of the columns on each side of the main axes, from left to right.
    gap : float
        The room between a column's upper and lower part.
    """

    def __init__(
        self, ax: Axes, before: Sequence[float] = (), after: Sequence[float] = (), gap: float = 0
    ) -> None:
        self.ax = ax
        self._dpi = ax.figure.dpi
        self.width, self.height = room_of(ax)
        self._sides: list[Axes] = []
        self._main = len(before) + 1
        self._columns = [Size.Fixed(width) for width in (0, *before, 0, *after, 0)]
        self._columns[self._main] = Size.Scaled(1)
        self._rows = [Size.Fixed(0), Size.Scaled(2), Size.Fixed(gap), Size.Scaled(3), Size.Fixed(0)]
        self._divider = make_axes_locatable(ax)
        self._divider.set_horizontal(self._columns)
        self._divider.set_vertical(self._rows)
        ax.set_axes_locator(self._divider.new_locator(nx=self._main, ny=1, ny1=4))

    def beside(self, column: int, label: str, part: _Part = "whole", *, bare: bool = False) -> Axes:
        """Add an axes ``column`` columns to the right of the main one (left, if negative)."""
        side = self.ax.figure.add_axes(self.ax.get_position().bounds, label=label)
        low, high = _ROWS[part]
        side.set_axes_locator(self._divider.new_locator(nx=self._main + column, ny=low, ny1=high))
        if bare:
            side.set(xticks=[], yticks=[], frame_on=False)
        self._sides.append(side)
        return side

    def clear_right_labels(self) -> None:
        """Widen the first column on the right by what the main axes writes there."""
        self._columns[self._main + 1].fixed_size += self._overhang(self.ax.bbox)[2]

    def fit(self) -> Axes:
        """Make room for the text, or have the figure's layout engine do so; return the axes."""
        if self._sides:
            self.ax.add_artist(_Outline(self._sides)).set_clip_on(False)
        if self.ax.figure.get_layout_engine() is None:
            margins = self._columns[0], self._rows[0], self._columns[-1], self._rows[-1]
            for margin, inches in zip(margins, self._overhang(_cell(self.ax)), strict=True):
                margin.fixed_size = inches
        # On a tiny cell, overlapping text is a lesser evil than a plot turned inside out.
        for sizes, room in ((self._columns, self.width), (self._rows, self.height)):
            fixed = [size for size in sizes if isinstance(size, Size.Fixed)]
            excess = max(1, sum(size.fixed_size for size in fixed) / (0.85 * room))
            for size in fixed:
                size.fixed_size /= excess
        return self.ax

    def _overhang(self, box: BboxBase) -> list[float]:
        beyond = np.subtract((self.ax.get_tightbbox() or box).extents, box.extents) * [-1, -1, 1, 1]
        return list(np.maximum(beyond, 0) / self._dpi)

    def wrapped(self, text: str, inches: float | None = None) -> str:
        """Escape a caption, and break it into lines that fit over the main axes."""
        return plain(textwrap.fill(text, max(16, characters(inches or 0.62 * self.width))))

    def name_ticks(
        self, axis: Literal["x", "y"], names: Sequence[str], room: float, *, cut: bool = True
    ) -> None:
        """Label ticks 0, 1, ... along ``room`` inches, leaving some out if they would collide."""
        across = self.width if axis == "y" else self.height
        limit = max(characters(0.45 * across), 12)
        labels = shorten_all(names, limit) if cut else list(names)
        pitch = room / len(labels)
        every = int(np.ceil(line_height() / pitch))
        ticks, labels = range(0, len(labels), every), list(map(plain, labels[::every]))
        if axis == "y":
            self.ax.set_yticks(ticks, labels)
            self.ax.set_ylim(len(names) - 0.4, -0.7)
            self.ax.tick_params(axis="y", length=0)
        elif max(map(len, labels)) < characters(pitch):
            self.ax.set_xticks(ticks, labels)
        elif pitch > 1.5 * line_height():
            self.ax.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
        else:
            self.ax.set_xticks(ticks, labels, rotation=90)

    def captions(self, texts: Sequence[str]) -> None:
        """Write a text on the right of each line that `name_ticks` named on the left."""
        right = self.ax.secondary_yaxis("right")
        lines = self.ax.get_yticks()
        right.set_ticks(lines, [plain(texts[int(line)]) for line in lines], fontsize="small")
        right.tick_params(length=0)
        right.spines[:].set_visible(False)


def _cell(ax: Axes) -> Bbox:
    return ax.get_position(original=True).transformed(ax.figure.transSubfigure)


def room_of(ax: Axes) -> tuple[float, float]:
    """Return the width and the height, in inches, that an axes may fill."""
    cell = _cell(ax)
    # A layout engine has yet to hand out the figure's margins.
    growth = 1 if ax.figure.get_layout_engine() is None else 1.25
    return growth * cell.width / ax.figure.dpi, cell.height / ax.figure.dpi


def line_height() -> float:
    """Return the inches that a line of text needs."""
    return 1.2 * float(rcParams["font.size"]) / 72


def characters(inches: float) -> int:
    """Return about how many characters fit in a width."""
    return int(inches / (0.47 * line_height()))
