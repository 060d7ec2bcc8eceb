"""The members' outputs on their validation rows, put on one scale."""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Split

# Keeps a machine whose outputs are all alike finite once it is standardised.
_LEAST_SPREAD = 1e-6


def validation_rows(splits: Sequence[Split]) -> tuple[IntArray, IntArray]:
    """Return all splits' validation rows, one split after another, and each one's split."""
    sizes = [len(split.test) for split in splits]
    return np.concatenate([split.test for split in splits]), np.arange(len(splits)).repeat(sizes)


def level_and_spread(fit: Fit, weights: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
    """Return the mean and standard deviation of each machine's outputs, as columns.

    One calibration serves all members and the final model only if they are on one scale. Their raw
    values are not: at a small C, the intercept swings with each training set.
    """
    level = np.average(fit.decision, 1, weights, keepdims=True)
    variance = np.average((fit.decision - level) ** 2, 1, weights, keepdims=True)
    return level, np.maximum(np.sqrt(variance), _LEAST_SPREAD)


def standard_held_out(
    splits: Sequence[Split], tuned: Ensemble, weights: FloatArray | None = None
) -> FloatArray:
    """Return the members' standardised outputs on the `validation_rows`, by machine."""
    parts = []
    for member, split in zip(tuned.members, splits, strict=True):
        level, spread = level_and_spread(member, weights)
        parts.append((member.decision[:, split.test] - level) / spread)
    return np.hstack(parts)
