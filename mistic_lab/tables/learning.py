"""Learning a table's imputation, scaling and encoding from its training rows."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.notices import listing
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.table import Table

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
    labelled = [k for k in positions if k in table.categories]
    features: dict[int, Feature] = {}
    if numeric:
        learned = learn_numbers([names[k] for k in numeric], table.values[:, numeric], ordinary)
        features.update(zip(numeric, learned, strict=True))
    if labelled:
        features.update(zip(labelled, _learn_categories(table, labelled), strict=True))
    ordered = tuple(features[k] for k in positions)
    return FeatureSpace(ordered, np.array(positions), len(names), table.named, tuple(names))


def learn_numbers(
    names: Sequence[Hashable], values: FloatArray, ordinary: BoolArray | None = None
) -> list[Numeric]:
    """Return a feature for each column of ``values``."""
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
    typical = SimpleImputer(strategy="median").fit(basis).statistics_
    # The spread of the measured values: filling gaps first would inflate a sparse column.
    scaler = StandardScaler().fit(basis)
    whole = ((values == np.round(values)) | np.isnan(values)).all(axis=0)
    statistics = (typical, low, high, scaler.mean_, scaler.scale_, whole)
    return list(map(Numeric, names, *(each.tolist() for each in statistics)))


def _learn_categories(table: Table, positions: list[int]) -> list[Categorical]:
    encoder = OneHotEncoder().set_output(transform="default")
    totals = np.ravel(encoder.fit_transform(table.values[:, positions]).sum(axis=0))
    ends = np.cumsum(list(map(len, encoder.categories_)))
    names, features = table.names, []
    for position, seen, counts in zip(
        positions, encoder.categories_, np.split(totals, ends[:-1]), strict=True
    ):
        # The encoder counts gaps as one more category. They join the commonest.
        known = ~np.isnan(seen)
        categories = tuple(table.categories[position][int(code)] for code in seen[known])
        shares = counts[known] / counts.sum()
        commonest = int(shares.argmax())
        shares[commonest] += 1 - shares.sum()
        weight = float(1 - shares @ shares) ** -0.5 if len(categories) > 1 else 1.0
        features.append(Categorical(names[position], categories[commonest], categories, weight))
    return features
