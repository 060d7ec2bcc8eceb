"""Sequential minimal optimisation for the dual that SVC, SVR and one-class SVMs share.

In signed variables b, each tied to a row of the Gram matrix K, that dual is

    minimise  b'(K + diag(ridge))b / 2 - target'b   with  low <= b <= high  and  sum(b) fixed.

A ridge of 0 is the plain hinge, and a larger one rounds its corner.

An outer loop keeps exact residuals (the slopes) and picks the variables that may still move.
An inner loop improves those in float32, on vectors short enough to stay in cache. It measures
residuals in units of the optimality gap, so its rounding shrinks as the gap does.
"""

import numpy as np
from numpy.typing import NDArray

from mistic_lab.arrays import FloatArray, IntArray, compiled

Single = NDArray[np.float32]
Flag = NDArray[np.uint8]

_WORKING_SET = 256
_POSITION = _WORKING_SET - 1
_LANES = 32
_BINS = 64
_SETTLED = 1.3
_ZERO, _BARRED, _FLAT = np.float32(0), np.float32(-1e30), np.float32(1e-12)

# Rows of the inner loop's scratch matrix, below the working set's own Gram rows.
_RESIDUAL, _DIAGONAL, _NO_RISE, _NO_FALL, _GATHERED = range(_WORKING_SET, _WORKING_SET + 5)
TARGET, LOW, HIGH, RIDGE = range(4)


@compiled
def _tagged(value: np.float32, position: int) -> np.int32:
    """Put a position in a float's low bits: an integer maximum vectorises, an argmax does not."""
    bits = np.float32(value).view(np.int32)
    return np.int32((bits & ~_POSITION) | position)


@compiled
def _improve(
    gram: Single,
    rows: IntArray,
    chosen: IntArray,
    dual: FloatArray,
    values: FloatArray,
    work: Single,
    unit: float,
    goal: float,
) -> int:
    """Run SMO on the ``chosen`` variables until their gap is under ``goal``; count the steps."""
    size = len(rows)
    padded = (size + _LANES - 1) // _LANES * _LANES
    i = j = np.intp(_DIAGONAL)
    step = _ZERO
    for count in range(20 * _WORKING_SET):
        best = np.int32(0)
        for k in range(padded):
            residual = work[_RESIDUAL, k] - step * (work[i, k] - work[j, k])
            work[_RESIDUAL, k] = residual
            best = max(best, _tagged(residual + work[_NO_RISE, k] + np.float32(1), k))
        for side in range(2):
            j = np.intp(best & _POSITION)
            if j >= size:
                return count
            if work[_GATHERED, j] == 0:
                work[_GATHERED, j] = 1
                for k in range(size):
                    work[j, k] = gram[np.uintp(rows[j]), np.uintp(rows[k])]
                for k in range(size, padded):
                    work[j, k] = 0
                work[j, j] = work[_DIAGONAL, j]
            if side == 1:
                break
            # The partner is the variable that promises the largest gain, as in libsvm.
            i = j
            top, own = work[_RESIDUAL, i] + work[_NO_RISE, i], work[_DIAGONAL, i]
            best = widest = np.int32(0)
            for k in range(padded):
                gap = max(top - work[_RESIDUAL, k] + work[_NO_FALL, k], _ZERO)
                bend = max((own - work[i, k]) + (work[_DIAGONAL, k] - work[i, k]), _FLAT)
                best = max(best, _tagged(gap * gap / bend, k))
                widest = max(widest, np.float32(gap).view(np.int32))
            if np.int32(widest).view(np.float32) < goal:
                return count
        bend = max((work[i, i] - work[i, j]) + (work[j, j] - work[i, j]), _FLAT)
        up, down = chosen[i], chosen[j]
        room_up, room_down = dual[HIGH, up] - values[up], values[down] - dual[LOW, down]
        move = min(unit * (work[_RESIDUAL, i] - work[_RESIDUAL, j]) / bend, min(room_up, room_down))
        if not move > 0:
            return count
        values[up] = dual[HIGH, up] if move == room_up else values[up] + move
        values[down] = dual[LOW, down] if move == room_down else values[down] - move
        work[_NO_RISE, i] = _BARRED if move == room_up else _ZERO
        work[_NO_FALL, j] = _BARRED if move == room_down else _ZERO
        work[_NO_FALL, i] = work[_NO_RISE, j] = 0
        step = np.float32(move / unit)
    return count


@compiled
def _choose(
    slack: FloatArray, previous: IntArray, counts: IntArray, taken: Flag, chosen: IntArray
) -> int:
    """Fill ``chosen`` with the variables of least ``slack`` on each side; return how many.

    Slack is a variable's distance from its side's worst violator, in gaps; from 1 on, the
    variable cannot move. Free variables of the last set stay, or the sets would zigzag.
    """
    total = slack.shape[1]
    size = 0
    for v in range(total):
        taken[v] = min(slack[0, v], slack[1, v]) < 1
        size += taken[v]
    if size > _WORKING_SET:
        size = 0
        for v in range(total):
            taken[v] = 0
        for v in previous:
            if max(slack[0, v], slack[1, v]) <= 1 and size < _WORKING_SET // 2:
                taken[v] = 1
                size += 1
        for side in range(2):
            for level in range(_BINS + 1):
                counts[level] = 0
            for v in range(total):
                if slack[side, v] < 1 and not taken[v]:
                    counts[int(np.ceil(slack[side, v] * _BINS))] += 1
            room = (_WORKING_SET - size) // (2 - side)
            for level in range(_BINS + 1):
                counts[level] = min(counts[level], room)
                room -= counts[level]
                size += counts[level]
            for v in range(total):
                if slack[side, v] < 1 and not taken[v]:
                    level = int(np.ceil(slack[side, v] * _BINS))
                    taken[v] = counts[level] > 0
                    counts[level] -= 1
    size = 0
    for v in range(total):
        chosen[size] = v
        size += taken[v]
    return size


@compiled
def _add_row(gram: Single, row: int, weight: float, outputs: FloatArray) -> None:
    if weight != 0:
        for k in range(len(outputs)):
            outputs[k] += weight * gram[row, k]


@compiled
def solve(
    gram: Single,
    rows: IntArray,
    duals: FloatArray,
    growth: FloatArray,
    warm: bool,
    tolerances: FloatArray,
    limits: IntArray,
    solutions: FloatArray,
    decisions: FloatArray,
    intercepts: FloatArray,
    stop: Flag,
) -> int:
    """Solve a chain of duals on one Gram matrix, in place, and count those that hit their limit.

    ``duals[c]`` holds each variable's TARGET, LOW, HIGH and RIDGE, and ``rows`` its Gram row.
    ``solutions[c]`` is a feasible start, and ``warm`` says that it solved a similar dual. Where
    ``growth[c]`` is positive, dual c is dual c - 1 with limits that many times wider, and may
    start from that solution instead. ``decisions[c]`` arrives as zeros and receives the decision
    value of every Gram row, trained on or not.
    """
    total = len(rows)
    work = np.empty((_WORKING_SET + 5, _WORKING_SET), np.float32)
    slack = np.empty((2, total))
    index, taken = np.empty((3, max(_WORKING_SET, _BINS) + 1), np.intp), np.empty(total, np.uint8)
    chosen, chosen_rows, counts = index[0], index[1], index[2]
    unfinished = 0
    for c in range(len(duals)):
        dual, values, outputs = duals[c], solutions[c], decisions[c]
        scale = 0.0
        if growth[c] > 0:
            linear = quadratic = 0.0
            for v in range(total):
                value, output = solutions[c - 1, v], decisions[c - 1, rows[v]] - intercepts[c - 1]
                linear += value * dual[TARGET, v]
                quadratic += value * (output + dual[RIDGE, v] * value)
            scale = linear / quadratic if quadratic > 0 else np.inf
        # The best multiple of the neighbour is near 1 when wider limits hardly change it.
        if scale > 0 and (scale < _SETTLED or not warm):
            scale = min(scale, growth[c])
            for v in range(total):
                values[v] = min(max(scale * solutions[c - 1, v], dual[LOW, v]), dual[HIGH, v])
            for k in range(len(outputs)):
                outputs[k] = scale * (decisions[c - 1, k] - intercepts[c - 1])
        else:
            for v in range(total):
                _add_row(gram, rows[v], values[v], outputs)
        steps = size = 0
        while True:
            top, bottom, free, free_sum = -np.inf, np.inf, 0, 0.0
            for v in range(total):
                residual = dual[TARGET, v] - outputs[np.uintp(rows[v])] - dual[RIDGE, v] * values[v]
                rises, falls = values[v] < dual[HIGH, v], values[v] > dual[LOW, v]
                slack[0, v] = residual if rises else -np.inf
                slack[1, v] = residual if falls else np.inf
                top, bottom = max(top, slack[0, v]), min(bottom, slack[1, v])
                free += rises & falls
                free_sum += residual if rises & falls else 0.0
            gap = top - bottom
            if gap < tolerances[c] or stop[0]:
                break
            if steps >= limits[c] or not gap < np.inf:
                unfinished += 1
                break
            for v in range(total):
                slack[0, v], slack[1, v] = (top - slack[0, v]) / gap, (slack[1, v] - bottom) / gap
            size = _choose(slack, chosen[:size], counts, taken, chosen)
            for k in range(_WORKING_SET):
                work[_RESIDUAL, k] = work[_DIAGONAL, k] = work[_GATHERED, k] = 0
                work[_NO_RISE, k] = work[_NO_FALL, k] = _BARRED
            for k in range(size):
                v = chosen[k]
                chosen_rows[k] = rows[v]
                slack[0, k] = values[v]  # slack has served; it now remembers the start
                residual = dual[TARGET, v] - outputs[rows[v]] - dual[RIDGE, v] * values[v]
                work[_RESIDUAL, k] = (residual - bottom) / gap
                work[_DIAGONAL, k] = gram[rows[v], rows[v]] + dual[RIDGE, v]
                work[_NO_RISE, k] = _ZERO if values[v] < dual[HIGH, v] else _BARRED
                work[_NO_FALL, k] = _ZERO if values[v] > dual[LOW, v] else _BARRED
            # A full working set probably lacks variables that matter, so it is solved more roughly.
            goal = max(0.03 if size == _WORKING_SET else 0.003, 0.9 * tolerances[c] / gap)
            steps += 10 + _improve(gram, chosen_rows[:size], chosen, dual, values, work, gap, goal)
            for k in range(size):
                _add_row(gram, chosen_rows[k], values[chosen[k]] - slack[0, k], outputs)
        if free:
            intercepts[c] = free_sum / free
        else:
            intercepts[c] = bottom if top == -np.inf else (top + bottom) / 2
        for k in range(len(outputs)):
            outputs[k] += intercepts[c]
    return unfinished
