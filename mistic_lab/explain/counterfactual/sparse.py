"""Counterfactuals that could be real rows: few changes, round values, and among the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.explain.counterfactual.aims import Aim
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.candidates import Candidates, rounded
from mistic_lab.explain.counterfactual.constrained import BEAM, PATIENCE, ConstrainedSearch
from mistic_lab.explain.counterfactual.plausible import (
    PlausibleBoundary,
    RoughBoundary,
    SparseProblems,
)
from mistic_lab.explain.counterfactual.problems import Problems, leaders
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.outputs import Output
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region
from mistic_lab.svm.workers import single_threaded_blas

_DEPTH = 4  # changes that are added one at a time, before every number is freed
_FEW = 20  # beyond this many changes, they are taken back only by the share
_SINGLY = 6  # how many of an answer's smallest changes are each taken back, on trial
_PARTS = (2, 4, 8)  # so are the smallest half, quarter and eighth of them, together
_TIGHTENED, _ROUNDED = 4, 2  # candidates of a row that are brought nearer, and then rounded
_LEEWAY = 1.02  # a row may move this much farther out than it is, so that it can move at all
_PROGRESS = 0.999  # a round must bring the shortfall below this share of the least so far


@single_threaded_blas
def find_answers(
    predictor: Predictor,
    variables: Variables,
    encoded: FloatArray,
    missing: BoolArray,
    aim: Aim,
    region: Region | None,
    taken: BoolArray,
) -> tuple[FloatArray, BoolArray]:
    """Return a point for each encoded row, within the ``region`` if any, and which were found."""
    points, found = encoded.copy(), np.zeros(len(encoded), dtype=bool)
    filled, radius = encoded, np.ones(len(encoded))
    if region is not None:
        filled = region.completed(encoded, missing)
        # A row that is unusual, but no more so than real rows are, may stay that unusual.
        radius = np.clip(_LEEWAY * region.distances(filled), region.usual, region.rare)
    box = variables.box(encoded, missing)
    problems = SparseProblems(encoded, *box, aim.side, aim.level, radius, filled - encoded, taken)
    for toward in np.unique(aim.toward):
        output, rows = Output(predictor.machines, aim.kind, toward), aim.toward == toward
        boundary = RoughBoundary(output) if region is None else PlausibleBoundary(output, region)
        mine = problems[rows]
        mine = replace(mine, level=mine.level + mine.side * boundary.margin)
        points[rows], found[rows] = SparseSearch(boundary, variables)(mine)
    return points, found


class SparseSearch(ConstrainedSearch):
    """Finds the points with the fewest changes, and of those the nearest."""

    boundary: RoughBoundary

    def _finished(self, some: Candidates, problems: Problems) -> Candidates:
        """Return each row's nearest round answer, if it has one."""
        some = some[some.reached].best(_TIGHTENED)
        if not len(some):
            return some
        near = self.boundary.tightened(some, problems)
        return rounded(
            self.boundary, problems, near.best(_ROUNDED) + some.best(1), self.variables.ruler
        )

    def _search(self, problems: Any, movable: BoolArray) -> Candidates:
        beam, forced = self._roots(problems, movable, eager=False)
        # A row that is there already stays, however unusual it is.
        there = Boundary.gaps(self.boundary, beam.points, problems, beam.owners) >= 0
        there &= ~forced[beam.owners].any(axis=1)
        roots = beam[~there].solved(self.boundary, problems)
        rough = self._grown(roots, problems, movable, forced, lambda some, _: some[some.reached])
        done = self._finished(rough, problems)
        # Rounding seldom spoils an answer. Where it did, search again and round at every step.
        again = roots[np.isin(roots.owners, np.setdiff1d(rough.owners, done.owners))]
        done += self._grown(again, problems, movable, forced, self._finished)
        done = self._thinned(done, problems, forced)
        changes = self.variables.any(done.points != problems.origin[done.owners]).sum(axis=1)
        return beam[there] + done[changes <= self.variables.max_changes]

    def _grown(
        self,
        beam: Candidates,
        problems: SparseProblems,
        movable: BoolArray,
        forced: BoolArray,
        accept: Callable[[Candidates, Problems], Candidates],
    ) -> Candidates:
        """Add one change at a time, until a row has candidates that ``accept`` returns."""
        done = beam[:0]
        least, stale = np.full(len(problems), np.inf), np.zeros(len(problems), dtype=np.intp)
        for depth in range(len(self.variables) + _DEPTH + 2):
            done += accept(beam, problems)
            best = beam.best(1)
            stale[best.owners] += 1
            stale[best.owners[best.shortfall < _PROGRESS * least[best.owners]]] = 0
            least[best.owners] = np.minimum(best.shortfall, least[best.owners])
            going = ~np.isin(beam.owners, done.owners)
            going &= (stale[beam.owners] < PATIENCE) | (depth <= _DEPTH + 1)
            beam = beam[going].best(BEAM)
            if not len(beam):
                break
            if depth == _DEPTH and self.variables.max_changes > 1:
                # Small steps cannot cross from one cluster to another, as a start at an anchor can.
                spare = (movable & ~self._blocked(problems.taken, movable))[beam.owners]
                freed = self._opened(beam, problems) | (spare & self.variables.continuous)
                fresh = ~self._repeats(freed, problems.taken[beam.owners])
                beam = self._reopened(beam[fresh], problems, freed[fresh]).distinct()
                beam = beam.solved(self.boundary, problems, anchored=True)
                continue
            taken = problems.taken[beam.owners]
            left = taken & ~self._opened(beam, problems)[:, None]
            free = movable[beam.owners] & ~(left & (left.sum(2, keepdims=True) == 1)).any(axis=1)
            children = self._children(beam, problems, free, forced).distinct()
            children = children.solved(self.boundary, problems)
            beam = children + beam[~np.isin(beam.owners, children.owners)]
        return done

    def _thinned(self, answers: Candidates, problems: Problems, forced: BoolArray) -> Candidates:
        """Take back changes for as long as the other ones can do without them."""
        final = answers[:0]
        while len(answers):
            sizes = self.variables.total((answers.points - problems.origin[answers.owners]) ** 2)
            optional = (sizes > 0) & ~forced[answers.owners]
            ranks = np.argsort(np.argsort(np.where(optional, sizes, np.inf), axis=1), axis=1)
            count = optional.sum(axis=1, keepdims=True)
            trials = [(ranks == at) & (count <= _FEW) for at in range(_SINGLY)]
            trials += [(ranks < count // part) & (count >= 2 * part) for part in _PARTS]
            dropped = np.array(trials) & optional & ((sizes > 0).sum(axis=1, keepdims=True) > 1)
            trial, parent = np.nonzero(dropped.any(axis=2))
            kept = (sizes > 0)[parent] & ~dropped[trial, parent]
            # Each trial is a problem of its own, so that each is rounded.
            own = problems[answers.owners[parent]]
            tried = self._reopened(replace(answers[parent], owners=np.arange(len(own))), own, kept)
            tried = self._finished(tried.solved(self.boundary, own), own)
            cost = kept[tried.owners].sum(axis=1) - 1 / (1 + tried.distance)
            tried = replace(tried, owners=answers.owners[parent[tried.owners]])
            final += answers[~np.isin(answers.owners, tried.owners)]
            answers = tried[leaders(tried.owners, cost, 1)]
        return final

    def _reopened(self, some: Candidates, problems: Problems, opened: BoolArray) -> Candidates:
        """Free the opened numbers, keep the opened choices, and put all else back."""
        mine, owner = problems[some.owners], self.variables.owner
        points = np.where(opened[:, owner], some.points, mine.origin)
        free = (opened & self.variables.continuous)[:, owner]
        ends = np.array([variable.ends for variable in self.variables])[owner].T
        low, high = (np.where(free, mine.clip(end), points) for end in ends)
        return replace(some, low=low, high=high, points=points)

    def _blocked(self, taken: BoolArray, movable: BoolArray) -> BoolArray:
        """Choose one number of each earlier answer to leave alone, when all others are freed."""
        numbers = taken & self.variables.continuous & movable[:, None]
        return np.asarray((numbers & (numbers.cumsum(axis=2) == 1)).any(axis=1))

    @staticmethod
    def _repeats(opened: BoolArray, taken: BoolArray) -> BoolArray:
        return np.asarray(np.any(np.all(taken <= opened[:, None], axis=2), axis=1))
