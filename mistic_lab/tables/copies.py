"""Rows that are one row repeated, and the sets of rows that a split must not part."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import poisson

from mistic_lab.arrays import FloatArray, IntArray, compiled, read_only, stride
from mistic_lab.tables.notices import Finding
from mistic_lab.wording import quote

# Up to so many groups are sites or batches. A copied row must not make one of two.
FEW_GROUPS = 20
# Fewer copies than this share of the rows move no score, and are tied without a word.
_NOTABLE_COPIES = 0.05
IF_INDEPENDENT = "If the rows are independent, pass groups=False."
_SIGNIFICANT = 1e-3
# Real columns are correlated, so their rows agree more often than independent ones would.
_ALLOWANCE = 2
# So many columns tell the rows of most tables apart, which spares a look at the rest.
_FIRST_LOOK = 32


def find_copies(values: FloatArray, columns: IntArray) -> IntArray | None:
    """Give copies of a row one number, and every other row its own. None if there is no copy.

    Rows that agree in ``columns`` are copies unless chance explains it, as with a few yes/no
    columns.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(5, 9))[[0, 1, 2, 1, 3, 4]]
    >>> find_copies(rows, np.arange(9)).tolist(), find_copies(1.0 * (rows > 0), np.arange(2))
    ([0, 1, 2, 1, 3, 4], None)
    """
    pattern = _row_patterns(values, columns)
    if pattern[-1] == len(values) - 1:
        return None
    first, sizes = np.unique(pattern, return_index=True, return_counts=True)[1:]
    # How many rows would match each distinct row, if every column were shuffled by itself.
    expected = np.full(len(first), _ALLOWANCE * float(len(values)))
    for column in columns.tolist():
        codes = pd.factorize(values[first, column], use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes] / len(first)
        if expected.sum() < _SIGNIFICANT:
            break
    # Go from the least likely row on, as far as there are more repeats than chance gives.
    order = np.argsort(expected, kind="stable")
    ends = np.flatnonzero((sizes[order] > 1) & (expected[order] < 1))
    rising = expected[order]
    by_chance = np.cumsum(rising)[np.searchsorted(rising, rising[ends], "right") - 1]
    surprising = ends[poisson.sf(np.arange(len(ends)), by_chance) < _SIGNIFICANT]
    if not len(surprising):
        return None
    copied = (expected <= expected[order[surprising[-1]]])[pattern]
    return np.asarray(pd.factorize(np.where(copied, first[pattern], np.arange(len(values))))[0])


def distinct_rows(values: FloatArray) -> IntArray:
    """Return the position of each row that equals no earlier one."""
    return np.unique(_row_patterns(values, np.arange(values.shape[1])), return_index=True)[1]


def _row_patterns(values: FloatArray, columns: IntArray) -> IntArray:
    """Number the rows by first appearance, those that are equal in ``columns`` alike."""
    some = np.ascontiguousarray(columns[stride(len(columns), _FIRST_LOOK)])
    pattern, distinct = pd.factorize(_fingerprints(read_only(values.T), some))
    if len(distinct) < len(values) and len(some) < len(columns):
        pattern = pd.factorize(_fingerprints(read_only(values.T), columns))[0]
    return np.asarray(pattern)


def twin_columns(values: FloatArray, columns: IntArray) -> list[IntArray]:
    """Return the sets of ``columns`` that are equal in every row."""
    prints = _fingerprints(read_only(values), np.arange(len(values)))[columns]
    return [columns[prints == each] for each in pd.unique(prints[pd.Index(prints).duplicated()])]


def joined(one: IntArray, other: IntArray) -> IntArray:
    """Number the sets of rows that are linked, however indirectly, by either numbering."""
    size = 2 * len(one)
    links = coo_array((np.ones(len(one)), (one, other + len(one))), shape=(size, size))
    return np.asarray(pd.factorize(connected_components(links, directed=False)[1][one])[0])


def with_copies(
    groups: IntArray | None, copies: IntArray, values: FloatArray, features: IntArray
) -> IntArray:
    """Join the subjects that share a copied row. Sites stay apart: `make_splits` minds those."""
    if groups is None or groups.max() < FEW_GROUPS:
        return copies if groups is None else groups
    # Repeats within a group are no sign that rows of different groups agree beyond chance.
    once = np.unique(copies * len(groups) + groups, return_index=True)[1]
    return groups if find_copies(values[once], features) is None else joined(groups, copies)


def copy_note(copies: IntArray, index: pd.Index, groups: IntArray | None) -> Finding:
    first = np.unique(copies, return_index=True)[1][copies]
    repeats = first != np.arange(len(copies))
    apart = repeats if groups is None else groups[first] != groups
    example, advice = int(repeats.argmax()), f" {IF_INDEPENDENT}" if groups is None else ""
    return Finding(
        "warning" if apart.mean() >= _NOTABLE_COPIES else "note",
        "copied rows",
        (),
        f"{repeats.sum():,} of {len(copies):,} rows repeat an earlier row in every feature, as "
        f"row {quote(index[example])} repeats row {quote(index[first[example]])}. No row is scored "
        f"by a model that trained on its copy.{advice}",
    )


@compiled
def _fingerprints(by_column: FloatArray, columns: IntArray) -> NDArray[np.uint64]:
    prints, cells = np.zeros(by_column.shape[1], np.uint64), np.empty(by_column.shape[1])
    bits = cells.view(np.uint64)
    for column in columns:
        for row, value in enumerate(by_column[column]):
            # Gaps and zeros each have more than one pattern of bits.
            cells[row] = np.inf if np.isnan(value) else 0.0 if value == 0 else value
        for row in range(len(prints)):
            mixed = prints[row] ^ bits[row]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            prints[row] = mixed ^ (mixed >> np.uint64(29))
    return prints
