"""One feature's control: the values at which it stops, and how they are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain.counterfactual.ruler import Ruler
from mistic_lab.model.dummies import is_yes_no
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import usual_levels, usual_range
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.features import Categorical, Feature
from mistic_lab.views.labels import format_label, format_number

STOPS = 81
_WHOLE_STOPS = 120  # A column of whole numbers with no more than these stops at each.


@dataclass(frozen=True)
class Dial:
    """Values travel to the browser as numbers: a category is its place in ``options``.

    A number stops at about ``count`` round values, evenly spaced on the feature's own axis, or
    at its ``levels`` if it has only a few.
    """

    position: int
    feature: Feature
    options: tuple[Any, ...] = ()
    ruler: Ruler | None = None
    low: float = 0.0
    high: float = 0.0
    levels: tuple[float, ...] = ()
    count: int = 0

    @classmethod
    def of(cls, predictor: Predictor, position: int, count: int = STOPS) -> Self:
        """Return the control for what one feature of a `narrowed` predictor held in training."""
        feature, region = predictor.space.features[position], predictor.region
        if isinstance(feature, Categorical):
            return cls(position, feature, feature.categories)
        levels = usual_levels(feature, region)
        ruler, (low, high) = Ruler.of(feature, region), usual_range(feature, region)
        return cls(position, feature, (), ruler, low, high, levels, count)

    def covering(self, values: Sequence[Any]) -> Self:
        """Return this control, or a wider one, that can show some values."""
        known = [value for value in values if not pd.isna(value)]
        if self.options:
            options = tuple(dict.fromkeys([*self.options, *known]))
            return self if len(options) == len(self.options) else replace(self, options=options)
        ends = [self.low, self.high, *filter(math.isfinite, known)]
        low, high = float(min(ends)), float(max(ends))
        if self.stops[0] <= low and high <= self.stops[-1]:
            return self
        return replace(self, low=low, high=high)

    @cached_property
    def stops(self) -> AnyArray:
        """The values that the control offers. The model is asked about each."""
        if self.ruler is None:
            return np.fromiter(self.options, dtype=object)
        if self.levels or self.low == self.high:
            return np.unique([*self.levels, self.low, self.high])
        low, high = self.ruler.rounded(np.array([self.low, self.high]), np.array([-1, 1]))
        if self.ruler.feature.integer and high - low <= _WHOLE_STOPS:
            return np.arange(low, high + 1)
        inner = self.ruler.rounded(self.ruler.feature.spaced(low, high, self.count)[1:-1])
        return np.unique([low, *inner.clip(low, high), high])

    @cached_property
    def encoded(self) -> FloatArray:
        return self.feature.encode(self.stops)

    def between(self, start: Any, end: Any, shares: FloatArray) -> AnyArray:
        """Return the cell at each share of the way. A category or a yes/no switches half way."""
        cells = np.array([start, end], dtype=object)[(shares >= 0.5).astype(np.intp)]
        if self.ruler is not None and not is_yes_no(self.feature):
            number, inside = self.ruler.feature, (shares > 0) & (shares < 1)
            first, last = number.to_axis([start, end])
            values = self.ruler.rounded(number.from_axis(first + shares[inside] * (last - first)))
            if self.levels:
                values = self.stops[np.abs(values[:, None] - self.stops).argmin(axis=1)]
            cells[inside] = values.clip(*sorted([start, end]))
        return cells

    def number(self, value: Any) -> float | None:
        """Turn a cell into the number that the browser gets; None for a gap."""
        if pd.isna(value):
            return None
        return self.options.index(value) if self.options else float(value)

    def cell(self, number: float | None) -> Any:
        """Reverse `number`."""
        if number is None:
            return np.nan
        if self.ruler is None:
            return np.nan if self.options[int(number)] == BLANK else self.options[int(number)]
        return (
            int(number) if self.ruler.feature.integer and number == int(number) else float(number)
        )

    def text(self, value: Any) -> str:
        """Write a cell. A round number keeps every digit, so that typing it gives that number."""
        if self.options or pd.isna(value):
            return format_label(value)
        exact = float(f"{value:.14g}") == value
        return format_number(float(value), 14 if exact else self.digits)

    @property
    def digits(self) -> int:
        """Enough to tell values apart, even if they lie close together far from zero."""
        size, span = max(abs(self.low), abs(self.high)), self.high - self.low
        return min(15, 6 + max(0, math.floor(math.log10(size / span)))) if span else 6

    def describe(self) -> dict[str, Any]:
        stops = [] if self.options else self.stops.tolist()
        marked = range(len(stops)) if len(stops) <= 5 else (0, len(stops) // 2, len(stops) - 1)
        return {
            "name": format_label(self.feature.name),
            "options": [format_label(option) for option in self.options],
            "ordered": not self.options or is_yes_no(self.feature),
            "stops": stops,
            "digits": self.digits,
            "ticks": [{"stop": at, "text": self.text(stops[at])} for at in marked],
        }
