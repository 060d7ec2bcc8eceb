"""Columns of a few values, such as a site or a plate, that predict the target and shift others."""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from mistic_lab.arrays import FloatArray, IntArray, sampled_positions, stride
from mistic_lab.tables.copies import FEW_GROUPS
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.outline import Outline
from mistic_lab.tables.table import Table
from mistic_lab.wording import listing, quote

# A column predicts the target, or shifts another, if it explains this share of its variance, and
# chance is this unlikely to.
_EXPLAINED, _BY_CHANCE = 0.04, 1e-3
# It shifts many from this number and share of the columns, if in all it also explains this many
# columns' worth and this share of the table's variance.
_MANY, _MANY_SHARE, _TOTAL, _TOTAL_SHARE = 3, 0.05, 0.5, 0.005
# A finding, such as chest pain, moves a few columns a little. It is not named beside a column
# that moves them this many times as much.
_OUTDONE = 3.0
# The values of a site or plate have this many rows each, in this share of the table.
_LEVEL_ROWS, _COVERED = 5, 0.9
# Limits on the work: the rows and columns that are looked at, and the columns that are suspected.
_ROWS, _COLUMNS, _SUSPECTS = 5_000, 400, 50


class Suspect(NamedTuple):
    name: Hashable
    total: float
    shifted: list[Hashable]


def confounders(
    table: Table,
    side: Table | None,
    used: IntArray,
    skipped: Collection[Hashable],
    target: Outline,
    batches: IntArray | None,
) -> Iterator[Finding]:
    """Name the columns that move many others, beyond what the target and any batches do."""
    rows = sampled_positions(len(table.values), _ROWS)
    batch = _dummies(np.zeros(len(rows)) if batches is None else batches[rows])
    numbers = target.numbers[:, rows].T
    candidates = []
    for name, column in _columns_of_few_values([table, side], rows):
        if name not in skipped and (link := _explained(numbers, _dummies(column), batch).max()):
            candidates.append((link, name, column))
    if not candidates or not len(used):
        return
    some = used[stride(len(used), _COLUMNS)]
    traits, owners = _traits(table, some, rows)
    suspects, known = [], np.column_stack([batch, numbers])
    for _, name, column in sorted(candidates, key=lambda each: -each[0])[:_SUSPECTS]:
        by_trait = _explained(traits, _dummies(column), np.column_stack([known, np.isnan(column)]))
        shares = pd.Series(by_trait).groupby(owners).max()
        shares = shares[[share > 0 and table.names[k] != name for k, share in shares.items()]]
        many = len(shares) >= max(_MANY, _MANY_SHARE * len(some))
        if many and shares.sum() >= max(_TOTAL, _TOTAL_SHARE * len(some)):
            shifted = [table.names[k] for k in shares.sort_values(ascending=False).index]
            suspects.append(Suspect(name, float(shares.sum()), shifted))
    suspects.sort(key=lambda suspect: -suspect.total)
    for name, total, shifted in suspects:
        if total * _OUTDONE > suspects[0].total:
            message = (
                f"{quote(name)} may be a confounder: it predicts the target, and within each "
                f"{'class' if len(np.unique(numbers)) <= 2 else 'level of the target'} it also "
                f"shifts the values or gaps of {len(shifted) / len(some):.0%} of the columns, such "
                f"as {', '.join(map(quote, shifted[:3]))}. If it is a site, plate or study, pass "
                f"batches={listing([name])}; dropping it leaves its trace in the rest."
            )
            yield Finding("note", "confounder", (name,), message)


def _columns_of_few_values(
    tables: list[Table | None], rows: IntArray
) -> Iterator[tuple[Hashable, FloatArray]]:
    for table in filter(None, tables):
        low, high, present, whole = table.survey
        filled = whole & (low < high) & (present >= _COVERED * len(table.values))
        for position in np.flatnonzero(filled).tolist():
            column = table.values[rows, position]
            counts = np.unique(column, return_counts=True)[1]
            covered = counts[counts >= _LEVEL_ROWS]
            few = len(counts) <= FEW_GROUPS and covered.sum() >= _COVERED * len(rows)
            # Most cells of a sparse count are 0, and its other values are rare.
            if few and len(covered) > max(1, len(counts) / 2):
                yield table.names[position], column


def _traits(table: Table, columns: IntArray, rows: IntArray) -> tuple[FloatArray, IntArray]:
    """Return the ranks, categories and gaps of some columns as numbers, and whose each is."""
    parts = []
    for position in columns.tolist():
        column = table.values[rows, position]
        gaps = np.isnan(column)
        if position in table.categories:
            own = np.equal.outer(
                column, pd.Series(column).value_counts().index[:FEW_GROUPS].to_numpy()
            )
            parts.append(own.astype(np.float64))
        else:
            ranks = pd.Series(column).rank(pct=True).fillna(0.5)
            parts.append(np.column_stack([ranks, gaps] if gaps.any() else [ranks]))
    return np.hstack(parts), np.repeat(columns, [part.shape[1] for part in parts])


def _dummies(codes: FloatArray | IntArray) -> FloatArray:
    numbered = pd.factorize(codes, use_na_sentinel=False)[0]
    return np.asarray(np.equal.outer(numbered, np.arange(numbered.max() + 1)), np.float64)


def _explained(traits: FloatArray, levels: FloatArray, known: FloatArray) -> FloatArray:
    """Return the share of each trait that ``levels`` explain beyond ``known``; 0 if slight."""
    left, ranks = [], []
    for design in (known, np.column_stack([known, levels])):
        slopes, _, rank, _ = np.linalg.lstsq(design, traits)
        left.append(np.square(traits - design @ slopes).sum(axis=0))
        ranks.append(int(rank))
    added, free = ranks[1] - ranks[0], len(traits) - ranks[1]
    if min(added, free) < 1:
        return np.zeros(traits.shape[1])
    shares = (left[0] - left[1]).clip(0) / (left[0] + 1e-6)
    chance = fdtrc(added, free, shares / added / ((1 - shares).clip(1e-12) / free))
    return np.where((shares >= _EXPLAINED) & (chance < _BY_CHANCE), shares, 0.0)
