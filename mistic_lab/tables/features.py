"""One column of the user's table, and how it maps to the columns that a kernel sees."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.expressions import VALUE, Expression, asinh, is_category
from mistic_lab.rounding import to_shares_of
from mistic_lab.tables import limits, scaling

# A trip through the kernel's scale and back is exact to about this many digits.
_EXACT_DIGITS = 11


@dataclass(frozen=True, slots=True)
class Numeric:
    """A number, which a kernel sees through a rising map: `to_kernel`, undone by `from_kernel`.

    ``typical`` is the training median. ``low`` and ``high`` are the training range, and ``integer``
    says that every training value was whole. ``centre``, ``scale``, ``knee`` and ``softness`` are
    the map's, as `mistic_lab.tables.scaling` describes. It takes a value less ``origin``, which is
    0 unless the model was adapted to units with another zero.

    ``gaps`` says what a blank means, "typical" or "low", and so what its `fill` is. ``codes`` are
    values, such as -9999, that are read as blanks. ``gap_share`` of the training cells were blank.
    ``stand_ins`` are what "<LOD" and ">ULOQ" were read as, if training needed them.
    """

    name: Hashable
    typical: float
    low: float
    high: float
    centre: float = 0.0
    scale: float = 1.0
    integer: bool = False
    knee: float = 0.0
    softness: float = 0.0
    gaps: str = "typical"
    codes: tuple[float, ...] = ()
    gap_share: float = 0.0
    stand_ins: tuple[float, float] | None = None
    origin: float = 0.0
    width = 1

    @property
    def beyond(self) -> tuple[float, float]:
        """What stands for a value below, and above, the range that can be measured."""
        return self.stand_ins or limits.stand_ins(self.low, self.high)

    @property
    def fill(self) -> float:
        """What stands for a blank."""
        return self.beyond[0] if self.gaps == "low" else self.typical

    @property
    def two_valued(self) -> bool:
        """Whether training had just two neighbouring whole numbers, such as 0 and 1."""
        return self.integer and self.high - self.low == 1

    def to_kernel(self, values: ArrayLike) -> FloatArray:
        """Map real values of any shape. NaN and infinities stay what they are."""
        values = np.asarray(values, np.float64) - self.origin
        return scaling.to_kernel(values, self.knee, self.centre, self.scale, self.softness)

    def from_kernel(self, encoded: ArrayLike) -> FloatArray:
        values = scaling.from_kernel(encoded, self.knee, self.centre, self.scale, self.softness)
        return values + self.origin

    def translate(self, values: ArrayLike, old: "Numeric") -> FloatArray:
        """Turn real values in ``old``'s units into those that this feature reads alike."""
        found = self.from_kernel(old.to_kernel(values))
        # Without rounding, the way there and back would leave a 0 as 1e-16.
        size = np.abs(found) + abs(self.origin) + (self.knee or self.scale + abs(self.centre))
        return to_shares_of(size, found, _EXACT_DIGITS) + 0.0

    def to_axis(self, values: ArrayLike) -> FloatArray:
        """Place real values on this feature's own axis: asinh(value / knee), or linear at 0."""
        return scaling.to_axis(np.asarray(values, np.float64) - self.origin, self.knee)

    def from_axis(self, places: ArrayLike) -> FloatArray:
        return scaling.from_axis(places, self.knee) + self.origin

    def spaced(self, low: float, high: float, count: int) -> FloatArray:
        """Return real values from ``low`` to ``high``, evenly spaced on this feature's axis."""
        first, last = self.to_axis([low, high])
        values = self.from_axis(np.linspace(first, last, count))
        values[-1:], values[:1] = high, low
        return values

    def encode(self, values: AnyArray) -> FloatArray:
        numbers = np.asarray(values, dtype=np.float64)
        return self.to_kernel(np.where(np.isnan(numbers), self.fill, numbers))[:, None]

    def decode(self, encoded: FloatArray) -> AnyArray:
        return self.from_kernel(encoded[:, 0])

    def expressions(self) -> list[Expression]:
        """Write `to_kernel` for other languages, in terms of a `VALUE` that is no blank."""
        value = VALUE - self.origin if self.origin else VALUE
        centred = (asinh(value / self.knee) if self.knee else value) - self.centre
        if self.softness:
            return [self.softness * asinh(centred / (self.scale * self.softness))]
        return [centred / self.scale]


@dataclass(frozen=True)
class Categorical:
    """A category, seen as one column per category that holds ``weight`` or 0.

    ``typical`` is the commonest category, which stands in for a missing value; ``gap_share`` of
    the training cells were missing. A value outside ``categories`` is ``unseen`` in every column.
    """

    name: Hashable
    typical: Hashable
    categories: tuple[Hashable, ...]
    weight: float = 1.0
    gap_share: float = 0.0
    unseen: float = 0.0

    @property
    def fill(self) -> Hashable:
        """What stands for a blank."""
        return self.typical

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, values: AnyArray) -> FloatArray:
        place = {category: position for position, category in enumerate(self.categories)}
        seen, distinct = pd.factorize(np.asarray(values, dtype=object))
        codes = np.array([place.get(value, -1) for value in [*distinct, self.typical]])[seen]
        encoded: FloatArray = (codes[:, None] == np.arange(self.width)) * self.weight
        encoded[codes < 0] = self.unseen
        return encoded

    def decode(self, encoded: FloatArray) -> AnyArray:
        labels: AnyArray = np.array(self.categories, dtype=object)[encoded.argmax(axis=1)]
        return labels

    def expressions(self) -> list[Expression]:
        """Write each encoded column for other languages, in terms of a known category's `VALUE`."""
        places = enumerate(self.categories, 1)
        return [self.weight * is_category(VALUE, place, repr(each)) for place, each in places]


Feature = Numeric | Categorical
