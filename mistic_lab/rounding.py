"""Numbers rounded to so many digits, or to a power of ten."""

import math
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray


def significant(value: float, digits: int, way: Any = round) -> float:
    """Keep so many significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value or 1)) + 1 - digits)
    return float(f"{way(round(value / unit, 9)) * unit:.{digits + 1}g}")


def to_a_share_of(size: float, value: float, digits: int) -> float:
    """Keep so many digits after the first digit of ``size``."""
    return round(float(value), digits - math.floor(math.log10(size or 1)))


def to_shares_of(sizes: Any, values: FloatArray, digits: Any) -> FloatArray:
    """Do `to_a_share_of` for arrays. A value that lies halfway may go either way."""
    factor = 10.0 ** (digits - np.floor(np.log10(sizes)))
    return np.asarray(np.round(values * factor) / factor)


def rounded_outward(low: float, high: float, step: float) -> tuple[float, float]:
    """Widen a range to multiples of the largest power of ten within ``step``."""
    digits = -math.floor(math.log10(step))
    first, last = (round(float(end) * 10.0**digits, 9) for end in (low, high))
    ends = math.floor(first) / 10.0**digits, math.ceil(last) / 10.0**digits
    return round(ends[0], digits), round(ends[1], digits)
