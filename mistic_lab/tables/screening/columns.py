"""The table of a screening that says how each column is read."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.cells import parse_column
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.reading import Reading
from mistic_lab.tables.strays import looks_like_code, set_apart
from mistic_lab.tables.text_patterns import SHORT_LIST
from mistic_lab.wording import listing

# From so many columns on, some pattern turns up in one of them by chance.
_WIDE = 100
_CATEGORIES_SHOWN = 4


def column_table(read: Reading, scaling: str, classes: bool) -> pd.DataFrame:
    table, kinds, rows = read.table, _kinds(read, scaling, classes), []
    for position, column in enumerate(table.values.T):
        ordered = np.sort(column)[: table.survey.present[position]]
        distinct = int((ordered[1:] > ordered[:-1]).sum()) + bool(len(ordered))
        values, sentinel = "", np.nan
        if position in table.categories:
            values = listing(table.categories[position], _CATEGORIES_SHOWN)
        elif len(ordered):
            values = f"{ordered[0]:.6g} to {ordered[-1]:.6g}"
            sentinel = _sentinel(read, position, ordered, distinct)
        rows.append((kinds[position], len(column) - len(ordered), distinct, values, sentinel))
    index = pd.Index(table.names, name="column", tupleize_cols=False)
    return pd.DataFrame(rows, index, ["read_as", "gaps", "distinct", "values", "sentinel"])


def _kinds(read: Reading, scaling: str, classes: bool) -> dict[int, str]:
    quantity = None
    if read.y is not None and not classes:
        numbers = parse_column(read.y)
        quantity = numbers[np.isfinite(numbers)]
    # Not even keep can make a feature of a column without values.
    empty = np.flatnonzero(read.table.survey.present == 0).tolist()
    left_out = dict.fromkeys(empty, "empty") | read.left_out
    space = learn_space(read.table, left_out, None, scaling, quantity, strays=read.strays)
    kinds = {k: f"left out: {reason}" for k, reason in left_out.items()}
    for position, feature in zip(space.positions.tolist(), space.features, strict=True):
        if isinstance(feature, Numeric):
            kinds[position] = "number, log axis" if feature.knee else "number"
        else:
            kinds[position] = "yes/no" if BLANK in feature.categories else "category"
    return kinds


def _sentinel(read: Reading, position: int, ordered: FloatArray, distinct: int) -> float:
    """Return a column's code, its first stray or a value that stands apart; or else NaN."""
    table, column = read.table, read.table.values[:, position]
    if position in table.far and table.far[position].codes:
        return table.far[position].codes[0]
    if position in read.strays:
        return float(column[read.strays[position].marks(column)][0])
    if distinct <= 2 or position in read.left_out:
        return np.nan
    end = set_apart(ordered, len(table.names) > _WIDE)
    # The steps of a short scale may be uneven, so there only a usual code is suspect.
    return end if distinct > SHORT_LIST or looks_like_code(end) else np.nan
