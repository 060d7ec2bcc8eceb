"""What describes the training rows, made too coarse to give away any one subject's value."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.model.disclosure import few_differ
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.region import Region
from mistic_lab.rounding import rounded_outward, to_a_share_of
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.scaling import LARGEST
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.strays import looks_like_code

# A scale is the work of one subject if it is this many times the spread of the others.
_DOMINATED = 2.0
# Such a scale is rounded to that spread times a power of this, and so keeps no digit of its own.
_COARSE = 4.0
# The digits that are kept after the first one of a spread. A median may be one row's cell.
_MEDIAN_DIGITS, _KNEE_DIGITS, _MAP_DIGITS = 2, 3, 4


def with_rounded_medians(feature: Numeric) -> Numeric:
    """Round what may be one row's cell, or half of one. It needs no training row.

    The median keeps three digits of the spread around it. A knee may be a median too, and so may
    the centre of a column with heavy tails.
    """
    below, above = (_near(feature, value, 1) for value in feature.beyond)
    centre = feature.centre
    if np.isclose(centre, feature.to_axis(feature.typical)):
        centre = to_a_share_of(feature.scale, centre, 3)
    return replace(
        feature,
        typical=_near(feature, feature.typical, _MEDIAN_DIGITS),
        centre=centre,
        knee=to_a_share_of(feature.knee, feature.knee, _KNEE_DIGITS),
        stand_ins=(below, above),
    )


def rounded_number(feature: Numeric, values: pd.Series, raw: pd.Series) -> tuple[Numeric, bool]:
    """Return a feature to publish, and whether it needed a new scale, and not just a rounded one.

    ``values`` are the training cells as the feature reads them, and ``raw`` as they came. Both are
    labelled by subject.
    """
    values = values.dropna()
    low, high = _shared_range(feature, values)
    blended = _with_blended_medians(feature, values.clip(low, high))
    coarse = with_rounded_medians(blended)
    published = replace(
        coarse,
        low=low,
        high=high,
        typical=float(np.clip(coarse.typical, low, high)),
        centre=to_a_share_of(feature.scale, blended.centre, _MAP_DIGITS),
        scale=to_a_share_of(feature.scale, feature.scale, _MAP_DIGITS),
        codes=_shared_codes(feature.codes, raw),
        stand_ins=None,
    )
    if low == high:
        # Whatever such a feature did to a prediction would tell of the few values that differ.
        return replace(published, centre=low - feature.origin, scale=LARGEST, knee=0.0), True
    published = replace(published, stand_ins=_stand_ins(feature, published, values))
    places = feature.to_axis(values)
    spread = float(places.clip(*feature.to_axis(_reached_by(values, 2))).std())
    if not 0 < _DOMINATED * spread < min(feature.scale, places.std()):
        return published, False
    scale = spread * _COARSE ** round(math.log(feature.scale / spread, _COARSE))
    centre = float(published.to_axis(published.typical))
    return replace(published, centre=centre, scale=to_a_share_of(scale, scale, 1)), True


def _with_blended_medians(feature: Numeric, values: pd.Series) -> Numeric:
    """Replace each median by a mean of its neighbours. Rounding leaves a short cell as it is."""
    knee, positive = feature.knee, values[values > 0]
    if knee and len(positive):  # It is a share of the median positive value.
        knee *= _mean_around(positive.median(), positive) / positive.median()
    blended = replace(feature, typical=_mean_around(feature.typical, values), knee=knee)
    centre = feature.from_axis(feature.centre)
    if np.isclose(feature.centre, feature.to_axis(feature.typical)):
        centre = np.asarray(blended.typical)
    return replace(blended, centre=float(blended.to_axis(centre)))


def _mean_around(value: float, values: pd.Series) -> float:
    """Return the mean of the five subjects who come nearest to a value, and of any as near."""
    distances = (values - value).abs()
    radius = distances.groupby(level=0).min().nsmallest(LEAST_ROWS).max()
    return float(values[distances <= radius].groupby(level=0).mean().mean())


def _shared_range(feature: Numeric, values: pd.Series) -> tuple[float, float]:
    """Return the range that five subjects reach at each end, widened to round numbers.

    Where fewer than five differ from the median, it is that value alone.
    """
    if feature.two_valued:  # Like a category's name, a yes or a no is nobody's measurement.
        return feature.low, feature.high
    if few_differ(feature, values):
        shared = values.index[values == feature.typical].nunique() >= LEAST_ROWS
        common = feature.typical if shared else 0.0
        return common, common
    # Ties can close the range. So many subjects differ that it opens a few steps further out.
    ranges = (_reached_by(values, depth) for depth in range(LEAST_ROWS, 0, -1))
    low, high = next((low, high) for low, high in ranges if low < high)
    low, high = rounded_outward(low, high, max((high - low) / 3, feature.integer))
    # A count that seldom passes 1 must not be taken for a yes or a no.
    return (low, high + 1) if replace(feature, low=low, high=high).two_valued else (low, high)


def _reached_by(values: pd.Series, subjects: int) -> tuple[float, float]:
    own = values.groupby(level=0, sort=False)
    return float(np.sort(own.min())[subjects - 1]), float(np.sort(own.max())[-subjects])


def _stand_ins(
    feature: Numeric, published: Numeric, values: pd.Series
) -> tuple[float, float] | None:
    """Round what stands for a value beyond the limits. One that no cell needed is not kept."""
    used = np.isin(feature.beyond, values)
    used[0] |= feature.gaps == "low"
    if not used.any():
        return None
    below, above = (_near(feature, value, 1) for value in feature.beyond)
    if below < 0:  # Its step under the range is a share of the range, which tells of the maximum.
        below = to_a_share_of(feature.high - feature.low, below, 1)
    return below if used[0] else published.beyond[0], above if used[1] else published.beyond[1]


def _shared_codes(codes: tuple[float, ...], raw: pd.Series) -> tuple[float, ...]:
    def is_shared(code: float) -> bool:
        return bool(raw.index[pd.to_numeric(raw, errors="coerce") == code].nunique() >= LEAST_ROWS)

    # A usual code is nobody's measurement, however few rows have it.
    return tuple(code for code in codes if looks_like_code(code) or is_shared(code))


def _near(feature: Numeric, value: float, digits: int) -> float:
    """Round a value against the step that moves its encoding by 1."""
    step = np.diff(feature.from_kernel(feature.to_kernel(value) + np.arange(2)))[0]
    return to_a_share_of(step, value, digits)


def rounded_region(region: Region, space: FeatureSpace, rescaled: FloatArray | None) -> Region:
    """Round a region. ``rescaled`` holds the ordinary rows, if a new scale calls for a new one."""
    if rescaled is not None and (shape := Region.of(rescaled)):
        region = replace(region, **_numbers_of(shape))
    numbers: dict[str, Any] = {
        name: np.round(value, 4) if isinstance(value, np.ndarray) else round(value, 3)
        for name, value in _numbers_of(region).items()
        if name != "scale"
    }
    cores = {
        item.name: tuple(np.clip(region.cores[item.name], item.low, item.high).tolist())
        for item in space.features
        if isinstance(item, Numeric) and item.name in region.cores
    }
    return replace(region, cores=cores, **numbers)


def _numbers_of(region: Region) -> dict[str, Any]:
    return {k: v for k, v in vars(region).items() if isinstance(v, np.ndarray | float)}


def rounded_marginals(marginals: Marginals, old: FeatureSpace, new: FeatureSpace) -> Marginals:
    points = marginals.points.copy()
    for before, feature, span in zip(old.features, new.features, new.spans, strict=True):
        if isinstance(before, Numeric) and isinstance(feature, Numeric):
            values = before.from_kernel(points[:, span]).clip(*reach(feature))
            points[:, span] = feature.to_kernel(values).round(2)
    return replace(marginals, points=points)


def reach(feature: Numeric) -> tuple[float, float]:
    """Return a published feature's range, widened to what a blank stands for."""
    return min(feature.low, feature.fill), feature.high
