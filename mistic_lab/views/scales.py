"""A column of a user's values, as numbers that can be placed or coloured."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.tables.scaling import to_axis
from mistic_lab.views.chart import Axis
from mistic_lab.views.labels import format_label
from mistic_lab.views.palette import CATEGORIES

_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True, eq=False)
class Scale:
    """Numbers, or positions in ``categories``; NaN where a value is missing.

    A skewed column has a ``knee``, past which its axis is logarithmic.
    """

    numbers: FloatArray
    categories: tuple[str, ...] = ()
    knee: float = 0.0

    @classmethod
    def of(cls, values: Any, *, discrete: bool = False) -> "Scale":
        """Read numbers as numbers, unless ``discrete``, and anything else as categories.

        >>> scale = Scale.of(["no", None, "yes", "no"])
        >>> scale.numbers, scale.categories
        (array([ 0., nan,  1.,  0.]), ('no', 'yes'))
        """
        column = pd.Series(values)
        if not discrete and infer_dtype(column) in _NUMBERS:
            return cls(column.to_numpy(dtype=np.float64, na_value=np.nan))
        codes, categories = pd.factorize(column, sort=True)
        return cls(np.where(codes < 0, np.nan, codes), tuple(map(format_label, categories)))

    @classmethod
    def of_target(cls, values: Any) -> "Scale":
        """Like `of`, but a few repeated whole numbers are classes.

        >>> Scale.of_target([0, 1, 1]).categories, Scale.of_target([0.5, 1, 1]).categories
        (('0', '1'), ())
        """
        scale = cls.of(values)
        known = scale.known
        few = len(np.unique(known)) <= min(len(CATEGORIES), max(2, len(known) - 1))
        return cls.of(values, discrete=True) if few and (known == known.round()).all() else scale

    def among(self, labels: Iterable[Hashable]) -> "Scale":
        """Make room for a model's classes that no row has, so that the rest keep their colours.

        >>> Scale.of([1, 1], discrete=True).among([0, 1]).numbers
        array([1., 1.])
        """
        names = tuple(map(format_label, labels))
        if not (self.categories and set(self.categories) < set(names)):
            return self
        places = np.array([*map(names.index, self.categories), np.nan])
        return Scale(places[np.nan_to_num(self.numbers, nan=-1).astype(int)], names)

    def ending_with(self, label: object) -> "Scale":
        """Of two classes put this one last, so that it has the same colour in every view.

        >>> Scale.of(["ill", "well"]).ending_with("ill").categories
        ('well', 'ill')
        """
        if len(self.categories) != 2 or self.categories[0] != format_label(label):
            return self
        return Scale(1 - self.numbers, self.categories[::-1])

    def take(self, rows: BoolArray) -> "Scale":
        return replace(self, numbers=self.numbers[rows])

    @property
    def known(self) -> FloatArray:
        return self.numbers[np.isfinite(self.numbers)]

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest number; zeros if all are missing."""
        known = self.known
        return (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)

    def log_ticks(self, count: int = 6) -> list[float]:
        """Return up to about ``count`` round numbers within the limits of a skewed column.

        >>> Scale(np.array([0.0, 2500]), knee=2).log_ticks()
        [0.0, 3.0, 10.0, 100.0, 1000.0]
        """
        low, high = self.limits
        axis = Axis.of_feature("", self.numbers, self.knee, 1 / (count + 2), tight=True)
        ticks = [tick for tick in axis.ticks if low <= tick <= high]
        return ticks if len(ticks) > 1 else sorted({low, high})

    def shades(self) -> FloatArray:
        """Place each number from 0 (low) to 1 (high), so that a few outliers bleach nothing."""
        if not self.known.size:
            return self.numbers
        low, high = np.percentile(self.known, [5, 95])
        if low == high:
            low, high = self.limits
        if low == high:
            return self.numbers * 0 + 0.5
        low, high = to_axis([low, high], self.knee)
        shades: FloatArray = np.clip((to_axis(self.numbers, self.knee) - low) / (high - low), 0, 1)
        return shades
