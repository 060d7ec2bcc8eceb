"""From a seed to the nearest point of a level around it: climb, bisect, slide and land."""

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.explain.counterfactual.problems import Problems, leaders, unit
from mistic_lab.explain.counterfactual.sliding import Slide, advance
from mistic_lab.explain.counterfactual.surface import ROUNDING, Surface

# After this many evaluations, only that many of a problem's starts go on.
Rounds = tuple[tuple[int, int], ...]

_CLIMB_STEPS = 40
# A climb aims past the level, since the slope flattens. It gives up where the level is this many
# steps away. A step that helps lets the next be longer, and one that does not, shorter.
_OVERSHOOT, _HOPELESS_STEPS, _LONGER, _SHORTER = 1.2, 1e3, 3, 0.25
# Halvings that bring a seed near the boundary, and that reach it to the last digit.
_ROUGH_HALVINGS, _EXACT_HALVINGS = 3, 80
# Newton steps onto the level, each at most a tenth of the data's size so that none runs away.
_LANDING_STEPS, _LANDING_PARTS = 12, 10


def solve(
    surface: Surface, problems: Problems, seeds: FloatArray, rounds: Rounds
) -> tuple[FloatArray, FloatArray]:
    """Go from seeds of shape (starts, problems, columns), the first being the origins."""
    starts, count = seeds[0], len(problems)
    owners = np.tile(np.arange(count), len(seeds))
    seeds, gaps = climb(surface, seeds.reshape(len(owners), -1).copy(), problems, owners)
    highest = leaders(owners, -gaps, 1)
    points, shortfall = seeds[highest], np.maximum(-gaps[highest], 0)

    owners, seeds = owners[gaps >= 0], seeds[gaps >= 0]
    if len(owners):
        seeds = bisect(surface, starts[owners], seeds, problems, owners, _ROUGH_HALVINGS)
        winners, slid = slide(surface, seeds, problems, owners, rounds)
        owners, seeds = owners[winners], seeds[winners]
        points[owners], arrived = _land(surface, slid, problems[owners])
        if not arrived.all():
            rest, seeds = owners[~arrived], seeds[~arrived]
            points[rest] = bisect(surface, starts[rest], seeds, problems, rest, _EXACT_HALVINGS)
    return points, shortfall


def climb(
    surface: Surface,
    points: FloatArray,
    problems: Problems,
    owners: IntArray,
    steps: int = _CLIMB_STEPS,
) -> tuple[FloatArray, FloatArray]:
    """Follow the gradient, within the box, until the level is passed or the hill ends."""
    gaps, slopes = surface.slopes(points, problems, owners)
    gaps = np.nan_to_num(gaps, nan=-np.inf)
    active, slopes = np.flatnonzero(gaps < 0), slopes[gaps < 0]
    radius = np.full(len(active), surface.reach)
    for _ in range(steps):
        here, mine = points[active], owners[active]
        low, high = problems.low[mine], problems.high[mine]
        uphill, steepness = unit(slopes * np.where(slopes > 0, here < high, here > low))
        need = -gaps[active] / steepness
        going = (need > 0) & (need < _HOPELESS_STEPS * radius)
        if not going.any():
            break
        length = np.minimum(_OVERSHOOT * need + ROUNDING * surface.reach, radius)
        trial = np.clip(here + length[:, None] * uphill, low, high)[going]
        active, slopes, length = active[going], slopes[going], length[going]
        trial_gaps, trial_slopes = surface.slopes(trial, problems, mine[going])
        better = trial_gaps > gaps[active]
        points[active[better]], gaps[active[better]] = trial[better], trial_gaps[better]
        slopes[better] = trial_slopes[better]
        radius = length * np.where(better, _LONGER, _SHORTER)
    return points, gaps


def bisect(
    surface: Surface,
    near: FloatArray,
    far: FloatArray,
    problems: Problems,
    owners: IntArray,
    steps: int,
) -> FloatArray:
    """Close in on a crossing from both ends, and return the end that is beyond it."""
    for _ in range(steps):
        middle = (near + far) / 2
        beyond = surface.gaps(middle, problems, owners)[:, None] >= 0
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    return far


def slide(
    surface: Surface, seeds: FloatArray, problems: Problems, owners: IntArray, rounds: Rounds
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
    for evaluations, survivors in rounds:
        active = racing
        for _ in range(evaluations):
            active = active[state.step[active] > 0]
            if not len(active):
                break
            gaps, slopes = surface.slopes(state.probe[active], mine, active)
            normals, steepness = unit(np.ascontiguousarray(slopes))
            advance(state, active, gaps / steepness, normals, surface.reach)
        racing = racing[leaders(owners[racing], state.distance[racing], survivors)]
    return racing, state.best[racing]


def _land(surface: Surface, points: FloatArray, problems: Problems) -> tuple[FloatArray, BoolArray]:
    """Take Newton steps onto the level, leaving alone whatever rests on a bound."""
    loose = (problems.low < points) & (points < problems.high)
    active = np.arange(len(points))
    for _ in range(_LANDING_STEPS):
        gaps, slopes = surface.slopes(points[active], problems, active)
        off = ~(np.abs(gaps) <= surface.tolerance)
        active = active[off]
        if not len(active):
            break
        normals, steepness = unit(slopes[off] * loose[active])
        longest = surface.reach / _LANDING_PARTS
        steps = np.clip(gaps[off] / steepness, -longest, longest)
        points[active] = problems[active].clip(points[active] - steps[:, None] * normals)
    return points, ~np.isin(np.arange(len(points)), active)
