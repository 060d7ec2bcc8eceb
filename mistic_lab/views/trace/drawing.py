"""Curves as a chart, for the live trace and for the matplotlib selection curve."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, stride
from mistic_lab.views.chart import Axis, Chart, Dots, Key, Line
from mistic_lab.views.palette import BLUE, GREEN, GREY, ORANGE, category_colours
from mistic_lab.views.trace.curves import Curve, curve_names, path_name
from mistic_lab.wording import count_of

# Past this many, further rejected proposals only darken the cloud and slow the page.
_MOST_REJECTED = 600


def comparable(curves: Sequence[Curve], focus: Curve) -> dict[str, Curve]:
    """Return, by name, the curves that can share axes with ``focus``, itself included."""
    pairs = zip(curve_names(curves), curves, strict=True)
    return {
        name: curve
        for name, curve in pairs
        if (curve.family, curve.score_label("score")) == (focus.family, focus.score_label("score"))
    }


def held_caption(curve: Curve) -> str:
    return f"Chosen: {count_of(curve.held.num_features, 'feature')}" if curve.held else ""


def trace_chart(
    focus: Curve,
    metric: str = "score",
    overlay: Mapping[str, Curve] = {},
    beyond_chance: int | None = None,
) -> Chart:
    """Chart one curve, or all of ``overlay`` with ``focus`` in front.

    ``beyond_chance`` is the size of the held panel up to its last feature that is beyond chance.
    """
    if len(overlay) > 1:
        lines, dots, legend = _overlaid(focus, metric, overlay)
    elif focus.family == "annealed":
        lines, dots, legend = _annealing(focus)
    else:
        lines, dots, legend = _scores(focus, metric, (BLUE, ORANGE))
    if (chance := focus.chance) and metric == "score":
        sizes, low, high = np.array([chance.sizes, chance.low, chance.high])
        lines = [Line(sizes, high, GREY, 0.6, low, high), *lines]
        legend = [*legend, Key("Best of shuffled targets", GREY, "line")]

    parts: list[Line | Dots] = [*lines, *dots]
    held = [focus.held.num_features] if focus.held else []
    across = np.concatenate([held, *(part.x for part in parts)])
    if focus.family == "greedy":
        x = Axis.of_sizes("Features in the panel", across)
    elif focus.family == "annealed":
        x = Axis.around("Proposal", across, whole=True)
    else:
        x = Axis.of_categories(
            "Outer fold", [str(n + 1) for n in range(int(across.max()))], first=1
        )
    bands = [edge for line in lines for edge in (line.low, line.high) if edge is not None]
    heights = np.concatenate([part.y for part in parts] + bands)
    y = Axis.around(focus.score_label(metric), heights)
    guides = [
        Line(np.array([size, size], dtype=float), np.array([y.low, y.high]), GREY) for size in held
    ]
    if beyond_chance:
        guides.append(Line(np.full(2, float(beyond_chance)), np.array([y.low, y.high]), GREEN))
        legend = [*legend, Key("Last feature beyond chance", GREEN, "dashed")]
    elif beyond_chance == 0:
        legend = [*legend, Key("No feature is beyond chance", GREEN, "dashed")]
    return Chart(x, y, lines, dots, guides, legend)


_Layers = tuple[list[Line], list[Dots], list[Key]]


def _scores(curve: Curve, metric: str, colours: Sequence[str]) -> _Layers:
    mean, low, high = curve.scores(metric)
    if curve.family == "assessment":
        return _folds(curve, mean, colours[0])
    allowed, walks = curve.track("eligible") > 0, _walks(curve)
    size = 36 if len(mean) < 50 else 20
    lines, dots, legend = [], [], []
    for (path, at), colour in zip(walks.items(), cycle(colours)):
        lines.append(Line(curve.x[at], mean[at], colour, low=low[at], high=high[at]))
        legend.append(Key(path_name(path) if len(walks) > 1 else "Mean", colour, "line"))
        for hollow in (False, True):
            own = (np.array(curve.paths) == path) & (allowed != hollow)
            dots.append(Dots(curve.x[own], mean[own], colour, size, hollow=hollow))
    shared = colours[0] if len(walks) == 1 else GREY
    legend.append(Key("Members' range", shared, "band"))
    if not allowed.all():
        legend.append(Key("Size not allowed", shared, "ring"))
    return lines, dots, legend


def _walks(curve: Curve) -> dict[str, IntArray]:
    """Return the points that each path's line joins.

    A capped forward search ends by scoring all features, for comparison. It tried no size between.
    """
    walks = {}
    for path in dict.fromkeys(curve.paths):
        at = np.flatnonzero(np.array(curve.paths) == path)
        leap = path in ("forward", "") and len(at) > 1 and curve.x[at[-1]] > curve.x[at[-2]] + 1
        walks[path] = at[:-1] if leap and not curve.track("eligible")[at[-1]] else at
    return walks


def _folds(curve: Curve, scores: FloatArray, colour: str) -> _Layers:
    dots, legend = [Dots(curve.x, scores, colour, 64)], [Key("One fold", colour)]
    if (verdict := curve.verdict) is None:
        return [], dots, legend
    level, low, high = np.outer([verdict.estimate, verdict.low, verdict.high], [1, 1])
    line = Line(np.array([0.6, curve.x.max() + 0.4]), level, colour, 0.6, low, high)
    interval = Key(f"{verdict.confidence * 100:g}% interval", colour, "band")
    return [line], dots, [*legend, Key("All folds", colour, "line"), interval]


def _annealing(curve: Curve) -> _Layers:
    x, score, accepted = curve.x, curve.track("score"), curve.track("accepted") > 0
    rejected = np.flatnonzero(~accepted)
    rejected = rejected[stride(len(rejected), _MOST_REJECTED)]
    lines = [
        Line(x, curve.track("current_score"), BLUE, 0.4),
        Line(x, curve.track("best_score"), ORANGE),
    ]
    dots = [
        Dots(x[rejected], score[rejected], GREY, 20, hollow=True),
        Dots(x[accepted], score[accepted], BLUE, 24),
    ]
    legend = [Key("Accepted", BLUE), Key("Rejected", GREY, "ring"), Key("Best", ORANGE, "line")]
    return lines, dots, legend


def _overlaid(focus: Curve, metric: str, overlay: Mapping[str, Curve]) -> _Layers:
    lines, dots, legend = [], [], []
    for (name, curve), colour in zip(overlay.items(), category_colours(len(overlay)), strict=True):
        legend.append(Key(name, colour, "line"))
        if curve.family == "annealed":
            lines.append(Line(curve.x, curve.track("current_score"), colour))
        elif curve is focus or curve.family == "assessment":
            own_lines, own_dots, _ = _scores(curve, metric, [colour])
            lines += own_lines
            dots += own_dots
        else:
            mean = curve.scores(metric)[0]
            lines += [Line(curve.x[at], mean[at], colour, 0.8) for at in _walks(curve).values()]
            dots.append(Dots(curve.x, mean, colour, 10))
    return lines, dots, legend
