"""Keeping the training rows' values out of a page."""

import math
from dataclasses import replace

from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Feature, Numeric


def with_round_ranges(predictor: Predictor) -> Predictor:
    """Widen each training range to round numbers. The predictions stay the same.

    A counterfactual often stops at the end of a range, and that end is some patient's value.
    """
    features = tuple(map(_widened, predictor.space.features))
    return replace(predictor, space=replace(predictor.space, features=features))


def _widened(feature: Feature) -> Feature:
    if not isinstance(feature, Numeric):
        return feature
    spread = feature.high - feature.low or abs(feature.high) or 1.0
    power = math.floor(math.log10(spread / 2))
    low = round(math.floor(feature.low / 10.0**power) * 10.0**power, -power)
    high = round(math.ceil(feature.high / 10.0**power) * 10.0**power, -power)
    return replace(feature, low=low, high=high)
