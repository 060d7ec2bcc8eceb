"""How often, of two rows, the one with the higher score has the event first."""

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled
from mistic_lab.tasks.survival.follow_up import FollowUp, share


class Pairs:
    """The pairs in which one row is known to have had the event first, within each of ``sets``.

    ``weights`` have the shape (resamples, rows), and a pair counts by the product of its two. Tied
    scores count half. With no pair the answer is NaN.
    """

    def __init__(self, scores: FloatArray, truth: AnyArray, sets: IntArray | None = None) -> None:
        sets = np.zeros(len(truth), np.intp) if sets is None else sets
        order = np.lexsort((truth["event"], -truth["time"], sets))
        time, event = truth["time"][order], truth["event"][order]
        ends_set = np.append(np.diff(sets[order]) != 0, True)
        ends_tie = np.append((np.diff(time) != 0) | np.diff(event), True) | ends_set
        # Each set's ranks start at 1, which keeps the tree small.
        own = sets[order]
        keys = own * len(order) + np.unique(scores[order], return_inverse=True)[1]
        distinct, ranks = np.unique(keys, return_inverse=True)
        ranks = ranks - distinct.searchsorted(own * len(order)) + 1
        self._truth, self._sweep = truth, (order, ranks, ends_tie, ends_set)

    def harrell(self, weights: FloatArray) -> FloatArray:
        """Return the share of pairs that are in order."""
        return _in_order(weights * self._truth["event"], weights, *self._sweep)

    def uno(self, weights: FloatArray) -> FloatArray:
        """Return that share as it would be without censoring, which hides the later pairs."""
        follow_up = FollowUp(self._truth)
        followed = follow_up.still_followed(weights).take(follow_up.steps, axis=1)
        return _in_order(share(weights * follow_up.event, followed**2), weights, *self._sweep)


@compiled
def _in_order(
    as_first: FloatArray,
    as_second: FloatArray,
    order: IntArray,
    ranks: IntArray,
    ends_tie: BoolArray,
    ends_set: BoolArray,
) -> FloatArray:
    """Sweep from the last time to the first, with the later rows in a Fenwick tree by rank."""
    shares, size = np.empty(len(as_first)), ranks.max() + 1
    tree, level = np.zeros(size), np.zeros(size)
    for draw in range(len(as_first)):
        wins = pairs = later = 0.0
        entered = 0
        for k in range(len(order)):
            weight = as_first[draw, order[k]]
            if weight:
                below, node = level[ranks[k]] / 2, ranks[k] - 1
                while node:
                    below += tree[node]
                    node -= node & -node
                wins, pairs = wins + weight * below, pairs + weight * later
            if ends_set[k]:
                tree[:] = level[:] = later = 0.0
                entered = k + 1
            while ends_tie[k] and entered <= k:
                weight, node = as_second[draw, order[entered]], ranks[entered]
                level[node] += weight
                later += weight
                entered += 1
                while weight and node < size:
                    tree[node] += weight
                    node += node & -node
        shares[draw] = wins / pairs
    return shares
