"""Columns that hold the groups or the target, or that give the target away."""

from collections.abc import Collection, Hashable, Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled, read_only
from mistic_lab.tables.cells import parse_column
from mistic_lab.tables.frames import loose
from mistic_lab.tables.identifiers import ENOUGH_ROWS, serial_numbers
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.table import Table
from mistic_lab.tables.text_patterns import SHORT_LIST
from mistic_lab.wording import listing, quote

GIVES_AWAY = "gives away the target"
# A correlation that leaves room for rounding, and none for a measurement's own noise.
_SAME_QUANTITY = 0.99999
# Along a number that tracks it, a class changes this share as often as between random rows, and a
# quantity by this share of its squared change between them.
_CLASS_CHANGES, _QUANTITY_CHANGES = 0.3, 0.02
# So many of the target's labels show whether a column spells them alike.
_LABELS_COMPARED = 50
# So many pairs of rows show whether a column changes within classes: at this share of its changes
# between them, it does.
_PAIRS_COMPARED, _CHANGES_WITHIN = 200, 0.2
# A class decides a column despite this share of typing errors, if chance does so in few tables.
_MISTYPED, _BY_CHANCE = 0.02, 1e-3


def _tracking_numbers(table: Table, target: AnyArray, classes: bool) -> Iterator[int]:
    """Yield the serial numbers along which the target hardly ever changes.

    An accession number that was given out class by class does that, and so does a fine marker.
    """
    for position in serial_numbers(table).tolist():
        numbers, first = np.unique(table.values[:, position], return_index=True)
        along = target[first[~np.isnan(numbers)]]
        if classes:
            shares = np.unique(along, return_counts=True)[1] / len(along)
            tracks = np.mean(np.diff(along) != 0) < _CLASS_CHANGES * (1 - shares @ shares)
        else:
            tracks = np.mean(np.diff(along) ** 2) < _QUANTITY_CHANGES * 2 * along.var()
        if tracks:
            yield position


def holders(table: Table, numbers: FloatArray, codes: IntArray) -> list[int]:
    """Return the columns that hold these ``numbers``, or sort rows as these ``codes`` do."""
    values, count, numbers = table.values, codes.max() + 1, numbers[:, None]
    alike = np.flatnonzero((values[:ENOUGH_ROWS] == numbers[:ENOUGH_ROWS]).all(axis=0))
    equal = alike[(values[:, alike] == numbers).all(axis=0)].tolist()
    return [k for k in equal if table.numeric[k]] + [
        k
        for k, own in table.categories.items()
        if len(own) == count and np.array_equal(pd.factorize(values[:, k])[0], codes)
    ]


def leaks(
    table: Table, y: pd.Series, codes: IntArray, classes: bool, exempt: Collection[int]
) -> Iterator[Finding]:
    """Refuse a copy of the target or a number that tracks it; point out what gives it away."""
    names, enough, known = table.names, len(y) > ENOUGH_ROWS, set(exempt)
    quantity = parse_column(y)
    for k in holders(table, quantity, codes):
        spelled_alike = table.numeric[k] or _has_labels(table.categories[k], y, codes)
        if k not in known and spelled_alike and (enough or names[k] == y.name):
            known.add(k)
            message = (
                f"Column {quote(names[k])} of X is the target itself. Drop it from X, or list it "
                "in keep= if it really is a feature."
            )
            yield Finding("error", GIVES_AWAY, (names[k],), message)
    if not enough:
        return
    by_column = read_only(table.values.T)
    telling = _few_values_decide(by_column, codes, min(SHORT_LIST, len(y) - ENOUGH_ROWS))
    # A column in line with two classes has two values, and so decides them.
    if codes.max() > 1 and np.isfinite(quantity).all():
        centred = quantity - quantity.mean()
        telling |= _in_line(by_column, centred / np.linalg.norm(centred))
    for k in [*table.categories, *([names.index(y.name)] if y.name in names else [])]:
        telling[k] = _decides(table.values[:, k], codes)
    for k in _tracking_numbers(table, codes if classes else quantity, classes):
        if k not in known and not telling[k]:
            message = (
                f"Column {quote(names[k])} has another whole number in every row, and alone "
                "predicts the target almost perfectly. If it is an identifier, such as an "
                "accession number, drop it from X; if it is a measurement, list it in keep=."
            )
            yield Finding("error", "identifier", (names[k],), message)
    if columns := tuple(names[k] for k in np.flatnonzero(telling).tolist() if k not in known):
        message = (
            f"{'Column' if len(columns) == 1 else 'Each of'} {listing(columns)} alone gives the "
            "target away in every row. If it was derived from the target, drop it; if it names "
            "subjects, pass it as groups=."
        )
        yield Finding("warning", GIVES_AWAY, columns, message)
    if classes and codes.max() > 1:
        parts = (k for k in _decided_by_class(table, codes) if k not in known and not telling[k])
        if columns := tuple(names[k] for k in parts):
            message = (
                f"Each class has a single value of {listing(columns)}, which gives part of the "
                "target away. Drop a column that defines the classes, or was derived from them; "
                "list a real measurement in keep=."
            )
            yield Finding("warning", GIVES_AWAY, columns, message)


def _decided_by_class(table: Table, codes: IntArray) -> Iterator[int]:
    """Yield the columns that have one value in each class, as the factors of a design do."""
    order = np.argsort(codes, kind="stable")
    places = np.flatnonzero(np.diff(codes[order]) == 0)
    places = places[:: 1 + len(places) // _PAIRS_COMPARED]
    one, classmate = table.values[order[places]], table.values[order[places + 1]]
    stranger = np.random.default_rng(0).permutation(classmate)
    # A gap differs from nothing.
    within, between = ((np.abs(one - other) > 0).sum(axis=0) for other in (classmate, stranger))
    for position in np.flatnonzero(within < _CHANGES_WITHIN * between).tolist():
        levels = pd.factorize(table.values[:, position])[0]
        known = levels >= 0
        sizes, pairs = np.bincount(levels[known]), pd.crosstab(codes[known], levels[known])
        exceptions = sizes.sum() - pairs.max(axis=1).sum()
        # The logarithms of how many orders its cells have, and how many of those suit the classes.
        orders = gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum()
        suiting = len(pairs) * np.log(len(sizes))
        unlikely = suiting - orders < np.log(_BY_CHANCE / len(table.names))
        if unlikely and exceptions <= _MISTYPED * (sizes.sum() - sizes.max()):
            yield position


def _has_labels(categories: Iterable[Hashable], y: pd.Series, codes: IntArray) -> bool:
    labels = y.iloc[np.unique(codes, return_index=True)[1][:_LABELS_COMPARED]]
    return set(map(loose, labels)) <= set(map(loose, categories))


def _decides(column: FloatArray, codes: IntArray) -> bool:
    """Whether each of a column's values goes with one code, in more rows than chance allows."""
    own, distinct = pd.factorize(column, use_na_sentinel=False)
    code_of = np.empty(len(distinct), np.intp)
    code_of[own] = codes
    return len(distinct) <= len(codes) - ENOUGH_ROWS and np.array_equal(code_of[own], codes)


@compiled
def _few_values_decide(columns: FloatArray, codes: IntArray, most: int) -> BoolArray:
    """Mark the columns in which at most ``most`` values decide the code. Each gap is a value.

    Most columns of numbers show within a few rows that they do not, so this need not hash them.
    """
    verdict = np.empty(len(columns), np.bool_)
    seen, code_of = np.empty(most + 1), np.empty(most + 1, np.intp)
    for k in range(len(columns)):
        column, known, verdict[k] = columns[k], 0, True
        for row in range(len(column)):
            place = 0
            while place < known and seen[place] != column[row]:
                place += 1
            if place == known:
                seen[place], code_of[place] = column[row], codes[row]
                known += 1
            if known > most or code_of[place] != codes[row]:
                verdict[k] = False
                break
    return verdict


@compiled
def _in_line(columns: FloatArray, quantity: FloatArray) -> BoolArray:
    """Mark the columns that are a centred ``quantity`` of length 1, in other units."""
    verdict = np.empty(len(columns), np.bool_)
    for k in range(len(columns)):
        total, squares, product = 0.0, 0.0, 0.0
        for row in range(len(quantity)):
            step = columns[k, row] - columns[k, 0]
            total += step
            squares += step * step
            product += step * quantity[row]
        spread = squares - total * total / len(quantity)
        verdict[k] = product * product > _SAME_QUANTITY * _SAME_QUANTITY * spread > 0
    return verdict
