"""Measurements in which too few subjects differ for a panel to rest on them."""

from typing import Any

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.rows import Rows
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.scaling import RARE
from mistic_lab.tables.table import Table

# Among so many rows, a value that nine tenths of a column share is all but sure to be the median.
_SAMPLE = 41


def people(rows: Rows[Any]) -> IntArray:
    """Number each row's subject. A few groups are sites, and each row is then somebody else."""
    if rows.subjects is None or len(np.unique(rows.subjects)) < 2 * LEAST_ROWS:
        return np.arange(len(rows))
    return rows.subjects


def nearly_constant(rows: Rows[Table], strata: IntArray | None) -> list[int]:
    """Find the measurements, other than yes/no columns, that a compact copy could not use.

    Those that differ in enough rows to mark a small class, or a part of a small table, are spared.
    """
    table, count = rows.cells, len(rows)
    low, high, present, whole = table.survey
    sample = np.sort(table.values[:: 1 + count // _SAMPLE], axis=0)
    middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
    common = np.take_along_axis(sample, middle[None], axis=0)[0]
    tied = np.count_nonzero(sample[1:] > sample[:-1], axis=0) < len(sample) / 2
    smallest = count if strata is None else np.unique(strata, return_counts=True)[1].min()
    enough, subjects = min(RARE * count, smallest / 2), people(rows)
    yes_or_no, found = whole & (high - low == 1), []
    for position in np.flatnonzero(tied & (present > 0)).tolist():
        column = table.values[:, position]
        if table.has_low_gaps(position):
            blanks_are_common = 2 * present[position] < count
            differs = ~np.isnan(column) if blanks_are_common else column != common[position]
        elif position in table.categories or yes_or_no[position]:
            continue
        else:
            differs = ~np.isnan(column) & (column != common[position])
        if 0 < differs.sum() < enough and len(set(subjects[differs].tolist())) < LEAST_ROWS:
            found.append(position)
    return found
