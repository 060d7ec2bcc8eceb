"""Which rows a model should not be trusted on, and why."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, blocks
from mistic_lab.model.drift import more_gaps
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region, usual_range
from mistic_lab.model.reliance import reliance
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.tables.notices import is_quiet, notify, quietly
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.wording import listing, quote

NO_VALUE, FAR, UNSEEN = "no panel value", "far outside the training data", "unseen category"
MISSING = "missing what the model relies on"
# Shares of the model's output. A row may lack the first where training had it, and beyond the
# second it is little more than the training medians. A whole table may lack the third.
_ROW_MAY_LACK, _ALMOST_ALL, _TABLE_MAY_LACK = 0.4, 0.8, 0.1
# A column that was blank in this share of the training rows is often blank.
_OFTEN = 0.02
_AS_IN_TRAINING = ", which some training rows lacked too"
# A log-like axis is straight near 0, and hides that a value is this many times too small.
_TIMES_TOO_SMALL = 100
# How far a number may lie beyond the training range, in widths of that range. Few rows
# understate a range, so the leeway grows to a whole width at `_FEW_ROWS`. Among many features
# one is always far out and matters little, so each further `_MANY_FEATURES` add a width.
_LEEWAY, _FEW_ROWS, _MANY_FEATURES = 0.3, 25, 25
_CELLS_AT_ONCE = 1 << 20


def check(predictor: Predictor, X: Any) -> pd.DataFrame:
    """Say of each row of a user's table whether it is ``trusted``, and if not, the ``reason``."""
    with quietly():
        table = predictor.space.read(X)
    reasons = np.full(len(table), "", dtype=object)
    for rows, part, encoded in _in_blocks(predictor, table):
        found = doubts(predictor, part, encoded)
        reasons[rows][list(found)] = list(found.values())
    return pd.DataFrame({"trusted": reasons == "", "reason": reasons}, index=table.index)


def checked_outputs(predictor: Predictor, X: Any) -> FloatArray:
    """Return the machines' outputs for a user's table, and warn of rows not to be trusted."""
    table, found = predictor.space.read(X), {}
    outputs = np.empty((len(table), len(predictor.machines)))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, part, encoded in _in_blocks(predictor, table):
            outputs[rows] = predictor.decision(encoded)
            own = {} if is_quiet() else doubts(predictor, part, encoded)
            found.update({rows.start + row: reason for row, reason in own.items()})
    if (faulty := np.any(~np.isfinite(outputs), axis=1)).any():
        raise ValueError(
            f"The kernel overflows in row(s) {listing(table.index[faulty])}: the values are "
            "too far from the training rows. Check their units."
        )
    _warn_of(found, table.index)
    return outputs


def _in_blocks(
    predictor: Predictor, table: pd.DataFrame
) -> Iterator[tuple[slice, pd.DataFrame, FloatArray]]:
    for rows in blocks(len(table), len(predictor.space.owner), _CELLS_AT_ONCE):
        yield rows, (part := table.iloc[rows]), predictor.space.encode(part)


def doubts(predictor: Predictor, table: pd.DataFrame, encoded: FloatArray) -> dict[int, str]:
    """Give the reasons, by position, for rows that `FeatureSpace` has read and encoded."""
    space, panel, cells = predictor.space, predictor.panel, table.to_numpy()
    if len(panel) < len(space.features):
        cells, encoded = cells[:, panel], encoded[:, np.isin(space.owner, panel)]
        space = space.subset(panel)
    missing, found = pd.isna(cells), dict[int, str]()
    # To a novelty detector a far row is no trouble: it is what the model is there to find.
    if not predictor.task.trusts_far_rows:
        found.update(_unlikely_mixes(predictor.region, space, encoded, missing))
        found.update(_far_values(predictor.region, space, cells))
    if missing.any():
        found.update(_costly_gaps(space, reliance(predictor), missing))
        found.update(_empty_rows(space, cells, missing))
    found.update(_unseen_categories(space, cells, encoded))
    return found


def _unlikely_mixes(
    region: Region | None, space: FeatureSpace, encoded: FloatArray, missing: BoolArray
) -> Iterator[tuple[int, str]]:
    if region is None:
        return
    with np.errstate(all="ignore"):
        odd = np.flatnonzero(region.distances(encoded) > region.far)
        filled = region.completed(encoded[odd], missing[odd][:, space.owner])
        odd = odd[region.distances(filled) > region.far]
    for row in odd.tolist():
        yield row, f"{FAR}: an unlikely mix of values"


def _far_values(
    region: Region | None, space: FeatureSpace, cells: AnyArray
) -> Iterator[tuple[int, str]]:
    """Judge real values, because an encoding's soft bound hides how far out they are."""
    leeway = max(_LEEWAY, math.sqrt(_FEW_ROWS / max(region.count if region else 0, _FEW_ROWS)))
    leeway += max(0, len(space.features) / _MANY_FEATURES - 1)
    # The last reason for a row stands, and should name its first far column.
    for feature, column in zip(space.features[::-1], cells.T[::-1], strict=True):
        if isinstance(feature, Numeric):
            values = column.astype(np.float64)
            for row in np.flatnonzero(_is_far(feature, region, values, leeway)).tolist():
                yield row, f"{FAR}: {quote(feature.name)} is {values[row]:g}"


def _is_far(
    feature: Numeric, region: Region | None, values: FloatArray, leeway: float
) -> BoolArray:
    least, most = usual_range(feature, region)
    places, (low, high) = feature.to_axis(values), feature.to_axis([least, most])
    far = np.maximum(low - places, places - high) > leeway * (high - low)
    if region is None:
        return np.asarray(far)
    # A count of 0, or a value that was rounded to 0, may be all but its last digit.
    last_digit = 10.0 ** -region.decimals.get(feature.name, math.inf)
    # On a straight axis a value may come near 0 by chance, so it must be smaller still.
    times = _TIMES_TOO_SMALL if feature.knee else _TIMES_TOO_SMALL**2
    far |= (np.abs(values) + last_digit) * times < least
    return np.asarray(far & (values != region.codes.get(feature.name, np.nan)))


def _costly_gaps(
    space: FeatureSpace, shares: FloatArray, missing: BoolArray
) -> Iterator[tuple[int, str]]:
    """Weigh each row's missing cells by what they carry. A gap that means "low" is a value."""
    features = list(space.features)
    missing = missing & ~_low_gaps(space)
    lacking = missing @ shares
    # Gaps that training had too are part of how the model was scored.
    before = np.array([each.gap_share for each in features])
    unexpected = missing @ (shares * (1 - before))
    # A column that a whole site lacks moves all its predictions the same way.
    unmeasured = more_gaps(features, missing) & (shares > _TABLE_MAY_LACK)
    costly = (unexpected > _ROW_MAY_LACK) | (lacking > _ALMOST_ALL) | (missing @ unmeasured)
    news = (missing @ (unmeasured | (before < _OFTEN))) | (missing.mean(axis=1) > _ALMOST_ALL)
    by_share = np.argsort(-shares, kind="stable")
    for row in np.flatnonzero(costly).tolist():
        names = [features[k].name for k in by_share[missing[row, by_share]].tolist()]
        kind = f"almost {NO_VALUE}" if lacking[row] > _ALMOST_ALL else MISSING
        reason = f"{kind}: {lacking[row]:.0%} of its output rests on {listing(names)}"
        yield row, reason if news[row] else reason + _AS_IN_TRAINING


def _empty_rows(
    space: FeatureSpace, cells: AnyArray, missing: BoolArray
) -> Iterator[tuple[int, str]]:
    """A blank may say "no" or "low", but hardly in every column of a row."""
    blank = missing.copy()
    for at, feature in enumerate(space.features):
        if isinstance(feature, Categorical) and BLANK in feature.categories:
            blank[:, at] |= cells[:, at] == BLANK
    often_low = _low_gaps(space) & [each.gap_share >= _OFTEN for each in space.features]
    for row in np.flatnonzero(blank.all(axis=1) & (missing @ ~often_low)).tolist():
        yield row, NO_VALUE


def _low_gaps(space: FeatureSpace) -> BoolArray:
    return np.array([isinstance(each, Numeric) and each.gaps == "low" for each in space.features])


def _unseen_categories(
    space: FeatureSpace, cells: AnyArray, encoded: FloatArray
) -> Iterator[tuple[int, str]]:
    for at, feature in reversed(list(enumerate(space.features))):
        if isinstance(feature, Categorical):
            for row in np.flatnonzero(encoded[:, space.spans[at]].max(axis=1) <= 0).tolist():
                yield row, f"{UNSEEN}: {quote(feature.name)} is {quote(cells[row, at])}"


def _warn_of(found: Mapping[int, str], labels: pd.Index) -> None:
    """Warn of doubtful rows, but not of unseen categories, as reading did, or of usual gaps."""
    rows = sorted(
        row
        for row, reason in found.items()
        if not (reason.startswith(UNSEEN) or reason.endswith(_AS_IN_TRAINING))
    )
    if rows:
        notify(
            f"Do not trust the prediction for row(s) {listing(labels[rows])}. "
            f'Row {listing(labels[rows[:1]])} is marked "{found[rows[0]]}". '
            "check(X) gives each row's reason."
        )
