"""Columns that stand for the rest."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from mistic_lab.arrays import FloatArray, IntArray, blocks, unit_columns


def _most_central(points: FloatArray) -> int:
    """Return the point with the least total distance to all, in linear time."""
    # The exact medoid lies near the mean, so on wide tables only the nearest are tried.
    nearest = euclidean_distances(points, points.mean(axis=0, keepdims=True))[:, 0].argsort(
        kind="stable"
    )
    tried = np.sort(nearest[:512])
    parts = blocks(len(points), len(tried), 1 << 20)
    totals = np.sum(
        [euclidean_distances(points[tried], points[part]).sum(axis=1) for part in parts], axis=0
    )
    return int(tried[totals.round(6).argmin()])


def feature_medoids(X: FloatArray, count: int) -> IntArray:
    """Cluster the columns by k-medoids, started farthest-first from the most central one."""
    if count >= X.shape[1]:
        return np.arange(X.shape[1])
    points = np.ascontiguousarray(unit_columns(X).T)
    medoids = [_most_central(points)]
    gaps = np.full(len(points), np.inf)
    while len(medoids) < count:
        gaps = np.minimum(gaps, euclidean_distances(points, points[medoids[-1:]])[:, 0])
        gaps[medoids[-1]] = -1
        medoids.append(int(gaps.argmax()))
    for _ in range(20):
        cluster = euclidean_distances(points, points[medoids]).argmin(axis=1)
        cluster[medoids] = np.arange(count)
        clusters = [np.flatnonzero(cluster == k) for k in range(count)]
        previous, medoids = medoids, [int(c[_most_central(points[c])]) for c in clusters]
        if medoids == previous:
            break
    return np.sort(medoids)
