"""A predictor's summaries, made too coarse to give away any one subject's value."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.scaling import rounded_outward
from mistic_lab.tables.space import FeatureSpace


def rounded(predictor: Predictor, table: pd.DataFrame, subjects: IntArray) -> Predictor:
    """Round what describes the training rows. ``table`` holds them, as the space reads them."""
    space, region, marginals = predictor.space, predictor.region, predictor.marginals
    features = (
        _numeric(item, table.iloc[:, k].set_axis(subjects)) if isinstance(item, Numeric) else item
        for k, item in enumerate(space.features)
    )
    space = replace(space, features=tuple(features))
    return replace(
        predictor,
        space=space,
        region=region and _region(region, space),
        marginals=marginals and _marginals(marginals, space),
    )


def _numeric(feature: Numeric, by_subject: pd.Series) -> Numeric:
    """Give a feature the range that five subjects reach at each end, widened to round numbers."""
    own = by_subject.dropna().groupby(level=0, sort=False)
    lows, highs = np.sort(own.min()), np.sort(own.max())
    depth = min(LEAST_ROWS, (len(lows) + 1) // 2)
    low, high = lows[depth - 1], highs[-depth]
    if low == high:
        low, high = lows[0], highs[-1]
    low, high = rounded_outward(low, high, max((high - low) / 3 or 1, feature.integer))
    # A median may be one row's cell. It keeps three digits, of itself or of the spread around it.
    spread = np.diff(feature.from_kernel(feature.to_kernel(feature.typical) + np.arange(2)))[0]
    return replace(
        feature,
        low=low,
        high=high,
        typical=_to_a_share_of(spread, feature.typical, 2),
        centre=_to_a_share_of(feature.scale, feature.centre, 4),
        scale=_to_a_share_of(feature.scale, feature.scale, 4),
        knee=_to_a_share_of(feature.knee, feature.knee, 3),
    )


def _to_a_share_of(size: float, value: float, digits: int) -> float:
    return round(float(value), digits - math.floor(math.log10(size or 1)))


def _region(region: Region, space: FeatureSpace) -> Region:
    numbers = {
        name: np.round(value, 4) if isinstance(value, np.ndarray) else round(value, 3)
        for name, value in vars(region).items()
        if isinstance(value, np.ndarray | float) and name != "scale"
    }
    cores = {
        item.name: tuple(np.clip(region.cores[item.name], item.low, item.high).tolist())
        for item in space.features
        if isinstance(item, Numeric) and item.name in region.cores
    }
    return replace(region, cores=cores, **numbers)  # type: ignore[arg-type]


def _marginals(marginals: Marginals, space: FeatureSpace) -> Marginals:
    points = marginals.points.copy()
    for feature, span in zip(space.features, space.spans, strict=True):
        if isinstance(feature, Numeric):
            low, high = feature.to_kernel([feature.low, feature.high])
            points[:, span] = points[:, span].clip(low, high).round(2)
    return replace(marginals, points=points)
