"""The nearest point, inside a box, at which an output reaches a level."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.explain.counterfactual.local_search import Rounds, solve
from mistic_lab.explain.counterfactual.problems import BLOCK_CELLS, Problems, unit
from mistic_lab.explain.counterfactual.surface import Surface

# How many nearby support vectors guide each search. With few columns a boundary folds more and a
# start costs less, so each guide is a start too; with more, only the nearest few are.
_GUIDES, _FEW_COLUMNS, _NEAREST_GUIDES = 12, 12, 4
# How often a solution is probed for a nearer one, and how far inside its own distance.
_LOOKS, _JUST_INSIDE = 3, 0.98
# On a folded boundary: how often and in how many directions it is probed, and at what shares of
# the best distance.
_SWEEPS, _RAYS = 6, 256
_SHELLS = np.array([0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.97])
# How far each ray strays from the best direction: half stay near it, and half go anywhere.
_STRAYING = np.r_[np.geomspace(0.03, 1, _RAYS // 2), np.full(_RAYS // 2, 100)]
# A one-class model's free support vectors lie on its boundary, give or take the solver's
# tolerance and this share of the outputs' range. They count as beyond it.
_SOLVER_TOLERANCE, _NEARLY_BEYOND = 1e-3, 1e-2


@dataclass(frozen=True, eq=False)
class Boundary(Surface):
    """Searches one output's level sets from several starts, and probes for nearer points."""

    rounds: ClassVar[Rounds] = ((2, 5), (2, 3), (2, 2), (4, 1), (100, 1))

    def nearest(
        self, problems: Problems, hints: FloatArray | None = None, anchored: bool = True
    ) -> tuple[FloatArray, FloatArray]:
        """Solve each problem, starting from its origin, its hint and some nearby anchors.

        Returns the points, and by how much each falls short of its level: exactly 0 on success.
        A problem that failed gets the point that came closest to the level.
        """
        points = problems.clip(problems.origin)
        shortfall = np.maximum(-self.gaps(points, problems), 0)
        if not len(self.anchors):
            return points, shortfall
        unsolved = np.flatnonzero((shortfall > 0) & (problems.low < problems.high).any(axis=1))
        cells = max(len(self.anchors), 2 * _GUIDES * points.shape[1])
        # Far from the data gradients underflow and polynomials overflow; such probes are rejected.
        with np.errstate(all="ignore"):
            for block in blocks(len(unsolved), cells, BLOCK_CELLS):
                rows = unsolved[block]
                some = problems[rows]
                seeds = [points[rows]] if hints is None else [points[rows], hints[rows]]
                guides = self._nearby_anchors(some) if anchored else []
                seeds.extend(
                    guides if points.shape[1] <= _FEW_COLUMNS else guides[:_NEAREST_GUIDES]
                )
                points[rows], shortfall[rows] = solve(
                    self, some, some.clip(np.stack(seeds)), self.rounds
                )
                if anchored:
                    solved = shortfall[rows] == 0
                    points[rows[solved]] = self._look_around(
                        some[solved], points[rows[solved]], np.stack(guides)[:, solved]
                    )
                    if self.folded:
                        points[rows[solved]] = self._sweep(some[solved], points[rows[solved]])
        return points, shortfall

    def _sweep(self, problems: Problems, points: FloatArray) -> FloatArray:
        """Probe the ball within each solution: all over, toward anchors, and beside the point."""
        count, width = points.shape
        rng, starts = np.random.default_rng(0), problems.clip(problems.origin)
        for block in blocks(count, _RAYS * len(_SHELLS) * width, 2 * BLOCK_CELLS):
            rows = np.arange(count)[block]
            nearby = np.argsort(cdist(starts[rows], self.anchors), axis=1)[:, : _RAYS // 4]
            toward = self.anchors[nearby.T] - starts[rows]
            for _ in range(_SWEEPS):
                some, (best, length) = problems[rows], unit(points[rows] - starts[rows])
                noise = unit(rng.normal(size=(_RAYS, 1, width)))[0]
                rays = np.concatenate([best + _STRAYING[:, None, None] * noise, toward])
                rays = unit(rays * (some.low < some.high))[0] * length[:, None]
                probes = some.clip(starts[rows] + np.concatenate(np.multiply.outer(_SHELLS, rays)))
                beyond = self._probed(probes, problems, rows) > 0
                if not len(hit := np.flatnonzero(beyond.any(axis=0))):
                    break
                # The shells run outward, so the first probe beyond the level is a nearest one.
                seeds = np.stack([starts[rows[hit]], probes[beyond.argmax(axis=0)[hit], hit]])
                rows, toward = rows[hit], toward[:, hit]
                self._improve(problems, points, rows, seeds)
        return points

    def _probed(self, probes: FloatArray, problems: Problems, rows: IntArray) -> FloatArray:
        """Return the gaps at probes of shape (probes, rows, columns)."""
        gaps = self.gaps(np.concatenate(probes), problems, np.tile(rows, len(probes)))
        return gaps.reshape(len(probes), len(rows))

    def _improve(
        self, problems: Problems, points: FloatArray, rows: IntArray, seeds: FloatArray
    ) -> None:
        """Solve some problems again from new seeds, and keep the points that are nearer."""
        found, origin = solve(self, problems[rows], seeds, self.rounds)[0], problems.origin[rows]
        closer = unit(found - origin)[1] < unit(points[rows] - origin)[1]
        points[rows[closer]] = found[closer]

    def _look_around(
        self, problems: Problems, points: FloatArray, guides: FloatArray
    ) -> FloatArray:
        """Improve on local solutions: whatever is beyond the level at less than their distance."""
        rows = np.arange(len(problems))
        directions = unit(problems.clip(guides) - problems.clip(problems.origin))[0]
        directions = np.concatenate([directions, -directions])
        for _ in range(_LOOKS):
            some = problems[rows]
            starts = some.clip(some.origin)
            radius = _JUST_INSIDE * unit(points[rows] - starts)[1]
            probes = some.clip(starts + radius[:, None] * directions[:, rows])
            gaps = self._probed(probes, problems, rows)
            hit = np.flatnonzero(gaps.max(axis=0) > 0)
            if not len(hit):
                break
            seeds = np.stack([starts[hit], probes[gaps.argmax(axis=0)[hit], hit]])
            rows = rows[hit]
            self._improve(problems, points, rows, seeds)
        return points

    def _nearby_anchors(self, problems: Problems) -> list[FloatArray]:
        """Choose anchors at or beyond each level, nearest first, and then the least short."""
        gaps = problems.side[:, None] * (self.anchor_outputs - problems.level[:, None])
        distances = cdist(problems.origin, self.anchors)
        beyond = gaps > -_NEARLY_BEYOND * self.spread - _SOLVER_TOLERANCE * min(self.scale, 2)
        order = np.where(beyond, -1 / distances, -gaps)
        return list(self.anchors[np.argsort(order, axis=1)[:, :_GUIDES].T])
