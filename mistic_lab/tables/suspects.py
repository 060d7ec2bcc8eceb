"""Columns that may be no features: identifiers, and copies of the groups or the target.

No verdict depends on the order of the rows.
"""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, compiled, read_only
from mistic_lab.tables.cells import parse_numbers
from mistic_lab.tables.copies import distinct_rows
from mistic_lab.tables.frames import loose
from mistic_lab.tables.notices import Finding, listing, quote
from mistic_lab.tables.table import Table
from mistic_lab.tables.text_patterns import SHORT_LIST

_BEINGS = ("patient", "subject", "participant", "donor", "animal", "mouse")
_THINGS = ("sample", "record", "case", "group", "accession", "mrn", "id")
_COUNTERS = ("index", "unnamed: ")
_IDENTIFIER_NAME = re.compile(
    rf"(?i:({'|'.join(_BEINGS + _THINGS)})[\W_]?(id|no\.?|nr|num|number|code|name|#)?"
    r"|.*[\W_]id|id[\W_].*|index|unnamed: \d+)|.*[a-z](ID|Id)"
)
# With fewer rows, honest measurements fall into these patterns by chance.
_ENOUGH_ROWS = 20
_OLDEST = 120
_MISTYPED = 0.02
# So many whole-numbered measurements make a table of counts.
_MANY_COUNTS = 50
# A correlation that leaves room for rounding, and none for a measurement's own noise.
_SAME_QUANTITY = 0.99999


def identifiers(table: Table, target: IntArray | None) -> dict[int, bool]:
    """Return the columns that name or count rows, and whether their own name says so."""
    rows, survey, found = len(table.values), table.survey, {}
    for position, categories in table.categories.items():
        distinct, present = len(categories), survey.present[position]
        # Many levels that each have one target are subjects, whatever the column is called.
        long = distinct > SHORT_LIST
        subjects = long and target is not None and _decides(table.values[:, position], target)
        if distinct == present > 2 or (long and distinct > present / 2) or subjects:
            found[position] = False
    if not table.named or len(table.names) == 1:
        return found
    if rows >= _ENOUGH_ROWS:
        ages = (survey.low > 1) & (survey.high <= _OLDEST)
        dense = (survey.high - survey.low < 1.1 * rows) & (survey.present >= 0.9 * rows)
        found |= dict.fromkeys(_all_distinct(table, dense & ~ages).tolist(), False)
    if target is not None:
        found |= dict.fromkeys(_subject_numbers(table, target), False)
    return found | dict.fromkeys(_named_as_identifiers(table), True)


def _subject_numbers(table: Table, target: IntArray) -> Iterator[int]:
    """Yield whole numbers that rows share only if they share the target, far beyond chance."""
    if not len(suspects := np.flatnonzero(_may_be_serial(table))):
        return
    rows = distinct_rows(table.values)
    target = target[rows]
    chance = _chance_of_change(target)
    for position in suspects.tolist():
        column = table.values[rows, position]
        _, first, sizes = np.unique(column, return_index=True, return_counts=True)
        unlikely = (1 - chance) ** (len(rows) - len(sizes)) < 1e-6
        if unlikely and len(sizes) > SHORT_LIST and sizes.max() <= len(rows) / 5:
            # A measurement may decide the target too, but smoothly, and in uneven blocks.
            jumbled = np.mean(np.diff(target[first]) ** 2) > target.var()
            even = not np.ptp(sizes) and target.max() < SHORT_LIST
            if (jumbled or even) and _decides(column, target):
                yield position


def _chance_of_change(codes: AnyArray) -> float:
    """Return how often two rows drawn at random differ."""
    return float(1 - ((np.unique(codes, return_counts=True)[1] / len(codes)) ** 2).sum())


def counts_rows(name: object) -> bool:
    """Whether a column is a saved index, whose repeats come from stacking tables."""
    return str(name).strip().lower().startswith(_COUNTERS)


def names_beings(name: object) -> bool:
    return str(name).strip().lower().startswith(_BEINGS)


def _named_as_identifiers(table: Table) -> Iterator[int]:
    starts = _BEINGS + _THINGS + _COUNTERS
    for position in np.flatnonzero(table.survey.whole).tolist():
        name = str(table.names[position]).strip()
        plain = name.lower()
        if (plain.endswith("id") or plain.startswith(starts)) and _IDENTIFIER_NAME.fullmatch(name):
            column = table.values[:, position]
            levels = table.categories.get(position) or np.unique(column[~np.isnan(column)]).tolist()
            # A few sites or batches can be a feature, and so can a few species; mouse 3 cannot.
            few = len(levels) <= min(SHORT_LIST, len(column) - 1)
            beings = len(levels) > 3 and names_beings(name)
            if not few or (beings and all(re.search(r"\d", str(level)) for level in levels)):
                yield position


def _all_distinct(table: Table, among: BoolArray) -> IntArray:
    """Return the numeric columns, of those marked, that hardly hold a whole number twice.

    Copied rows do not count, and neither does a number that was mistyped here and there.
    """
    among = among & table.survey.whole & (table.survey.present >= _ENOUGH_ROWS)
    among[list(table.categories)] = False
    if among.any():
        ordered = np.sort(table.values.T[among][:, distinct_rows(table.values)])
        repeats = (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)
        present = (~np.isnan(ordered)).sum(axis=1)
        among[among] = (repeats <= _MISTYPED * present) & (present >= _ENOUGH_ROWS)
    return np.flatnonzero(among)


def _may_be_serial(table: Table) -> BoolArray:
    low, high, _, whole = table.survey
    suspect = whole & (high - low > SHORT_LIST) & table.named
    if suspect.sum() >= _MANY_COUNTS:
        # Among counts, an accession number stands out only by how far from zero it stays.
        suspect &= high - low < low / 2
        suspect &= suspect.sum() <= 3
    suspect[list(table.categories)] = False
    return np.asarray(suspect)


def serial_numbers(table: Table) -> IntArray:
    """Return the columns of distinct whole numbers that may be identifiers or measurements."""
    return _all_distinct(table, _may_be_serial(table))


def _tracking_numbers(table: Table, target: AnyArray, classes: bool) -> Iterator[int]:
    """Yield the serial numbers along which the target hardly ever changes.

    An accession number that was given out class by class does that, and so does a fine marker.
    """
    for position in serial_numbers(table).tolist():
        numbers, first = np.unique(table.values[:, position], return_index=True)
        along = target[first[~np.isnan(numbers)]]
        if classes:
            tracks = np.mean(np.diff(along) != 0) < 0.3 * _chance_of_change(along)
        else:
            tracks = np.mean(np.diff(along) ** 2) < 0.02 * 2 * along.var()
        if tracks:
            yield position


def holders(table: Table, column: pd.Series, codes: IntArray) -> list[int]:
    """Return the columns that hold the numbers of ``column``, or sort rows as its ``codes`` do."""
    values, count = table.values, codes.max() + 1
    numbers = np.asarray(pd.to_numeric(column.to_numpy(object), errors="coerce"), float)[:, None]
    alike = np.flatnonzero((values[:_ENOUGH_ROWS] == numbers[:_ENOUGH_ROWS]).all(axis=0))
    equal = alike[(values[:, alike] == numbers).all(axis=0)].tolist()
    return [k for k in equal if k not in table.categories] + [
        k
        for k, own in table.categories.items()
        if len(own) == count and np.array_equal(pd.factorize(values[:, k])[0], codes)
    ]


def leaks(
    table: Table, y: pd.Series, codes: IntArray, classes: bool, exempt: Collection[int]
) -> Iterator[Finding]:
    """Refuse a copy of the target or a number that tracks it; point out what gives it away."""
    if not table.named:
        return
    names, enough, known = table.names, len(y) >= _ENOUGH_ROWS, set(exempt)
    labels = set(map(loose, y.iloc[np.unique(codes, return_index=True)[1][:_MANY_COUNTS]]))
    for k in holders(table, y, codes):
        spelled_alike = k not in table.categories or labels <= set(map(loose, table.categories[k]))
        if k not in known and spelled_alike and (enough or names[k] == y.name):
            known.add(k)
            message = (
                f"Column {quote(names[k])} of X is the target itself. Drop it from X, or list it "
                "in keep= if it really is a feature."
            )
            yield Finding("error", "gives away the target", (names[k],), message)
    if not enough:
        return
    quantity = parse_numbers(y.to_frame())[0][:, 0]
    numeric = np.isfinite(quantity).all()
    most = min(SHORT_LIST, len(y) - _ENOUGH_ROWS)
    telling = _recodings(
        read_only(table.values.T), codes, most, quantity[: len(y) * numeric].copy()
    )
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
        yield Finding("warning", "gives away the target", columns, message)


def _decides(column: FloatArray, codes: IntArray) -> bool:
    """Whether each of a column's values goes with one code, in more rows than chance allows."""
    own, distinct = pd.factorize(column, use_na_sentinel=False)
    code_of = np.empty(len(distinct), np.intp)
    code_of[own] = codes
    return len(distinct) <= len(codes) - _ENOUGH_ROWS and np.array_equal(code_of[own], codes)


@compiled
def _recodings(columns: FloatArray, codes: IntArray, most: int, quantity: FloatArray) -> BoolArray:
    """Mark columns of at most ``most`` values that decide the code, or in line with a quantity."""
    verdict, count = np.zeros(len(columns), np.bool_), len(quantity)
    seen, code_of = np.empty(most + 1), np.empty(most + 1, np.intp)
    centred = quantity - quantity.sum() / max(count, 1)
    spread = (centred * centred).sum()
    for k in range(len(columns)):
        column, known, decides = columns[k], 0, True
        for row in range(len(column)):
            place = 0
            while place < known and seen[place] != column[row]:
                place += 1
            if place == known:
                seen[place], code_of[place] = column[row], codes[row]
                known += 1
            if known > most or code_of[place] != codes[row]:
                decides = False
                break
        total, squares, products = 0.0, 0.0, 0.0
        for row in range(count):
            step = column[row] - column[0]
            total += step
            squares += step * step
            products += step * centred[row]
        own = squares - total * total / max(count, 1)
        verdict[k] = decides or products**2 > _SAME_QUANTITY**2 * own * spread > 0
    return verdict
