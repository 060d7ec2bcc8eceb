"""A start for the exact solver where C is so large that its small steps would crawl."""

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dposv

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.smo import TARGET, Single

# Each step solves a system of all rows, so it must be small and the steps few.
MOST_ROWS, _MOST_STEPS = 1000, 8
# Stands for the curvature of a line, and for the least step away from a corner.
_TINY = 1e-12


def pulls(dual: FloatArray, outputs: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the loss of each rounded hinge, the variable that goes with it, and its curvature."""
    target, low, high, ridge = dual
    shortfall = target - outputs
    wanted = shortfall / ridge
    pull = wanted.clip(low, high)
    return pull * (shortfall - ridge * pull / 2), pull, (pull == wanted) / ridge


def newton(gram: Single, rows: IntArray, dual: FloatArray) -> FloatArray | None:
    """Solve a rounded dual whose variables sum to 0, or return None if the steps do not settle.

    Each step takes every row's loss for the parabola or the line that it is on.
    """
    kernel = gram.take(rows, axis=0).take(rows, axis=1).astype(np.float64)
    system, ones = np.empty_like(kernel), np.ones(len(rows))
    dual = dual.reshape(len(dual), -1, len(rows))
    # Next to its target each row is on one parabola. From far off, a large C overshoots for good.
    outputs = dual[TARGET, 0] * (1 - _TINY)
    _, values, bends = pulls(dual, outputs)
    for _ in range(_MOST_STEPS):
        if not bends.any():
            return None
        slack = 1 / (bends.sum(axis=0) + _TINY)
        system[:] = kernel
        system.flat[:: len(rows) + 1] += slack
        sides = np.array([outputs + slack * values.sum(axis=0), ones])
        # Transposed, both are in LAPACK's order and need no copy.
        _, solved, failed = dposv(system.T, sides.T, lower=True, overwrite_a=True)
        if failed:
            return None
        intercept = solved[:, 0].sum() / solved[:, 1].sum()
        coef = solved[:, 0] - intercept * solved[:, 1]
        # From the same triangle, since single precision leaves the two a little apart.
        outputs = dsymv(1.0, kernel.T, coef, lower=True) + intercept
        _, values, bends = pulls(dual, outputs)
        if np.abs(values.sum(axis=0) - coef).max() <= 1e-7 * np.abs(coef).max():
            return values.ravel()
    return None
