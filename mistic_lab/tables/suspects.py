"""Columns that are no features: identifiers, constants, and copies of the groups or target."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.tables.cells import factorise, parse_numbers
from mistic_lab.tables.notices import listing, notify, quote
from mistic_lab.tables.table import Table

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|unnamed: \d+|mrn"
    r"|(patient|subject|participant|sample|record)[\W_]?(id|no|nr|number)?)|.*[a-z](ID|Id)"
)
# A few named sites or batches can be a feature, whatever the column is called.
_FEW = 10
# With fewer rows, honest measurements fall into these patterns by chance.
_ENOUGH_ROWS = 20
_MOST_CATEGORIES = 256
# A correlation that leaves room for rounding, and none for a measurement's own noise.
_SAME_QUANTITY = 0.99999


def unusable_columns(
    table: Table, groups: pd.Series | None, keep: Collection[int]
) -> dict[int, str]:
    """Return why some columns are left out, by position. ``keep`` overrules a suspicion."""
    values, names = table.values, table.names
    empty = np.all(np.isnan(values), axis=0)
    if lacking := [names[k] for k in keep if empty[k]]:
        raise ValueError(f"keep names {listing(lacking)}, but it has no value in these rows.")
    verdicts = {
        "identifier": _identifiers(table),
        "same as groups": np.zeros_like(empty) if groups is None else _copies(table, groups),
        "constant": np.fmin.reduce(values) == np.fmax.reduce(values),
        "empty": empty,
    }
    reasons = {
        position: reason
        for reason, verdict in verdicts.items()
        for position in np.flatnonzero(verdict).tolist()
        if position not in keep
    }
    if len(reasons) == len(names):
        raise ValueError(
            "X has no usable column: "
            + "; ".join(f"{quote(names[k])} ({reasons[k]})" for k in list(reasons)[:5])
            + ". If a file's columns ran together, check read_csv's sep= and header=."
        )
    if identifiers := [names[k] for k, reason in reasons.items() if reason == "identifier"]:
        notify(
            f"Left out as identifiers, because they name or count the rows: "
            f"{listing(identifiers)}. Drop such columns from X, pass one that rows share as "
            "groups=, or list a real feature in keep=."
        )
    for position, categories in table.categories.items():
        if len(categories) > _MOST_CATEGORIES and position not in reasons:
            raise ValueError(
                f"Column {quote(names[position])} has {len(categories):,} categories, and the "
                f"limit is {_MOST_CATEGORIES}. Drop it, merge categories, or pass it as groups."
            )
    return reasons


def _identifiers(table: Table) -> BoolArray:
    values, verdict = table.values, np.zeros(table.values.shape[1], dtype=bool)
    count, named_so = len(values), np.zeros_like(verdict)
    if table.named and len(verdict) > 1:
        steps = np.diff(np.sort(values, axis=0), axis=0)
        whole = ((values == np.round(values)) | np.isnan(values)).all(axis=0)
        if count >= _ENOUGH_ROWS:
            dense = (steps > 0).all(axis=0) & (steps.sum(axis=0) < 1.5 * count)
            verdict = whole & (dense | (np.diff(values, axis=0) > 0).all(axis=0))
        names, varied = table.names, (steps > 0).sum(axis=0) >= min(_FEW, count - 1)
        for position in np.flatnonzero(whole & varied).tolist():
            named_so[position] = bool(_IDENTIFIER_NAME.fullmatch(str(names[position]).strip()))
    for position, categories in table.categories.items():
        present, distinct = (~np.isnan(values[:, position])).sum(), len(categories)
        verdict[position] = distinct == present > 2 or distinct > max(_FEW, present / 2)
    return verdict | named_so


def _copies(table: Table, column: pd.Series) -> BoolArray:
    """Mark the columns whose cells are those of ``column``."""
    verdict = np.zeros(table.values.shape[1], dtype=bool)
    if table.named:
        numbers = parse_numbers(column.to_frame())[0] if column.dtype.kind not in "Mm" else np.nan
        verdict = (table.values == numbers).all(axis=0)
        codes, found = factorise(column.to_numpy(object))
        for position, categories in table.categories.items():
            number = {category: k for k, category in enumerate(categories)}
            expected = np.array([number.get(label, -1) for label in found])[codes]
            verdict[position] = np.array_equal(table.values[:, position], expected)
    return verdict


def check_leaks(table: Table, y: pd.Series, exempt: Collection[int]) -> None:
    """Refuse a copy of the target among the features, and point out what gives it away."""
    names, enough = table.names, len(y) >= _ENOUGH_ROWS
    for position in np.flatnonzero(_copies(table, y)).tolist():
        if position not in exempt and (enough or names[position] == y.name):
            raise ValueError(
                f"Column {quote(names[position])} of X is the target itself. Drop it from X, or "
                "list it in keep= if it really is a feature."
            )
    if not (enough and table.named):
        return
    codes, found = pd.factorize(y)
    namesakes = [k for k, name in enumerate(names) if y.name is not None and name == y.name]
    telling = set(np.flatnonzero(_recodings(table.values, y, codes)).tolist())
    for position in {*table.categories, *namesakes}:
        own, distinct = pd.factorize(table.values[:, position], use_na_sentinel=False)
        if len(np.unique(own * len(found) + codes)) == len(distinct) <= len(y) - _ENOUGH_ROWS:
            telling.add(position)
    if columns := [names[position] for position in sorted(telling.difference(exempt))]:
        notify(
            f"{'Column' if len(columns) == 1 else 'Each of'} {listing(columns)} alone gives the "
            "target away in every row. If it was derived from the target, drop it; if it names "
            "subjects, pass it as groups=."
        )


def _recodings(values: FloatArray, y: pd.Series, codes: IntArray) -> BoolArray:
    """Mark the target in other numbers: a few codes or grades, or a quantity in other units."""
    rises = np.diff(np.sort(values, axis=0), axis=0)
    few = (rises > 0).sum(axis=0) < min(_FEW, len(y) - _ENOUGH_ROWS)
    verdict: BoolArray = few & ~np.isnan(rises[-1])
    changes = np.diff(codes[np.argsort(values[:, verdict], axis=0)], axis=0) != 0
    verdict[verdict] = ~(changes & (rises[:, verdict] == 0)).any(axis=0)
    if y.dtype.kind in "iuf":
        with np.errstate(all="ignore"):
            centred, target = values - values.mean(axis=0), y.to_numpy(float) - y.mean()
            lengths = np.linalg.norm(centred, axis=0) * np.linalg.norm(target)
            verdict |= np.abs(target @ centred) / lengths > _SAME_QUANTITY
    return verdict
