"""Each feature's training distribution, coarse enough to publish."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.weights import places_at, relative_weights

_SLICES = 32
_SMALLEST_SLICE = 5


@dataclass(frozen=True, eq=False)
class Marginals:
    """A population in which each feature takes one of a few values, whatever the others take.

    A number's values are the means of equal slices between its quantiles. A slice has five rows or
    more, so none gives away one row's value.

    Attributes
    ----------
    points : ndarray of shape (values, encoded columns)
    shares : ndarray of shape (values, features)
        How likely a feature is to take its columns of each point. Each column sums to 1.
    """

    points: FloatArray
    shares: FloatArray

    @classmethod
    def learn(
        cls, space: FeatureSpace, encoded: FloatArray, weights: FloatArray | None = None
    ) -> Self:
        """Summarise encoded training rows, or the population that their weights stand for."""
        count = len(encoded)
        slices = max(1, min(_SLICES, count // _SMALLEST_SLICE))
        # A last, blank point stands for the categories that were too rare to get a column.
        depth = max(slices, *(feature.width + 1 for feature in space.features))
        points, shares = np.zeros((depth, encoded.shape[1])), np.zeros((depth, len(space.features)))
        edges = np.arange(slices + 1) * count // slices
        weights, order = relative_weights(weights, count), np.argsort(encoded, axis=0)
        ordered = np.take_along_axis(encoded, order, axis=0)
        sizes = np.add.reduceat(weights[order], edges[:-1])
        points[:slices] = np.add.reduceat(ordered * weights[order], edges[:-1]) / sizes
        shares[:slices] = sizes[:, space.starts] / count
        for position, (feature, span) in enumerate(zip(space.features, space.spans, strict=True)):
            if isinstance(feature, Categorical):
                points[:, span] = feature.weight * np.eye(depth, feature.width)
                codes = np.column_stack([encoded[:, span] != 0, np.ones(count)]).argmax(axis=1)
                shares[:, position] = np.bincount(codes, weights, depth) / count
        return cls(points, shares)

    def sample(self, space: FeatureSpace, count: int) -> FloatArray:
        """Make up encoded rows, by a fixed draw in which each value has its share of them."""
        levels = (np.arange(count) + 0.5) / count
        picks = np.column_stack([places_at(shares, levels) for shares in self.shares.T])
        picks = np.random.default_rng(0).permuted(picks, axis=0)
        return np.take_along_axis(self.points, picks[:, space.owner], axis=0)

    def subset(self, features: IntArray, columns: IntArray) -> Self:
        return type(self)(self.points[:, columns], self.shares[:, features])
