"""Where the training rows lie, in summaries that hold no row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.cluster.vq import vq

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks, sampled_positions
from mistic_lab.svm.centres import Centres
from mistic_lab.tables.features import Numeric

FEWEST_ROWS = 10  # in a cluster
_MOST_CLUSTERS = 8
_MOST_AXES = 30
_FOLDS = 4
# Added to every variance, as a share of a column's: no correlation counts as exact.
_RIDGE = 0.01
# A column's scale is at least this share of its range, or a rare value would count as dozens.
_RANGE_SHARE = 1 / 8
# The shares of rows that lie within the usual, the rare and the extreme distance.
_USUAL, _RARE, _EXTREME = 0.9, 0.98, 0.999
# Far is beyond extreme by this factor, and by more with few rows, which understate the extreme.
_FAR_FACTOR, _FEW_ROWS_FACTOR = 1.3, 10
# An axis needs so many rows, and a cluster as many for each column and at least the second number.
_ROWS_AN_AXIS, _ROWS_A_CLUSTER = 5, 50
# Limits on the work: the cells of the axes, of the sample of rows, and of one block of distances.
_AXIS_CELLS, _SAMPLE_CELLS, _BLOCK_CELLS = 60_000, 100_000, 1 << 15
_SMALLEST_SAMPLE, _LARGEST_SAMPLE = 300, 3000
# The rounds of k-means and of conjugate gradients, and the step by which those find a curvature.
_ROUNDS, _PROBE = 8, 1e-4


@dataclass(frozen=True, eq=False)
class Region:
    """A few Gaussian clusters of the panel's encoded columns, and how its cells are written.

    A row's distance is Mahalanobis's to the nearest cluster, with a handicap for a thin one.

    Attributes
    ----------
    centre, scale : ndarray of shape (columns,)
    axes : ndarray of shape (axes, columns)
        The leading principal axes, along which the clusters are described.
    remainder : float
        The variance in every other direction.
    means, whiteners, handicaps : ndarray
        For each cluster: its mean, the inverse Cholesky factor of its covariance, and what is
        added to a squared distance from it.
    usual, rare, far : float
        Distances that 10% of the training rows exceed, 2% of new rows, and next to none.
    count : int
        How many rows it describes.
    decimals, levels : mapping
        By feature: the decimal places that its numbers have, and its values if it has only a few.
    codes : mapping
        By feature: a value apart from the others that many rows have, such as 0 for "unknown".
    cores : mapping
        By feature, for those with a code or a stray value: round ends of the others' range.
    dummies : tuple of tuple
        Sets of yes/no columns that spell one category, commonest first. Some may lie outside
        the panel, and None is the reference category, in which all are off.
    """

    centre: FloatArray
    scale: FloatArray
    axes: FloatArray
    remainder: float
    means: FloatArray
    whiteners: FloatArray
    handicaps: FloatArray
    usual: float = np.inf
    rare: float = np.inf
    far: float = np.inf
    count: int = 0
    decimals: Mapping[Hashable, int] = field(default_factory=dict)
    levels: Mapping[Hashable, tuple[float, ...]] = field(default_factory=dict)
    codes: Mapping[Hashable, float] = field(default_factory=dict)
    cores: Mapping[Hashable, tuple[float, float]] = field(default_factory=dict)
    dummies: tuple[tuple[Hashable, ...], ...] = ()

    @classmethod
    def of(cls, encoded: FloatArray) -> Self | None:
        """Describe some rows, unless they are too few. The cost has a cap, however many."""
        if len(encoded) < FEWEST_ROWS:
            return None
        rows = encoded[sample_of(*encoded.shape)]
        spread = np.maximum(rows.std(axis=0), _RANGE_SHARE * np.ptp(encoded, axis=0))
        scale = np.asarray(2 ** np.round(np.log2(np.where(spread > 0, spread, 1))), np.float64)
        labels = _clusters((rows - rows.mean(axis=0)) / scale)
        whole = cls._fitted(rows, scale, labels)
        # Rows lie closer to clusters that they shaped than new rows do, so each is held out.
        folds, distances = np.empty(len(rows), np.intp), np.empty(len(rows))
        folds[np.argsort(labels, kind="stable")] = np.arange(len(rows)) % _FOLDS
        for out in folds == np.arange(_FOLDS)[:, None]:
            part = cls._fitted(rows[~out], scale, labels[~out])
            distances[out] = replace(part, handicaps=whole.handicaps).distances(rows[out])
        rare, extreme = np.quantile(distances, [_RARE, _EXTREME]).tolist()
        usual = min(float(np.quantile(whole.distances(rows), _USUAL)), rare)
        far = (_FAR_FACTOR + _FEW_ROWS_FACTOR / len(rows)) * extreme + 1
        return replace(whole, usual=usual, rare=rare, far=far, count=len(encoded))

    @classmethod
    def _fitted(cls, rows: FloatArray, scale: FloatArray, labels: IntArray) -> Self:
        centre, (count, width) = rows.mean(axis=0), rows.shape
        rows = (rows - centre) / scale
        rank = min(width, _MOST_AXES, count // _ROWS_AN_AXIS, _AXIS_CELLS // width + 1)
        if width <= count:
            axes = np.linalg.eigh(rows.T @ rows)[1][:, -rank:].T
        else:
            axes = np.linalg.qr(rows.T @ np.linalg.eigh(rows @ rows.T)[1][:, -rank:])[0].T
        scores = rows @ axes.T
        left = (np.vdot(rows, rows) - np.vdot(scores, scores)) / count / max(width - rank, 1)
        members = [scores[labels == label] for label in range(labels.max() + 1)]
        means, sizes = np.array([own.mean(axis=0) for own in members]), np.bincount(labels)
        scatter = [(own - mean).T @ (own - mean) for own, mean in zip(members, means, strict=True)]
        # Each cluster borrows some rows' worth of the overall shape.
        borrowed = rank + 2
        covariances = np.array(scatter) + borrowed * scores.T @ scores / count
        covariances /= (sizes + borrowed)[:, None, None]
        factors = np.linalg.cholesky(covariances + _RIDGE * np.eye(rank))
        handicaps = 2 * (np.log(np.einsum("kii->ki", factors)).sum(axis=1) - np.log(sizes))
        return cls(
            centre=centre,
            scale=scale,
            axes=np.ascontiguousarray(axes),
            remainder=float(left + _RIDGE),
            means=means,
            whiteners=np.linalg.inv(factors),
            handicaps=handicaps - handicaps.min(),
        )

    def distances(self, encoded: FloatArray) -> FloatArray:
        """Return how far out each row lies."""
        squared = np.empty(len(encoded))
        for rows in blocks(len(encoded), self.means.size, _BLOCK_CELLS):
            squared[rows] = self._nearest(encoded[rows])[0]
        return np.sqrt(squared)

    def slopes(self, encoded: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return `distances` and their gradients."""
        squared, nearest, whitened, rest = self._nearest(encoded)
        pulls = np.empty(whitened.shape[1:])
        for cluster, whitener in enumerate(self.whiteners):
            pulls[nearest == cluster] = whitened[cluster, nearest == cluster] @ whitener
        distances = np.sqrt(squared) + 1e-12
        gradients = (pulls @ self.axes + rest / self.remainder) / self.scale
        return distances, gradients / distances[:, None]

    def _nearest(self, encoded: FloatArray) -> tuple[FloatArray, IntArray, FloatArray, FloatArray]:
        rows = (encoded - self.centre) / self.scale
        scores = rows @ self.axes.T
        rest = rows - scores @ self.axes
        whitened = (scores - self.means[:, None]) @ self.whiteners.swapaxes(1, 2)
        squared = np.einsum("knj,knj->nk", whitened, whitened) + self.handicaps
        total = squared.min(axis=1) + np.einsum("nj,nj->n", rest, rest) / self.remainder
        return total, squared.argmin(axis=1), whitened, rest

    def completed(self, encoded: FloatArray, missing: BoolArray) -> FloatArray:
        """Give missing columns the values that fit their row best, by conjugate gradients.

        A median that fills a gap may be at odds with the row, which is no fault of the row's.
        """
        gappy = missing.any(axis=1)
        if not gappy.any():
            return encoded
        rows, free = encoded[gappy], missing[gappy]

        def pull(points: FloatArray) -> FloatArray:
            distances, gradients = self.slopes(points)
            return np.asarray(-gradients * distances[:, None] * free)

        start, direction, before = self.distances(rows), np.zeros(rows.shape), np.inf
        for _ in range(_ROUNDS):
            force = pull(rows)
            size = (force * force).sum(axis=1, keepdims=True) + 1e-12
            direction, before = force + size / before * direction, size
            bend = ((force - pull(rows + _PROBE * direction)) * direction).sum(axis=1) / _PROBE
            rows = rows + size / np.where(bend > 1e-12, bend, np.inf)[:, None] * direction
        filled = encoded.copy()
        filled[gappy] = np.where((self.distances(rows) < start)[:, None], rows, encoded[gappy])
        return filled


def usual_range(feature: Numeric, region: Region | None) -> tuple[float, float]:
    """Return a number's training range, without its code and its stray values."""
    return (region.cores if region else {}).get(feature.name, (feature.low, feature.high))


def usual_levels(feature: Numeric, region: Region | None) -> tuple[float, ...]:
    """Return a number's training values, if it has only a few."""
    return region.levels.get(feature.name, ()) if region else ()


def sample_of(count: int, width: int) -> IntArray:
    """Choose the rows that a summary is learned from: all, unless the table is large."""
    most = min(max(_SAMPLE_CELLS // width, _SMALLEST_SAMPLE), _LARGEST_SAMPLE)
    return sampled_positions(count, most)


def _clusters(rows: FloatArray) -> IntArray:
    """Label rows by k-means. A cluster that is too small joins its neighbours."""
    count = min(len(rows) // max(_ROWS_A_CLUSTER, _ROWS_AN_AXIS * rows.shape[1]), _MOST_CLUSTERS)
    if count < 2:
        return np.zeros(len(rows), dtype=np.intp)
    order = np.argsort(rows @ np.linalg.eigh(rows.T @ rows)[1][:, -1], kind="stable")
    centres = np.array([rows[part].mean(axis=0) for part in np.array_split(order, count)])
    for _ in range(_ROUNDS):
        labels = vq(rows, centres, check_finite=False)[0]
        used = centres[np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS)]
        centres = Centres.of(rows, labels, FEWEST_ROWS).points
    return np.asarray(vq(rows, used)[0], dtype=np.intp)
