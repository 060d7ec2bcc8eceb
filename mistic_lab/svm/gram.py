"""Gram matrices for the solver, within a memory budget."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.kernels import Kernel, Params
from mistic_lab.resources import GIB, allowance
from mistic_lab.svm.smo import Single
from mistic_lab.svm.workers import Workers

# More matrices at once than fit in this would only push each other out of the cache.
_WAVE_BYTES = 16 * 2**20
_BLOCK_CELLS = 1 << 17
_BLOCK_WORK = 1 << 29
_QUICK_CELLS = 1 << 19


def memory_budget(num_rows: int, limit_gib: float | None, bytes_per_cell: int = 4) -> int:
    """Return the bytes that kernel matrices may take; refuse a table whose kernel needs more."""
    budget = allowance(limit_gib)
    needed = bytes_per_cell * num_rows**2
    if needed > budget:
        raise MemoryError(
            f"{num_rows:,} rows need {needed / GIB:.3g} GiB for their kernel matrix, and the "
            f"limit is {budget / GIB:.3g} GiB. Fit on a sample of at most "
            f"{math.isqrt(int(budget / bytes_per_cell)):,} rows, or raise memory_limit "
            "(in GiB; by default half of the available memory)."
        )
    return budget


def require_finite(values: Single | FloatArray, kernel: Kernel) -> None:
    """Refuse kernel values that overflowed."""
    if not np.isfinite(values).all():
        raise ValueError(
            f"The {kernel.name} kernel overflows or is not finite on these rows. "
            "Scale the columns first, for example with StandardScaler."
        )


class Grams:
    """Builds float32 Gram matrices, as libsvm stores them, in buffers that each thread reuses."""

    def __init__(self, kernel: Kernel, num_rows: int, budget: int, workers: Workers) -> None:
        self._kernel = kernel
        self._workers = workers
        self._num_rows = num_rows
        size = 4 * num_rows**2
        self._may_keep_shared = budget >= 3 * size  # A sum of kernels shares two matrices.
        self._per_wave = max(1, min(budget - 2 * size, _WAVE_BYTES) // size)
        self._thread = threading.local()
        # Whether each thread can afford matrices of its own, and whether those stay in the cache.
        self.side_by_side = max(3 * size, _WAVE_BYTES) <= budget // workers.count
        self.small = size <= _WAVE_BYTES

    def buffer(self) -> Single:
        """Return this thread's room for one matrix, flat. The next wave overwrites it."""
        return self._buffers(1)[0].reshape(-1)

    def _buffers(self, count: int) -> list[Single]:
        buffers: list[Single] = vars(self._thread).setdefault("buffers", [])
        while len(buffers) < count:
            buffers.append(np.empty((self._num_rows,) * 2, np.float32))
        return buffers

    def waves(
        self, X: FloatArray, settings: Sequence[Params], needed: IntArray
    ) -> Iterator[dict[int, Single]]:
        """Yield the matrices of ``X`` for a few ``settings`` at a time, keyed by position.

        Only the ``needed`` rows need be filled, and each wave overwrites the one before.
        """
        kernel, count = self._kernel, min(self._per_wave, len(settings))
        buffers = self._buffers(count)
        if (quick := kernel.quick_gram(X, settings)) is None:
            fill, parts = self._general(X, settings, needed, count < len(settings))
        else:
            parts = list(blocks(len(X), len(X), _QUICK_CELLS))

            def fill(wave: dict[int, Single], part: Any) -> None:
                for position, gram in wave.items():
                    quick(position, part, gram)

        # A small quick matrix is done before another thread could start.
        spread = map if quick and self.small else self._workers.map
        for start in range(0, len(settings), count):
            wave = dict(zip(range(start, len(settings)), buffers[:count], strict=False))
            list(spread(partial(fill, wave), parts))
            yield wave

    def _general(
        self, X: FloatArray, settings: Sequence[Params], needed: IntArray, again: bool
    ) -> tuple[Callable[[dict[int, Single], Any], None], Sequence[Any]]:
        """Return what fills one part of a wave, and the parts. ``again`` says that waves follow."""
        kernel = self._kernel
        has_shared = kernel.shared_part(X[:1], X[:1]) is not None
        # Column-major, so that the kernel's own transposition copies nothing.
        right = np.asfortranarray(X)
        cells = min(_BLOCK_CELLS, _BLOCK_WORK // X.shape[1], (len(needed) // 2 + 1) * len(X))
        parts = [needed[part] for part in blocks(len(needed), len(X), cells)]
        kept: dict[int, Single] = {}

        def shared(part: int) -> Single:
            if part in kept:
                return kept[part]
            block = np.asarray(kernel.shared_part(X[parts[part]], right), np.float32)
            if self._may_keep_shared and again:
                kept[part] = block
            return block

        def fill(wave: dict[int, Single], part: int) -> None:
            rows = parts[part]
            with np.errstate(over="ignore", invalid="ignore"):
                common = shared(part) if has_shared else None
                for position, gram in wave.items():
                    if common is None:
                        block = kernel.values(X[rows], X, **settings[position]).astype(np.float32)
                    else:
                        block = kernel.from_shared(common, settings[position])
                    require_finite(block, kernel)
                    gram[rows] = block

        return fill, range(len(parts))
