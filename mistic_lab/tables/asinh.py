"""The inverse hyperbolic sine, which every cell of a table goes through once or twice.

NumPy's is vectorised only with AVX-512. Without that it takes a fifth of a wide table's fit.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import FloatArray, compiled

_LOG_2 = math.log(2)
_ROOT_OF_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
_FRACTION_BITS = 52
# From here on asinh(x) is log(2x) to the last digit, and a square could overflow.
_FAR = 1e9


def asinh(values: ArrayLike) -> FloatArray:
    """Return what `numpy.arcsinh` does, to an ulp or two."""
    result = np.array(values, np.float64, order="C")
    _in_place(result.reshape(-1))
    return result


@compiled
def _in_place(values: FloatArray) -> None:
    for i in range(len(values)):
        x = abs(values[i])
        far = x > _FAR
        excess = x - 1 if far else x + x * x / (1 + math.sqrt(1 + x * x))
        # log(1 + excess) is some powers of two, and a series for the log of what is left.
        whole = np.float64(1 + excess)
        twos = (whole.view(np.int64) - _ROOT_OF_HALF) >> _FRACTION_BITS
        left = np.int64(whole.view(np.int64) - (twos << _FRACTION_BITS)).view(np.float64)
        # Near 1 the sum has lost digits that the excess still has.
        above = excess if twos == 0 else left - 1
        s = above / (2 + above)
        z = s * s
        tail = 1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19 + z * (1 / 21))))
        series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * tail)))))
        log = 2 * s * series + np.int32(twos + far) * _LOG_2
        values[i] = math.copysign(log if x < math.inf else x, values[i])
