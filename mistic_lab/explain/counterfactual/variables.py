"""What a search can move: a number, or one of a few choices. Dummy columns move as one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.explain.counterfactual.limits import Constraints, Limit
from mistic_lab.explain.counterfactual.ruler import Ruler
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Numeric


@dataclass(frozen=True, eq=False)
class Variable:
    """Encoded ``columns`` that take a row of ``options`` or, without any, a value within ``ends``.

    ``features`` are the positions of the features that it sets. ``siblings`` name the rest of a
    family of dummy columns, which lie outside the panel; None is its reference category.
    """

    features: list[int]
    columns: IntArray
    options: FloatArray | None
    ends: FloatArray
    binding: bool
    immutable: bool
    siblings: tuple[Hashable, ...] = ()


class Variables(list[Variable]):
    """The variables of a `narrowed` predictor under a user's constraints."""

    def __init__(self, predictor: Predictor, constraints: Constraints, realistic: bool) -> None:
        space, region = predictor.space, predictor.region
        self.limits = limits = constraints.limits(predictor, realistic)
        self.max_changes = constraints.max_changes or len(limits)
        columns = [np.arange(span.start, span.stop) for span in space.spans]
        alone = {name: at for at, name in enumerate(space.names)}
        for family in region.dummies if region and realistic else ():
            siblings = tuple(name for name in family if name not in alone)
            members = [alone.pop(name) for name in family if name in alone]
            own = [limits[at] for at in members]
            spanned = np.concatenate([columns[at] for at in members])
            options, binding = _one_of(own, bool(siblings)), any(each.binding for each in own)
            locked = not constraints.immutable.isdisjoint(family)
            self.append(Variable(members, spanned, options, np.zeros(2), binding, locked, siblings))
        for at in alone.values():
            limit = limits[at]
            choices = limit.encode(limit.choices) if limit.choices else None
            ends = np.zeros(2) if limit.choices else limit.encode([limit.low, limit.high])[:, 0]
            self.append(Variable([at], columns[at], choices, ends, limit.binding, limit.immutable))
        self.continuous = np.array([variable.options is None for variable in self])
        self._order = np.concatenate([variable.columns for variable in self])
        widths = np.array([len(variable.columns) for variable in self])
        self._starts = np.cumsum(widths) - widths
        self.owner = np.repeat(np.arange(len(self)), widths)[np.argsort(self._order)]
        # Of a yes/no category, the second column is the one that rises.
        self.directions = np.zeros(len(self.owner))
        self.directions[[own[-1] for own in columns]] = [limit.direction for limit in limits]
        self.ruler = Ruler.joined([limits[at].ruler for at in space.owner])

    def box(self, origin: FloatArray, missing: Any = False) -> tuple[FloatArray, FloatArray]:
        """Return how low and high each row's columns may go. A ``missing`` one never changes."""
        held = self.any(np.broadcast_to(missing, origin.shape)) | [own.immutable for own in self]
        held = held[:, self.owner]
        low = np.where(held | (self.directions > 0), origin, -np.inf)
        return low, np.where(held | (self.directions < 0), origin, np.inf)

    def total(self, cells: AnyArray) -> FloatArray:
        """Add up each variable's columns of some rows."""
        return np.add.reduceat(cells[:, self._order], self._starts, axis=1, dtype=np.float64)

    def any(self, cells: BoolArray) -> BoolArray:
        return self.total(cells) > 0


def off_and_on(limit: Limit) -> Sequence[object]:
    """Return the two values of a yes/no column."""
    return (0.0, 1.0) if isinstance(limit.feature, Numeric) else (False, True)


def _one_of(limits: Sequence[Limit], partial: bool) -> FloatArray:
    """List the ways to switch on one dummy. If the family is ``partial``, it may be none here."""
    states = np.eye(len(limits) + 1, len(limits), dtype=np.intp)
    allowed, parts = np.ones(len(states), dtype=bool), []
    for limit, own in zip(limits, states.T, strict=True):
        values = [off_and_on(limit)[state] for state in own]
        allowed &= [value in limit.choices or not limit.binding for value in values]
        parts.append(limit.encode(values))
    # In a whole family, a row without any is a gap: only bounds can ask for that.
    allowed[-1] &= partial or not allowed[:-1].any()
    if not allowed.any():
        names = [limit.feature.name for limit in limits]
        raise ValueError(f"bounds switch on more than one of the dummy columns {names}.")
    return np.hstack(parts)[allowed]
