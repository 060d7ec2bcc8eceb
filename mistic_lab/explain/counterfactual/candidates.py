"""Candidate counterfactuals, each a box with the best point found in it, and their rounding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.problems import Batch, Problems, leaders
from mistic_lab.explain.counterfactual.ruler import Ruler

_BRANCHES = 4
_SINGLY = 6  # the last columns are branched on one at a time, coarsest first
# A branch is dropped unless it could shorten the best round answer by more than this share.
_WORTHWHILE = 0.02


@dataclass(frozen=True)
class Candidates(Batch):
    """``shortfall`` is 0 where the point reaches its level; ``owners`` index the problems."""

    owners: IntArray
    low: FloatArray
    high: FloatArray
    points: FloatArray
    shortfall: FloatArray
    distance: FloatArray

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

    def boxed(self, problems: Problems) -> Problems:
        """Return a problem for each candidate: its row's, within its box."""
        return replace(problems[self.owners], low=self.low, high=self.high)

    def solved(self, boundary: Boundary, problems: Problems, anchored: bool = False) -> Self:
        """Search each box, with the present points as hints."""
        mine = self.boxed(problems)
        points, shortfall = boundary.nearest(mine, self.points, anchored)
        distance = np.linalg.norm(points - mine.origin, axis=1)
        return replace(self, points=points, shortfall=shortfall, distance=distance)


def rounded(
    boundary: Boundary, problems: Problems, candidates: Candidates, ruler: Ruler
) -> Candidates:
    """Return each row's best candidate with round changed numbers, by branch and bound."""

    def fractional(some: Candidates) -> BoolArray:
        return np.asarray((some.points != problems.origin[some.owners]) & (some.low < some.high))

    def pinned(some: Candidates, cells: BoolArray, values: FloatArray) -> Candidates:
        values = np.clip(values, some.low, some.high)
        low, high = np.where(cells, values, some.low), np.where(cells, values, some.high)
        return replace(some, low=low, high=high)

    done = candidates[:0]
    while True:
        candidates = candidates[candidates.reached]
        unfinished = fractional(candidates).any(axis=1)
        done = (done + candidates[~unfinished]).best(1)
        bar = (1 - _WORTHWHILE) * done.shortest(len(problems))[candidates.owners]
        parents = candidates[unfinished & (candidates.distance < bar)].best(_BRANCHES)
        if not len(parents):
            return done
        cells, (below, above) = fractional(parents), ruler.around(parents.points)
        nearest = np.where(parents.points - below < above - parents.points, below, above)
        uphill = boundary.slopes(parents.points, problems, parents.owners)[1] > 0
        places = np.argsort(np.argsort(np.where(cells, below - above, 1), axis=1), axis=1)
        # Beyond a few columns, a share of them is settled in each round, which bounds the rounds.
        settled = places <= np.maximum(cells.sum(axis=1, keepdims=True) - _SINGLY, 0) // 3
        # Rounding everything at once gives answers early, and these cut off most branches.
        children = (
            pinned(parents, cells, np.where(uphill, above, below))
            + pinned(parents, cells, nearest)
            + pinned(parents, settled, np.where(places == 0, below, nearest))
            + pinned(parents, settled, np.where(places == 0, above, nearest))
        )
        candidates = children.distinct().solved(boundary, problems)
