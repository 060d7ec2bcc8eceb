"""The boundaries of a search for real rows: a rough one, and one that keeps among the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.candidates import Candidates
from mistic_lab.explain.counterfactual.local_search import bisect, climb, slide
from mistic_lab.explain.counterfactual.problems import Problems
from mistic_lab.model.region import Region

_CLIMBS = 6  # steps in which a candidate may try to reach its level
_CORNER = 3e-3  # the share of the outputs' range over which two conditions are joined smoothly
_HALVINGS = 2  # of the way back from a candidate to its row, before it slides


@dataclass(frozen=True)
class SparseProblems(Problems):
    """Problems with more conditions.

    Attributes
    ----------
    radius : ndarray of shape (rows,)
        How far out in the region the answer may lie.
    filling : ndarray of shape (rows, columns)
        What to add to a point, so that its missing cells fit it.
    taken : ndarray of bool, shape (rows, answers, variables)
        What earlier answers moved. A new one may not move all that one of them did.
    """

    radius: FloatArray
    filling: FloatArray
    taken: BoolArray


@dataclass(frozen=True, eq=False)
class RoughBoundary(Boundary):
    """Searches on a budget. Its points will be rounded, so they need not lie on the level."""

    rounds = ((16, 1),)

    def nearest(
        self, problems: Problems, hints: FloatArray | None = None, anchored: bool = True
    ) -> tuple[FloatArray, FloatArray]:
        """Unless ``anchored``, only climb from the hints until they are past the level."""
        if anchored or hints is None:
            return super().nearest(problems, hints)
        with np.errstate(all="ignore"):
            points, gaps = climb(
                self, problems.clip(hints), problems, np.arange(len(hints)), _CLIMBS
            )
        return points, np.maximum(-gaps, 0)

    def tightened(self, some: Candidates, problems: Problems) -> Candidates:
        """Bring candidates that are past their levels nearer to their rows."""
        mine, rows = some.boxed(problems), np.arange(len(some))
        with np.errstate(all="ignore"):
            safe = bisect(self, mine.clip(mine.origin), some.points, mine, rows, _HALVINGS)
            if self.folded:
                points = self.nearest(mine, safe)[0]
            else:
                points = slide(self, safe, mine, rows, self.rounds)[1]
        return replace(some, points=points, distance=np.linalg.norm(points - mine.origin, axis=1))


@dataclass(frozen=True, eq=False)
class PlausibleBoundary(RoughBoundary):
    """The edge of the points that both reach a level and lie within a region.

    The two gaps a and b join as a + b - |(a, b)|, which is smooth, and positive where both are.
    """

    region: Region

    def gaps(self, points: FloatArray, problems: Any, rows: Any = ...) -> FloatArray:
        distances = self.region.distances(points + problems.filling[rows])
        room = self.spread * (1 - distances / problems.radius[rows])
        gaps = super().gaps(points, problems, rows)
        return np.asarray(gaps + room - self._length(gaps, room))

    def slopes(
        self, points: FloatArray, problems: Any, rows: Any = ...
    ) -> tuple[FloatArray, FloatArray]:
        distances, outward = self.region.slopes(points + problems.filling[rows])
        rate = self.spread / problems.radius[rows]
        gaps, gradient = super().slopes(points, problems, rows)
        room = self.spread - rate * distances
        length = self._length(gaps, room)
        gradient *= (1 - gaps / length)[:, None]
        return gaps + room - length, gradient - outward * (rate * (1 - room / length))[:, None]

    def _length(self, gaps: FloatArray, room: FloatArray) -> FloatArray:
        # The last term rounds the corner where both are 0.
        return np.asarray(np.sqrt(gaps**2 + room**2 + (_CORNER * self.spread) ** 2) + 1e-300)
