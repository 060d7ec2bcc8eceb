"""Attributions as points: a strip for each feature, or one feature against its values."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap

from mistic_lab.arrays import FloatArray
from mistic_lab.checks import check_number
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.plots.colours import colour_bar, colouring, points
from mistic_lab.plots.layout import Layout, characters, line_height
from mistic_lab.plots.style import GUIDE, Options, axes_or_new, list_height, plain, tidy
from mistic_lab.tables.scaling import from_axis, to_axis
from mistic_lab.views import palette
from mistic_lab.views.attribution import order as attributions
from mistic_lab.views.chart import round_ticks
from mistic_lab.views.labels import format_label, format_number, shorten
from mistic_lab.views.scales import Scale

_BAR = (0.1, 0.12)
_ABOVE: dict[str, Any] = {"ha": "center", "va": "bottom", "size": "small"}


def summary_plot(
    result: IntegratedGradientsResult,
    ax: Axes | None = None,
    max_features: int | None = None,
    jitter: float = 0.22,
    cmap: str | Colormap = "coolwarm",
    random_state: int = 0,
    scatter_kwargs: Options = None,
) -> Axes:
    """Draw each row's attribution as a point, in a strip for each feature.

    Colour runs from a feature's low values to its high ones, and is grey for a gap. Of a
    categorical feature, the two categories that push furthest each way are coloured and named.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    max_features : int, optional
        Keep this many, by mean absolute attribution.
    jitter : float
        How far a point may stray from its strip's line, where strips are 1 apart.
    cmap : str or Colormap
        The colours of the features' values.
    random_state : int
        Seeds the jitter.
    scatter_kwargs : dict, optional
        Handed to ``scatter``.
    """
    check_number("jitter", jitter, 0)
    columns = attributions.largest_first(result.importance, max_features)
    found = result.found
    values = result.values[found][:, columns].T
    scales = [scale.take(found) for scale in attributions.input_scales(result, columns)]
    spread = np.random.default_rng(random_state).uniform(-jitter, jitter, values.shape)
    heights = np.arange(len(columns))[:, None] + spread

    ax = tidy(axes_or_new(ax, 6.5, list_height(len(columns) * 5 // 4)))
    layout = Layout(ax, after=_BAR)
    numeric = np.array([not scale.categories for scale in scales])
    if numeric.any():
        shades = np.concatenate([scale.shades() for scale in scales if not scale.categories])
        look = {"c": shades, **colouring(Scale(np.array([0.0, 1.0])), cmap)}
        drawn = points(ax, values[numeric].ravel(), heights[numeric].ravel(), look, scatter_kwargs)
        if drawn.get_array() is not None:
            bar = colour_bar(drawn, layout.beside(2, "value bar"), "")
            bar.set_ticks(bar.ax.get_ylim(), labels=["Low", "High"])
            bar.set_label("Feature value", labelpad=-18)
            bar.ax.tick_params(length=0)
    named = 0.75 * layout.height / len(columns) > 1.3 * line_height()
    for line in np.flatnonzero(~numeric):
        _category_strip(ax, values[line], heights[line], scales[line], named, scatter_kwargs)

    ax.axvline(0, **GUIDE)
    names = [format_label(result.feature_names[column]) for column in columns]
    layout.name_ticks("y", names, 0.85 * layout.height)
    ax.set_xlabel(layout.wrapped(f"Attribution to the {result.description}"))
    ax.set_title(layout.wrapped(attributions.caption(result)), fontsize="small")
    return layout.fit()


def _category_strip(
    ax: Axes, values: FloatArray, heights: FloatArray, scale: Scale, named: bool, options: Options
) -> None:
    colours = np.full(len(values), palette.MISSING)
    means = {code: values[scale.numbers == code].mean() for code in np.unique(scale.known)}
    ranked = sorted(means, key=means.__getitem__)
    if len(ranked) > 1:
        place = (means[ranked[0]] + means[ranked[-1]]) / 2, np.median(heights).round() - 0.42
        for code, colour, side, pointer in (
            (ranked[0], palette.PURPLE, "right", "◂ {}  "),
            (ranked[-1], palette.GREEN, "left", "  {} ▸"),
        ):
            colours[scale.numbers == code] = colour
            name = pointer.format(plain(shorten(scale.categories[int(code)], 20)))
            ax.text(*place, name, color=colour, ha=side, va="center", size="x-small", visible=named)
    points(ax, values, heights, {"c": colours}, options)


def interaction_plot(
    result: IntegratedGradientsResult,
    feature: Hashable | None = None,
    interaction_feature: Hashable | None = None,
    ax: Axes | None = None,
    cmap: str | Colormap = "viridis",
    scatter_kwargs: Options = None,
) -> Axes:
    """Draw one feature's attribution against its value, coloured by a second feature.

    Rows that lack the first feature stand apart on the right; those that lack the second are grey.
    A skewed feature keeps its real units, on a log-like axis.

    Parameters
    ----------
    feature, interaction_feature : name or position, optional
        One that is left out is chosen by `interaction_scores`, among the 200 most important.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    cmap : str or Colormap
        The colours of the second feature.
    scatter_kwargs : dict, optional
        Handed to ``scatter``.
    """
    first, second = attributions.interacting_pair(result, feature, interaction_feature)
    found = result.found
    pair = attributions.input_scales(result, [first, second or 0])
    across, shades = (scale.take(found) for scale in pair)
    ax = tidy(axes_or_new(ax, 6, 4))
    layout = Layout(ax, after=() if second is None else _BAR)

    # Places are on the feature's own axis, which is log-like if the feature is skewed.
    knee, count, gaps = across.knee, len(across.categories), np.isnan(across.numbers)
    low, high = (0, count - 1) if count else to_axis(across.limits, knee)
    step = 1 if count else (high - low or abs(high) or 1) / 6
    spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(gaps)) * step
    x = np.where(gaps, from_axis(high + step + spread, knee), across.numbers)
    if count:
        x[~gaps] += spread[~gaps]
    if knee:
        ax.set_xscale("asinh", linear_width=knee)
        _log_ticks(ax.xaxis, across, layout.width)
    look = {} if second is None else {"c": shades.numbers, **colouring(shades, cmap)}
    drawn = points(ax, x, result.values[found, first], look, scatter_kwargs)
    if second is not None and drawn.get_array() is not None:
        label = shorten(result.feature_names[second], max(characters(0.6 * layout.height), 10))
        bar = colour_bar(drawn, layout.beside(2, "value bar"), label, shades.categories)
        if bar.ax.get_yscale() == "asinh":
            _log_ticks(bar.ax.yaxis, shades, layout.height)

    if across.categories:
        names = [*across.categories, "imputed"] if gaps.any() else list(across.categories)
        layout.name_ticks("x", names, 0.7 * layout.width)
    elif gaps.any():
        border, middle = from_axis([high + step / 2, high + step], knee)
        ax.axvline(border, **GUIDE, linestyle=":")
        ax.text(middle, 1, "imputed", transform=ax.get_xaxis_transform(), **_ABOVE)
        if not knee:
            ax.set_xticks(round_ticks(low, high, max(2, int(layout.width))))
    ax.axhline(0, **GUIDE)
    ax.set_xlabel(layout.wrapped(shorten(result.feature_names[first], 80)))
    ax.set_ylabel(layout.wrapped(f"Attribution to the {result.description}", 0.75 * layout.height))
    ax.set_title(layout.wrapped(attributions.caption(result)), fontsize="small", pad=14)
    return layout.fit()


def _log_ticks(axis: Axis, scale: Scale, inches: float) -> None:
    ticks = scale.log_ticks(max(3, int(inches)))
    axis.set_ticks(ticks, [format_number(tick) for tick in ticks])
    axis.set_ticks([], minor=True)
