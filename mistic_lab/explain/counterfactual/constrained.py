"""Counterfactuals under constraints: a beam search over which features change.

A move makes one choice, or frees one number. `Boundary` then places the free numbers.
"""

from dataclasses import dataclass, replace

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.candidates import Candidates
from mistic_lab.explain.counterfactual.problems import BLOCK_CELLS, Problems, leaders
from mistic_lab.explain.counterfactual.variables import Variables

BEAM = 3  # candidates kept for a row: this many that reach the level, and as many that do not
_MOVES = 3  # moves tried from each: this many that gain most, and as many that gain most cheaply
_PROBES = 96  # samples evaluated from each candidate; beyond that the gradient shortlists them
_SAMPLES = 7  # values at which a number is tried, to judge whether freeing it is worthwhile
_THOROUGH = 24  # times as many samples and probes, where the boundary is folded
_MOST_THOROUGH = 50  # with more variables than this, that would take too long
PATIENCE = 2  # rounds without progress that end a row's search


@dataclass(frozen=True)
class Samples:
    """Values at which to try each move. Narrow variables repeat their last column as padding.

    Attributes
    ----------
    variables, moves : ndarray of shape (samples,)
        Each sample's variable, and its move. A number's samples share one move.
    columns, values, low, high : ndarray of shape (samples, widest variable)
        The variable's encoded columns, the values to try, and the box that the move opens.
    """

    variables: IntArray
    moves: IntArray
    columns: IntArray
    values: FloatArray
    low: FloatArray
    high: FloatArray

    def written(self, rows: FloatArray, samples: IntArray, table: FloatArray) -> FloatArray:
        """Return a copy of rows, each with one sample's entry of ``table`` written in."""
        changed = rows.copy()
        np.put_along_axis(changed, self.columns[samples], table[samples], axis=1)
        return changed


def sample_moves(variables: Variables, anchors: FloatArray, each: int) -> Samples:
    """Tabulate every move. An unbounded number is sampled over the range of the ``anchors``."""
    widest, count, parts = max(len(variable.columns) for variable in variables), 0, []
    for at, variable in enumerate(variables):
        if (values := variable.options) is None:
            ends = variable.ends
            seen = anchors[:, variable.columns] if len(anchors) else np.zeros(1)
            first, last = np.where(np.isfinite(ends), ends, [seen.min(), seen.max()])
            values = np.linspace(first, last, each).clip(ends[0], ends[1])[:, None]
            low, high = np.full_like(values, ends[0]), np.full_like(values, ends[1])
            moves = np.full(len(values), count)
        else:
            low, high, moves = values, values, count + np.arange(len(values))
        padded = np.minimum(np.arange(widest), len(variable.columns) - 1)
        columns = np.tile(variable.columns[padded], (len(values), 1))
        tables = (table[:, padded] for table in (values, low, high))
        parts.append((np.full(len(values), at), moves, columns, *tables))
        count += len(values)
    return Samples(*(np.concatenate(part) for part in zip(*parts, strict=True)))


class ConstrainedSearch:
    """Finds the nearest points that the variables allow, each within its problem's own box."""

    def __init__(self, boundary: Boundary, variables: Variables) -> None:
        self.boundary, self.variables = boundary, variables
        self.effort = _THOROUGH if boundary.folded and len(variables) <= _MOST_THOROUGH else 1
        self.samples = sample_moves(variables, boundary.anchors, _SAMPLES * self.effort)

    def __call__(self, problems: Problems) -> tuple[FloatArray, BoolArray]:
        """Return the points, and which reach their levels."""
        movable = self.variables.any(problems.low < problems.high)
        points, reached = problems.origin.copy(), np.zeros(len(problems), dtype=bool)
        cells = 2 * BEAM * max(self.samples.values.size, 2 * _MOVES * points.shape[1])
        for rows in blocks(len(problems), cells, BLOCK_CELLS):
            finalists = self._search(problems[rows], movable[rows])
            winners = finalists[finalists.reached].best(1)
            points[rows][winners.owners], reached[rows][winners.owners] = winners.points, True
        return points, reached

    def _search(self, problems: Problems, movable: BoolArray) -> Candidates:
        roots, forced = self._roots(problems, movable)
        beam = kept = roots.solved(self.boundary, problems, anchored=True)
        stale, explored = np.zeros(len(problems), dtype=np.intp), False
        for _ in range(self.variables.max_changes):
            children = self._children(beam, problems, movable[beam.owners], forced)
            origins = problems.origin[children.owners]
            least = np.linalg.norm(np.clip(origins, children.low, children.high) - origins, axis=1)
            children = children[least < kept.shortest(len(problems))[children.owners]]
            if not len(children):
                break
            children, before = children.distinct().solved(self.boundary, problems), kept.best(1)
            kept, explored = (kept + children).distinct().best(BEAM), True
            stale[before.owners] += 1
            stale[before.owners[kept.best(1).cost < before.cost]] = 0
            beam = children[leaders(2 * children.owners + children.reached, children.cost, BEAM)]
            beam = beam[stale[beam.owners] < PATIENCE]
        if explored:
            kept = (kept + kept.solved(self.boundary, problems, anchored=True)).best(2 * BEAM)
        return kept.distinct()

    def _roots(
        self, problems: Problems, movable: BoolArray, eager: bool = True
    ) -> tuple[Candidates, BoolArray]:
        """Return the starting boxes, and the variables that bounds force to move.

        An ``eager`` root frees every number, if all may change. A value that no variable allows
        may stay, so it is held in one such root and freed in another.
        """
        origin, variables = problems.origin, self.variables
        low, high = origin.copy(), origin.copy()
        for variable in variables:
            span = variable.columns
            if variable.options is None:
                low[:, span], high[:, span] = variable.ends
            else:
                gaps = np.abs(origin[:, None, span] - variable.options).sum(axis=2)
                low[:, span] = high[:, span] = variable.options[gaps.argmin(axis=1)]
        allowed = ~variables.any((origin < low) | (high < origin))
        binding = np.array([variable.binding for variable in variables])
        opened = forced = movable & ~allowed & binding
        if eager:
            ample = movable.sum(axis=1, keepdims=True) <= variables.max_changes
            first = forced | (movable & allowed & variables.continuous & ample)
            opened = np.vstack([first, first | (movable & ~allowed)])
        owners = np.arange(len(opened)) % len(origin)
        cells, low, high = opened[:, variables.owner], problems.clip(low), problems.clip(high)
        low, high = (np.where(cells, end[owners], origin[owners]) for end in (low, high))
        unsolved = np.zeros(len(owners))
        roots = Candidates(owners, low, high, origin[owners], shortfall=unsolved, distance=unsolved)
        return roots[opened.sum(axis=1) <= variables.max_changes].distinct(), forced

    def _opened(self, some: Candidates, problems: Problems) -> BoolArray:
        origin = problems.origin[some.owners]
        return self.variables.any((some.low != origin) | (some.high != origin))

    def _children(
        self, beam: Candidates, problems: Problems, movable: BoolArray, forced: BoolArray
    ) -> Candidates:
        """Make the most promising moves from each candidate. The children are not yet solved.

        ``movable`` has a row for each candidate.
        """
        mine, table, opened = problems[beam.owners], self.samples, self._opened(beam, problems)
        spare = opened.sum(axis=1, keepdims=True) < self.variables.max_changes
        free = (movable & ~opened & spare) | (forced[beam.owners] & ~self.variables.continuous)
        shifts = table.values - beam.points[:, table.columns]
        inside = mine.low[:, table.columns] <= table.values
        inside &= table.values <= mine.high[:, table.columns]
        parents, samples = np.nonzero(free[:, table.variables] & shifts.any(2) & inside.all(2))
        if not len(parents):
            return beam[:0]
        shifts = shifts[parents, samples]
        shifts[:, 1:] *= np.diff(table.columns[samples], axis=1) != 0  # padding counts once

        gaps, slopes = self.boundary.slopes(beam.points, problems, beam.owners)
        guesses = (slopes[parents[:, None], table.columns[samples]] * shifts).sum(axis=1)
        tried = leaders(parents, -guesses, _PROBES * self.effort)
        parents, samples, shifts = parents[tried], samples[tried], shifts[tried]
        gains = -gaps[parents]
        for some in blocks(len(parents), mine.origin.shape[1]):
            probes = table.written(beam.points[parents[some]], samples[some], table.values)
            gains[some] += self.boundary.gaps(probes, problems, beam.owners[parents[some]])

        # A freed number may move by less than its samples do, and then its slope is what counts.
        rates = np.where(
            self.variables.continuous[table.variables[samples]], guesses[tried], -np.inf
        )
        lengths = np.linalg.norm(shifts, axis=1)
        rates = np.maximum(gains, rates) / lengths
        moves, picks = parents * len(table.moves) + table.moves[samples], np.zeros(0, np.intp)
        # Of the samples that reach the level, the nearest is the best start.
        promise = np.where(gaps[parents] + gains >= 0, self.boundary.scale / lengths, 0)
        promise = np.where(gaps[parents] < 0, promise, 0)
        for merit in (np.where(promise > 0, promise - gaps[parents], gains), rates):
            best = leaders(moves, -merit, 1)
            best = best[~np.isin(moves[best], moves[picks])]
            picks = np.append(picks, best[leaders(parents[best], -merit[best], _MOVES)])
        children, mine, samples = beam[parents[picks]], mine[parents[picks]], samples[picks]
        probes = table.written(children.points, samples, table.values)
        return replace(
            children,
            low=mine.clip(table.written(children.low, samples, table.low)),
            high=mine.clip(table.written(children.high, samples, table.high)),
            points=np.where(gains[picks, None] > 0, probes, children.points),
        )
