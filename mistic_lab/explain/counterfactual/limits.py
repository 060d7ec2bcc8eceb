"""What a counterfactual may change, and to what."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.checks import check_count
from mistic_lab.tables.features import Categorical, Feature, Numeric

# An integer feature with no more values than this is searched like a category.
_FEW_VALUES = 3


@dataclass(frozen=True)
class Limit:
    """The values to which one feature may change, in real units.

    ``binding`` says that the user set them, so an observed value outside them has to move.
    """

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    categories: tuple[Hashable, ...] = ()
    binding: bool = False
    immutable: bool = False

    def ends(self) -> FloatArray:
        """Return the encoded ``low`` and ``high`` of a numeric feature."""
        return self.feature.encode(np.array([self.low, self.high]))[:, 0]

    def around(self, encoded: FloatArray) -> FloatArray:
        """Return the encoded whole numbers next below, and next above, some encoded values."""
        real = self.feature.decode(encoded[:, None])
        ends = np.floor(real + 1e-9), np.ceil(real - 1e-9)
        return np.array([self.feature.encode(end)[:, 0] for end in ends])

    def cells(self, encoded: FloatArray) -> AnyArray:
        """Decode the feature's columns, and undo the rounding error of doing so."""
        values = self.feature.decode(encoded)
        if self.categories:
            return values
        return np.clip(np.round(values) + 0.0 if self.whole else values, self.low, self.high)

    def options(self) -> FloatArray | None:
        """Return every allowed value, encoded, if there are few enough to try them all."""
        if isinstance(self.feature, Categorical):
            return self.feature.encode(np.fromiter(self.categories, dtype=object))
        if self.whole and self.high - self.low < _FEW_VALUES:
            return self.feature.encode(np.arange(self.low, self.high + 1))
        return None


@dataclass(frozen=True)
class Constraints:
    """A user's constraints, checked against the names of a table's columns."""

    immutable: frozenset[Hashable] = frozenset()
    bounds: Mapping[Hashable, Any] | None = None
    max_changes: int | None = None

    def limit(self, feature: Feature, realistic: bool = True) -> Limit:
        """Work out a feature's limit. A ``realistic`` one keeps to what training rows held."""
        limit = Limit(feature, immutable=feature.name in self.immutable)
        if isinstance(feature, Categorical):
            limit = replace(limit, categories=feature.categories)
        elif realistic:
            limit = replace(limit, low=feature.low, high=feature.high, whole=feature.integer)
        if not self.bounds or feature.name not in self.bounds:
            return limit
        bound = self.bounds[feature.name]
        if isinstance(feature, Categorical):
            return replace(limit, categories=_allowed_categories(feature, bound), binding=True)
        low, high = _allowed_range(feature, limit, bound)
        return replace(limit, low=low, high=high, binding=True)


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


def listed(items: Any) -> list[Any]:
    """Return none, one or several names as a list."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _allowed_categories(feature: Categorical, bound: Any) -> tuple[Hashable, ...]:
    allowed = listed(bound)
    if not allowed or any(category not in feature.categories for category in allowed):
        raise ValueError(
            f"bounds for {feature.name!r} must list some of its categories "
            f"{list(feature.categories)}, not {bound!r}."
        )
    return tuple(category for category in feature.categories if category in allowed)


def _allowed_range(feature: Numeric, default: Limit, bound: Any) -> tuple[float, float]:
    ends = listed(bound)
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise ValueError(f"bounds for {feature.name!r} must be (low, high), not {bound!r}.")
    low, high = ends
    if low is None:
        low = default.low if high is None else min(default.low, high)
    if high is None:
        high = max(default.high, low)
    if default.whole:
        low, high = np.ceil(low), np.floor(high)
    if not (low <= high and low < math.inf and high > -math.inf):
        kind = "whole number" if default.whole else "value"
        raise ValueError(f"bounds for {feature.name!r} leave no {kind} in {bound!r}.")
    return float(low), float(high)
