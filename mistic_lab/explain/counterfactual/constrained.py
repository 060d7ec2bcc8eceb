"""Counterfactuals under constraints: a beam search over which features change.

A move sets one category, or frees one number. `Boundary` then places the free numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks
from mistic_lab.explain.counterfactual.boundary import Boundary, Problems, leaders
from mistic_lab.explain.counterfactual.candidates import Candidates, rounded
from mistic_lab.explain.counterfactual.limits import Limit

_BEAM = 3  # candidates kept for a row: this many that reach the level, and as many that do not
_MOVES = 3  # moves tried from each: this many that gain most, and as many that gain most cheaply
_PROBES = 96  # samples evaluated from each candidate; beyond that the gradient shortlists them
_SAMPLES = 7  # values at which a number is tried, to judge whether freeing it is worthwhile
_PATIENCE = 2  # rounds without progress that end a row's search


@dataclass(frozen=True)
class Samples:
    """Values at which to try each move. Narrow features repeat their last column as padding.

    Attributes
    ----------
    features, moves : ndarray of shape (samples,)
        Each sample's feature, and its move. A number's samples share one move.
    columns, values, low, high : ndarray of shape (samples, widest feature)
        The feature's encoded columns, the values to try, and the box that the move opens.
    """

    features: IntArray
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


def sample_moves(limits: Sequence[Limit], anchors: FloatArray) -> Samples:
    """Tabulate every move. An unbounded number is sampled over the range of the ``anchors``."""
    widest, start, count, parts = max(limit.feature.width for limit in limits), 0, 0, []
    for at, limit in enumerate(limits):
        values = limit.options()
        if values is None:
            ends, seen = limit.ends(), anchors[:, start] if len(anchors) else np.zeros(1)
            first, last = np.where(np.isfinite(ends), ends, [seen.min(), seen.max()])
            values = np.linspace(first, last, _SAMPLES).clip(ends[0], ends[1])[:, None]
            low, high = np.full_like(values, ends[0]), np.full_like(values, ends[1])
            moves = np.full(len(values), count)
        else:
            low, high, moves = values, values, count + np.arange(len(values))
        padded = np.minimum(np.arange(widest), limit.feature.width - 1)
        columns = np.tile(start + padded, (len(values), 1))
        tables = (table[:, padded] for table in (values, low, high))
        parts.append((np.full(len(values), at), moves, columns, *tables))
        start, count = start + limit.feature.width, count + len(values)
    return Samples(*(np.concatenate(part) for part in zip(*parts, strict=True)))


class ConstrainedSearch:
    """Finds near points that respect each feature's `Limit` and a cap on how many change."""

    def __init__(self, boundary: Boundary, limits: Sequence[Limit], max_changes: int | None):
        self.boundary, self.limits = boundary, limits
        self.max_changes = max_changes or len(limits)
        self.widths = np.array([limit.feature.width for limit in limits])
        self.starts = np.cumsum(self.widths) - self.widths
        self.options = [limit.options() for limit in limits]
        self.continuous = np.array([options is None for options in self.options])
        # Rounding may yet lengthen an answer by a step, so pruning leaves that much room.
        rounds = [
            own for own in limits if own.whole and not own.immutable and own.options() is None
        ]
        self.slack = max((np.ptp(own.around(np.array([1e-3]))) for own in rounds), default=0.0)
        self.samples = sample_moves(limits, boundary.anchors)

    def __call__(self, problems: Problems, missing: BoolArray) -> tuple[FloatArray, BoolArray]:
        """Return the points, and which reach their levels. A ``missing`` cell never changes."""
        movable = ~missing & ~np.array([limit.immutable for limit in self.limits])
        points, reached = problems.origin.copy(), np.zeros(len(problems), dtype=bool)
        cells = 2 * _BEAM * max(self.samples.values.size, 2 * _MOVES * points.shape[1])
        for rows in blocks(len(problems), cells, 1 << 19):
            finalists = self._search(problems[rows], movable[rows])
            winners = rounded(self.boundary, problems[rows], finalists, self.limits)
            points[rows][winners.owners], reached[rows][winners.owners] = winners.points, True
        return points, reached

    def _search(self, problems: Problems, movable: BoolArray) -> Candidates:
        roots, forced = self._roots(problems, movable)
        beam = kept = roots.solved(self.boundary, problems, anchored=True)
        stale, explored = np.zeros(len(problems), dtype=np.intp), False
        for _ in range(self.max_changes):
            children = self._children(beam, problems, movable, forced)
            origins = problems.origin[children.owners]
            least = np.linalg.norm(np.clip(origins, children.low, children.high) - origins, axis=1)
            children = children[least < kept.shortest(len(problems))[children.owners] + self.slack]
            if not len(children):
                break
            children, before = children.distinct().solved(self.boundary, problems), kept.best(1)
            kept, explored = (kept + children).distinct().best(_BEAM), True
            stale[before.owners] += 1
            stale[before.owners[kept.best(1).cost < before.cost]] = 0
            beam = children[leaders(2 * children.owners + children.reached, children.cost, _BEAM)]
            beam = beam[stale[beam.owners] < _PATIENCE]
        if explored:
            kept = (kept + kept.solved(self.boundary, problems, anchored=True)).best(2 * _BEAM)
        return kept.distinct()

    def _roots(self, problems: Problems, movable: BoolArray) -> tuple[Candidates, BoolArray]:
        """Return the starting boxes, and the cells that bounds force to change.

        A value outside the training range may stay, so it is held in one root and freed in another.
        """
        origin = problems.origin
        low, high = origin.copy(), origin.copy()
        for at, (limit, options) in enumerate(zip(self.limits, self.options, strict=True)):
            span = slice(self.starts[at], self.starts[at] + self.widths[at])
            if options is None:
                low[:, span], high[:, span] = limit.ends()
            else:
                closest = np.abs(origin[:, None, span] - options).sum(axis=2).argmin(axis=1)
                low[:, span] = high[:, span] = options[closest]
        allowed = np.logical_and.reduceat((low <= origin) & (origin <= high), self.starts, axis=1)
        forced = movable & ~allowed & np.array([limit.binding for limit in self.limits])
        ample = movable.sum(axis=1, keepdims=True) <= self.max_changes
        first = forced | (movable & allowed & self.continuous & ample)
        opened = np.vstack([first, first | (movable & ~allowed)])
        owners = np.tile(np.arange(len(origin)), 2)
        cells = np.repeat(opened, self.widths, axis=1)
        low, high = (np.where(cells, end[owners], origin[owners]) for end in (low, high))
        roots = Candidates(owners, low, high, origin[owners], *np.zeros((2, len(owners))))
        return roots[opened.sum(axis=1) <= self.max_changes].distinct(), forced

    def _children(
        self, beam: Candidates, problems: Problems, movable: BoolArray, forced: BoolArray
    ) -> Candidates:
        """Make the most promising moves from each candidate. The children are not yet solved."""
        origin, table = problems.origin[beam.owners], self.samples
        differs = (beam.low != origin) | (beam.high != origin)
        opened = np.logical_or.reduceat(differs, self.starts, axis=1)
        spare = opened.sum(axis=1, keepdims=True) < self.max_changes
        free = (movable[beam.owners] & ~opened & spare) | (forced[beam.owners] & ~self.continuous)
        shifts = table.values - beam.points[:, table.columns]
        parents, samples = np.nonzero(free[:, table.features] & shifts.any(axis=2))
        if not len(parents):
            return beam[:0]
        shifts = shifts[parents, samples]
        shifts[:, 1:] *= np.diff(table.columns[samples], axis=1)  # the padding counts once

        gaps, slopes = self.boundary.slopes(beam.points, problems, beam.owners)
        guesses = (slopes[parents[:, None], table.columns[samples]] * shifts).sum(axis=1)
        tried = leaders(parents, -guesses, _PROBES)
        parents, samples, shifts = parents[tried], samples[tried], shifts[tried]
        gains = -gaps[parents]
        for some in blocks(len(parents), origin.shape[1]):
            probes = table.written(beam.points[parents[some]], samples[some], table.values)
            gains[some] += self.boundary.gaps(probes, problems, beam.owners[parents[some]])

        # A freed number may move by less than its samples do, and then its slope is what counts.
        rates = np.where(self.continuous[table.features[samples]], guesses[tried], -np.inf)
        rates = np.maximum(gains, rates) / np.linalg.norm(shifts, axis=1)
        moves, picks = parents * len(table.moves) + table.moves[samples], np.zeros(0, np.intp)
        for merit in (gains, rates):
            best = leaders(moves, -merit, 1)
            best = best[~np.isin(moves[best], moves[picks])]
            picks = np.append(picks, best[leaders(parents[best], -merit[best], _MOVES)])
        children, samples = beam[parents[picks]], samples[picks]
        probes = table.written(children.points, samples, table.values)
        return replace(
            children,
            low=table.written(children.low, samples, table.low),
            high=table.written(children.high, samples, table.high),
            points=np.where(gains[picks, None] > 0, probes, children.points),
        )
