"""The nearest point, inside a box, at which an output reaches a level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks
from mistic_lab.explain.counterfactual.sliding import Slide, advance
from mistic_lab.explain.outputs import Output

# How many nearby support vectors guide each search. With few columns a boundary folds more and a
# start costs less, so each guide is a start too; with more, only the nearest few are.
_GUIDES, _FEW_COLUMNS, _NEAREST_GUIDES = 12, 12, 4
# How often a solution is probed for a nearer one, and how far inside its own distance.
_LOOKS, _JUST_INSIDE = 3, 0.98
# A boundary is folded if, at over a quarter of some support vectors, the gradient turns by more
# than 60 degrees within a step of half a column's spread.
_FOLD_PLACES, _FOLD_STEP, _FOLD_COSINE, _FOLDED_SHARE = 32, 0.5, 0.5, 0.25
# On a folded boundary: how often and in how many directions it is probed, and at what shares of
# the best distance.
_SWEEPS, _RAYS = 6, 256
_SHELLS = np.array([0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.97])
# How far each ray strays from the best direction: half stay near it, and half go anywhere.
_STRAYING = np.r_[np.geomspace(0.03, 1, _RAYS // 2), np.full(_RAYS // 2, 100)]
# A one-class model's free support vectors lie on its boundary, give or take the solver's
# tolerance and this share of the outputs' range. They count as beyond it.
_SOLVER_TOLERANCE, _NEARLY_BEYOND = 1e-3, 1e-2
# A climb aims past the level, since the slope flattens. It gives up where the level is this many
# steps away. A step that helps lets the next be longer, and one that does not, shorter.
_OVERSHOOT, _HOPELESS_STEPS, _LONGER, _SHORTER = 1.2, 1e3, 3, 0.25
# Halvings that bring a seed near the boundary, and that reach it to the last digit.
_ROUGH_HALVINGS, _EXACT_HALVINGS = 3, 80
# Newton steps onto the level, each at most a tenth of the data's size so that none runs away.
_LANDING_STEPS, _LANDING_PARTS = 12, 10
# Rounding error, as a share of the size of the output or of the data.
_ROUNDING = 1e-12
# The most cells in one block of work, which bounds the memory.
BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Batch:
    """Arrays of one length, which are indexed and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class Problems(Batch):
    """For each row: move least from ``origin``, within a box, to side * (output - level) >= 0."""

    origin: FloatArray
    low: FloatArray
    high: FloatArray
    side: FloatArray
    level: FloatArray

    def clip(self, points: FloatArray) -> FloatArray:
        return np.minimum(np.maximum(points, self.low), self.high)


@dataclass(frozen=True, eq=False)
class Boundary:
    """Searches one output's level sets."""

    output: Output
    # After this many evaluations, only that many of a problem's starts go on.
    rounds: ClassVar[tuple[tuple[int, int], ...]] = ((2, 5), (2, 3), (2, 2), (4, 1), (100, 1))

    @cached_property
    def anchors(self) -> FloatArray:
        """The support vectors: the places where the output is known to do something."""
        stacked = [each.support for each in self.output.machines]
        return stacked[0] if len(stacked) == 1 else np.unique(np.vstack(stacked), axis=0)

    @cached_property
    def _anchor_outputs(self) -> FloatArray:
        return self.output(self.anchors)

    @cached_property
    def scale(self) -> float:
        """The size of the output, against which tolerances are set."""
        intercept = max(abs(machine.intercept) for machine in self.output.machines)
        return float(np.abs(self._anchor_outputs).max(initial=intercept)) or 1.0

    @property
    def tolerance(self) -> float:
        """By how much a point that has arrived may miss its level."""
        return _ROUNDING * self.scale

    @property
    def margin(self) -> float:
        """A gap that the arithmetic after a search cannot close."""
        return 1e3 * self.tolerance

    @cached_property
    def spread(self) -> float:
        """How much the output varies over the data."""
        return float(np.ptp(self._anchor_outputs)) if len(self.anchors) else 0.0

    @cached_property
    def reach(self) -> float:
        """The size of the data."""
        return float(np.sqrt(self.anchors.var(axis=0).sum())) or 1.0

    @cached_property
    def folded(self) -> bool:
        """Whether the output has kinks, or turns within a short way, so that searches get lost."""
        if not all(machine.kernel.smooth for machine in self.output.machines):
            return True
        if not len(places := self.anchors[:: len(self.anchors) // _FOLD_PLACES + 1]):
            return False
        with np.errstate(all="ignore"):
            here = _unit(self.output.with_gradient(places)[1])[0]
            step = _FOLD_STEP * self.reach / np.sqrt(places.shape[1]) * here
            there = _unit(self.output.with_gradient(places + step)[1])[0]
        return bool(np.mean((here * there).sum(axis=1) < _FOLD_COSINE) > _FOLDED_SHARE)

    def box(self, origin: FloatArray, side: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return how low and high each row's columns may go, before any user's constraint."""
        return origin - np.inf, origin + np.inf

    def placed(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        """Return the encoded rows that a search's points stand for."""
        return points

    def gaps(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        """Return by how much points exceed the levels of ``problems[rows]``."""
        return np.asarray(problems.side[rows] * (self.output(points) - problems.level[rows]))

    def slopes(
        self, points: FloatArray, problems: Problems, rows: Any = ...
    ) -> tuple[FloatArray, FloatArray]:
        """Return `gaps` and their gradients."""
        values, gradient = self.output.with_gradient(points)
        gradient *= problems.side[rows][:, None]
        return problems.side[rows] * (values - problems.level[rows]), gradient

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
                points[rows], shortfall[rows] = self._solve(some, some.clip(np.stack(seeds)))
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
                some, (best, length) = problems[rows], _unit(points[rows] - starts[rows])
                noise = _unit(rng.normal(size=(_RAYS, 1, width)))[0]
                rays = np.concatenate([best + _STRAYING[:, None, None] * noise, toward])
                rays = _unit(rays * (some.low < some.high))[0] * length[:, None]
                probes = some.clip(starts[rows] + np.concatenate(np.multiply.outer(_SHELLS, rays)))
                gaps = self.gaps(np.concatenate(probes), problems, np.tile(rows, len(probes)))
                beyond = gaps.reshape(len(probes), len(rows)) > 0
                if not len(hit := np.flatnonzero(beyond.any(axis=0))):
                    break
                # The shells run outward, so the first probe beyond the level is a nearest one.
                seeds = np.stack([starts[rows[hit]], probes[beyond.argmax(axis=0)[hit], hit]])
                rows, toward = rows[hit], toward[:, hit]
                self._improve(problems, points, rows, seeds)
        return points

    def _improve(
        self, problems: Problems, points: FloatArray, rows: IntArray, seeds: FloatArray
    ) -> None:
        """Solve some problems again from new seeds, and keep the points that are nearer."""
        found, origin = self._solve(problems[rows], seeds)[0], problems.origin[rows]
        closer = _unit(found - origin)[1] < _unit(points[rows] - origin)[1]
        points[rows[closer]] = found[closer]

    def _look_around(
        self, problems: Problems, points: FloatArray, guides: FloatArray
    ) -> FloatArray:
        """Improve on local solutions: whatever is beyond the level at less than their distance."""
        rows = np.arange(len(problems))
        directions = _unit(problems.clip(guides) - problems.clip(problems.origin))[0]
        directions = np.concatenate([directions, -directions])
        for _ in range(_LOOKS):
            some = problems[rows]
            starts = some.clip(some.origin)
            radius = _JUST_INSIDE * _unit(points[rows] - starts)[1]
            probes = some.clip(starts + radius[:, None] * directions[:, rows])
            gaps = self.gaps(np.concatenate(probes), problems, np.tile(rows, len(probes)))
            gaps = gaps.reshape(len(probes), len(rows))
            hit = np.flatnonzero(gaps.max(axis=0) > 0)
            if not len(hit):
                break
            seeds = np.stack([starts[hit], probes[gaps.argmax(axis=0)[hit], hit]])
            rows = rows[hit]
            self._improve(problems, points, rows, seeds)
        return points

    def _nearby_anchors(self, problems: Problems) -> list[FloatArray]:
        """Choose anchors at or beyond each level, nearest first, and then the least short."""
        gaps = problems.side[:, None] * (self._anchor_outputs - problems.level[:, None])
        distances = cdist(problems.origin, self.anchors)
        beyond = gaps > -_NEARLY_BEYOND * self.spread - _SOLVER_TOLERANCE * min(self.scale, 2)
        order = np.where(beyond, -1 / distances, -gaps)
        return list(self.anchors[np.argsort(order, axis=1)[:, :_GUIDES].T])

    def _solve(self, problems: Problems, seeds: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Go from seeds of shape (starts, problems, columns), the first being the origins."""
        starts, count = seeds[0], len(problems)
        owners = np.tile(np.arange(count), len(seeds))
        seeds, gaps = self._climb(seeds.reshape(len(owners), -1).copy(), problems, owners)
        highest = leaders(owners, -gaps, 1)
        points, shortfall = seeds[highest], np.maximum(-gaps[highest], 0)

        owners, seeds = owners[gaps >= 0], seeds[gaps >= 0]
        if len(owners):
            seeds = self._bisect(starts[owners], seeds, problems, owners, _ROUGH_HALVINGS)
            winners, slid = self._slide(seeds, problems, owners)
            owners, seeds = owners[winners], seeds[winners]
            points[owners], arrived = self._land(slid, problems[owners])
            if not arrived.all():
                rest, seeds = owners[~arrived], seeds[~arrived]
                points[rest] = self._bisect(starts[rest], seeds, problems, rest, _EXACT_HALVINGS)
        return points, shortfall

    def _climb(
        self, points: FloatArray, problems: Problems, owners: IntArray, steps: int = 40
    ) -> tuple[FloatArray, FloatArray]:
        """Follow the gradient, within the box, until the level is passed or the hill ends."""
        gaps, slopes = self.slopes(points, problems, owners)
        gaps = np.nan_to_num(gaps, nan=-np.inf)
        active, slopes = np.flatnonzero(gaps < 0), slopes[gaps < 0]
        radius = np.full(len(active), self.reach)
        for _ in range(steps):
            here, mine = points[active], owners[active]
            low, high = problems.low[mine], problems.high[mine]
            uphill, steepness = _unit(slopes * np.where(slopes > 0, here < high, here > low))
            need = -gaps[active] / steepness
            going = (need > 0) & (need < _HOPELESS_STEPS * radius)
            if not going.any():
                break
            length = np.minimum(_OVERSHOOT * need + _ROUNDING * self.reach, radius)
            trial = np.clip(here + length[:, None] * uphill, low, high)[going]
            active, slopes, length = active[going], slopes[going], length[going]
            trial_gaps, trial_slopes = self.slopes(trial, problems, mine[going])
            better = trial_gaps > gaps[active]
            points[active[better]], gaps[active[better]] = trial[better], trial_gaps[better]
            slopes[better] = trial_slopes[better]
            radius = length * np.where(better, _LONGER, _SHORTER)
        return points, gaps

    def _bisect(
        self, near: FloatArray, far: FloatArray, problems: Problems, owners: IntArray, steps: int
    ) -> FloatArray:
        """Close in on a crossing from both ends, and return the end that is beyond it."""
        for _ in range(steps):
            middle = (near + far) / 2
            beyond = self.gaps(middle, problems, owners)[:, None] >= 0
            near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
        return far

    def _slide(
        self, seeds: FloatArray, problems: Problems, owners: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Race the seeds along the boundary, and return each problem's winner and its point."""
        mine, count = problems[owners], len(owners)
        state = Slide(
            origin=np.ascontiguousarray(mine.origin),
            low=np.ascontiguousarray(mine.low),
            high=np.ascontiguousarray(mine.high),
            probe=seeds.copy(),
            best=seeds.copy(),
            distance=np.full(count, np.inf),
            normal=np.zeros(seeds.shape),
            offset=np.zeros(count),
            drift=np.zeros(seeds.shape),
            step=np.ones(count),
            retries=np.zeros(count),
        )
        racing = np.arange(count)
        for evaluations, survivors in self.rounds:
            active = racing
            for _ in range(evaluations):
                active = active[state.step[active] > 0]
                if not len(active):
                    break
                gaps, slopes = self.slopes(state.probe[active], mine, active)
                normals, steepness = _unit(np.ascontiguousarray(slopes))
                advance(state, active, gaps / steepness, normals, self.reach)
            racing = racing[leaders(owners[racing], state.distance[racing], survivors)]
        return racing, state.best[racing]

    def _land(self, points: FloatArray, problems: Problems) -> tuple[FloatArray, BoolArray]:
        """Take Newton steps onto the level, leaving alone whatever rests on a bound."""
        loose = (problems.low < points) & (points < problems.high)
        active = np.arange(len(points))
        for _ in range(_LANDING_STEPS):
            gaps, slopes = self.slopes(points[active], problems, active)
            off = ~(np.abs(gaps) <= self.tolerance)
            active = active[off]
            if not len(active):
                break
            normals, steepness = _unit(slopes[off] * loose[active])
            longest = self.reach / _LANDING_PARTS
            steps = np.clip(gaps[off] / steepness, -longest, longest)
            points[active] = problems[active].clip(points[active] - steps[:, None] * normals)
        return points, ~np.isin(np.arange(len(points)), active)


def leaders(owners: IntArray, costs: FloatArray, count: int) -> IntArray:
    """Return the positions of each owner's ``count`` lowest costs, by owner and then by cost."""
    order = np.lexsort((costs, owners))
    ranked = owners[order]
    return order[np.arange(len(order)) - np.searchsorted(ranked, ranked) < count]


def _unit(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Split rows into directions and lengths. A length is never 0, so that it can divide."""
    lengths = np.sqrt(np.einsum("...j,...j->...", vectors, vectors)) + 1e-150
    return vectors / lengths[..., None], lengths
