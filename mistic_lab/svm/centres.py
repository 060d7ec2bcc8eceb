"""A few means that stand for many rows."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import vq
from scipy.sparse import csr_array

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.runs import Run

# No centre is the mean of fewer rows, so that none is somebody's own measurements.
LEAST_ROWS = 5
_ROUNDS = 6


class Centres(NamedTuple):
    """Means of sets of rows that do not overlap, and the size of each set."""

    points: FloatArray
    sizes: IntArray

    @classmethod
    def of(cls, X: FloatArray, member: IntArray, least: int = LEAST_ROWS) -> "Centres":
        """Average the rows that share a value of ``member``, where there are enough of them."""
        sizes = np.bincount(member)
        sums = csr_array((np.ones(len(X)), (member, np.arange(len(X))))) @ X
        kept = sizes >= least
        return cls(sums[kept] / sizes[kept, None], sizes[kept])


def cluster(X: FloatArray, count: int, run: Run) -> Centres:
    """Return up to ``count`` centres by k-means, starting from the first distinct rows."""
    first = np.sort(np.unique(X[: 8 * count], axis=0, return_index=True)[1])
    points = X[first[: min(count, max(1, len(X) // (2 * LEAST_ROWS)))]]
    for _ in range(_ROUNDS):
        run.check()
        points, sizes = Centres.of(X, vq(X, points, check_finite=False)[0])
    return Centres(points, sizes)
