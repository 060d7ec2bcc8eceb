"""How a table writes its cells: decimal places, short lists of values, and dummy columns."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.model.fitted import Training
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import FEWEST_ROWS, Region, sample_of
from mistic_lab.tables.cells import read_numbers
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.scaling import rounded_outward, to_axis
from mistic_lab.tables.screening.notes import sentinel_in

_MOST_DECIMALS = 6
_MOST_LEVELS = 5
_LEVEL_ROWS = 5  # A rarer value could give away whose it is.
_STRAY_GAP = 0.3  # No column is searched for strays unless one gap is this share of its range.
_TELLING_VALUES = 20
_WIDEST_FAMILY = 60


def learn_region(predictor: Predictor, training: Training) -> Region | None:
    """Describe the training rows' panel features. Known outliers are no part of the region."""
    panel, space = predictor.space.subset(predictor.panel), training.space
    chosen = np.isin(space.positions, panel.positions)
    encoded = training.encoded[:, chosen[space.owner]]
    encoded = encoded[predictor.task.ordinary(training.observed)]
    numbers = {at: item for at, item in enumerate(panel.features) if isinstance(item, Numeric)}
    names = tuple(item.name for item in numbers.values())
    sample = training.table.iloc[:, panel.positions[list(numbers)]]
    with quietly():
        cells = read_numbers(sample.iloc[sample_of(len(sample), encoded.shape[1])])
    codes = _codes(names, cells)
    cores = _cores(list(numbers.values()), cells, codes)
    for at, item in numbers.items():
        if item.name in cores and item.name not in codes:
            span = panel.spans[at]
            encoded[:, span] = encoded[:, span].clip(*item.to_kernel(cores[item.name]))
    if (region := Region.of(encoded)) is None:
        return None
    return replace(
        region,
        decimals=decimal_places(names, cells),
        levels=_levels(names, cells),
        cores=cores,
        codes=codes,
        dummies=_dummies(training, chosen) if any(map(is_yes_no, panel.features)) else (),
    )


def is_yes_no(feature: Feature) -> bool:
    if isinstance(feature, Numeric):
        return (feature.low, feature.high) == (0, 1)
    return feature.categories == (False, True)


def _codes(names: tuple[Hashable, ...], cells: FloatArray) -> dict[Hashable, float]:
    """Find the numbers that have a common code apart from their values, such as 0 for "unknown"."""
    ordered, found = np.sort(cells, axis=0), {}
    for at in np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) >= _TELLING_VALUES):
        own = ordered[~np.isnan(ordered[:, at]), at]
        if np.sum(own == (code := sentinel_in(own, wide=True))) >= FEWEST_ROWS:
            found[names[at]] = code
    return found


def _cores(
    features: list[Numeric], cells: FloatArray, codes: dict[Hashable, float]
) -> dict[Hashable, tuple[float, float]]:
    """Find the numbers with a code, or with values beyond a wide gap, and the range of the rest."""
    facts = [(item.knee, codes.get(item.name, np.nan), item.low, item.high) for item in features]
    knees, code, *ends = np.reshape(facts, (-1, 4)).T
    cells, coded = np.vstack([cells, *ends]), ~np.isnan(code)
    places = np.sort(to_axis(np.where(cells == code, np.nan, cells), knees), axis=0)
    gaps, known = np.nan_to_num(np.diff(places, axis=0)), np.sum(~np.isnan(places), axis=0)
    # Ties do not count: most cells of a sparse column are 0, and the others are no strays.
    telling = (gaps > 0).sum(axis=0) >= _TELLING_VALUES
    found = {}
    for at in np.flatnonzero(coded | telling & (gaps.max(axis=0) > _STRAY_GAP * gaps.sum(axis=0))):
        own, edge = np.unique(places[: known[at], at]), (gaps[:, at] > 0).sum() // 10
        wide = np.flatnonzero(np.diff(own) > 3 * (own[-1 - edge] - own[edge]))
        first, last = max(wide[wide < edge] + 1, default=0), min(wide[wide >= edge], default=-1)
        if coded[at] or first or last >= 0:
            low, high = features[at].from_axis(own[[first, last]])
            found[features[at].name] = rounded_outward(low, high, (high - low) / 10)
    return found


def decimal_places(names: tuple[Hashable, ...], cells: FloatArray) -> dict[Hashable, int]:
    found, unsettled = {}, np.arange(len(names))
    spread = np.fmax.reduce(cells) - np.fmin.reduce(cells)
    for places in range(_MOST_DECIMALS + 1):
        fitting = unsettled[spread[unsettled] * 10**places > 0.9]
        for rows in (slice(5), slice(None)):  # A few rows rule out most of a wide table.
            steps = cells[rows, fitting] * 10**places
            # The tolerance allows for single precision.
            off = np.abs(steps - np.round(steps)) > np.minimum(2e-7 * np.abs(steps), 0.002)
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


def _dummies(training: Training, chosen: BoolArray) -> tuple[tuple[Hashable, ...], ...]:
    """Find the families of yes/no columns that have a member in the panel."""
    space = training.space
    flags = np.flatnonzero([is_yes_no(item) for item in space.features])
    cells = training.encoded[:, [space.spans[at].stop - 1 for at in flags]]
    cells = cells[:: len(cells) // 20_000 + 1]
    on = cells == cells.max(axis=0)
    binary = (on | (cells == cells.min(axis=0))).all(axis=0)
    flags, on = flags[binary], on[:, binary]
    names, counts = np.array([str(space.names[at]) for at in flags]), on.sum(axis=0)
    families, free, tried = [], np.ones(len(flags), dtype=bool), set[str]()
    for at in np.flatnonzero(chosen[flags]).tolist():
        family = _by_name(names, on, at, tried) if free[at] else None
        family = _by_place(on, counts, at) if free[at] and family is None else family
        if family is not None and free[family].all():
            free[family] = False
            ranked = family[np.argsort(-counts[family], kind="stable")]
            families.append(tuple(space.names[position] for position in flags[ranked]))
    return tuple(families)


def _by_name(names: AnyArray, on: BoolArray, at: int, tried: set[str]) -> IntArray | None:
    """Return the columns that share a prefix, if no row has two and that is unlikely to be luck."""
    for separator in re.finditer(r"[\W_]", names[at]):
        if (prefix := names[at][: separator.end()]) in tried:
            continue
        tried.add(prefix)
        family = np.flatnonzero(np.char.startswith(names, prefix))
        held, counts = on[:, family].sum(axis=1), on[:, family].sum(axis=0)
        by_chance = (counts.sum() ** 2 - counts @ counts) / 2 / len(on)
        if held.max() == 1 and (held.all() or by_chance >= 5):
            return family
    return None


def _by_place(on: BoolArray, counts: IntArray, at: int) -> IntArray | None:
    """Return the neighbouring columns of which every row has exactly one."""
    first = max(at - _WIDEST_FAMILY, 0)
    totals = np.cumsum([0, *counts[first : at + _WIDEST_FAMILY]])
    for start, stop in np.argwhere(totals - totals[:, None] == len(on)) + first:
        if start <= at < stop and on[:, start:stop].any(axis=1).all():
            return np.arange(start, stop)
    return None
