"""Learning a `Region`: where the training rows lie, and how the table writes their cells."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.model.dummies import dummy_families, is_yes_no
from mistic_lab.model.fitted import Training
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import FEWEST_ROWS, Region, sample_of
from mistic_lab.rounding import rounded_outward
from mistic_lab.tables.cells import read_measurements
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.outline import ranks_of
from mistic_lab.tables.strays import Far, are_real, find_far, set_apart

_MOST_DECIMALS = 6
# A column spans a step of its last digit, and its cells miss those steps only by single precision.
_ALMOST_A_STEP, _SINGLE, _MOST_OFF = 0.9, 2e-7, 0.002
# So many rows rule out most columns of a wide table.
_FIRST_LOOK = 5
_MOST_LEVELS = 5
_LEVEL_ROWS = 5  # A rarer value could give away whose it is.
# Among fewer distinct values, one may lie apart by design.
_TELLING_VALUES = 20
# The ends of a range are rounded to this share of it, so that they are no row's values.
_ROUNDING = 0.1


def learn_region(predictor: Predictor, training: Training) -> Region | None:
    """Describe the training rows' panel features. Known outliers are no part of the region."""
    panel, space = predictor.space.subset(predictor.panel), training.space
    chosen = np.isin(space.positions, panel.positions)
    encoded = training.encoded[:, space.columns_of(panel)]
    encoded = encoded[predictor.task.ordinary(training.observed)]
    numbers = {at: item for at, item in enumerate(panel.features) if isinstance(item, Numeric)}
    names = tuple(item.name for item in numbers.values())
    columns = training.table.iloc[:, panel.positions[list(numbers)]]
    cells = read_measurements(columns, list(numbers.values()))
    sample = cells[sample_of(len(cells), encoded.shape[1])]
    far = find_far(cells, np.arange(len(names)))
    codes, cores, starts = _shared_codes(names, sample), {}, space.starts[chosen]
    for k, (at, item) in enumerate(numbers.items()):
        if item.name in codes:
            cores[item.name] = _range_without(cells[:, k], cells[:, k] == codes[item.name])
        elif k in far and (strays := _strays(cells[:, k], far[k], training, starts[at])).any():
            cores[item.name], span = _range_without(cells[:, k], strays), panel.spans[at]
            encoded[:, span] = encoded[:, span].clip(*item.to_kernel(cores[item.name]))
    if (region := Region.of(encoded)) is None:
        return None
    return replace(
        region,
        decimals=decimal_places(names, sample),
        levels=_levels(names, sample),
        cores=cores,
        codes=codes,
        dummies=dummy_families(training, chosen) if any(map(is_yes_no, panel.features)) else (),
    )


def _shared_codes(names: tuple[Hashable, ...], cells: FloatArray) -> dict[Hashable, float]:
    """Find the numbers that have a common value apart from the rest, such as 0 for "unknown"."""
    ordered, found = np.sort(cells, axis=0), {}
    for at in np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) >= _TELLING_VALUES):
        own = ordered[~np.isnan(ordered[:, at]), at]
        if np.sum(own == (code := set_apart(own, wide=True))) >= FEWEST_ROWS:
            found[names[at]] = code
    return found


def _strays(column: FloatArray, far: Far, training: Training, encoded_column: int) -> BoolArray:
    """Mark a column's codes, and its other far values unless they are real."""
    rows = far.marks(column)
    # Of times and events, the events.
    target = ranks_of(pd.DataFrame(training.observed).iloc[:, -1]).astype(np.float64)
    if are_real(rows, training.encoded, target, int(encoded_column)):
        rows[:] = False
    return rows | np.isin(column, far.codes)


def _range_without(column: FloatArray, rows: BoolArray) -> tuple[float, float]:
    low, high = np.nanmin(column[~rows]), np.nanmax(column[~rows])
    return rounded_outward(low, high, _ROUNDING * (high - low))


def decimal_places(names: tuple[Hashable, ...], cells: FloatArray) -> dict[Hashable, int]:
    found, unsettled = {}, np.arange(len(names))
    spread = np.fmax.reduce(cells) - np.fmin.reduce(cells)
    for places in range(_MOST_DECIMALS + 1):
        fitting = unsettled[spread[unsettled] * 10**places > _ALMOST_A_STEP]
        for rows in (slice(_FIRST_LOOK), slice(None)):
            steps = cells[rows, fitting] * 10**places
            off = np.abs(steps - np.round(steps)) > np.minimum(_SINGLE * np.abs(steps), _MOST_OFF)
            fitting = fitting[~off.any(axis=0)]
        found.update({names[at]: places for at in fitting})
        unsettled = np.setdiff1d(unsettled, fitting)
    return found


def _levels(names: tuple[Hashable, ...], cells: FloatArray) -> dict[Hashable, tuple[float, ...]]:
    found = {}
    for at in np.flatnonzero((np.diff(np.sort(cells, axis=0), axis=0) > 0).sum(0) < _MOST_LEVELS):
        values, counts = np.unique(cells[~np.isnan(cells[:, at]), at], return_counts=True)
        if len(values) > 1 and counts.min() >= _LEVEL_ROWS:
            found[names[at]] = tuple(values.tolist())
    return found
