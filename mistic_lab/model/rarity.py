"""Measurements in which too few subjects differ for a panel to rest on them."""

from typing import Any

import numpy as np

from mistic_lab.arrays import IntArray, blocks, stride
from mistic_lab.rows import Rows
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.scaling import RARE
from mistic_lab.tables.table import Table

# Among so many rows, a value that nine tenths of a column share is all but sure to be the median.
_SAMPLE = 41
# Fewer groups than this are taken for sites.
FEWEST_PEOPLE = 2 * LEAST_ROWS


def people(rows: Rows[Any]) -> IntArray:
    """Number each row's subject. At a few sites, each row is somebody else."""
    return rows.units if len(np.unique(rows.units)) >= FEWEST_PEOPLE else np.arange(len(rows))


def nearly_constant(rows: Rows[Table], strata: IntArray | None) -> list[int]:
    """Find the measurements, other than yes/no columns, that a compact copy could not use.

    Those that differ in enough rows to mark a small class, or a part of a small table, are spared.
    """
    table, count = rows.cells, len(rows)
    low, high, present, whole = table.survey
    sample = np.sort(table.values[stride(count, _SAMPLE)], axis=0)
    middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
    common = np.take_along_axis(sample, middle[None], axis=0)[0]
    tied = np.count_nonzero(sample[1:] > sample[:-1], axis=0) < len(sample) / 2
    smallest = count if strata is None else np.unique(strata, return_counts=True)[1].min()
    enough, subjects = min(RARE * count, smallest / 2), people(rows)
    low_gaps = np.zeros(len(common), bool)
    low_gaps[[k for k in table.low_gaps if table.has_low_gaps(k)]] = True
    measured = low_gaps | (table.numeric & ~(whole & (high - low == 1)))
    # A low blank is a value like any other, and may be the common one.
    common[low_gaps & (2 * present < count)] = np.nan
    suspects, found = np.flatnonzero(tied & measured & (present > 0)), []
    for part in blocks(len(suspects), count):
        some = suspects[part]
        values, usual = table.values.T[some], common[some, None]
        blanks_differ = low_gaps[some] & (2 * present[some] >= count)
        differs = np.where(np.isnan(values), blanks_differ[:, None], values != usual)
        sizes = differs.sum(axis=1)
        for at in np.flatnonzero((sizes > 0) & (sizes < enough)).tolist():
            if len(set(subjects[differs[at]].tolist())) < LEAST_ROWS:
                found.append(int(some[at]))
    return found
