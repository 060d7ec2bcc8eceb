"""Scores by subgroup, in cells large enough that none describes one patient."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from mistic_lab.assessment.result import Assessment
from mistic_lab.reporting.scores import Scores
from mistic_lab.views.labels import format_label, format_number

# The usual floor for a published count.
SMALLEST_CELL = 5
POOLED = "other (pooled)"
# A number with more values than this is a measurement, and not a code for a site or a stage.
_MOST_CODES = 10
_MOST_BINS = 4
# Groups of up to this many rows are patients, who count once. Larger ones are sites.
_MOST_VISITS = 10


def by_subgroup(scores: Sequence[Scores], names: Sequence[Hashable]) -> pd.DataFrame | None:
    """Return the metrics by kind, column, subgroup and metric, wherever the column is known.

    Batches come first, unasked.
    """
    tables = {}
    for each in scores:
        if (cohort := each.result.cohort).rows.batches is not None:
            labels = pd.Series(cohort.rows.batches, cohort.rows.positions).reindex(
                range(len(cohort.index))
            )
            cells = _pooled(_binned(labels.set_axis(cohort.index), []), each.result)
            table = each.result.within(cells.iloc[cohort.rows.positions])
            tables[each.heading, "batch"] = table.rename_axis(["subgroup", "metric"])
    for name in names:
        if not (knowing := [each for each in scores if name in each.table.columns]):
            raise ValueError(f"subgroups names {name!r}, which no table with scores has.")
        cuts = _cuts(max((each.table[name] for each in knowing), key=len))
        for each in knowing:
            cells = _pooled(_binned(each.table[name], cuts), each.result)
            table = each.result.by(cells).rename_axis(["subgroup", "metric"])
            tables[each.heading, format_label(name)] = table
    return pd.concat(tables, names=["kind", "column"]) if tables else None


def _numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column.astype(object), errors="coerce").astype(float)


def _cuts(column: pd.Series) -> list[float]:
    """Return round values that part a measurement into equal shares; none for other columns."""
    numbers = _numbers(column)
    numbers = numbers[np.isfinite(numbers)]
    if numbers.nunique() <= _MOST_CODES or 2 * len(numbers) < column.count():
        return []
    bins = int(np.clip(len(numbers) // (2 * SMALLEST_CELL), 2, _MOST_BINS))
    # The distinct values' spread is never 0, however many rows tie.
    first, last = np.quantile(numbers.unique(), [0.25, 0.75])
    decimals = -int(np.floor(np.log10((last - first) / bins)))
    cuts = np.quantile(numbers, np.arange(1, bins) / bins).round(decimals)
    return sorted({float(cut) for cut in cuts})


def _binned(column: pd.Series, cuts: list[float]) -> pd.Series:
    """Return a column as categories in their order, of which "missing" is the last."""
    if cuts:
        edges = [format_number(cut, 12) for cut in cuts]
        inner = [f"over {low}, up to {high}" for low, high in pairwise(edges)]
        labels = [f"up to {edges[0]}", *inner, f"over {edges[-1]}"]
        column = pd.cut(_numbers(column), [-np.inf, *cuts, np.inf], labels=labels)
    codes, found = pd.factorize(column, sort=True)
    return _as_categories(np.fromiter([*found, "missing"], object), codes, column.index)


def _pooled(cells: pd.Series, result: Assessment) -> pd.Series:
    """Join the smallest cells until none is tiny. A hidden one could be had by subtraction."""
    cohort, codes = result.cohort, cells.cat.codes.to_numpy()
    people = np.arange(len(cohort.rows))
    if cohort.rows.groups is not None:
        groups = pd.factorize(cohort.rows.groups)[0]
        if cohort.unit == "group" or np.median(np.bincount(groups)) <= _MOST_VISITS:
            people = groups
    scored = np.isin(cohort.rows.positions, cohort.positions_of(result.held_out.rows))
    people, own = people[scored], codes[cohort.rows.positions[scored]]
    sizes = pd.Series(people).groupby(own).nunique().sort_values(kind="stable")
    count, name = int((sizes < SMALLEST_CELL).sum()), POOLED
    if count and len(np.unique(people[np.isin(own, sizes.index[:count])])) < SMALLEST_CELL:
        if count < len(sizes):  # One blank must not cost a whole sex its name.
            name = f"{format_label(cells.cat.categories[sizes.index[count]])} and others (pooled)"
        count += 1
    labels = np.fromiter([*cells.cat.categories, name], object)
    return _as_categories(
        labels, np.where(np.isin(codes, sizes.index[:count]), -1, codes), cells.index
    )


def _as_categories(labels: np.ndarray, codes: np.ndarray, index: pd.Index) -> pd.Series:
    """Look codes up in ``labels``, where -1 is the last."""
    return pd.Series(pd.Categorical(labels[codes], pd.unique(labels)), index)
