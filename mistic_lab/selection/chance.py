"""How often folds agree on a feature when the target means nothing."""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.ridge import RidgePath
from mistic_lab.selection.shuffles import Shuffles
from mistic_lab.svm.problem import Problem, Split

# The level is the second highest of twenty, which chance reaches in about one table of ten.
_SHUFFLES, _PLACE = 20, 2


def chance_frequency(
    problem: Problem, groups: Groups, splits: Sequence[Split], keep: IntArray, size: int
) -> float:
    """Return the share of folds that choose the luckiest group, in panels of ``size`` features.

    Folds share most of their rows, so they share their luck too. The ridge path stands in for
    whatever search was used, as it is by far the quickest.
    """
    if size >= groups.sizes.sum():
        return 1.0
    shuffles = Shuffles(problem, _SHUFFLES)
    targets = np.stack([shuffles.of(each) for each in problem.targets], axis=1)
    chosen = np.zeros((_SHUFFLES, len(groups)))
    for train, _ in splits:
        path = RidgePath(problem, groups, train)
        # The path's columns are scaled by the roots of the weights, so its targets must be.
        roots = np.sqrt(problem.rows.with_cells(None).take(train).weights_within_strata())
        for counts, shuffled in zip(chosen, targets, strict=True):
            order, _ = path.grow(keep, size, size, shuffled[:, train] * roots)
            counts[groups.leading(order, size)] += 1
    chosen[:, keep] = 0
    return float(np.sort(chosen.max(axis=1))[-_PLACE] / len(splits))
