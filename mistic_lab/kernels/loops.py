"""Compiled loops for kernels that are a function of a sum over columns."""

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, compiled

SQUARED_GAP, ABSOLUTE_GAP, PRODUCT = range(3)

_TILE = 1024
_CHUNK = 128
# A polynomial for 2 ** r between -1/2 and 1/2, as exact as single precision is. It is 1 at 0.
_POWER_OF_TWO = np.array([1, 0.69314697, 0.24022242, 0.05550734, 0.00967151, 0.00132647], "f4")
# Adding this rounds a float32 to a whole number, and leaves that number in its lowest bits.
_ROUNDER = np.float32(1.5 * 2**23)


@compiled
def _add_terms(term: int, sign: float, value: float, others: FloatArray, sums: FloatArray) -> None:
    if term == SQUARED_GAP:
        for i in range(len(sums)):
            sums[i] += sign * (others[i] - value) * (others[i] - value)
    elif term == ABSOLUTE_GAP:
        for i in range(len(sums)):
            sums[i] += sign * abs(others[i] - value)
    else:
        for i in range(len(sums)):
            sums[i] += sign * value * others[i]


@compiled
def pair_sums(term: int, left: FloatArray, right_t: FloatArray, sums: FloatArray) -> None:
    """Add each pair's terms to ``sums``. Unlike a matrix product, this never cancels."""
    for start in range(0, right_t.shape[1], _TILE):
        stop = start + _TILE
        for row in range(left.shape[0]):
            tile = sums[row, start:stop]
            for column in range(left.shape[1]):
                _add_terms(term, 1.0, left[row, column], right_t[column, start:stop], tile)


@compiled
def distances(
    X: FloatArray, Y: FloatArray, x2: FloatArray, y2: FloatArray, dots: FloatArray, out: FloatArray
) -> None:
    """Fill ``out`` with x2 + y2 - 2 dots, but add up the gaps where that would cancel."""
    for row in range(len(X)):
        own = x2[row]
        for start in range(0, len(Y), _CHUNK):
            line, others = out[row, start : start + _CHUNK], y2[start : start + _CHUNK]
            products, close = dots[row, start : start + _CHUNK], 0
            for i in range(len(line)):
                line[i] = gap = own + others[i] - 2 * products[i]
                close += not gap >= 1e-3 * (own + others[i])
            for i in range(len(line) if close else 0):
                if not line[i] >= 1e-3 * (own + others[i]):
                    total = 0.0
                    for column in range(X.shape[1]):
                        total += (X[row, column] - Y[start + i, column]) ** 2
                    line[i] = total


@compiled
def toggled_sums(
    term: int,
    sign: float,
    sums: FloatArray,
    left: FloatArray,
    right_t: FloatArray,
    columns: IntArray,
    starts: IntArray,
    out: FloatArray,
) -> None:
    """Fill ``out[g]`` with ``sums``, plus or minus the terms of group g's columns."""
    for group in range(len(starts) - 1):
        for row in range(left.shape[0]):
            source, target = sums[row], out[group, row]
            for i in range(len(target)):
                target[i] = source[i]
            for at in range(starts[group], starts[group + 1]):
                _add_terms(term, sign, left[row, columns[at]], right_t[columns[at]], target)


@compiled
def decay(values: AnyArray, rate: float, cutoff: float) -> None:
    """Replace flat ``values`` by exp(-rate * values), or by 0 where the exponent passes ``cutoff``.

    This is a range reduction and a Taylor series, good to an ulp or two. It vectorises, which
    NumPy's float64 exp does only with AVX-512. The cutoff keeps slow subnormal numbers out.
    """
    for i in range(len(values)):
        exponent = rate * values[i]
        x = -min(max(exponent, 0.0), cutoff)
        twos = np.floor(x * 1.4426950408889634 + 0.5)
        r = x - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10
        r2 = r * r
        low = 1 + r + r2 * (1 / 2 + r * (1 / 6))
        middle = 1 / 24 + r * (1 / 120) + r2 * (1 / 720 + r * (1 / 5040))
        high = 1 / 40320 + r * (1 / 362880) + r2 * (1 / 3628800 + r * (1 / 39916800))
        r4 = r2 * r2
        series = low + r4 * (middle + r4 * (high + r4 * (1 / 479001600)))
        power = np.int64(np.int64(np.int32(twos) + np.int32(1023)) << 52).view(np.float64)
        values[i] = series * power if exponent < cutoff else 0.0


@compiled
def precise_linear_rbf(
    dots: FloatArray, left: FloatArray, right: FloatArray, gamma: float, weight: float
) -> None:
    """Do what `linear_rbf` does, in double precision."""
    bumps = np.empty(len(right))
    for row in range(len(dots)):
        line = dots[row]
        for i in range(len(line)):
            bumps[i] = left[row] + right[i] - 2 * line[i]
        decay(bumps, gamma, 600.0)
        for i in range(len(line)):
            line[i] = weight * line[i] + bumps[i]


@compiled
def linear_rbf(
    dots: AnyArray, left: AnyArray, right: AnyArray, gamma: float, weight: float
) -> None:
    """Turn float32 dot products into weight * dot + exp(-gamma * squared distance), in place.

    ``left`` and ``right`` are the rows' squared lengths. This is `decay` in single precision.
    """
    rate, share = np.float32(gamma * 1.4426950408889634), np.float32(weight)
    c = _POWER_OF_TWO
    for row in range(dots.shape[0]):
        line, own = dots[row], -rate * left[row]
        for i in range(len(line)):
            x = max((rate + rate) * line[i] + (own - rate * right[i]), np.float32(-60))
            rounded = np.float32(x + _ROUNDER)
            r = x - (rounded - _ROUNDER)
            series = np.float32(c[0] + r * (c[1] + r * (c[2] + r * (c[3] + r * (c[4] + r * c[5])))))
            twos = np.int32(rounded.view(np.int32) << 23)
            line[i] = share * line[i] + np.int32(series.view(np.int32) + twos).view(np.float32)


@compiled
def add_rbf_slopes(
    worth: FloatArray,
    cells: AnyArray,
    coef: AnyArray,
    outputs: AnyArray,
    gram: AnyArray,
    gamma: float,
) -> None:
    """Add each column's slope: -gamma times the sum of a_i a_k K_ik (x_i - x_k)^2.

    Each row of ``coef`` is a machine, and ``outputs`` is ``coef @ gram``. All are float32.
    """
    weighted, mixed = np.empty(cells.shape, np.float32), np.empty(cells.shape, np.float32)
    for k in range(len(coef)):
        for i in range(len(cells)):
            for j in range(len(worth)):
                weighted[i, j] = coef[k, i] * cells[i, j]
        np.dot(gram, weighted, mixed)
        for i in range(len(cells)):
            for j in range(len(worth)):
                worth[j] += 2 * gamma * weighted[i, j] * (mixed[i, j] - outputs[k, i] * cells[i, j])
