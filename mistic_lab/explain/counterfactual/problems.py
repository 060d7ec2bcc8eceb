"""Many searches held as arrays, and the helpers that work on all of them at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray

# The most cells in one block of work, which bounds the memory.
BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Batch:
    """Arrays of one length, which are indexed and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class Problems(Batch):
    """For each row: move least from ``origin``, within a box, to side * (output - level) >= 0."""

    origin: FloatArray
    low: FloatArray
    high: FloatArray
    side: FloatArray
    level: FloatArray

    def clip(self, points: FloatArray) -> FloatArray:
        return np.minimum(np.maximum(points, self.low), self.high)


def leaders(owners: IntArray, costs: FloatArray, count: int) -> IntArray:
    """Return the positions of each owner's ``count`` lowest costs, by owner and then by cost."""
    order = np.lexsort((costs, owners))
    ranked = owners[order]
    return order[np.arange(len(order)) - np.searchsorted(ranked, ranked) < count]


def unit(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Split rows into directions and lengths. A length is never 0, so that it can divide."""
    lengths = np.sqrt(np.einsum("...j,...j->...", vectors, vectors)) + 1e-150
    return vectors / lengths[..., None], lengths
