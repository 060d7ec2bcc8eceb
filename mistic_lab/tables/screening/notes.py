"""What deserves a look in a table, though no fit stops or warns for it."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.tables.cells import parse_column
from mistic_lab.tables.copies import FEW_GROUPS, twin_columns
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.reading import Reading
from mistic_lab.tables.strays import Far
from mistic_lab.tables.table import Table
from mistic_lab.wording import in_digits, listing, quote

# A mark of one set of rows is in at least the first share of them, and at most the second of all
# others.
_INSIDE, _OUTSIDE = 0.9, 0.25
_ENOUGH_ROWS = 10


def sentinels(columns: pd.DataFrame, read: Reading) -> Iterator[Finding]:
    """Name the codes, and the values that stay numbers though they may be codes."""
    table = read.table
    for position in np.flatnonzero(columns["sentinel"].notna()).tolist():
        name, column = table.names[position], table.values[:, position]
        if codes := table.far.get(position, Far()).codes:
            count = np.isin(parse_column(table.frame.iloc[:, position]), codes).sum()
            kind, distance = "code", "far"
            verdict = "That is taken for a code for a missing value, and read as a gap."
        elif position not in read.strays:
            codes = (columns["sentinel"].iloc[position],)
            count, column = np.sum(column == codes[0]), column[column != codes[0]]
            kind, distance = "sentinel", "apart"
            verdict = "If that stands for a missing value, replace it with NaN."
        else:
            continue
        message = (
            f"{quote(name)} is {in_digits(codes)} in {count:,} of the rows, {distance} from its "
            f"other values ({np.nanmin(column):g} to {np.nanmax(column):g}). {verdict}"
        )
        yield Finding("note", kind, (name,), message)


def strays(read: Reading) -> Iterator[Finding]:
    for position, far in read.strays.items():
        name, column = read.table.names[position], read.table.values[:, position]
        rows = far.marks(column)
        message = (
            f"{quote(name)} is {in_digits(column[rows])} in row(s) "
            f"{listing(read.table.frame.index[rows], 3)}, far from its other values "
            f"({np.nanmin(column[~rows]):g} to {np.nanmax(column[~rows]):g}). That has no say in "
            "the column's scale or range. If it stands for a missing value, replace it with NaN."
        )
        yield Finding("note", "sentinel", (name,), message)


def mostly_blank(table: Table, columns: list[int]) -> Iterator[Finding]:
    present = table.survey.present
    blank = [k for k in columns if 2 * present[k] < len(table.values) and k not in table.low_gaps]
    if names := tuple(table.names[k] for k in blank):
        message = (
            f"Most cells of {listing(names)} are blank. A panel that rests on such a column says "
            "little about most rows; list it in exclude= if new rows will lack it too."
        )
        yield Finding("note", "mostly blank", names, message)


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
    numeric = table.numeric[used]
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
        measured = np.minimum((~np.isnan(inside)).sum(axis=0), (~np.isnan(outside)).sum(axis=0))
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
