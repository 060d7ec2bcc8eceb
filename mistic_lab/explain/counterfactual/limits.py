"""What a counterfactual may change, and to what."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.checks import check_count, listed
from mistic_lab.explain.counterfactual.ruler import Ruler
from mistic_lab.model.dummies import is_yes_no
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region, usual_levels, usual_range
from mistic_lab.tables.features import Categorical, Feature, Numeric

DIRECTIONS = {"increase": 1, "decrease": -1}
# An integer feature with no more values than this is searched like a category.
_FEW_VALUES = 3


@dataclass(frozen=True)
class Limit:
    """The values to which one feature may change, in real units.

    Attributes
    ----------
    choices : tuple
        Every allowed value, if there are few enough to try them all.
    binding : bool
        Whether the user set the values, so that an observed one outside them has to move.
    direction : int
        1 if the value may only rise, and -1 if it may only fall.
    """

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[Any, ...] = ()
    ruler: Ruler | None = None
    binding: bool = False
    immutable: bool = False
    direction: int = 0

    def encode(self, values: Iterable[Any]) -> FloatArray:
        return self.feature.encode(np.fromiter(values, dtype=object))

    def broken_by(self, cells: pd.Series) -> BoolArray:
        """Mark the cells that a direction has kept outside the values that the user allows."""
        if not (self.binding and self.direction) or self.immutable:
            return np.zeros(len(cells), dtype=bool)
        numeric = isinstance(self.feature, Numeric)
        inside = cells.between(self.low, self.high) if numeric else cells.isin(self.choices)
        return np.asarray(cells.notna() & ~inside)

    def cells(self, encoded: FloatArray) -> AnyArray:
        """Decode the feature's columns, and undo the rounding error of doing so."""
        if self.choices:
            gaps = np.abs(encoded[:, None] - self.encode(self.choices)).sum(axis=2)
            kind = np.float64 if isinstance(self.feature, Numeric) else object
            return np.asarray(np.fromiter(self.choices, dtype=kind)[gaps.argmin(axis=1)])
        assert self.ruler is not None
        values = self.feature.decode(encoded)
        for end in (self.low, self.high):
            values[encoded[:, 0] == self.encode([end])[0]] = end
        free = (self.low < values) & (values < self.high)
        return np.where(free, self.ruler.rounded(values, finer=1), values).clip(self.low, self.high)


@dataclass(frozen=True)
class Constraints:
    """A user's constraints, checked against the names of a table's columns."""

    immutable: frozenset[Hashable] = frozenset()
    bounds: Mapping[Hashable, Any] | None = None
    max_changes: int | None = None

    def limits(self, predictor: Predictor, realistic: bool = True) -> list[Limit]:
        """Work out each feature's limit. A ``realistic`` one keeps to what training rows held."""
        return [self._limit(item, predictor.region, realistic) for item in predictor.space.features]

    def _limit(self, feature: Feature, region: Region | None, realistic: bool) -> Limit:
        bound, way = split_bound(feature, (self.bounds or {}).get(feature.name))
        direction = 0 if way is None else DIRECTIONS[way]
        binding, immutable = bound is not None, feature.name in self.immutable
        limit = Limit(feature, binding=binding, immutable=immutable, direction=direction)
        if isinstance(feature, Categorical):
            allowed = _allowed_categories(feature, bound) if binding else feature.categories
            return replace(limit, choices=allowed)
        low, high = usual_range(feature, region) if realistic else (limit.low, limit.high)
        if binding:
            low, high = _allowed_range(feature, low, high, bound)
        if not realistic:
            return replace(limit, low=low, high=high)
        ruler = Ruler.of(feature, region)
        levels = usual_levels(feature, region)
        choices = tuple(level for level in levels if low <= level <= high)
        if not choices and feature.integer and high - low < _FEW_VALUES:
            choices = tuple(np.arange(low, high + 1).tolist())
        inner = ruler.rounded(np.array([low, high]), np.array([1, -1])).tolist()
        if not choices and inner[0] <= inner[1]:
            low, high = max(low, inner[0]), min(high, inner[1])
        return replace(limit, low=low, high=high, choices=choices, ruler=ruler)


def read_constraints(
    immutable: Any, bounds: Any, max_changes: Any, columns: Mapping[Hashable, Hashable]
) -> Constraints:
    """Check constraints. ``columns`` maps each way to name a column to its feature's name."""
    if bounds is not None and not isinstance(bounds, Mapping):
        raise TypeError(f"bounds must map a column to (low, high), not be {bounds!r}.")

    def named(argument: str, key: Hashable) -> Hashable:
        if key not in columns:
            similar = get_close_matches(str(key), map(str, columns), 1)
            hint = f" Did you mean {similar[0]!r}?" if similar else ""
            raise ValueError(f"{argument} names {key!r}, which is not a column.{hint}")
        return columns[key]

    return Constraints(
        frozenset(named("immutable", key) for key in listed(immutable)),
        {named("bounds", key): bound for key, bound in (bounds or {}).items()},
        None if max_changes is None else check_count("max_changes", max_changes, 1),
    )


def split_bound(feature: Feature, bound: Any) -> tuple[Any, str | None]:
    """Part a bound into the values that it allows and its direction. Either may be None."""
    if bound is None or not (isinstance(feature, Numeric) or is_yes_no(feature)):
        return bound, None
    parts = listed(bound)
    ways = [part for part in parts if isinstance(part, str) and part in DIRECTIONS]
    if len(ways) != 1:
        return bound, None
    values = tuple(part for part in parts if part is not ways[0])
    if len(values) == 1 and isinstance(values[0], tuple | list):
        values = tuple(values[0])
    return values or None, ways[0]


def join_bound(values: Any, way: str | None) -> Any:
    """Reverse `split_bound`."""
    if way is None:
        return values
    return way if values is None else (*values, way)


def _allowed_categories(feature: Categorical, bound: Any) -> tuple[Hashable, ...]:
    allowed = listed(bound)
    if not allowed or any(category not in feature.categories for category in allowed):
        raise ValueError(
            f"bounds for {feature.name!r} must list some of its categories "
            f"{list(feature.categories)}, not {bound!r}."
        )
    return tuple(category for category in feature.categories if category in allowed)


def _allowed_range(feature: Numeric, least: float, most: float, bound: Any) -> tuple[float, float]:
    ends = listed(bound)
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise ValueError(
            f"bounds for {feature.name!r} must be (low, high), 'increase' or 'decrease', or both "
            f"as in (low, high, 'decrease'); not {bound!r}."
        )
    low, high = ends
    if low is None:
        low = least if high is None else min(least, high)
    if high is None:
        high = max(most, low)
    if feature.integer:
        low, high = np.ceil(low), np.floor(high)
    if not (low <= high and low < math.inf and high > -math.inf):
        kind = "whole number" if feature.integer else "value"
        raise ValueError(f"bounds for {feature.name!r} leave no {kind} in {bound!r}.")
    return float(low), float(high)
