"""The map from a number in real units to what a kernel sees, and how it is learned.

kernel value = squash((axis(x) - centre) / scale), where axis(x) = asinh(x / knee) and
squash(z) = softness * asinh(z / softness). A knee or softness of 0 leaves that step out. Every
step rises and is unbounded, so the map has an inverse everywhere.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import FloatArray, IntArray, blocks, compiled
from mistic_lab.tables.asinh import asinh

# The knees tried, as shares of the median positive value, and the skew that one must remove.
_KNEES, _SKEW_GAIN = (1.0, 0.1), 0.25
# The share of each tail that has no say in a column's centre and scale.
_TAIL = 0.02
# A column gains nothing from varying in fewer rows than this share.
RARE = 0.1
# From so many scales, a far value is pulled in.
_SOFTNESS = 2.0
# A column has heavy tails if its quartiles lie closer than this share of a normal column's, and
# not because so many of its rows tie at the median. It then bends near the quartiles.
_HEAVY_BELOW, _MOST_TIED, _HEAVY_BEND = 0.85, 0.2, 1.25
# A normal column's distance between quartiles, and its standard deviation once it is softened.
_NORMAL_QUARTILES, _SOFTENED_SPREAD = 1.35, 0.92
# So many quantiles stand for a column when its spread is measured after the bend.
_QUANTILES = 25
# Squares of larger values overflow.
LARGEST = 1e150


def to_axis(values: ArrayLike, knee: ArrayLike) -> FloatArray:
    """Return values as they are up to about ``knee``, and their logarithm beyond."""
    values, bent = np.asarray(values, dtype=np.float64), np.asarray(knee) > 0
    if not bent.any():
        return values
    if bent.all():
        return asinh(values / np.asarray(knee))
    return np.where(bent, asinh(values / np.where(bent, knee, 1)), values)


def from_axis(places: ArrayLike, knee: ArrayLike) -> FloatArray:
    places, bent = np.asarray(places, dtype=np.float64), np.asarray(knee) > 0
    with np.errstate(over="ignore"):
        return np.where(bent, np.sinh(np.where(bent, places, 0)) * knee, places)


def to_kernel(
    values: ArrayLike, knee: ArrayLike, centre: ArrayLike, scale: ArrayLike, softness: ArrayLike
) -> FloatArray:
    standard = (to_axis(values, knee) - np.asarray(centre)) / np.asarray(scale)
    return np.asarray(to_axis(standard, softness) * np.where(softness, softness, 1))


def from_kernel(
    encoded: ArrayLike, knee: ArrayLike, centre: ArrayLike, scale: ArrayLike, softness: ArrayLike
) -> FloatArray:
    standard = from_axis(np.asarray(encoded) / np.where(softness, softness, 1), softness)
    return from_axis(standard * np.asarray(scale) + np.asarray(centre), knee)


def learn_scales(
    values: FloatArray,
    columns: IntArray,
    robust: bool,
    bend: bool,
    damp: bool,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return the median, knee, centre, scale and softness of some columns, as five rows.

    Gaps have no say: filling them first would inflate a sparse column. Without ``robust``, the
    centre and scale are the mean and standard deviation. ``bend`` allows a knee, and ``damp``
    softens far values and widens the scale of a column that seldom varies. A column that does not
    vary has scale 0.
    """
    learned = np.zeros((5, len(columns)))
    for part in blocks(len(columns), len(values)):
        # Each column is a sorted row from here on, with its gaps last.
        ordered = np.ascontiguousarray(values.T[columns[part]])
        if weights is not None:
            _reweigh(ordered, weights)
        ordered.sort()
        median, positive_median, varying = _describe(ordered)
        if robust:
            _winsorise(ordered)
        moments, knee = _moments(ordered), np.zeros(len(ordered))
        least = moments[2] - _SKEW_GAIN
        skewed = np.flatnonzero((least > 0) & (positive_median > 0))
        # The shorter side of zero stays straight: bending both would split a bell curve in two.
        straight = np.minimum(-ordered[skewed, 0], np.fmax.reduce(ordered[skewed], axis=1))
        for share in _KNEES if bend else ():
            tried = np.maximum(share * positive_median[skewed], straight)
            bent = _moments(asinh(ordered[skewed] / tried[:, None]))
            better = bent[2] < least[skewed]
            won = skewed[better]
            knee[won], least[won], moments[:, won] = tried[better], bent[2, better], bent[:, better]
        if damp:
            share_varying = varying.clip(1e-9, RARE)
            moments[1] *= np.sqrt(RARE * (1 - RARE) / (share_varying * (1 - share_varying)))
        centre, scale, softness = moments[0], moments[1], np.full(len(knee), _SOFTNESS * damp)
        if damp and bend:
            _soften_heavy_tails(ordered, knee, varying, centre, scale, softness)
        learned[:, part] = median, knee, centre, scale, softness
    return learned


@compiled
def _reweigh(columns: FloatArray, weights: FloatArray) -> None:
    """Replace each row's values by as many evenly spaced quantiles of their population."""
    for values in columns:
        order = np.argsort(values)
        ordered = values[order]
        count = _present(ordered)
        if count > 0:
            reached = np.cumsum(weights[order[:count]])
            wanted = (np.arange(count) + 0.5) * reached[-1] / count
            values[order[:count]] = ordered[np.searchsorted(reached, wanted)]


@compiled
def _present(row: FloatArray) -> int:
    count = len(row)
    while count > 0 and math.isnan(row[count - 1]):
        count -= 1
    return count


@compiled
def _describe(ordered: FloatArray) -> FloatArray:
    """Return each row's median, its median positive value, and the share that is not its median."""
    facts = np.zeros((3, len(ordered)))
    for k in range(len(ordered)):
        row = ordered[k]
        count = _present(row)
        if count > 0:
            middle, positive, others = row[count // 2], 0, 0
            for value in row[:count]:
                positive += value > 0
                others += value != middle
            facts[0, k] = (row[(count - 1) // 2] + middle) / 2
            facts[1, k] = row[count - 1 - positive // 2] if positive > 0 else 0.0
            facts[2, k] = others / count
    return facts


@compiled
def _winsorise(ordered: FloatArray) -> None:
    """Pull each row's tails in."""
    for k in range(len(ordered)):
        row = ordered[k]
        count = _present(row)
        if count == 0:
            continue
        cut = math.ceil(_TAIL * count)
        low, high = row[min(cut, count - 1)], row[max(count - 1 - cut, 0)]
        if low < high:
            for place in range(count):
                row[place] = min(max(row[place], low), high)


@compiled
def _soften_heavy_tails(
    ordered: FloatArray,
    knee: FloatArray,
    varying: FloatArray,
    centre: FloatArray,
    scale: FloatArray,
    softness: FloatArray,
) -> None:
    """Scale a heavy-tailed row by its quartiles, or its tails would squeeze the rest together."""
    for k in range(len(ordered)):
        if varying[k] <= 1 - _MOST_TIED:
            continue
        row = ordered[k, : _present(ordered[k])]
        spread = _on_axis(row, 0.75, knee[k]) - _on_axis(row, 0.25, knee[k])
        if 0 < spread < _HEAVY_BELOW * _NORMAL_QUARTILES * scale[k]:
            middle, bend = _on_axis(row, 0.5, knee[k]), _HEAVY_BEND * spread / _NORMAL_QUARTILES
            total = squares = 0.0
            for place in range(_QUANTILES):
                value = _on_axis(row, (place + 0.5) / _QUANTILES, knee[k])
                bent = math.asinh((value - middle) / bend)
                total += bent / _QUANTILES
                squares += bent * bent / _QUANTILES
            softness[k] = _SOFTENED_SPREAD / math.sqrt(squares - total * total)
            centre[k], scale[k] = middle, bend / softness[k]


@compiled
def _on_axis(row: FloatArray, share: float, knee: float) -> float:
    """Return a quantile of a sorted row, on the axis of this knee."""
    place = share * (len(row) - 1)
    low, high = row[int(np.floor(place))], row[int(np.ceil(place))]
    value: float = low + (high - low) * (place - np.floor(place))
    return math.asinh(value / knee) if knee > 0 else value


@compiled
def _moments(ordered: FloatArray) -> FloatArray:
    """Return each row's mean, standard deviation and absolute skew."""
    moments = np.zeros((3, len(ordered)))
    for k in range(len(ordered)):
        row = ordered[k]
        count = _present(row)
        if count == 0:
            continue
        # Measured from the median in units of the range, no power overflows or cancels.
        middle, span = row[count // 2], row[count - 1] - row[0]
        moments[0, k] = middle
        if span > max(4e-16 * abs(middle), 1e-300):
            first, second, third, unit = 0.0, 0.0, 0.0, 1 / span
            for value in row[:count]:
                step = (value - middle) * unit
                first += step
                second += step * step
                third += step * step * step
            first, second, third = first / count, second / count, third / count
            variance = second - first * first
            moments[0, k], moments[1, k] = middle + first * span, math.sqrt(variance) * span
            moments[2, k] = abs(third - 3 * first * variance - first**3) / variance**1.5
    return moments
