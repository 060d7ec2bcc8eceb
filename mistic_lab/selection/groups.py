"""The units that a search adds and removes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray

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
    """

    owner: IntArray
    names: tuple[str, ...]
    sizes: IntArray
    normalisation: Normalisation = "per_feature"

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
        order = np.argsort(self.owner, kind="stable")
        return np.split(order, np.bincount(self.owner).cumsum()[:-1])

    @cached_property
    def divisors(self) -> FloatArray:
        """What each group's importance and contribution are divided by."""
        power = {"per_feature": 1.0, "sqrt": 0.5, "none": 0.0}[self.normalisation]
        return self.sizes.astype(np.float64) ** power

    def columns(self, panel: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self.owner, panel))

    def panel(self, columns: IntArray) -> IntArray:
        return np.flatnonzero(np.bincount(self.owner[columns]))

    def outside(self, panel: IntArray) -> IntArray:
        return np.flatnonzero(np.bincount(panel, minlength=len(self)) == 0)

    def size(self, panel: IntArray) -> int:
        return int(self.sizes[panel].sum())

    def label(self, groups: IntArray) -> tuple[str, ...]:
        return tuple(self.names[group] for group in groups.tolist())

    def leading(self, order: IntArray, num_features: int) -> IntArray:
        """Return the panel of the first whole groups in ``order`` that fit in ``num_features``."""
        return np.sort(order[self.sizes[order].cumsum() <= num_features])


def union(panels: Sequence[IntArray]) -> IntArray:
    """Return the groups, or columns, that any of ``panels`` holds."""
    return np.flatnonzero(np.bincount(np.concatenate(panels)))
