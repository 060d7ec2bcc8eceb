"""The one rule for values that lie far from all the others, in a column or in the target.

A far value that repeats is a *code* if it looks like one, as -9999 does. Other far values are real
if the target or another column explains them, and otherwise *strays*.
"""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks, compiled, read_only

# Far values lie beyond an empty stretch of this many times the reach of the others, which is
# measured from the opposite quartile of the distinct values: about three times their range.
_FAR = 4.0
# A long tail has wide stretches by nature, so the stretch must also be this many of the tail's
# own steps on a log axis. A whole number that several rows share needs fewer, and 999 none.
_STEPS, _STEPS_IF_SHARED, _SEVERAL = 8.0, 4.0, 3
# A tail's step is averaged over this many values, and one more that doubles.
_TAIL_VALUES, _USUAL_STEP = 20, math.log(2)
# Only columns with an empty stretch in a histogram of this many bins are sorted and searched.
_BINS = 64
# A larger share of the rows is a population of its own.
_MOST_STRAYS = 0.2
# How likely far rows may be to agree as they do by chance. The target gets the benefit of doubt.
_BY_CHANCE, _BY_CHANCE_IN_TARGET = 0.01, 0.07
# A scale of losses and gains, such as -1, 0, 1, 2, has up to so many steps from 0 on.
_CHANGE_STEPS = 3
# So many of the far rows must agree, which leaves room for exceptions.
_MOSTLY = 0.75
_USUAL_CODE = re.compile(
    r"-[1-9]"  # a refusal in a survey
    r"|-?([789])\1|-?(\d)\2\2+"  # 77, -99, 1111
    r"|-?9+[78]|(-9|99)9+\.9+"  # 98, 997, -99.9, 999.9
    r"|-3276[78]|32767|65535|-214748364[78]|2147483647"  # the ends of an integer type
)


class Far(NamedTuple):
    """A column's codes, and the range outside which its other values are far."""

    codes: tuple[float, ...] = ()
    low: float = -math.inf
    high: float = math.inf

    def marks(self, column: FloatArray) -> BoolArray:
        """Mark the far values that are no codes."""
        return ((column < self.low) | (column > self.high)) & ~np.isin(column, self.codes)


def find_far(
    values: FloatArray, columns: IntArray, ranges: FloatArray | None = None
) -> dict[int, Far]:
    """Find the far values of some columns, by position. It looks at no other column.

    ``ranges`` holds every column's lowest and highest value as two rows, where they are at hand.

    Examples
    --------
    >>> score = np.array([1.0, 2, 3, 4, 5, 2, 3, -9999, -9999])
    >>> find_far(score[:, None], np.array([0]))
    {0: Far(codes=(-9999.0,), low=1.0, high=inf)}
    """
    if ranges is None:
        ranges = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    found, columns = {}, columns[_have_wide_stretch(read_only(values.T), columns, ranges)]
    for part in blocks(len(columns), len(values)):
        ordered = np.ascontiguousarray(values.T[columns[part]])
        ordered.sort()
        ends = _ordinary_ends(ordered)
        for k in np.flatnonzero(np.isfinite(ends).any(axis=1)).tolist():
            (low, high), column = ends[k].tolist(), ordered[k]
            repeated = _repeated(column[column < low]) + _repeated(column[column > high])
            # An assay's ceiling repeats too, but no ceiling is 0 or less beneath positive values.
            codes = tuple(each for each in repeated if looks_like_code(each) or each <= 0 <= low)
            found[int(columns[part][k])] = Far(codes, low, high)
    return found


def far_in(column: FloatArray) -> Far:
    """Find the far values of a single column."""
    return find_far(column[:, None], np.zeros(1, np.intp)).get(0, Far())


def looks_like_code(value: float) -> bool:
    """Whether people, or their programs, commonly write this number for a missing value.

    Examples
    --------
    >>> [looks_like_code(value) for value in (-1, 9, 998, -9999, 365, 40000)]
    [True, True, True, True, False, False]
    """
    return _all_nines(value) or bool(_USUAL_CODE.fullmatch(f"{value:.15g}"))


def _repeated(far: FloatArray) -> tuple[float, ...]:
    values, counts = np.unique(far, return_counts=True)
    # Questionnaires have a few codes side by side: 997, 998 and 999.
    few = (len(values) == 1) | (len(values) <= _SEVERAL) & (counts >= _SEVERAL)
    nines = np.array([_all_nines(value) for value in values], bool)
    return tuple(values[(counts > 1) & (few | nines)].tolist())


def unexplained(
    values: FloatArray, far: Mapping[int, Far], target: FloatArray | None
) -> dict[int, Far]:
    """Return the columns whose far values, other than codes, are strays."""
    found = {}
    for position, own in far.items():
        rows = own.marks(values[:, position])
        if rows.any() and not are_real(rows, values, target, position):
            found[position] = own
    return found


def are_real(
    rows: BoolArray, values: FloatArray, target: FloatArray | None, own: int | None = None
) -> bool:
    """Whether far rows are many, or stand out in the target or a column other than ``own``."""
    if rows.sum() < 2:
        return False
    if rows.mean() > _MOST_STRAYS:
        return True
    if target is not None and _chance_of_agreeing(rows, target[:, None])[0] < _BY_CHANCE_IN_TARGET:
        return True
    for part in blocks(values.shape[1], len(values)):
        telling = _chance_of_agreeing(rows, values[:, part]) * values.shape[1] < _BY_CHANCE
        if set((np.flatnonzero(telling) + part.start).tolist()) - {own}:
            return True
    return False


def _chance_of_agreeing(rows: BoolArray, values: FloatArray) -> FloatArray:
    """Return how often random rows would be as high, as low or as equal in each column."""
    own, count = np.sort(values[rows], axis=0), int(rows.sum())
    chance = np.ones(values.shape[1])
    for needed in {count, math.ceil(_MOSTLY * count)}:
        for like in (values >= own[-needed], values <= own[needed - 1], values == own[count // 2]):
            agreeing = like[rows].sum(axis=0) >= needed
            own_chance = bdtrc(needed - 1, count, like.mean(axis=0))
            chance = np.minimum(chance, np.where(agreeing, own_chance, 1.0))
    return chance


@compiled
def _all_nines(value: float) -> bool:
    """Whether a number is 9, -99, 999 or the like."""
    return abs(value) >= 9 and abs(value) + 1 == 10.0 ** round(math.log10(abs(value) + 1))


@compiled
def _have_wide_stretch(by_column: FloatArray, columns: IntArray, ranges: FloatArray) -> BoolArray:
    """Mark the columns that may have far values, by half of `_FAR` and without sorting."""
    marked, counts = np.zeros(len(columns), np.bool_), np.empty(_BINS + 1, np.intp)
    for k, column in enumerate(columns):
        low, high = ranges[0, column], ranges[1, column]
        if not 0 < high - low < np.inf:
            continue
        counts[:], unit = 0, (_BINS - 0.01) / (high - low)
        for value in by_column[column]:
            # Gaps go to a last bin of their own.
            place = (value - low) * unit
            counts[np.uint32(place if place < _BINS else _BINS)] += 1
        rows = by_column.shape[1] - counts[_BINS]
        for downward in range(2):
            passed, quartile, last = 0, 0, 0
            for place in range(_BINS):
                at = _BINS - 1 - place if downward else place
                count = counts[at]
                if count:
                    if 2 * passed > rows and place - last > _FAR / 2 * (last - quartile + 1):
                        marked[k] = True
                    quartile = place if 4 * passed <= rows else quartile
                    passed, last = passed + count, place
    return marked


@compiled
def _ordinary_ends(ordered: FloatArray) -> FloatArray:
    """Return each sorted row's last ordinary value at each end; infinite if none lies beyond."""
    ends = np.empty((len(ordered), 2))
    values, counts = np.empty(ordered.shape[1]), np.empty(ordered.shape[1], np.intp)
    for k in range(len(ordered)):
        size = 0
        for value in ordered[k]:
            if size and value == values[size - 1]:
                counts[size - 1] += 1
            elif not math.isnan(value):
                values[size], counts[size] = value, 1
                size += 1
        ends[k, 1] = _last_ordinary(values[:size], counts[:size])
        for place in range((size + 1) // 2):
            other = size - 1 - place
            values[place], values[other] = -values[other], -values[place]
            counts[place], counts[other] = counts[other], counts[place]
        ends[k, 0] = -_last_ordinary(values[:size], counts[:size])
    return ends


@compiled
def _last_ordinary(values: FloatArray, counts: IntArray) -> float:
    """Walk out from the middle of distinct values, which rise."""
    size, rows, commonest = len(values), 0, 0
    for count in counts:
        rows, commonest = rows + count, max(commonest, count)
    passed = 0
    for last in range(size - 1):
        passed += counts[last]
        if last < max((size - 1) // 2, 1) or 2 * passed <= rows:
            continue
        first = min(size // 4, last - 1)
        origin, beyond = values[first], values[last + 1]
        reach = abs(values[last] - origin)
        if abs(beyond - values[last]) <= _FAR * reach:
            continue
        shared = counts[last + 1] >= _SEVERAL and beyond == math.floor(beyond)
        # In a column that is mostly one value, such as 0, the others have no range to be far from.
        sparse = 2 * commonest > rows and not shared
        tail = min(_TAIL_VALUES, (last - first) // 2)
        steps, base = _USUAL_STEP, abs(values[last - tail] - origin)
        for value in values[last - tail + 1 : last + 1]:
            steps += math.log(abs(value - origin) / base)
        stretch = math.log(abs(beyond - origin) / reach) / (steps / (tail + 1))
        # One count of 9 is no surprise in any column.
        if _all_nines(beyond) and (shared or abs(beyond) > 9):
            return float(values[last])
        if not sparse and stretch > (_STEPS_IF_SHARED if shared else _STEPS):
            return float(values[last])
    return math.inf


def set_apart(ordered: FloatArray, wide: bool) -> float:
    """Return an end value that is not far, and stays a number, but may still be a code; or NaN.

    A cholesterol of 0 is one, and so is a dose of 0. Only the user can tell them apart.
    """
    for end, inward in ((0, 1), (-1, -1)):
        value = float(ordered[end])
        usual = value in (0, -1) or _all_nines(value)
        shared = value == ordered[end + inward * (_SEVERAL - 1)] and value.is_integer()
        # In a wide table, some column's one extreme cell equals a usual code by chance.
        if not (shared or (usual and not wide)):
            continue
        rest = ordered[ordered != value]
        middle_half = np.ptp(rest[[len(rest) // 4, -1 - len(rest) // 4]])
        needed = middle_half if shared else np.ptp(rest) / 2
        only_negative = value < 0 <= rest[0] and looks_like_code(value)
        only_negative &= len(np.unique(rest)) > _CHANGE_STEPS
        if only_negative or abs(value - rest[end]) > max(needed, 1):
            return value
    return math.nan
