"""Learning a table's imputation, scaling and encoding from its training rows."""

from collections.abc import Collection, Hashable, Iterator
from itertools import repeat

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.rows import relative_weights
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.notices import quote
from mistic_lab.tables.scaling import LARGEST, RARE, SOFTNESS, learn_scales
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.table import Table
from mistic_lab.tables.targets import describe

# So many rows fix a robust centre and scale to a hundredth of the scale.
_ENOUGH_ROWS = 20_000
# A target this many robust standard deviations out is taken for a mistake.
_WILD = 12
_SKEWED = 0.5


def learn_space(
    table: Table,
    left_out: Collection[int] = (),
    ordinary: BoolArray | None = None,
    scaling: str = "auto",
    quantity: FloatArray | None = None,
    weights: FloatArray | None = None,
) -> FeatureSpace:
    """Give every feature a variance near 1, so that units and the number of categories drop out.

    ``ordinary`` marks the rows that set the numbers' scale, for a model that looks for outliers.
    Far and rare values are its evidence, so it gets them undamped.

    ``quantity`` is a regression's target. A skewed one stays in its own units, and then follows
    skewed columns more closely in theirs, so none gets a log-like axis.

    With sampling ``weights``, the features describe the population that the rows stand for.
    """
    if not (isinstance(scaling, str) and scaling in ("auto", "standard")):
        raise ValueError(f"scaling must be 'auto' or 'standard', not {quote(scaling)}.")
    robust, names, categorical = scaling == "auto", table.names, table.categories
    damp = robust and ordinary is None
    bend = robust and (quantity is None or not _is_skewed(quantity))
    positions = np.delete(np.arange(len(names)), list(left_out))
    numeric = np.setdiff1d(positions, list(categorical))
    numbers = _numbers(table, numeric, ordinary, robust, bend, damp, weights)
    features: list[Feature] = [
        _category(table, k, names[k], damp, weights) if k in categorical else next(numbers)
        for k in positions.tolist()
    ]
    return FeatureSpace(tuple(features), positions, len(names), table.named, tuple(names))


def scale_quantity(y: pd.Series, observed: FloatArray) -> tuple[FloatArray, float, float]:
    """Return what the engine learns of a regression target, and the centre and scale to undo.

    A wild value is learned as the nearest ordinary one. Nothing else is bent, so that outputs
    and attributions stay in the target's units.
    """
    if not np.ptp(observed):
        raise ValueError(f"{describe('y', y)} is {observed[0]:g} in every row.")
    if np.abs(observed).max() > LARGEST:
        raise ValueError(f"{describe('y', y)} has values beyond {LARGEST:g}, too large to scale.")
    core = observed.clip(*np.quantile(observed, [0.05, 0.95], method="nearest"))
    # A target that is mostly one value has no core to be far from.
    if len(np.unique(core)) >= 10:
        tame = observed[np.abs(observed - core.mean()) <= _WILD * core.std()]
        observed = observed.clip(tame.min(), tame.max())
    centre, scale = float(observed.mean()), float(observed.std())
    return (observed - centre) / scale, centre, scale


def _is_skewed(quantity: FloatArray) -> bool:
    """Whether a long upper tail remains once a few outliers are pulled in."""
    core = quantity.clip(*np.quantile(quantity, [0.02, 0.98], method="nearest"))
    core = (core - core.mean()) / (np.ptp(core) or 1)
    return bool((core**3).mean() > _SKEWED * (core**2).mean() ** 1.5)


def _numbers(
    table: Table,
    columns: IntArray,
    ordinary: BoolArray | None,
    robust: bool,
    bend: bool,
    damp: bool,
    weights: FloatArray | None,
) -> Iterator[Numeric]:
    values, names = table.values, [table.names[k] for k in columns.tolist()]
    survey = table.survey
    low, high, whole = survey.low[columns], survey.high[columns], survey.whole[columns]
    rows = np.arange(len(values)) if ordinary is None else np.flatnonzero(ordinary)
    if robust and len(rows) > _ENOUGH_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _ENOUGH_ROWS, replace=False))
    if len(rows) == len(values):
        learned = learn_scales(values, columns, robust, bend, damp, weights)
    else:
        own = None if weights is None else weights[rows]
        learned = learn_scales(values.T[:, rows].T, columns, robust, bend, damp, own)
    if len(rows) < len(values) or weights is not None:
        # A column that is constant on the rows that count has to take its scale from the others.
        flat = learned[3] == 0
        learned[:, flat] = learn_scales(values, columns[flat], robust, bend, damp)
    typical, knee, centre, scale = learned
    facts = (typical, low, high, centre, np.where(scale > 0, scale, 1.0), whole, knee)
    gap_share = 1 - survey.present[columns] / len(values)
    rest = repeat(SOFTNESS * damp), repeat("typical"), repeat(()), gap_share.tolist()
    return map(Numeric, names, *(each.tolist() for each in facts), *rest)


def _category(
    table: Table, position: int, name: Hashable, damp: bool, weights: FloatArray | None
) -> Categorical:
    codes, weights = table.values[:, position], relative_weights(weights, len(table.values))
    known = ~np.isnan(codes)
    counts = np.bincount(codes[known].astype(np.intp), weights[known])
    categories = tuple(table.categories[position][code] for code in np.flatnonzero(counts))
    shares = counts[counts > 0] / len(table.values)
    commonest = int(shares.argmax())
    gap_share = float(weights[~known].sum()) / len(table.values)
    shares[commonest] += gap_share  # Gaps join the commonest.
    variance = max(float(1 - shares @ shares), 2 * RARE * (1 - RARE) * damp)
    weight = variance**-0.5 if len(categories) > 1 else 1.0
    return Categorical(name, categories[commonest], categories, weight, gap_share)
