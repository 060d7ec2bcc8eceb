"""Colouring by a column of values, and the bar that explains it."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import AsinhNorm, Colormap, ListedColormap

from mistic_lab.arrays import FloatArray
from mistic_lab.plots.style import Options, merged, plain
from mistic_lab.views import palette
from mistic_lab.views.chart import round_ticks
from mistic_lab.views.labels import format_number, shorten_all
from mistic_lab.views.scales import Scale

# Past this many points a vector file is slow to open, and no sharper.
MAX_VECTOR_POINTS = 5000


def colouring(scale: Scale, cmap: str | Colormap | None) -> dict[str, Any]:
    """Return ``cmap`` and the limits for a scale: a band per category, grey for gaps."""
    count = len(scale.categories)
    chosen = colormaps.get_cmap(cmap or palette.SEQUENTIAL)
    low, high = (-0.5, count - 0.5) if count else scale.limits
    if count and cmap is None:
        chosen = ListedColormap(palette.category_colours(count))
    elif count:  # A short map lists distinct colours; a long one is a ramp.
        picks = np.arange(count) if count <= chosen.N <= 20 else np.linspace(0, 1, count)
        chosen = ListedColormap(chosen(picks))
    ends = {"vmin": low, "vmax": high}
    limits = {"norm": AsinhNorm(scale.knee, low, high)} if scale.knee else ends
    return {"cmap": chosen.with_extremes(bad=palette.MISSING), **limits}


def overridden(defaults: dict[str, Any], options: Options) -> dict[str, Any]:
    """Drop those of our colour arguments that matplotlib refuses beside the user's."""
    given, limits = set(options or ()), {"norm", "vmin", "vmax"}
    if given & {"color", "facecolor", "facecolors"}:
        return {key: defaults[key] for key in defaults.keys() - {"c", "cmap", *limits}}
    if given & {"norm", "c"}:
        return {key: defaults[key] for key in defaults.keys() - limits}
    if given & {"vmin", "vmax"}:
        return {key: defaults[key] for key in defaults.keys() - {"norm"}}
    return defaults


def points(
    ax: Axes, x: FloatArray, y: FloatArray, defaults: dict[str, Any], options: Options
) -> PathCollection:
    """Scatter points, smaller when they are many. One with a missing colour is still drawn."""
    crowded = len(x) > MAX_VECTOR_POINTS
    look = {"s": 5 if crowded else 16, "alpha": 0.85, "linewidths": 0, "rasterized": crowded}
    arguments = merged(overridden(look | defaults, options), options, PathCollection)
    return ax.scatter(x, y, plotnonfinite=True, **arguments)


def colour_bar(
    artist: Any, cax: Axes, label: str, categories: tuple[str, ...] = (), options: Options = None
) -> Colorbar:
    """Draw a bar whose ticks keep clear of its ends, where a neighbour's may be."""
    bar = cax.figure.colorbar(artist, **{"cax": cax, "label": plain(label), **(options or {})})
    bar.outline.set_visible(False)
    if bar.solids is not None:
        bar.solids.set_alpha(1)
    if {"ticks", "format"} & set(options or ()):
        return bar
    if categories:
        every = -(-len(categories) // 12)
        names = [plain(name) for name in shorten_all(categories, 18)]
        bar.set_ticks(range(0, len(names), every), labels=names[::every])
        bar.ax.invert_yaxis()
        bar.ax.tick_params(length=0)
    elif bar.ax.get_yscale() == "linear":
        low, high = bar.ax.get_ylim()
        ticks = round_ticks(low + 0.06 * (high - low), high - 0.06 * (high - low), 5)
        bar.set_ticks(ticks, labels=[format_number(tick, 6) for tick in ticks])
    return bar
