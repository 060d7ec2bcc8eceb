"""Every attribution as a coloured cell."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap

from mistic_lab.arrays import BoolArray, IntArray
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.plots.colours import colour_bar, colouring, overridden
from mistic_lab.plots.layout import Layout, line_height
from mistic_lab.plots.style import Options, axes_or_new, plain
from mistic_lab.views.attribution import order as attributions
from mistic_lab.views.attribution.clustering import Clustering, cluster_rows
from mistic_lab.views.labels import format_label, row_names, shorten_all
from mistic_lab.wording import count_of

# A figure has no more lines of pixels than this.
_MOST_MARKED_ROWS = 1000
# A new figure, in inches.
_MARGINS, _COLUMN, _WIDEST, _TREE, _HEIGHT = 4.5, 0.22, 11, 1, 5.2


def heatmap(
    result: IntegratedGradientsResult,
    ax: Axes | None = None,
    target: Any = None,
    cmap: str | Colormap = "coolwarm",
    center: float = 0.0,
    cluster: bool = False,
    imshow_kwargs: Options = None,
    target_cmap: str | Colormap | None = None,
    attribution_colorbar_kwargs: Options = None,
    target_colorbar_kwargs: Options = None,
    target_strip_width: float = 0.1,
    strip_pad: float = 0.04,
    colorbar_width: float = 0.16,
    colorbar_pad: float = 0.08,
    colorbar_gap: float = 0.06,
    dendrogram_width: float = 0.75,
    dendrogram_pad: float = 0.04,
    dendrogram_linewidth: float = 0.8,
    dendrogram_kwargs: Options = None,
    *,
    rows: IntArray | None = None,
) -> Axes:
    """Draw a line of cells for each row, with the most important feature on the left.

    The strip, the tree and the colour bars all stay inside the room that ``ax`` had.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw; by default, in a new figure.
    target : array-like, optional
        A label or number for each row, in place of the result's. It colours the strip and,
        unless ``cluster`` is set, sorts the rows.
    cmap, target_cmap : str or Colormap
        The colours of the cells and of the strip.
    center : float
        The attribution that gets the middle colour.
    cluster : bool
        Put rows that are explained alike together, and draw their tree.
    imshow_kwargs, attribution_colorbar_kwargs, target_colorbar_kwargs, dendrogram_kwargs : dict
        Handed to ``imshow``, to ``colorbar`` for each bar, and to SciPy's ``dendrogram``.
    target_strip_width, colorbar_width, dendrogram_width : float
        In inches.
    strip_pad, colorbar_pad, dendrogram_pad : float
        The inches between each part and its neighbour on the cells' side.
    colorbar_gap : float
        The inches between the two bars, which stand one above the other.
    dendrogram_linewidth : float
        In points.
    rows : array of int, optional
        The positions of the rows to draw, top to bottom, when ``cluster`` is not set.

    Returns
    -------
    Axes
        The one that holds the cells.
    """
    values = attributions.drawn_values(result)
    labels = attributions.target_scale(result, target)
    tree_options = dict(dendrogram_kwargs or {})
    tree = cluster_rows(values, **tree_options) if cluster else None
    if tree is not None:
        rows = tree.order
    elif rows is None:
        rows = np.argsort(np.zeros(len(values)) if labels is None else labels.numbers, stable=True)
    columns = attributions.largest_first(result.importance)

    width = min(_MARGINS + _COLUMN * len(columns), _WIDEST)
    ax = axes_or_new(ax, width + _TREE if cluster else width, _HEIGHT)
    before = [dendrogram_width, dendrogram_pad] if cluster else []
    before += [] if labels is None else [target_strip_width, strip_pad]
    layout = Layout(ax, before, [colorbar_pad, colorbar_width], colorbar_gap)
    limit = attributions.colour_limit(values, center)
    look = {"cmap": cmap, "vmin": center - limit, "vmax": center + limit, "aspect": "auto"}
    look |= {"interpolation": "nearest", "interpolation_stage": "data"}
    cells = ax.imshow(
        values[np.ix_(rows, columns)],
        **{**overridden(look, imshow_kwargs), **(imshow_kwargs or {})},
    )
    _name_rows(layout, result, rows)
    names = [format_label(result.feature_names[column]) for column in columns]
    layout.name_ticks("x", names, max(layout.width - sum(before) - 2, 0.3 * layout.width))
    words = f"Attributions to the {result.description}, against {result.reference_words}"
    title = layout.wrapped(words, 0.8 * layout.width)
    ax.set_title(title, fontsize="medium")

    bar = layout.beside(2, "attribution bar", "whole" if labels is None else "upper")
    colour_bar(cells, bar, "Attribution", options=attribution_colorbar_kwargs)
    leftmost = ax
    if labels is not None:
        leftmost = layout.beside(-2, "target strip", bare=True)
        shades = {"aspect": "auto", "interpolation": "nearest", **colouring(labels, target_cmap)}
        strip = leftmost.imshow(labels.numbers[rows, None], **shades)
        bar = layout.beside(2, "target bar", "lower")
        colour_bar(strip, bar, "Target", labels.categories, target_colorbar_kwargs)
    if tree is not None:
        leftmost = layout.beside(-len(before), "dendrogram", bare=True)
        coloured = any("color" in option for option in tree_options)
        _draw_tree(leftmost, tree, tree.colours if coloured else "0.35", dendrogram_linewidth)
    note = attributions.failure_note(result) or count_of(len(rows), "row")
    if (gaps := result.imputed[np.ix_(rows, columns)]).any():
        note += "; dots mark imputed cells"
        _mark(ax, gaps, 72 * 0.7 * min(layout.height / len(rows), layout.width / len(columns)))
    leftmost.set_ylabel(layout.wrapped(note, 0.5 * layout.height))
    return layout.fit()


def _name_rows(layout: Layout, result: IntegratedGradientsResult, rows: IntArray) -> None:
    """Write the rows' labels on the right, if there is room for all."""
    ax = layout.ax
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set_yticks([])
    if len(rows) * line_height() < 0.7 * layout.height:
        names = [
            plain(name) for name in shorten_all(np.take(row_names(result.row_labels), rows), 14)
        ]
        ax.set_yticks(range(len(rows)), names, fontsize="small")
        ax.yaxis.tick_right()
        layout.clear_right_labels()


def _mark(ax: Axes, cells: BoolArray, cell_points: float) -> None:
    every = -(-len(cells) // _MOST_MARKED_ROWS)
    down, across = np.nonzero(cells[::every])
    size = np.clip(0.4 * cell_points, 0.8, 3)
    ax.plot(across, every * down, "o", color="0.15", ms=size, mew=0, scalex=False, scaley=False)


def _draw_tree(ax: Axes, tree: Clustering, colours: Any, linewidth: float) -> None:
    links = list(np.stack([tree.heights, tree.places], axis=-1))
    ax.add_collection(LineCollection(links, colors=colours, linewidths=linewidth))
    ax.set(xlim=(1.03 * attributions.colour_limit(tree.heights), 0), ylim=(len(tree.order), 0))
