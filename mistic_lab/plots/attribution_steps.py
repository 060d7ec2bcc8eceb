"""One row's attributions as a waterfall."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from mistic_lab.checks import check_position
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.plots.layout import Layout, characters, room_of
from mistic_lab.plots.style import GUIDE, Options, axes_or_new, list_height, merged, tidy
from mistic_lab.views import palette
from mistic_lab.views.attribution.order import stand_ins
from mistic_lab.views.attribution.waterfall import STARTS, waterfalls
from mistic_lab.views.labels import (
    NAME_LIMIT,
    format_number,
    format_value,
    row_name,
    sentence_case,
    shorten,
)


def waterfall(
    result: IntegratedGradientsResult,
    sample_index: int,
    ax: Axes | None = None,
    max_features: int | None = 10,
    bar_kwargs: Options = None,
) -> Axes:
    """Draw the steps that lead from a row's reference to its output, the largest first.

    Parameters
    ----------
    sample_index : int
        The row's position. A row that was not explained is an error.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    max_features : int or None
        How many features get a step of their own. The rest share the last.
    bar_kwargs : dict, optional
        Handed to ``barh``.
    """
    limit = NAME_LIMIT if ax is None else max(characters(0.34 * room_of(ax)[0]), 10)
    row = check_position("sample_index", sample_index, len(result.values))
    title = f"Row {shorten(row_name(result.row_labels, row))}"
    if not result.found[row]:
        raise ValueError(f"{title} has no attributions: {result.status[row]}.")
    if result.toward is not None and len(set(result.toward)) > 1:
        title += f", toward {shorten(result.toward[row])}"
    steps = waterfalls(result.values[[row]], result.base_values[[row]], max_features)
    levels, changes = steps.levels[0], np.diff(steps.levels[0])
    columns, gaps, names = steps.features[0], result.imputed[row], []
    for column, stand_in in zip(columns, stand_ins(result, columns), strict=True):
        cell, mark = (stand_in, " (imputed)") if gaps[column] else (result.inputs[row, column], "")
        name = shorten(result.feature_names[column], limit)
        names.append(f"{name} = {shorten(format_value(cell), limit)}{mark}")
    ax = tidy(axes_or_new(ax, 6.5, list_height(len(levels) + 1)))
    layout = Layout(ax)

    lines = np.arange(len(levels))
    colours = np.where(changes > 0, palette.POSITIVE, palette.NEGATIVE)
    look = merged({"height": 0.66, "color": colours}, bar_kwargs, Rectangle)
    ax.barh(lines[1:], changes, left=levels[:-1], **look)
    ax.vlines(levels, lines, lines + 1, **GUIDE)
    ax.plot(levels[[0, -1]], [0, len(levels)], "o", color="0.2", markersize=5)
    ax.use_sticky_edges = False
    ax.margins(x=0.05)

    numbers = [format_number(change, signed=True) for change in changes]
    labels = [STARTS[result.reference], *names, *steps.rest, "Output"]
    layout.name_ticks("y", labels, 0.85 * layout.height, cut=False)
    layout.captions([format_number(levels[0]), *numbers, format_number(levels[-1])])
    ax.set_xlabel(layout.wrapped(sentence_case(result.description)))
    ax.set_title(layout.wrapped(title), fontsize="medium")
    return layout.fit()
