"""Columns that name or count rows, by their own name or by the pattern of their values.

No verdict depends on the order of the rows.
"""

import re
from collections.abc import Iterator

import numpy as np

from mistic_lab.arrays import BoolArray, IntArray
from mistic_lab.tables.table import Table
from mistic_lab.tables.text_patterns import SHORT_LIST

_BEINGS = ("patient", "subject", "participant", "donor", "animal", "mouse")
_THINGS = ("sample", "record", "case", "group", "accession", "mrn", "id")
_COUNTERS = ("index", "unnamed: ")
_IDENTIFIER_NAME = re.compile(
    rf"(?i:({'|'.join(_BEINGS + _THINGS)})[\W_]?(id|no\.?|nr|num|number|code|name|#)?"
    r"|.*[\W_]id|id[\W_].*|index|unnamed: \d+)|.*[a-z](ID|Id)"
)
_NAME_HINTS = (*(f"\0{start}" for start in _BEINGS + _THINGS + _COUNTERS), "id\0")
# "PTID" and "PatNr", but also "LIPID": enough only where the rows point the same way.
_HINT = re.compile(r".*ID|(?i:.*subj.*|(pat|pers|pt)\w*(id|nr|no|num)\.?)")
# With fewer rows, honest measurements fall into these patterns by chance.
ENOUGH_ROWS = 20
_OLDEST = 120
# A counter may skip this share of its numbers or lack that of its cells, and repeat a few.
_SKIPPED, _MISTYPED = 0.1, 0.02
# So many whole-numbered measurements make a table of counts, which has few accession numbers.
_MANY_COUNTS, _MOST_ACCESSIONS = 50, 3
# "Mouse" may hold up to so many strains.
_FEW_SPECIES = 3


def identifiers(table: Table) -> dict[int, bool]:
    """Return the columns that name or count rows, and whether their own name says so."""
    rows, survey, found = len(table.values), table.survey, {}
    for position, categories in table.categories.items():
        distinct, present = len(categories), survey.present[position]
        if distinct == present > 2 or distinct > max(SHORT_LIST, present / 2):
            found[position] = False
    if len(table.names) == 1:
        return found
    ages = (survey.low > 1) & (survey.high <= _OLDEST)
    dense = survey.high - survey.low < (1 + _SKIPPED) * rows
    dense &= survey.present >= (1 - _SKIPPED) * rows
    found |= dict.fromkeys(_all_distinct(table, dense & ~ages).tolist(), False)
    return found | dict.fromkeys(named_as_identifiers(table), True)


def counts_rows(name: object) -> bool:
    """Whether a column is a saved index, whose repeats come from stacking tables."""
    return str(name).strip().lower().startswith(_COUNTERS)


def names_beings(name: object) -> bool:
    return str(name).strip().lower().startswith(_BEINGS)


def hints_at_subjects(name: object) -> bool:
    return bool(_HINT.fullmatch(str(name).strip()))


def named_as_identifiers(table: Table) -> Iterator[int]:
    for position in table.named_with(_NAME_HINTS):
        name = str(table.names[position]).strip()
        if table.survey.whole[position] and _IDENTIFIER_NAME.fullmatch(name):
            column = table.values[:, position]
            levels = table.categories.get(position) or np.unique(column[~np.isnan(column)]).tolist()
            # A few sites or batches can be a feature, and so can a few species; mouse 3 cannot.
            few = len(levels) <= min(SHORT_LIST, len(column) - 1)
            beings = len(levels) > _FEW_SPECIES and names_beings(name)
            if not few or (beings and all(re.search(r"\d", str(level)) for level in levels)):
                yield position


def serial_numbers(table: Table) -> IntArray:
    """Return the columns of distinct whole numbers that may be identifiers or measurements."""
    low, high, _, whole = table.survey
    suspect = whole & (high - low > SHORT_LIST)
    if suspect.sum() >= _MANY_COUNTS:
        # Among counts, an accession number stands out only by how far from zero it stays.
        suspect &= high - low < low / 2
        suspect &= suspect.sum() <= _MOST_ACCESSIONS
    return _all_distinct(table, suspect)


def _all_distinct(table: Table, among: BoolArray) -> IntArray:
    """Return the numeric columns, of those marked, that hardly hold a whole number twice.

    Copied rows do not count, and neither does a number that was mistyped here and there.
    """
    low, high, present, whole = table.survey
    among = among & whole & table.numeric & (present >= ENOUGH_ROWS)
    if among.any():
        # A narrow range has no room for so many numbers, which spares most columns the sorting.
        copies = len(table.values) - len(table.distinct_rows)
        among &= high - low + 1 >= np.floor((1 - _MISTYPED) * (present - copies))
        ordered = np.sort(table.values.T[among][:, table.distinct_rows])
        repeats = (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)
        known = (~np.isnan(ordered)).sum(axis=1)
        among[among] = (repeats <= _MISTYPED * known) & (known >= ENOUGH_ROWS)
    return np.flatnonzero(among)
