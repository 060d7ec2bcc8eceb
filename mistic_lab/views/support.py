"""Support vectors as a scatter chart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.views.chart import Axis, Chart, Dots, Key, Line
from mistic_lab.views.labels import format_label, format_number, format_value, shorten
from mistic_lab.views.palette import BLUE, GREY, category_colours
from mistic_lab.views.scales import Scale
from mistic_lab.views.support_points import DECISION, OBSERVED, PREDICTED, Points
from mistic_lab.wording import count_of

# An SVG scatter is sluggish past this. Brushing still reaches the rows that are left out.
MOST_DOTS = 2500
# Along each axis; a spot is about two pixels wide.
_SPOTS = 200
# In square pixels. A support vector grows with its coefficient.
_ROW_AREA, _VECTOR_AREA, _WEIGHT_AREA = 14, 28, 40
# More support vectors than this shrink, down to this share of their area.
_UNCROWDED, _MOST_SHRUNK = 120, 0.35
_VECTOR_OPACITY, _ROW_OPACITY, _FADED = 0.85, 0.45, 0.3


@dataclass(frozen=True, eq=False)
class Scatter:
    """A chart, where every point lies as shares of its axes, and which points it draws."""

    chart: Chart
    x: FloatArray
    y: FloatArray
    drawn: IntArray
    vector: BoolArray

    @cached_property
    def spots(self) -> list[IntArray]:
        """The points that no click could tell apart, for each drawn spot: support vectors first."""
        cells = np.nan_to_num(
            np.rint(self.x * _SPOTS) * (_SPOTS + 1) + np.rint(self.y * _SPOTS), nan=-1
        )
        order = np.lexsort((~self.vector, cells))
        order = order[np.isin(cells[order], cells[self.drawn])]
        return np.split(order, np.flatnonzero(np.diff(cells[order])) + 1) if order.size else []

    def inside(self, box: list[float]) -> BoolArray:
        """Say which points lie in (left, bottom, right, top)."""
        left, bottom, right, top = box
        return (left <= self.x) & (self.x <= right) & (bottom <= self.y) & (self.y <= top)


def support_scatter(points: Points, x_name: str, y_name: str, selected: BoolArray) -> Scatter:
    """Chart the points by two of their measures, fading those outside a selection."""
    x_axis, x = _place(points, x_name, seed=0)
    y_axis, y = _place(points, y_name, seed=1)
    vector = points.vectors >= 0
    drawn = _thinned(np.isfinite(x + y), vector)
    shown = np.isin(np.arange(len(x)), drawn)

    weight = np.abs(points.coefficients)
    crowding = np.clip(np.sqrt(_UNCROWDED / max(1, vector.sum())), _MOST_SHRUNK, 1)
    size = crowding * (_VECTOR_AREA + _WEIGHT_AREA * weight / (weight.max(initial=0) or 1))
    size[~vector] = _ROW_AREA
    opacity = np.where(vector, _VECTOR_OPACITY, _ROW_OPACITY)
    if selected.any():
        opacity = np.where(selected, 1, _FADED)
    groups, legend = _classes(points.observed)
    dots = []
    for layer, hollow in (
        (~vector, False),
        (vector & ~points.at_bound, False),
        (points.at_bound, True),
    ):
        for colour, rows in groups:
            at = shown & rows & layer
            dots.append(Dots(x[at], y[at], colour, size[at], opacity[at], hollow))

    own, others = ("Support vectors", "Other rows") if points.sizes is None else ("Centres", "Rows")
    kinds = {
        Key(own, GREY): vector & ~points.at_bound,
        Key("At the bound", GREY, "ring"): points.at_bound,
        Key(others, GREY, "small"): ~vector,
    }
    legend += [key for key, members in kinds.items() if members.any()]
    guides, keys = _guides(points, x_axis, y_axis)
    if points.toward:
        label = f"{DECISION}, toward {shorten(points.toward, 20)}"
        x_axis, y_axis = (
            replace(a, label=label) if a.label == DECISION else a for a in (x_axis, y_axis)
        )
    chart = Chart(x_axis, y_axis, (), dots, guides, legend + keys)
    return Scatter(chart, x_axis.share(x), y_axis.share(y), drawn, vector)


def describe_point(points: Points, at: int, names: tuple[str, ...]) -> list[str]:
    """Return a heading, the point's role, and its value of each measure in ``names``."""
    heading = points.headings[at]
    if points.observed.categories and np.isfinite(points.observed.numbers[at]):
        heading += f" ({shorten(_text(points.observed, at))})"
    role = "Not a support vector" if points.sizes is None else "One of your rows"
    if points.vectors[at] >= 0:
        role = "At the bound" if points.at_bound[at] else "A support vector"
        if points.sizes is not None:
            role = f"The mean of {count_of(points.sizes[at], 'training row')}"
        role += f", coefficient {format_number(points.coefficients[at], signed=True)}"
    lines = [heading, role]
    for name in dict.fromkeys(names):
        text = _text(points.measures[name], at)
        filled = name in points.missing and points.missing[name][at]
        lines.append(f"{shorten(name)}: " + (f"missing, taken as {text}" if filled else text))
    return lines


def describe_spot(points: Points, spot: IntArray, at: int, names: tuple[str, ...]) -> list[str]:
    """Describe a point, and count those that share its spot."""
    lines = describe_point(points, at, names)
    if len(spot) > 1:
        place, among = spot.tolist().index(at) + 1, (points.vectors[spot] >= 0).sum()
        vectors = count_of(among, points.noun)
        lines.append(f"{place} of {len(spot):,} points here ({vectors}); click for the next")
    return lines


def describe_counts(points: Points, scatter: Scatter, selected: BoolArray) -> list[str]:
    """Count the support vectors, the points left undrawn, and the selection."""
    vector = points.vectors >= 0
    lines = [f"{count_of(vector.sum(), 'support vector')}, {points.at_bound.sum():,} at the bound"]
    if points.sizes is not None:
        lines = [f"{count_of(vector.sum(), 'centre')}: means of training rows, not rows themselves"]
    if len(scatter.drawn) < len(vector):
        lines[0] += f" · {len(scatter.drawn):,} of {len(vector):,} points drawn"
    if selected.any():
        among = count_of((vector & selected).sum(), points.noun)
        rows = count_of((selected & (points.positions >= 0)).sum(), "row")
        lines.append(f"{rows} selected, with {among}")
    return lines


def _text(scale: Scale, at: int) -> str:
    value = scale.numbers[at]
    return scale.categories[int(value)] if scale.categories else format_value(value)


def _place(points: Points, name: str, seed: int) -> tuple[Axis, FloatArray]:
    scale = points.measures[name]
    if not scale.categories:
        return Axis.of_feature(name, scale.numbers, points.knees.get(name, 0)), scale.numbers
    jitter = np.random.default_rng(seed).uniform(-0.3, 0.3, len(scale.numbers))
    return Axis.of_categories(name, scale.categories), scale.numbers + jitter


def _thinned(known: BoolArray, vector: BoolArray) -> IntArray:
    """Choose the points to draw: support vectors first, and an even share of the rest."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(known))
    return np.sort(shuffled[np.argsort(~vector[shuffled], kind="stable")][:MOST_DOTS])


def _classes(observed: Scale) -> tuple[list[tuple[str, BoolArray]], list[Key]]:
    if len(observed.categories) < 2:
        return [(BLUE, np.ones(len(observed.numbers), dtype=bool))], []
    colours = category_colours(len(observed.categories))
    groups = [(colour, observed.numbers == code) for code, colour in enumerate(colours)]
    legend = [
        Key(format_label(name), colour)
        for name, colour in zip(observed.categories, colours, strict=True)
    ]
    return [(GREY, np.isnan(observed.numbers)), *groups], legend


def _guides(points: Points, x: Axis, y: Axis) -> tuple[list[Line], list[Key]]:
    across, up = np.array([x.low, x.high]), np.array([y.low, y.high])
    if {x.label, y.label} == {PREDICTED, OBSERVED} and PREDICTED not in points.features.values():
        return [Line(across, across, GREY)], [Key("Exact prediction", GREY, "dashed")]
    if DECISION not in (x.label, y.label) or DECISION in points.features.values():
        return [], []
    line = Line(np.zeros(2), up, GREY) if x.label == DECISION else Line(across, np.zeros(2), GREY)
    return [line], [Key("Boundary", GREY, "dashed")]
