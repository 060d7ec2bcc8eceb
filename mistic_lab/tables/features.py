"""One column of the user's table, and how it maps to the columns that a kernel sees."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mistic_lab.arrays import AnyArray, FloatArray


def standardise(
    numbers: FloatArray, typical: ArrayLike, centre: ArrayLike, scale: ArrayLike
) -> FloatArray:
    """Fill gaps and rescale one column, or many at once."""
    filled: FloatArray = np.where(np.isnan(numbers), typical, numbers)
    filled -= np.asarray(centre)
    filled /= np.asarray(scale)
    return filled


@dataclass(frozen=True)
class Numeric:
    """A number, seen as (value - centre) / scale.

    ``typical`` is the training median, which stands in for a missing value. ``low`` and ``high``
    are the training range, and ``integer`` says that every training value was whole.
    """

    name: Hashable
    typical: float
    low: float
    high: float
    centre: float = 0.0
    scale: float = 1.0
    integer: bool = False

    @property
    def width(self) -> int:
        return 1

    def encode(self, values: AnyArray) -> FloatArray:
        numbers = np.asarray(values, dtype=np.float64)
        return standardise(numbers, self.typical, self.centre, self.scale)[:, None]

    def decode(self, encoded: FloatArray) -> AnyArray:
        return encoded[:, 0] * self.scale + self.centre


@dataclass(frozen=True)
class Categorical:
    """A category, seen as one column per category that holds ``weight`` or 0.

    ``typical`` is the commonest category, which stands in for a missing value. A value outside
    ``categories`` is 0 in every column.
    """

    name: Hashable
    typical: Hashable
    categories: tuple[Hashable, ...]
    weight: float = 1.0

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, values: AnyArray) -> FloatArray:
        place = {category: position for position, category in enumerate(self.categories)}
        seen, distinct = pd.factorize(np.asarray(values, dtype=object))
        codes = np.array([place.get(value, -1) for value in [*distinct, self.typical]])[seen]
        encoded: FloatArray = (codes[:, None] == np.arange(self.width)) * self.weight
        return encoded

    def decode(self, encoded: FloatArray) -> AnyArray:
        labels: AnyArray = np.array(self.categories, dtype=object)[encoded.argmax(axis=1)]
        return labels


Feature = Numeric | Categorical
