"""Learning a table's imputation, scaling and encoding from its training rows."""

from collections.abc import Collection, Hashable, Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.notices import listing
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.table import Table
from mistic_lab.tables.targets import describe

_LARGEST = 1e150


def learn_space(
    table: Table, left_out: Collection[int] = (), ordinary: BoolArray | None = None
) -> FeatureSpace:
    """Give every feature a variance of 1, so that units and the number of categories drop out.

    ``ordinary`` marks the rows that set the numbers' scale, where others are known outliers.
    """
    names = table.names
    positions = [k for k in range(len(names)) if k not in left_out]
    numeric = [k for k in positions if k not in table.categories]
    learned = _numbers([names[k] for k in numeric], table.values[:, numeric], ordinary)
    features: tuple[Feature, ...] = tuple(
        _category(table, k, names[k]) if k in table.categories else next(learned) for k in positions
    )
    return FeatureSpace(features, np.array(positions), len(names), table.named, tuple(names))


def scale_quantity(y: pd.Series, observed: FloatArray) -> tuple[FloatArray, float, float]:
    """Return what the engine learns of a regression target, and the centre and scale to undo."""
    (unit,) = _numbers(["y"], observed[:, None], None)
    if unit.low == unit.high:
        raise ValueError(f"{describe('y', y)} is {unit.low:g} in every row.")
    return unit.to_kernel(observed), unit.centre, unit.scale


def _numbers(
    names: Sequence[Hashable], values: FloatArray, ordinary: BoolArray | None
) -> Iterator[Numeric]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if huge := np.flatnonzero(np.maximum(-low, high) > _LARGEST).tolist():
        raise ValueError(
            f"{listing(names[k] for k in huge)} has values beyond {_LARGEST:g}, too large to scale."
        )
    basis = values
    if ordinary is not None:
        # A column that is constant on the ordinary rows has to take its scale from the others.
        varies = np.fmin.reduce(values[ordinary]) < np.fmax.reduce(values[ordinary])
        basis = np.where(ordinary[:, None] | ~varies, values, np.nan)
    # The spread of the measured values: filling gaps first would inflate a sparse column.
    scaler = StandardScaler().fit(basis)
    whole = ((values == np.round(values)) | np.isnan(values)).all(axis=0)
    statistics = (np.nanmedian(basis, axis=0), low, high, scaler.mean_, scaler.scale_, whole)
    yield from map(Numeric, names, *(each.tolist() for each in statistics))


def _category(table: Table, position: int, name: Hashable) -> Categorical:
    codes = table.values[:, position]
    seen, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    categories = tuple(table.categories[position][int(code)] for code in seen)
    shares, commonest = counts / len(codes), int(counts.argmax())
    shares[commonest] += 1 - shares.sum()  # Gaps join the commonest.
    weight = float(1 - shares @ shares) ** -0.5 if len(categories) > 1 else 1.0
    return Categorical(name, categories[commonest], categories, weight)
