"""A report's counterfactuals: the model's own, but that none gives a training row's value away."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray
from mistic_lab.explain import BoundaryCounterfactualResult, counterfactuals
from mistic_lab.model.predictor import Predictor
from mistic_lab.rounding import rounded_outward
from mistic_lab.tables.features import Feature, Numeric

# The fields of a result that a search fills, each laid out by model and then by row.
_ANSWERS = (
    "values",
    "decision_values",
    "optimization_success",
    "status",
    "new_predictions",
    "scaled_deltas",
)


def discreet_counterfactuals(
    predictor: Predictor, X: Any, limits: Mapping[str, Any]
) -> BoundaryCounterfactualResult:
    """Search as the model does, and again in wider ranges for rows that stop at a range's end.

    That end is some patient's value.
    """
    result = counterfactuals(predictor, X, **limits)
    features = tuple(map(_widened, predictor.space.features))
    rows = np.flatnonzero(_at_an_end(predictor, features, result))
    if not len(rows):
        return result
    if np.ndim(limits["target"]):
        limits = {**limits, "target": limits["target"][rows]}
    wide = replace(predictor, space=replace(predictor.space, features=features))
    again = counterfactuals(wide, X.take(rows, axis=0), **limits)
    answers = {name: getattr(result, name).copy() for name in _ANSWERS}
    for name, values in answers.items():
        values[:, rows] = getattr(again, name)
    for name in ("reasons", "new_risks"):  # These have no axis for models.
        if (values := getattr(result, name)) is not None:
            answers[name] = values.copy()
            answers[name][rows] = getattr(again, name)
    return replace(result, **answers, _table=None)


def _at_an_end(
    predictor: Predictor, widened: tuple[Feature, ...], result: BoundaryCounterfactualResult
) -> BoolArray:
    """Mark the rows in which a cell moved to a range's end that is no round number."""
    rows = np.zeros(len(result.inputs), bool)
    for at, (own, wide) in enumerate(zip(predictor.space.features, widened, strict=True)):
        if isinstance(own, Numeric) and isinstance(wide, Numeric):
            ends = list({own.low, own.high} - {wide.low, wide.high})
            cells = result.values[0, :, at].astype(float)
            rows |= np.isin(cells, ends) & (cells != result.inputs[:, at])
    return rows


def _widened(feature: Feature) -> Feature:
    if not isinstance(feature, Numeric):
        return feature
    spread = feature.high - feature.low or abs(feature.high) or 1.0
    low, high = rounded_outward(feature.low, feature.high, spread / 2)
    return replace(feature, low=low, high=high)
