"""Curves as a chart, for the live trace and for the matplotlib selection curve."""

from collections.abc import Mapping, Sequence

import numpy as np

from mistic_lab.views.chart import Axis, Chart, Dots, Key, Line
from mistic_lab.views.labels import count_of
from mistic_lab.views.palette import BLUE, GREY, ORANGE, category_colours
from mistic_lab.views.trace.curves import Curve, curve_names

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


def chosen_sizes(curve: Curve) -> list[tuple[int, str]]:
    """Return the size and caption of the search's own choice, and of a later, different one."""
    if not curve.choices:
        return []
    first, last = curve.choices[0].num_features, curve.choices[-1].num_features
    caption = (last, f"Chosen: {count_of(last, 'feature')}")
    return [caption] if first == last else [(first, f"First choice: {first}"), caption]


def trace_chart(focus: Curve, metric: str = "score", overlay: Mapping[str, Curve] = {}) -> Chart:
    """Chart one curve, or all of ``overlay`` with ``focus`` in front."""
    if len(overlay) > 1:
        lines, dots, legend = _overlaid(focus, metric, overlay)
    elif focus.family == "annealed":
        lines, dots, legend = _annealing(focus)
    else:
        lines, dots, legend = _scores(focus, metric, BLUE)

    parts: list[Line | Dots] = [*lines, *dots]
    across = np.concatenate([part.x for part in parts])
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
        Line(np.array([size, size], dtype=float), np.array([y.low, y.high]), GREY)
        for size, _ in chosen_sizes(focus)
    ]
    return Chart(x, y, lines, dots, guides, legend)


_Layers = tuple[list[Line], list[Dots], list[Key]]


def _scores(curve: Curve, metric: str, colour: str) -> _Layers:
    mean, low, high = curve.scores(metric)
    if curve.family == "assessment":
        known = mean[np.isfinite(mean)]
        level = np.full(2, known.mean() if known.size else np.nan)
        line = Line(np.array([0.6, curve.x.max() + 0.4]), level, colour, 0.45)
        legend = [Key("One fold", colour), Key("Mean of folds", colour, "line")]
        return [line], [Dots(curve.x, mean, colour, 64)], legend

    allowed = curve.track("eligible") > 0
    size = 36 if len(mean) < 50 else 20
    dots = [Dots(curve.x[allowed], mean[allowed], colour, size)]
    legend = [Key("Mean", colour, "line"), Key("Members' range", colour, "band")]
    if not allowed.all():
        dots.append(Dots(curve.x[~allowed], mean[~allowed], colour, size, hollow=True))
        legend.append(Key("Over the size limit", colour, "ring"))
    return [Line(curve.x, mean, colour, low=low, high=high)], dots, legend


def _annealing(curve: Curve) -> _Layers:
    x, score, accepted = curve.x, curve.track("score"), curve.track("accepted") > 0
    rejected = np.flatnonzero(~accepted)
    rejected = rejected[:: 1 + len(rejected) // _MOST_REJECTED]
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
            own_lines, own_dots, _ = _scores(curve, metric, colour)
            lines += own_lines
            dots += own_dots
        else:
            mean = curve.scores(metric)[0]
            lines.append(Line(curve.x, mean, colour, 0.8))
            dots.append(Dots(curve.x, mean, colour, 10))
    return lines, dots, legend
