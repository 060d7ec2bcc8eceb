"""The areas under the ROC and the precision-recall curve, for selection and assessment alike."""

from typing import NamedTuple

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, compiled


class Ranking(NamedTuple):
    """Rows by set, and then from the highest score down, for each of several lists of scores."""

    order: IntArray
    positive: BoolArray
    tie_ends: BoolArray
    set_ends: BoolArray

    @classmethod
    def of(cls, scores: FloatArray, positive: BoolArray, sets: IntArray | None = None) -> "Ranking":
        """Rank each row of ``scores``. Only rows of one of the ``sets`` are compared."""
        order, ends = np.argsort(-scores, axis=1), np.ones((2, *scores.shape), bool)
        tie_ends, set_ends = ends
        set_ends[:, :-1] = False
        if sets is not None:
            order = np.take_along_axis(order, sets[order].argsort(axis=1, kind="stable"), axis=1)
            set_ends[:, :-1] = np.diff(sets[order]) != 0
        ordered = scores[np.arange(len(scores))[:, None], order]
        tie_ends[:, :-1] = (ordered[:, 1:] != ordered[:, :-1]) | set_ends[:, :-1]
        return cls(np.ascontiguousarray(order), positive[order].copy(), tie_ends, set_ends)

    def auc(self, weights: FloatArray) -> FloatArray:
        """Return the share of pairs in which the positive row is higher. A tie counts half.

        The shape is (lists of scores, rows of ``weights``). With one class it is NaN.
        """
        return np.asarray(_areas(weights, *self)[0])

    def average_precision(self, weights: FloatArray) -> FloatArray:
        """Return the mean precision at the positive rows, shaped like `auc`."""
        return np.asarray(_areas(weights, *self)[1])


@compiled
def _areas(
    weights: FloatArray,
    order: IntArray,
    positive: BoolArray,
    tie_ends: BoolArray,
    set_ends: BoolArray,
) -> FloatArray:
    areas = np.empty((2, len(order), len(weights)))
    for ranking in range(len(order)):
        for draw in range(len(weights)):
            wins = pairs = precision = cases = hits = misses = above = below = 0.0
            for k in range(order.shape[1]):
                weight = weights[draw, order[ranking, k]]
                above += weight * positive[ranking, k]
                below += weight * (1 - positive[ranking, k])
                if tie_ends[ranking, k]:
                    wins += below * (hits + above / 2)
                    hits, misses = hits + above, misses + below
                    precision += above * hits / (hits + misses) if above else 0.0
                    above = below = 0.0
                if set_ends[ranking, k]:
                    pairs, cases = pairs + hits * misses, cases + hits
                    hits = misses = 0.0
            areas[0, ranking, draw], areas[1, ranking, draw] = wins / pairs, precision / cases
    return areas
