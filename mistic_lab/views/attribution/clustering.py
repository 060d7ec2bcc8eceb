"""Rows ordered so that those explained alike lie together, and the tree that says why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import dendrogram, linkage, to_tree
from scipy.cluster.vq import vq
from scipy.spatial.distance import squareform
from sklearn.metrics import euclidean_distances

from mistic_lab.arrays import FloatArray, IntArray

# Exact clustering is quadratic, and no page has room for more leaves than this.
MAX_LEAVES = 500


@dataclass(frozen=True, eq=False)
class Clustering:
    """A dendrogram over the rows.

    Attributes
    ----------
    order : ndarray of int
        Row positions, top to bottom. Rows with gaps come last, outside the tree.
    places, heights : ndarray of shape (links, 4)
        The corners of each link: along the rows, where row i spans i to i + 1, and away from them.
    colours : list
        SciPy's colour for each link.
    """

    order: IntArray
    places: FloatArray
    heights: FloatArray
    colours: list[Any]


def cluster_rows(values: FloatArray, **dendrogram_kwargs: Any) -> Clustering:
    """Cluster by Ward's method. Past `MAX_LEAVES` rows, a leaf is a group of close rows.

    >>> cluster_rows(np.array([[0.0], [9.0], [1.0], [8.5]])).order
    array([1, 3, 0, 2])
    """
    complete = np.isfinite(values).all(axis=1)
    rows = np.flatnonzero(complete)
    if len(rows) < 2:
        no_links = np.empty((0, 4))
        return Clustering(np.argsort(~complete, kind="stable"), no_links, no_links, [])
    points = values[rows] - values[rows].mean(axis=0)
    anchors, leaf_of_row = _leaves(points)
    tree = linkage(squareform(euclidean_distances(anchors), checks=False), "ward")
    drawn = dendrogram(tree, **{**dendrogram_kwargs, "no_plot": True, "get_leaves": True})

    nodes = to_tree(tree, rd=True)[1]
    # A truncated tree's leaf has many.
    shown = [nodes[node].pre_order() for node in drawn["leaves"]]
    rank = np.argsort(np.concatenate(shown))
    counts = np.bincount(leaf_of_row, minlength=len(anchors))
    sizes = np.array([counts[tips].sum() for tips in shown])
    middles = np.cumsum(sizes) - sizes / 2
    # SciPy puts its leaves at 5, 15, 25, ...
    places = np.interp(drawn["icoord"], 5 + 10 * np.arange(len(shown)), middles)
    order = np.r_[rows[np.argsort(rank[leaf_of_row], kind="stable")], np.flatnonzero(~complete)]
    heights = np.reshape(drawn["dcoord"], (-1, 4))
    return Clustering(order, places.reshape(-1, 4), heights, drawn["color_list"])


def _leaves(points: FloatArray) -> tuple[FloatArray, IntArray]:
    if len(points) <= MAX_LEAVES:
        return points, np.arange(len(points))
    anchors = points[np.random.default_rng(0).choice(len(points), MAX_LEAVES, replace=False)]
    return anchors, vq(points, anchors, check_finite=False)[0]
