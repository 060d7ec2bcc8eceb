"""Whole numbers in integer columns, by a short branch and bound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.explain.counterfactual.boundary import Boundary, Problems
from mistic_lab.explain.counterfactual.candidates import Candidates
from mistic_lab.explain.counterfactual.limits import Limit

_BRANCHES = 4
_SINGLY = 6  # the last integer columns are branched on one at a time, coarsest first
# A branch is dropped unless it could shorten the best whole answer by more than this share.
_WORTHWHILE = 0.01


def rounded(
    boundary: Boundary, problems: Problems, candidates: Candidates, limits: Sequence[Limit]
) -> Candidates:
    """Return candidates that reach their levels with a whole number in every changed integer."""
    widths = [limit.feature.width for limit in limits]
    whole = np.repeat([limit.whole for limit in limits], widths)
    centre = np.repeat([getattr(limit.feature, "centre", 0.0) for limit in limits], widths)
    scale = np.repeat([getattr(limit.feature, "scale", 1.0) for limit in limits], widths)

    def fractional(some: Candidates) -> BoolArray:
        moved = some.points != problems.origin[some.owners]
        return np.asarray(whole & moved & (some.low < some.high))

    def pinned(some: Candidates, cells: BoolArray, values: FloatArray) -> Candidates:
        values = np.clip((values - centre) / scale, some.low, some.high)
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
        cells, real = fractional(parents), parents.points * scale + centre
        below, above = np.floor(real + 1e-9), np.ceil(real - 1e-9)
        uphill = boundary.slopes(parents.points, problems, parents.owners)[1] > 0
        places = np.argsort(np.argsort(-1.0 * cells / scale, axis=1), axis=1)
        # Beyond a few columns, a share of them is settled in each round, which bounds the rounds.
        settled = places <= np.maximum(cells.sum(axis=1, keepdims=True) - _SINGLY, 0) // 3
        # Rounding everything at once gives answers early, and these cut off most branches.
        children = (
            pinned(parents, cells, np.where(uphill, above, below))
            + pinned(parents, cells, np.round(real))
            + pinned(parents, settled, np.where(places == 0, below, np.round(real)))
            + pinned(parents, settled, np.where(places == 0, above, np.round(real)))
        )
        candidates = children.distinct().solved(boundary, problems)
