"""Counterfactuals: how far features move on average, and for one row."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from mistic_lab.explain import BoundaryCounterfactualResult
from mistic_lab.plots.colours import points
from mistic_lab.plots.layout import Layout
from mistic_lab.plots.style import Options, axes_or_new, list_height, merged, tidy
from mistic_lab.views import palette
from mistic_lab.views.counterfactual.moves import Moves, mean_moves, row_moves


def counterfactual_summary_plot(
    result: BoundaryCounterfactualResult,
    ax: Axes | None = None,
    model_index: int | None = None,
    max_features: int | None = 20,
    bar_kwargs: Options = None,
) -> Axes:
    """Draw each feature's mean absolute move, over the searches that succeeded.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    model_index : int, optional
        One ensemble member, instead of the mean of all.
    max_features : int or None
        Keep this many of the largest moves.
    bar_kwargs : dict, optional
        Handed to ``barh``.
    """
    moves = mean_moves(result, model_index, max_features)
    ax = axes_or_new(ax, 6, list_height(len(moves.names)))
    look = merged({"height": 0.66, "color": palette.BLUE}, bar_kwargs, Rectangle)
    ax.barh(range(len(moves.names)), moves.ends, **look)
    return _labelled(ax, moves).fit()


def counterfactual_sample_plot(
    result: BoundaryCounterfactualResult,
    sample_index: int,
    ax: Axes | None = None,
    model_index: int | None = None,
    max_features: int | None = 10,
    original_kwargs: Options = None,
    counterfactual_kwargs: Options = None,
    line_kwargs: Options = None,
) -> Axes:
    """Join a row's observed values to its counterfactual ones, the largest move first.

    Features in different units share a standardised axis; the real values stand on the right.

    Parameters
    ----------
    sample_index : int
        The row's position. A row with no counterfactual is an error.
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    model_index : int, optional
        One ensemble member, instead of the mean of those that succeeded.
    max_features : int or None
        Keep this many of the largest moves.
    original_kwargs, counterfactual_kwargs : dict, optional
        Handed to ``scatter`` for each end.
    line_kwargs : dict, optional
        Handed to ``hlines``.
    """
    moves = row_moves(result, sample_index, model_index, max_features)
    ax = axes_or_new(ax, 6.5, list_height(len(moves.names) + 1))
    lines = np.arange(len(moves.names), dtype=np.float64)
    look = merged({"color": "0.7", "zorder": 0.5}, line_kwargs, LineCollection)
    ax.hlines(lines, moves.starts, moves.ends, **look)
    observed = {"c": palette.BLUE, "s": 44, "alpha": 1, "label": "Observed"}
    moved = {"c": palette.ORANGE, "s": 26, "alpha": 1, "marker": "D", "label": "Counterfactual"}
    points(ax, moves.starts, lines, observed, original_kwargs)
    points(ax, moves.ends, lines, moved, counterfactual_kwargs)
    layout = _labelled(ax, moves)
    layout.captions(moves.captions)
    tight = {"handletextpad": 0, "columnspacing": 0.6, "borderaxespad": 0, "borderpad": 0.1}
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, **tight)
    ax.set_title(layout.wrapped(moves.title), fontsize="medium", pad=20)
    return layout.fit()


def _labelled(ax: Axes, moves: Moves) -> Layout:
    layout = Layout(tidy(ax))
    layout.name_ticks("y", moves.names, 0.85 * layout.height)
    ax.set_xlabel(layout.wrapped(moves.axis))
    ax.set_title(layout.wrapped(moves.title), fontsize="small")
    return layout
