"""What a model answers as one row's values change: the data behind the counterfactual sliders."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain.counterfactual.aims import default_classes, linked
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.views.labels import format_label
from mistic_lab.views.palette import NEGATIVE, POSITIVE, category_colours

_CURVE_POINTS = 49
_SLIDER_STEPS = 200


def states(predictor: Predictor) -> list[dict[str, str]]:
    """Name and colour what a row can be: a class, or a side of a regression's target."""
    if predictor.classes is None:
        names, colours = ["below the target", "above the target"], [NEGATIVE, POSITIVE]
    else:
        names = [format_label(predictor.task.class_name(c)) for c in predictor.classes.tolist()]
        colours = category_colours(len(names))[:: -1 if predictor.task.one_class else 1]
    return [{"name": name, "colour": colour} for name, colour in zip(names, colours, strict=True)]


@dataclass(frozen=True)
class Gauge:
    """Reads one output off a `narrowed` predictor. The prediction changes at ``threshold``.

    ``origin`` is the observed row, encoded.
    """

    predictor: Predictor
    origin: FloatArray
    threshold: float = 0.0

    @cached_property
    def focus(self) -> int:
        """The position of the class whose lead and probability are read."""
        return int(default_classes(self.predictor.decision(self.origin))[0])

    def describe(self) -> dict[str, Any]:
        predictor, name = self.predictor, states(self.predictor)[self.focus]["name"]
        output = f"Lead of {name}" if len(predictor.machines) > 1 else "Decision value"
        return {
            "output": "Prediction" if predictor.classes is None else output,
            "probability": f"Probability of {name}" if predictor.has_probability else None,
            "regression": predictor.classes is None,
            "threshold": self.threshold,
        }

    def read(self, encoded: FloatArray) -> dict[str, list[Any]]:
        """Return each row's output, probability (if any), position in `states` and distance."""
        predictor, focus = self.predictor, np.full(len(encoded), self.focus)
        decisions = np.nan_to_num(predictor.decision(encoded))
        output = linked(predictor, decisions, "lead", focus)
        state = decisions.argmax(axis=1) if decisions.shape[1] > 1 else output > self.threshold
        shares: Any = (
            predictor.probabilities(decisions)[:, self.focus] if predictor.has_probability else []
        )
        return {
            "output": output.tolist(),
            "probability": np.round(shares, 5).tolist(),
            "state": np.asarray(state, dtype=int).tolist(),
            "distance": np.linalg.norm(encoded - self.origin, axis=1).round(4).tolist(),
        }

    def curves(
        self, encoded: FloatArray, features: Sequence[int], grids: Sequence[AnyArray]
    ) -> list[dict[str, list[Any]]]:
        """`read` one row with each of some features in turn set to each value of its grid."""
        space, curves = self.predictor.space, []
        for at, grid in zip(features, grids, strict=True):
            rows = np.repeat(encoded, len(grid), axis=0)
            rows[:, space.spans[at]] = space.features[at].encode(grid)
            curves.append(self.read(rows))
        return curves


def agreement(predictor: Predictor, encoded: FloatArray) -> list[float]:
    """Return each member's answer for one row: a position in `states`, or a regression's value."""
    outputs = [[machine.decision(encoded)[0] for machine in own] for own in predictor.members]
    if predictor.classes is None:
        return [float(np.nan_to_num(output[0])) for output in outputs]
    return [int(np.argmax(output) if len(output) > 1 else output[0] > 0) for output in outputs]


@dataclass(frozen=True)
class Dial:
    """One feature's control. Values travel as numbers: a category is its place in ``options``."""

    feature: Feature
    low: float = 0.0
    high: float = 0.0
    options: tuple[Any, ...] = ()

    @classmethod
    def covering(cls, feature: Feature, values: Sequence[Any], training: bool = True) -> "Dial":
        """Return the control that can show these values, and what the training rows held."""
        known = [value for value in values if not pd.isna(value)]
        if isinstance(feature, Categorical):
            options = (*feature.categories, *known) if training else known
            return cls(feature, options=tuple(dict.fromkeys(options)))
        ends = [value for value in known if math.isfinite(value)]
        ends += [feature.low, feature.high] if training else []
        return cls(feature, float(min(ends)), float(max(ends)))

    def number(self, value: Any) -> float | None:
        """Turn a cell into the number that the browser gets; None for a gap."""
        if pd.isna(value):
            return None
        return self.options.index(value) if self.options else float(value)

    def cell(self, number: float | None) -> Any:
        """Reverse `number`."""
        if number is None:
            return np.nan
        if self.options:
            return self.options[int(number)]
        return int(number) if self.whole and float(number).is_integer() else float(number)

    @property
    def whole(self) -> bool:
        return isinstance(self.feature, Numeric) and self.feature.integer

    def grid(self) -> AnyArray:
        """Return the values at which the response curve is drawn."""
        if self.options:
            return np.fromiter(self.options, dtype=object)
        assert isinstance(self.feature, Numeric)
        return self.feature.spaced(self.low, self.high, _CURVE_POINTS)

    def describe(self) -> dict[str, Any]:
        """Return the browser's view of it. Nothing here comes from training rows but the range."""
        span, size = self.high - self.low, max(abs(self.low), abs(self.high))
        exact = self.whole and span <= _SLIDER_STEPS and span.is_integer()
        return {
            "name": format_label(self.feature.name),
            "options": [format_label(option) for option in self.options],
            "low": self.low,
            "high": self.high,
            "steps": int(span) if exact else _SLIDER_STEPS * (span > 0),
            "whole": self.whole,
            # Values that lie close together far from zero need more digits to tell them apart.
            "digits": min(15, 3 + max(0, math.ceil(math.log10(size / span)))) if span else 4,
        }


def encode_cells(space: FeatureSpace, cells: AnyArray) -> FloatArray:
    """Encode rows of cells that `FeatureSpace.read` has already checked."""
    return space.encode(pd.DataFrame(cells, columns=pd.Index(space.names, tupleize_cols=False)))
