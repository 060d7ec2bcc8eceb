"""The units that a search adds and removes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray

Normalisation = Literal["per_feature", "sqrt", "none"]


@dataclass(frozen=True, eq=False)
class Groups:
    """A partition of the table's columns. A panel is a sorted array of group numbers.

    Attributes
    ----------
    owner : ndarray of int
        Each column's group.
    names : tuple of str
    sizes : ndarray of int
        How many features each group counts as. An encoded category is many columns but one
        feature.
    precedence : ndarray of int or None
        An order of the groups in which to sum and to break ties, in place of the table's.
    """

    owner: IntArray
    names: tuple[str, ...]
    sizes: IntArray
    normalisation: Normalisation = "per_feature"
    precedence: IntArray | None = None

    def __post_init__(self) -> None:
        if self.normalisation not in get_args(Normalisation):
            raise ValueError(
                f"perturbation_normalization must be one of {get_args(Normalisation)}, "
                f"not {self.normalisation!r}."
            )

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def members(self) -> list[IntArray]:
        """Each group's columns."""
        order, ends = np.argsort(self.owner, kind="stable"), np.bincount(self.owner).cumsum()
        return [order[start:end] for start, end in pairwise([0, *ends.tolist()])]

    @cached_property
    def by_group(self) -> IntArray:
        """All columns, group after group."""
        places = self.owner if self.precedence is None else self.precedence[self.owner]
        return np.argsort(places, kind="stable")

    @cached_property
    def divisors(self) -> FloatArray:
        """What each group's importance and contribution are divided by."""
        power = {"per_feature": 1.0, "sqrt": 0.5, "none": 0.0}[self.normalisation]
        return self.sizes.astype(np.float64) ** power

    @cached_property
    def _all_single(self) -> bool:
        return bool((self.sizes == 1).all())

    @cached_property
    def _labels(self) -> AnyArray:
        return np.fromiter(self.names, object, len(self.names))

    def columns(self, panel: IntArray) -> IntArray:
        """Return a panel's columns, in the order of precedence if there is one."""
        if self.precedence is not None and len(self.owner) == len(self.names):
            return self.by_group[np.sort(self.precedence[panel])]
        held = self.holds(panel)[self.owner]
        return held.nonzero()[0] if self.precedence is None else self.by_group[held[self.by_group]]

    def holds(self, panel: IntArray) -> BoolArray:
        """Mark the groups of a panel."""
        return np.bincount(panel, minlength=len(self)) > 0

    def best_first(self, groups: IntArray, *worth: AnyArray) -> IntArray:
        """Order ``groups`` by falling worth. Each further array breaks the ties of the last."""
        last = groups if self.precedence is None else self.precedence[groups]
        return groups[np.lexsort((last, *reversed(worth)))[::-1]]

    def panel(self, columns: IntArray) -> IntArray:
        return np.bincount(self.owner[columns]).nonzero()[0]

    def outside(self, panel: IntArray) -> IntArray:
        return np.flatnonzero(~self.holds(panel))

    def size(self, panel: IntArray) -> int:
        return len(panel) if self._all_single else int(self.sizes[panel].sum())

    def label(self, groups: IntArray) -> tuple[str, ...]:
        return tuple(self._labels[groups].tolist())

    def leading(self, order: IntArray, num_features: int) -> IntArray:
        """Return the panel of the first whole groups in ``order`` that fit in ``num_features``."""
        return np.sort(order[self.sizes[order].cumsum() <= num_features])

    def filled(self, order: IntArray, num_features: int) -> IntArray:
        """Return the same, but pass over a group that is too large for the room left."""
        panel = self.leading(order, num_features)
        room, rest = num_features - self.size(panel), order[len(panel) :]
        rest = rest[self.sizes[rest] <= room]
        return union([panel, self.filled(rest, room)]) if len(rest) else panel


def union(panels: Sequence[IntArray]) -> IntArray:
    """Return the groups, or columns, that any of ``panels`` holds."""
    return np.bincount(np.concatenate(panels)).nonzero()[0]
