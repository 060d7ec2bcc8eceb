"""Checks on single arguments. Each error names the argument and what it may be."""

import inspect
import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Return a whole number within the limits."""
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    raise ValueError(f"{name} must be a whole number {_span(least, most)}, not {value!r}.")


def check_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """Return a finite number within the limits. (`check_scalar` would let NaN through.)"""
    if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
        return float(value)
    raise ValueError(f"{name} must be a number {_span(least, most)}, not {value!r}.")


def check_position(name: str, value: Any, count: int, error: type[Exception] = IndexError) -> int:
    """Return a position among ``count`` things. A negative one counts from the end."""
    if isinstance(value, Integral) and -count <= int(value) < count:
        return int(value) % count
    limit = _span(0, count - 1) if count else "None, as there is nothing to choose"
    raise error(f"{name} must be {limit}, not {value!r}.")


def check_share(name: str, value: object) -> float:
    """Return a weight or probability."""
    return check_number(name, value, 0, 1)


def check_seed(name: str, value: int | None) -> None:
    """Refuse what NumPy cannot make a generator from."""
    try:
        np.random.default_rng(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be None or a whole number from 0, not {value!r}.") from error


def accepts(function: Callable[..., Any], count: int) -> bool:
    """Say whether a function can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True


def listed(items: Any) -> list[Any]:
    """Return none, one or several names as a list."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _span(least: float, most: float) -> str:
    return f"of at least {least}" if most == math.inf else f"from {least} to {most}"
