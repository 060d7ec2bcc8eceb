"""Array types, and the few array helpers that every layer shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
AnyArray = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Keeps a logarithm or a quotient finite.
TINY = 1e-300
# One float64 block of this many cells stays in a core's own cache.
BLOCK_CELLS = 1 << 16
_between_blocks: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


def compiled(function: _Function) -> _Function:
    """Compile with Numba: free of the GIL, and once per install if a cache can be written."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    # Nothing calls these through a C pointer, and that wrapper takes time to compile.
    dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError, AttributeError):  # No writable folder, or NUMBA_DISABLE_JIT.
        dispatcher.enable_caching()
    return cast(_Function, dispatcher)


def blocks(count: int, cells_each: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Cut ``count`` items into slices of about ``cells`` cells, so that memory stays flat."""
    size = max(1, cells // max(1, cells_each))
    check = _between_blocks.get()
    for start in range(0, count, size):
        if check:
            check()
        yield slice(start, min(start + size, count))


@contextmanager
def between_blocks(check: Callable[[], None]) -> Iterator[None]:
    """Call ``check`` before each of this thread's `blocks`, so that it can end a long loop."""
    token = _between_blocks.set(check)
    try:
        yield
    finally:
        _between_blocks.reset(token)


def single_precision(numbers: AnyArray) -> AnyArray:
    """Drop the last digits, and the sign of a zero, which a trip through a CSV file may change."""
    with np.errstate(over="ignore"):
        return np.asarray(numbers.astype(np.float32) + 0)


def unit_columns(X: FloatArray) -> FloatArray:
    """Centre each column and give it length 1. Gaps and constant columns become 0."""
    varies = np.fmax.reduce(X, initial=-np.inf) > np.fmin.reduce(X, initial=np.inf)
    known = varies & ~np.isnan(X)
    means = X.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, X - means, 0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + TINY))


def read_only(array: AnyArray) -> AnyArray:
    """Return a view that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


def sampled_positions(count: int, most: int) -> IntArray:
    """Return all positions among ``count``, or ``most`` of them by a fixed draw, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def stride(count: int, most: int) -> slice:
    """Take every nth of ``count`` items, so that at most ``most`` are left."""
    return slice(None, None, count // most + 1)


def even_positions(count: int, most: int) -> IntArray:
    """Return up to ``most`` evenly spaced positions among ``count``, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)
