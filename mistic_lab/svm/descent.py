"""Coordinate descent on the dual of `smo`, for soft machines whose variables sum to 0.

Where C is small, a few sweeps over the rows give outputs that are good enough to score by.
"""

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.svm.smo import HIGH, LOW, RIDGE, TARGET, Flag, Single

# A machine that needs more is not soft, and is better left to the exact solver.
_MOST_SWEEPS = 40
# The sum of the variables is held at 0 by a penalty of this weight, and by its multiplier.
_SUM_PENALTY = 0.3


@compiled
def descend(
    gram: Single,
    rows: IntArray,
    dual: FloatArray,
    values: FloatArray,
    intercept: float,
    tolerance: float,
    stop: Flag,
) -> tuple[Single, float, bool]:
    """Improve a solution. Its ``values`` change in place, and run over ``rows`` once or more.

    Return each Gram column's output less the intercept, the intercept, and whether a sweep moved
    no output by more than ``tolerance``.
    """
    count = len(rows)
    outputs, order = np.zeros(gram.shape[1], np.float32), np.arange(count)
    total = largest = 0.0
    for start in range(count):
        coefficient = 0.0
        for variable in range(start, len(values), count):
            coefficient += values[variable]
        if coefficient:
            total += coefficient
            step, row = np.float32(coefficient), np.uintp(rows[start])
            for k in range(len(outputs)):
                outputs[k] += step * gram[row, k]
    draw = 1
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for turn in range(count):
            # A new order in each sweep converges many times faster than a fixed one.
            draw = (draw * 1664525 + 1013904223) & 0xFFFFFFFF
            other = np.uintp(turn + (draw * (count - turn) >> 32))
            place, order[other] = order[other], order[turn]
            order[turn], row = place, np.uintp(rows[np.uintp(place)])
            output = outputs[row] + intercept + _SUM_PENALTY * total
            own, moved = gram[row, row] + _SUM_PENALTY, 0.0
            while place < len(values):
                v = np.uintp(place)
                slope = dual[TARGET, v] - output - own * moved - dual[RIDGE, v] * values[v]
                bend = own + dual[RIDGE, v]
                move = min(max(values[v] + slope / bend, dual[LOW, v]), dual[HIGH, v]) - values[v]
                # A move that is small beside the tolerance is not worth a pass over the outputs.
                move = move if abs(move) * bend > tolerance / 3 else 0.0
                largest = max(largest, abs(move) * bend)
                values[v] += move
                moved += move
                place += count
            if moved:
                total += moved
                step = np.float32(moved)
                for k in range(len(outputs)):
                    outputs[k] += step * gram[row, k]
        intercept += _SUM_PENALTY * total / 2
        if largest < tolerance or stop[0]:
            break
    return outputs, intercept + _SUM_PENALTY * total / 2, largest < tolerance


def balanced(values: FloatArray) -> FloatArray:
    """Shrink the heavier sign until the sum is exactly 0, as the exact solver's start must be."""
    above, below = values.clip(0), values.clip(None, 0)
    up, down = above.sum(), -below.sum()
    return np.asarray(above * min(1, down / (up or 1)) + below * min(1, up / (down or 1)))
