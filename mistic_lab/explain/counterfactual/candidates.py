"""Candidate counterfactuals: each is a box for one row, with the best point found in it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.explain.counterfactual.boundary import Boundary, Problems, leaders


@dataclass(frozen=True)
class Candidates:
    """``shortfall`` is 0 where the point reaches its level; ``owners`` index the problems."""

    owners: IntArray
    low: FloatArray
    high: FloatArray
    points: FloatArray
    shortfall: FloatArray
    distance: FloatArray

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, item.name)[rows] for item in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, item.name), getattr(other, item.name)) for item in fields(self))
        return type(self)(*(np.concatenate(pair) for pair in pairs))

    @property
    def reached(self) -> BoolArray:
        return np.asarray(self.shortfall == 0)

    @property
    def cost(self) -> FloatArray:
        """Orders those that reach the level by distance, and then the rest by shortfall."""
        return np.where(self.reached, -1 / (self.distance + 1e-300), self.shortfall)

    def best(self, count: int) -> Self:
        """Keep the best few for each row."""
        return self[leaders(self.owners, self.cost, count)]

    def shortest(self, num_rows: int) -> FloatArray:
        """Return each row's least distance that reaches the level, or infinity."""
        distances = np.full(num_rows, np.inf)
        np.minimum.at(distances, self.owners[self.reached], self.distance[self.reached])
        return distances

    def distinct(self) -> Self:
        """Drop each box that repeats an earlier one of its row."""
        keys = np.ascontiguousarray(np.column_stack([self.owners, self.low, self.high]))
        whole_rows = keys.view(np.dtype((np.void, keys.itemsize * keys.shape[1])))
        return self[np.sort(np.unique(whole_rows, return_index=True)[1])]

    def solved(self, boundary: Boundary, problems: Problems, anchored: bool = False) -> Self:
        """Search each box, with the present points as hints."""
        mine = replace(problems[self.owners], low=self.low, high=self.high)
        points, shortfall = boundary.nearest(mine, self.points, anchored)
        distance = np.linalg.norm(points - mine.origin, axis=1)
        return replace(self, points=points, shortfall=shortfall, distance=distance)
