"""What deserves a look in a table, though no fit stops or warns for it."""

import re
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables.copies import twin_columns
from mistic_lab.tables.notices import Finding, listing, quote
from mistic_lab.tables.subjects import FEW_GROUPS
from mistic_lab.tables.table import Table

_USUAL_CODES = re.compile(r"-9+|9{2,}|-1|0")
# A mark of one set of rows is in at least the first share of them, and at most the second of all
# others.
_INSIDE, _OUTSIDE = 0.9, 0.25
_ENOUGH_ROWS = 10


def sentinel_in(ordered: FloatArray, wide: bool) -> float:
    """Return an extreme value that looks like a code, and lies well apart from all the others."""
    for end in (0, -1):
        value = ordered[end]
        code = bool(_USUAL_CODES.fullmatch(f"{value:.10g}"))
        repeated = value == ordered[2 if end == 0 else -3] and value.is_integer()
        if not (code or repeated):
            continue
        rest = ordered[ordered != value]
        if repeated:
            # Several need only lie beyond the middle half, or be negative where nothing else is.
            needed = np.ptp(rest[[len(rest) // 4, -1 - len(rest) // 4]])
            needed *= not (code and value < 0 <= rest[0])
        else:
            # In a wide table, some column's one extreme cell equals a code by chance.
            needed = np.ptp(rest) * (3 if wide else 0.5)
        if abs(value - rest[end]) > max(needed, float(value >= 0)):
            return float(value)
    return np.nan


def sentinels(columns: pd.DataFrame, table: Table) -> Iterator[Finding]:
    for position in np.flatnonzero(columns["sentinel"].notna()).tolist():
        name, code = table.names[position], columns["sentinel"].iloc[position]
        column = table.values[:, position]
        rest = column[column != code]
        message = (
            f"{quote(name)} is {code:.10g} in {len(column) - len(rest):,} of the rows, apart from "
            f"its other values ({np.nanmin(rest):g} to {np.nanmax(rest):g}). If that stands for a "
            "missing value, replace it with NaN."
        )
        yield Finding("note", "sentinel", (name,), message)


def stray_categories(table: Table, used: IntArray) -> Iterator[Finding]:
    """Point out a category of one row among categories of many, which may be a typing error."""
    for position in sorted(table.categories.keys() & set(used.tolist())):
        counts, name = table.counts(position), table.names[position]
        once = [table.categories[position][code] for code in np.flatnonzero(counts == 1)]
        if once and (counts > 1).sum() > 1 and counts[counts > 1].min() >= _ENOUGH_ROWS:
            message = f"{quote(name)} has {listing(once)} in one row only. Is that a typing error?"
            yield Finding("note", "stray category", (name,), message)


def equal_columns(table: Table, used: IntArray) -> Iterator[Finding]:
    # Sparse counts and categories are often equal by chance.
    for twins in twin_columns(table.values, used[~table.survey.whole[used]]):
        names = tuple(table.names[k] for k in twins.tolist())
        yield Finding("note", "equal columns", names, f"{listing(names)} are equal in every row.")


def marks(
    table: Table, used: IntArray, codes: IntArray, labels: list[Hashable], told: str, noun: str
) -> Iterator[Finding]:
    """Find columns in which one class or site has its own value, gaps or range."""
    found: dict[int, str] = {}
    numeric = ~np.isin(used, list(table.categories))
    for code, label in enumerate(labels if len(labels) <= FEW_GROUPS else ()):
        inside, outside = (table.values[own][:, used] for own in (codes == code, codes != code))
        if min(len(inside), len(outside)) < _ENOUGH_ROWS:
            continue
        where, usual = f"{noun} {quote(label)}", np.sort(inside, axis=0)[len(inside) // 2]
        tests = {
            "blank": (np.isnan(inside), np.isnan(outside)),
            "present": (~np.isnan(inside), ~np.isnan(outside)),
            "": (inside == usual, outside == usual),
        }
        for state, (own, others) in tests.items():
            within, beyond = own.mean(axis=0), others.mean(axis=0)
            # A good marker is often one value in one class; only all or nothing is suspect there.
            least, most = (_INSIDE, _OUTSIDE) if state or told == "group" else (1, 0)
            for k in np.flatnonzero((within >= least) & (beyond <= most)).tolist():
                levels = table.categories.get(used[k])
                value = state or (quote(levels[int(usual[k])]) if levels else f"{usual[k]:g}")
                shares = (
                    f"{within[k]:.0%} of the rows of {where}, and in {beyond[k]:.0%} of the rest"
                )
                found.setdefault(k, f"is {value} in {shares}")
        ranges = [(np.fmin.reduce(own), np.fmax.reduce(own)) for own in (inside, outside)]
        measured = np.minimum(*((~np.isnan(own)).sum(axis=0) for own in (inside, outside)))
        # Among many columns and few rows, some are apart by chance.
        unlikely = numeric & (measured > np.log2(len(used) + 1) + _ENOUGH_ROWS)
        for side, (upper, lower) in {"higher": ranges, "lower": ranges[::-1]}.items():
            for k in np.flatnonzero(unlikely & (upper[0] > lower[1])).tolist():
                found.setdefault(k, f"is {side} in every row of {where} than in any other")
    for k, fact in sorted(found.items()):
        name = table.names[used[k]]
        message = f"{quote(name)} {fact}, so it gives the {told} away."
        yield Finding("note", f"gives away the {told}", (name,), message)


def lopsided(counts: pd.DataFrame) -> Iterator[Finding]:
    """Point out a site whose rows are nearly all of one class, unlike the rest."""
    total = counts.sum()
    for name, own in counts.iterrows() if 1 < len(counts) <= FEW_GROUPS else ():
        rest = total - own
        if min(own.sum(), rest.sum()) < _ENOUGH_ROWS:
            continue
        label = own.idxmax()
        share, elsewhere = own[label] / own.sum(), rest[label] / rest.sum()
        if share >= _INSIDE and elsewhere <= 1 - _OUTSIDE:
            message = (
                f"{share:.0%} of the rows of group {quote(name)} are {quote(label)}, and "
                f"{elsewhere:.0%} of the rest. Whatever marks that group will seem to predict it."
            )
            yield Finding("note", "lopsided group", (), message)
