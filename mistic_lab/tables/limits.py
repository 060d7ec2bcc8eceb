"""Cells that say only that a value lay beyond what an assay can measure, such as "<2.4"."""

import math
import re

from mistic_lab.tables.frames import loose

_STATED = re.compile(r"([<≤>≥])=? ?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")
_UNSTATED = re.compile(r"([<≤>≥])=? ?[a-z][^<>]*")
# "ND" may also mean "not done", so these are low only where the user says that gaps are.
_NOT_DETECTED = re.compile(
    r"n[./]? ?d|b[dq]l|bl?lo[dq]|blq|l?lo[dq]|(not |non-?|un)detect\w*|below .*|trace"
)
# How far beyond a limit a value is put, as a share of the limit or of the column's range.
_STEP = 0.1


def read_limit(cell: object) -> float:
    """Return the number for "<2.4" or ">90", -inf or inf for "<LOD" or ">ULOQ", and else NaN.

    Examples
    --------
    >>> [read_limit(cell) for cell in ("<2.4", "> 90", "<LOD", "low")]
    [1.2, 99.0, -inf, nan]
    """
    text = loose(cell)
    if stated := _STATED.fullmatch(text):
        limit = float(stated[2])
        return below(limit, 0) if stated[1] in "<≤" else above(limit, 0)
    if unstated := _UNSTATED.fullmatch(text):
        return -math.inf if unstated[1] in "<≤" else math.inf
    return math.nan


def says_not_detected(cell: object) -> bool:
    return bool(_NOT_DETECTED.fullmatch(loose(cell)))


def below(least: float, width: float) -> float:
    """Return what stands for a value under ``least``: half of it, or else a step less."""
    return least / 2 if least > 0 else least - _step(least, width)


def above(most: float, width: float) -> float:
    return most + _step(most, width)


def stand_ins(least: float, most: float) -> tuple[float, float]:
    """Return what stands for a value under a column's range, and for one over it."""
    return below(least, most - least), above(most, most - least)


def _step(limit: float, width: float) -> float:
    return _STEP * (width or abs(limit) or 1.0)
