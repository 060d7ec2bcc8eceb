"""Moving a panel's numbers to the units of another site, and all that is kept in those units."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.model.adaptation import Move
from mistic_lab.model.adapting.bridging import NO_SPREAD, bridged
from mistic_lab.model.adapting.matching import ROUNDED, Spread, matched
from mistic_lab.model.adapting.units import converted
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region, usual_levels
from mistic_lab.model.region_learning import decimal_places
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables import limits
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.tables.notices import notify
from mistic_lab.tables.strays import far_in
from mistic_lab.wording import listing, quote

FEW_VALUES, SAME_STEPS = "too few values", "same steps"
_FEWEST_VALUES = 10
# Whole numbers with no more steps than this are a grade or a count, which has no unit.
_MOST_STEPS = 10
# Below this correlation, a bridged feature has lost over a third of its variance to noise.
_POOR_AGREEMENT = 0.8


def move_features(
    predictor: Predictor, new: pd.DataFrame, old: pd.DataFrame | None, weights: FloatArray
) -> tuple[Predictor, tuple[Move, ...]]:
    """Move the features that ``new`` has a column for: by the paired ``old``, or else by spread."""
    features, moves = list(predictor.space.features), []
    for column, name in enumerate(new.columns):
        at = predictor.space.names.index(name)
        first = None if old is None else old.iloc[:, column].to_numpy(float)
        values = new.iloc[:, column].to_numpy(float)
        features[at], move = _without_codes(predictor, at, values, first, weights)
        moves.append(move)
    _warn_of(moves)
    region = predictor.region
    for before, after in zip(predictor.space.features, features, strict=True):
        if region is not None and after is not before:
            region = _in_new_units(region, before, after, new[after.name].to_numpy(float))
    space = replace(predictor.space, features=tuple(features))
    return replace(predictor, space=space, region=region), tuple(moves)


def _without_codes(
    predictor: Predictor, at: int, values: FloatArray, first: FloatArray | None, weights: FloatArray
) -> tuple[Numeric, Move]:
    """Move a feature by its measurements. The site's own codes, such as -9999, become blanks."""
    codes = far_in(values).codes
    if codes:
        measured = np.where(np.isin(values, codes), np.nan, values)
        feature, move = _move(predictor, at, measured, first, weights)
        # Among few rows a real floor looks like a code, but training then reached as far.
        below, above = feature.beyond
        if not any(below <= code <= above for code in codes):
            notify(
                f"{quote(feature.name)} repeats {', '.join(f'{code:g}' for code in codes)}, far "
                "from its other values. The adapted model reads that as a code for a blank."
            )
            return replace(feature, codes=(*feature.codes, *codes)), move
    return _move(predictor, at, values, first, weights)


def _move(
    predictor: Predictor, at: int, values: FloatArray, first: FloatArray | None, weights: FloatArray
) -> tuple[Numeric, Move]:
    feature = predictor.space.features[at]
    assert isinstance(feature, Numeric)
    known = _measured(feature, values) & (weights > 0)
    if first is not None:
        known &= _measured(feature, first)
    if known.sum() < _FEWEST_VALUES:
        return feature, Move(feature.name, FEW_VALUES, int(known.sum()))
    if first is not None:
        moved, move = bridged(feature, values[known], first[known])
    else:
        values, ranked = _with_limits(feature, values, known), ~np.isnan(values) & (weights > 0)
        moved, move = _by_spread(predictor, at, values[ranked], weights[ranked])
    steps = moved.translate(_steps(feature, predictor.region), feature)
    if move.slope and _unit_rests_on_few(move.slope, steps, values[known]):
        return feature, Move(feature.name, NO_SPREAD, move.rows)
    return moved, move


def _unit_rests_on_few(slope: float, steps: FloatArray, values: FloatArray) -> bool:
    """Whether a few rows alone say how far apart the new steps lie, which would publish theirs."""
    if np.isclose(slope, 10.0 ** np.round(np.log10(slope))):  # That is nobody's measurement.
        return False
    counts = np.sort(np.isclose(values[:, None], steps, atol=0).sum(axis=0))
    return bool(0 < counts[:-1].sum() < LEAST_ROWS)


def training_spread(predictor: Predictor, at: int) -> Spread:
    """Return a number's encoded training values, without those that only filled a gap."""
    feature, marginals = predictor.space.features[at], predictor.marginals
    assert isinstance(feature, Numeric)
    if marginals is None:
        raise ValueError(
            "This model's file is of version 1, which does not describe the training rows. Give "
            "paired=, or fit the model again."
        )
    values, shares = marginals.points[:, predictor.space.starts[at]], marginals.shares[:, at]
    at_fill = np.abs(values - feature.to_kernel(feature.fill)) < ROUNDED
    measured = 1 - feature.gap_share / max(shares[at_fill].sum(), feature.gap_share, 1e-12)
    return Spread.of(values, np.where(at_fill, measured * shares, shares))


def _measured(feature: Numeric, values: FloatArray) -> BoolArray:
    """Mark real measurements. A cell such as "<LOD" was read as a number in the old units."""
    return np.asarray(~np.isnan(values) & ~np.isin(values, feature.beyond))


def _with_limits(feature: Numeric, values: FloatArray, measured: BoolArray) -> FloatArray:
    """Put cells such as "<LOD" beyond the new measurements. Without them the rest look higher."""
    ends = limits.stand_ins(values[measured].min(), values[measured].max())
    return np.select([values == end for end in feature.beyond], ends, values)


def _by_spread(
    predictor: Predictor, at: int, values: FloatArray, weights: FloatArray
) -> tuple[Numeric, Move]:
    feature, distinct = predictor.space.features[at], np.unique(values)
    assert isinstance(feature, Numeric)
    steps = _steps(feature, predictor.region)
    if np.isin(distinct, steps).all():
        return feature, Move(feature.name, SAME_STEPS, len(values))
    if len(distinct) == len(steps) > 1:
        # The same steps under other numbers: how often each occurs has no say.
        slope = float(np.ptp(distinct) / np.ptp(steps))
        line: tuple[float, float] | None = slope, float(distinct[0] - slope * steps[0])
    elif np.sum(~np.isin(values, steps)) < LEAST_ROWS:  # A few stray cells are no new unit.
        return feature, Move(feature.name, SAME_STEPS, len(values))
    else:
        line = matched(feature, training_spread(predictor, at), Spread.of(values, weights))
    if line is None:
        return feature, Move(feature.name, NO_SPREAD, len(values))
    return converted(feature, *line), Move(feature.name, "linear", len(values), *line)


def _steps(feature: Numeric, region: Region | None) -> tuple[float, ...]:
    """Return the values of a feature that has only a few."""
    if feature.integer and feature.high - feature.low <= _MOST_STEPS:
        return tuple(np.arange(feature.low, feature.high + 1).tolist())
    return usual_levels(feature, region)


def _in_new_units(region: Region, old: Feature, new: Feature, cells: FloatArray) -> Region:
    assert isinstance(old, Numeric) and isinstance(new, Numeric)
    name = new.name

    def moved(known: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        if name not in known:
            return dict(known)
        values = new.translate(known[name], old).tolist()
        return {**known, name: tuple(values) if isinstance(values, list) else values}

    decimals = {key: places for key, places in region.decimals.items() if key != name}
    return replace(
        region,
        decimals=decimals | decimal_places((name,), cells[:, None]),
        levels=moved(region.levels),
        codes=moved(region.codes),
        cores=moved(region.cores),
        dummies=tuple(family for family in region.dummies if name not in family),
    )


def _warn_of(moves: list[Move]) -> None:
    if names := [move.feature for move in moves if move.how in (FEW_VALUES, NO_SPREAD)]:
        notify(
            f"The new rows have too few differing values of {listing(names)} to show their units, "
            "so they are read in the old units."
        )
    poor = [move for move in moves if move.moved and (move.correlation or 1.0) < _POOR_AGREEMENT]
    if poor:
        notify(
            f"The paired measurements of {listing(move.feature for move in poor)} agree poorly, "
            f"with a correlation under {_POOR_AGREEMENT}. Expect the model to do worse than it "
            "did, and validate it on labelled rows."
        )
