"""Learning a table's imputation, scaling and encoding from its training rows."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, sampled_positions
from mistic_lab.tables import limits
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.scaling import RARE, learn_scales
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.strays import Far
from mistic_lab.tables.table import Table
from mistic_lab.tables.text_patterns import SHORT_LIST
from mistic_lab.weights import relative_weights
from mistic_lab.wording import quote

# So many rows fix a robust centre and scale to a hundredth of the scale.
_ENOUGH_ROWS = 20_000
# A target with this skew follows skewed columns best in their own units.
_SKEWED = 0.5
# This share of its values at each end has no say in that skew.
_OUTLIERS = 0.02
# No soft bound holds a few whole values, so their range spans at most this many scales.
_WIDEST_STEPS = 6
# To a model that looks for outliers, a constant has this share of itself as its scale, and a new
# category lies this many times as far out as another known one.
_ANY_CHANGE, _NEW_CATEGORY = 1e-3, 100.0


class _Rule(NamedTuple):
    """The options of `learn_scales`, and the rows that count."""

    robust: bool
    bend: bool
    damp: bool
    ordinary: BoolArray | None
    weights: FloatArray | None


def learn_space(
    table: Table,
    left_out: Collection[int] = (),
    ordinary: BoolArray | None = None,
    scaling: str = "auto",
    quantity: FloatArray | None = None,
    weights: FloatArray | None = None,
    strays: Mapping[int, Far] | None = None,
) -> FeatureSpace:
    """Give every feature a variance near 1, so that units and the number of categories drop out.

    ``ordinary`` marks the rows that set the numbers' scale, for a model that looks for outliers.
    Far and rare values are its evidence, so it gets them undamped.

    ``quantity`` is a regression's target. A skewed one stays in its own units, and then follows
    skewed columns more closely in theirs, so none gets a log-like axis.

    With sampling ``weights``, the features describe the population that the rows stand for.
    ``strays`` have no say in a scale.
    """
    if not (isinstance(scaling, str) and scaling in ("auto", "standard")):
        raise ValueError(f"scaling must be 'auto' or 'standard', not {quote(scaling)}.")
    robust, names, categorical = scaling == "auto", table.names, table.categories
    damp = robust and ordinary is None
    bend = robust and (quantity is None or not _is_skewed(quantity))
    positions = table.all_but(left_out)
    rule = _Rule(robust, bend, damp, ordinary, weights)
    numbers = _numbers(table, positions[table.numeric[positions]], strays or {}, rule)
    features: list[Feature] = [
        _category(table, k, rule) if k in categorical else next(numbers) for k in positions.tolist()
    ]
    return FeatureSpace(tuple(features), positions, len(names), table.named, tuple(names))


def _is_skewed(quantity: FloatArray) -> bool:
    """Whether a long upper tail remains once a few outliers are pulled in."""
    core = quantity.clip(*np.quantile(quantity, [_OUTLIERS, 1 - _OUTLIERS], method="nearest"))
    core = (core - core.mean()) / (np.ptp(core) or 1)
    return bool((core**3).mean() > _SKEWED * (core**2).mean() ** 1.5)


def _numbers(
    table: Table,
    columns: IntArray,
    strays: Mapping[int, Far],
    rule: _Rule,
) -> Iterator[Numeric]:
    survey, count = table.survey, len(table.values)
    low, high, whole = survey.low[columns], survey.high[columns], survey.whole[columns]
    gap_share = 1 - survey.present[columns] / count
    positions = columns.tolist()
    stand_ins = [table.stand_ins.get(k) for k in positions]
    altered = {}
    for at, position in enumerate(positions):
        if rule.robust and position in strays:
            column = table.values[:, position]
            altered[at] = np.where(strays[position].marks(column), np.nan, column)
        if table.has_low_gaps(position):
            ends = stand_ins[at] or limits.stand_ins(low[at].item(), high[at].item())
            column = altered.get(at, table.values[:, position])
            altered[at] = np.where(np.isnan(table.values[:, position]), ends[0], column)
            stand_ins[at], low[at] = ends, min(low[at], ends[0])
            whole[at] &= ends[0].is_integer()

    # Counts of alleles, grades and scores stay straight, so that each step counts the same.
    steps = whole & (high - low < SHORT_LIST) & rule.damp
    for at in np.flatnonzero(steps & (high - low > 2)).tolist():
        # Counts with holes in their range have a long tail, of which training saw little.
        steps[at] = np.isin(np.arange(low[at], high[at]), table.values[:, positions[at]]).all()
    learned = np.empty((5, len(columns)))
    for straight in (False, True):
        own = rule._replace(bend=rule.bend and not straight)
        places = np.setdiff1d(np.flatnonzero(steps == straight), list(altered)).astype(np.intp)
        learned[:, places] = _scales(table.values, columns[places], own)
        if changed := [at for at in altered if steps[at] == straight]:
            values = np.array([altered[at] for at in changed]).T
            learned[:, changed] = _scales(values, np.arange(len(changed)), own)
    typical, knee, centre, scale, softness = learned
    scale = np.where(steps, np.maximum(scale, (high - low) / _WIDEST_STEPS), scale)
    unit = 1.0 if rule.ordinary is None else _ANY_CHANGE * np.where(typical, np.abs(typical), 1.0)
    facts = (typical, low, high, centre, np.where(scale > 0, scale, unit), whole, knee)
    return map(
        Numeric,
        [table.names[k] for k in positions],
        *(each.tolist() for each in facts),
        np.where(steps, 0.0, softness).tolist(),
        ["low" if k in table.low_gaps else "typical" for k in positions],
        [table.far[k].codes if k in table.far else () for k in positions],
        gap_share.tolist(),
        stand_ins,
    )


def _scales(values: FloatArray, columns: IntArray, rule: _Rule) -> FloatArray:
    """Return what `learn_scales` does, from the rows that count."""
    robust, bend, damp, ordinary, weights = rule
    rows = np.arange(len(values)) if ordinary is None else np.flatnonzero(ordinary)
    if robust:
        rows = rows[sampled_positions(len(rows), _ENOUGH_ROWS)]
    if len(rows) == len(values):
        learned = learn_scales(values, columns, robust, bend, damp, weights)
    else:
        own, some = None if weights is None else weights[rows], values.T[np.ix_(columns, rows)].T
        learned = learn_scales(some, np.arange(len(columns)), robust, bend, damp, own)
    if len(rows) < len(values) or weights is not None:
        # A column that is constant on the rows that count has to take its scale from the others.
        flat = learned[3] == 0
        learned[:, flat] = learn_scales(values, columns[flat], robust, bend, damp)
    return learned


def _category(table: Table, position: int, rule: _Rule) -> Categorical:
    codes, weights = table.values[:, position], relative_weights(rule.weights, len(table.values))
    known = ~np.isnan(codes)
    counts = np.bincount(codes[known].astype(np.intp), weights[known])
    categories = tuple(table.categories[position][code] for code in np.flatnonzero(counts))
    shares = counts[counts > 0] / len(table.values)
    # Of equally common categories the first to appear wins, whatever they are called.
    first_rows = np.unique(codes[known], return_index=True)[1]
    commonest = int(np.lexsort((first_rows, -shares.round(9)))[0])
    gap_share = float(weights[~known].sum()) / len(table.values)
    shares[commonest] += gap_share  # Gaps join the commonest.
    variance = max(float(1 - shares @ shares), 2 * RARE * (1 - RARE) * rule.damp)
    weight = variance**-0.5 if len(categories) > 1 else 1.0
    unseen = 0.0 if rule.ordinary is None else -_NEW_CATEGORY * weight
    name, typical = table.names[position], categories[commonest]
    return Categorical(name, typical, categories, weight, gap_share, unseen)
