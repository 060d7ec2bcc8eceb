"""The moves of a constrained search: set one category, or free one number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.explain.counterfactual.limits import Limit

# At how many values a number is sampled, to judge whether freeing it is worthwhile.
_SAMPLES = 7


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
