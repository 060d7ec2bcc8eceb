"""A start for the exact solver where C is so large that its small steps would crawl."""

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.smo import TARGET, Single

# Each step solves a system of all rows, so it must be small and the steps few.
MOST_ROWS, _MOST_STEPS = 1000, 8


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
    kernel = gram[np.ix_(rows, rows)].astype(np.float64)
    dual = dual.reshape(len(dual), -1, len(rows))
    # From the targets every row is on a parabola. From far off, a large C overshoots for good.
    outputs = dual[TARGET, 0]
    _, values, bends = pulls(dual, outputs)
    for _ in range(_MOST_STEPS):
        pull, bend = values.sum(axis=0), bends.sum(axis=0)
        if not bend.any():
            return None
        system = np.block([[bend[:, None] * kernel, bend[:, None]], [np.ones(len(rows)), 0]])
        system[np.diag_indices(len(rows))] += 1
        *coef, intercept = np.linalg.solve(system, np.append(pull + bend * outputs, 0))
        outputs = kernel @ coef + intercept
        _, values, bends = pulls(dual, outputs)
        if np.allclose(values.sum(axis=0), coef, rtol=0, atol=1e-7 * np.abs(coef).max()):
            return values.ravel()
    return None
