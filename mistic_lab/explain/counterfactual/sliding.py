"""Compiled steps that slide points along a boundary, toward the rows that they started from.

This is a projected gradient method. The boundary is replaced by its tangent plane, a step toward
the origin is projected on that plane within a box, and Newton steps return it to the boundary.
"""

from typing import NamedTuple

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, compiled

# A point is final once the line to its origin is this close, in radians, to the normal.
_ANGLE = 1e-5
# A Newton step counts as short up to this share of the stride before it. A longer one is taken
# again, a few times at most.
_SHORT, _RETRIES = 0.1, 3
# A step grows or shrinks by this factor where the curvature is unknown, and never passes a limit.
_GROWTH, _LONGEST = 4.0, 16.0


class Slide(NamedTuple):
    """The state of many searches, one to a row of each array."""

    origin: FloatArray
    low: FloatArray
    high: FloatArray
    probe: FloatArray  # where the model is evaluated next
    best: FloatArray
    distance: FloatArray  # from the origin to the best point
    normal: FloatArray  # the goal lies where normal . z >= offset, to first order at the best point
    offset: FloatArray
    drift: FloatArray  # from the plane's nearest point to the best point
    step: FloatArray  # the share of the way to the origin that is tried next; 0 when finished
    retries: FloatArray


@compiled
def _separation(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for j in range(len(first)):
        total += (first[j] - second[j]) ** 2
    return float(np.sqrt(total))


@compiled
def project(
    point: FloatArray,
    normal: FloatArray,
    offset: float,
    low: FloatArray,
    high: FloatArray,
    slack: float,
    out: FloatArray,
) -> bool:
    """Find the box's nearest point with ``offset <= normal . z <= offset + slack``, if any.

    It is clip(point + travel * normal) for some travel. The walk there never overshoots, because
    the rate of progress only rises where a coordinate enters the box, and it pauses at each.
    """
    travel, direction, exact = 0.0, 1.0, False
    for turn in range(2 * len(point) + 2):
        need = offset
        for j in range(len(point)):
            out[j] = min(max(point[j] + direction * travel * normal[j], low[j]), high[j])
            need -= normal[j] * out[j]
        if turn == 0 and need < -slack:
            direction = -1.0
        if exact or need * direction <= 0:
            return True
        rate, entry, leave = 0.0, np.inf, np.inf
        for j in range(len(point)):
            speed = direction * normal[j]
            if speed == 0 or low[j] == high[j]:
                continue
            first, second = (low[j] - point[j]) / speed, (high[j] - point[j]) / speed
            if travel < min(first, second):
                entry = min(entry, first, second)
            elif travel < max(first, second):
                rate += speed * speed
                leave = min(leave, max(first, second))
        arrival = travel + abs(need) / rate
        exact = arrival <= min(entry, leave)
        travel = min(arrival, entry)
        if travel == np.inf:
            break
    return False


@compiled
def advance(
    state: Slide, active: IntArray, depths: FloatArray, normals: FloatArray, reach: float
) -> None:
    """Judge each active search's probe, and choose its next.

    ``depths`` says how far beyond the boundary each probe lies, to first order; ``normals`` are
    the unit gradients there; and no step is much longer than ``reach``.
    """
    width = normals.shape[1]
    landed, aim = np.empty(width), np.empty(width)
    for at in range(len(active)):
        i, normal = active[at], normals[at]
        origin, low, high = state.origin[i], state.low[i], state.high[i]
        probe, best, drift = state.probe[i], state.best[i], state.drift[i]
        offset = -depths[at]
        for j in range(width):
            offset += normal[j] * probe[j]
        stride, slip = _separation(probe, best), np.inf
        if project(probe, normal, offset, low, high, 0.0, landed):
            slip = _separation(landed, probe)

        # A short Newton step is taken on trust. A probe that is beyond the boundary needs none.
        settled = slip <= _SHORT * stride
        point = landed if settled else probe
        distance = _separation(point, origin)
        if (settled or depths[at] >= 0) and distance < state.distance[i]:
            project(origin, normal, offset, low, high, np.inf, aim)
            moved = turned = 0.0
            for j in range(width):
                change = point[j] - best[j]
                moved += change * change
                turned += change * (point[j] - aim[j] - drift[j])
                best[j], drift[j], state.normal[i, j] = point[j], point[j] - aim[j], normal[j]
            remaining = _separation(point, aim)
            state.distance[i], state.offset[i] = distance, offset
            # Barzilai and Borwein's step length learns the boundary's curvature.
            step = moved / turned if turned > 0 else (_GROWTH * state.step[i] if moved else 1.0)
            final = not remaining > _ANGLE * distance
            state.step[i] = 0.0 if final else min(step, _LONGEST, reach / remaining)
        elif not settled and slip < stride and state.retries[i] < _RETRIES:
            state.retries[i] += 1
            for j in range(width):
                probe[j] = landed[j]
            continue
        else:
            stuck = not stride > _SHORT * _ANGLE * min(state.distance[i], reach)
            state.step[i] = 0.0 if stuck else state.step[i] / _GROWTH

        state.retries[i] = 0
        for j in range(width):
            aim[j] = best[j] + state.step[i] * (origin[j] - best[j])
        project(aim, state.normal[i], state.offset[i], low, high, np.inf, probe)
