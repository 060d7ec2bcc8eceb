"""The one test of whether a column marks subjects: are the rows that share a value alike?

They must agree in the target, with exceptions. A good marker does that too, but then so do the
rows with neighbouring values, whereas subject 17 is no more like subject 18 than like any other.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, chdtr, ndtri

from mistic_lab.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compiled,
    even_positions,
    read_only,
    sampled_positions,
)
from mistic_lab.tables.identifiers import hints_at_subjects
from mistic_lab.tables.table import Table
from mistic_lab.tables.text_patterns import SHORT_LIST

# How often two rows of a subject may differ in the target, as a share of how often any two do:
# if that is all the evidence, and if they are also alike in the other columns.
_SAME_TARGET, _SIMILAR_TARGET = 0.3, 0.7
# No category of so few rows a value could be learned, so there a similar target is enough.
_FEW_VISITS = 8
# In the other columns they must be closer than neighbours by this many standard errors. So many
# of those columns do not count, since they may have been derived from this one.
_STANDARD_ERRORS, _DERIVED = 4.0, 2
# Neighbouring values are unrelated if they differ in the target at this share of chance, and in
# the other columns at this share of what more distant values do.
_JUMBLED, _UNRELATED = 0.5, 0.75
_DISTANT = (3, 4, 5)
_BY_CHANCE = 1e-3
# No subject has more than this share of the rows, and fewer repeats show nothing.
_LARGEST_SUBJECT, _FEWEST_REPEATS = 0.2, 8
# Numbers look like visits if this share of the rows has a twin, and none this many times the mean.
# Fractions are less likely to be names, and must be more even.
_REPEATED, _UNEVEN, _UNEVEN_FRACTIONS = 0.8, 5.0, 3.0
# Readings rise above an assay's floors if so many of so many highest values occur once, and lie
# this many times as far apart as the repeated ones. Subjects are numbered in steps up to this.
_READINGS, _HIGHEST, _SPARSER, _IN_TURN = 2, 5, 10.0, 2
# Limits on the work: the rows that are looked at, the columns that rows are compared in, and the
# columns that get the whole test, of which about `_FALSE_LEADS` are there by chance.
_ROWS, _TRAITS, _LEADS, _FALSE_LEADS = 10_000, 32, 12, 2
# In a narrow table, a column still gets that test by chance only this often.
_MOST_BY_CHANCE = 0.1
# Among more columns of fractions than this, none is looked for: they are an instrument's output.
_MOST_FRACTIONAL = 100


class Differences(NamedTuple):
    """How often two rows differ, with a row for each shared value and a column for each trait."""

    within: FloatArray
    neighbours: FloatArray
    distant: FloatArray
    chance: FloatArray


def subject_columns(
    values: FloatArray, table: Table, others: FloatArray, target: IntArray
) -> dict[int, float]:
    """Return the columns that mark subjects, each with how many repeats it accounts for.

    ``values`` are rows of ``table``, ``others`` the same rows' measurements, and ``target`` their
    classes.
    """
    if len(values) > _ROWS:
        rows = sampled_positions(len(values), _ROWS)
        values, others, target = values.T[:, rows].T, others.T[:, rows].T, target[rows]
    found, halves = {}, cache(lambda: _halves(others))
    for position in _leads(values, table.survey.whole, target).tolist():
        ordered = not (position in table.categories or hints_at_subjects(table.names[position]))
        if strength := _strength(values[:, position], ordered, target, halves, values.shape[1]):
            found[position] = strength
    return found


def _leads(values: FloatArray, whole: BoolArray, target: IntArray) -> IntArray:
    """Pick, in one quick pass, the columns whose repeats share the target beyond chance."""
    tried = np.flatnonzero(whole) if np.sum(~whole) > _MOST_FRACTIONAL else np.arange(len(whole))
    repeats, changes = _count_repeats(read_only(values.T), tried, target)
    chance = 1 - np.square(np.bincount(target) / len(target)).sum()
    expected = chance * repeats
    surprise = (expected - changes) / np.sqrt(expected * (1 - chance) + 1e-9)
    likely = (repeats >= _FEWEST_REPEATS) & (len(target) - repeats > SHORT_LIST)
    likely &= changes < _SIMILAR_TARGET * expected
    likely &= surprise > -ndtri(min(_MOST_BY_CHANCE, _FALSE_LEADS / max(len(tried), 1)))
    return np.asarray(tried[likely][np.argsort(-surprise[likely], kind="stable")[:_LEADS]])


def _halves(others: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return some of the columns, and whether each row is in their upper half."""
    traits = others[:, even_positions(others.shape[1], _TRAITS)]
    middle = np.sort(traits, axis=0)[(~np.isnan(traits)).sum(axis=0) // 2, range(traits.shape[1])]
    # A median at the top of a column, as of a common "yes", would leave no row above it.
    high = np.where((traits > middle).any(axis=0), traits > middle, traits >= middle)
    varying = high.any(axis=0) & ~high.all(axis=0)
    return traits[:, varying], high[:, varying]


def _strength(
    column: FloatArray,
    ordered: bool,
    classes: IntArray,
    halves: Callable[[], tuple[FloatArray, BoolArray]],
    tried: int,
) -> float:
    """Return how many repeats a column explains if it marks subjects, and otherwise 0."""
    values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    repeats, whole = sizes[sizes > 1] - 1, np.array_equal(values, np.floor(values))
    if len(sizes) <= SHORT_LIST or len(repeats) < _FEWEST_REPEATS:
        return 0.0
    if ordered and _repeats_are_floors(values, sizes, whole):
        return 0.0
    like_visits = (repeats + 1).sum() >= _REPEATED * sizes.sum()
    like_visits &= sizes.max() <= (_UNEVEN if whole else _UNEVEN_FRACTIONS) * sizes.mean()
    if sizes.max() > _LARGEST_SUBJECT * len(column) or not (whole or like_visits):
        return 0.0

    rows, starts = np.argsort(column)[: sizes.sum()], sizes.cumsum() - sizes
    labels = np.equal.outer(classes[rows], np.arange(classes.max() + 1))
    target = _differences(labels[:, None, :], starts, sizes)
    changes, total, chance = repeats @ target.within[:, 0], repeats.sum(), target.chance[0]
    # A measurement's values do not come in equal numbers of rows, as the visits of a study do.
    even = chdtr(len(sizes) - 1, len(sizes) * sizes.var() / (sizes.mean() - 1)) < _BY_CHANCE
    by_order = ordered and not (even and whole)
    expected = min(chance, target.neighbours.mean()) if by_order else chance
    allowed = _SIMILAR_TARGET if like_visits and sizes.mean() <= _FEW_VISITS else _SAME_TARGET
    same_target = (
        expected > _JUMBLED * chance
        and changes < allowed * expected * total
        and bdtr(int(changes + 0.5), total, expected) * (tried if by_order else 1) < _BY_CHANCE
    )
    similar_target = changes < _SIMILAR_TARGET * chance * total and (like_visits or not ordered)
    if not (same_target or similar_target):
        return 0.0

    traits, high = halves()
    high = high[rows][:, ~((traits == column[:, None]) | np.isnan(traits)).all(axis=0)]
    columns = _differences(np.stack([high, ~high], axis=-1), starts, sizes)
    # Close values of a measurement that varies within subjects are often one subject's too.
    if by_order and columns.neighbours.sum() < _UNRELATED * columns.distant.sum():
        return 0.0
    if not (same_target or _are_alike(columns)):
        return 0.0
    count = max(len(columns.chance), 1)
    left = target.within[:, 0] + columns.within.sum(axis=1) / count
    return float(repeats @ (1 - left / (chance + columns.chance.sum() / count)))


def _repeats_are_floors(values: FloatArray, sizes: IntArray, whole: bool) -> bool:
    """Whether the repeated values huddle below scattered single ones.

    An assay's floor differs a little by plate, and a plate's rows are as alike as a subject's.
    """
    step = np.median(np.diff(values[sizes > 1]))
    readings = (sizes[1:] == 1) & (np.diff(values) > _SPARSER * step)
    return bool(readings[-_HIGHEST:].sum() >= _READINGS and not (whole and step <= _IN_TURN))


def _are_alike(columns: Differences) -> bool:
    """Whether rows that share a value are closer in the other columns than neighbours are."""
    gains = columns.neighbours - columns.within
    gains = gains[:, np.argsort(gains.sum(axis=0))[:-_DERIVED]].sum(axis=1)
    return bool(gains.mean() * np.sqrt(len(gains) - 1) > _STANDARD_ERRORS * gains.std())


def _differences(traits: BoolArray, starts: IntArray, sizes: IntArray) -> Differences:
    """Compare sorted rows. ``traits`` has shape (rows, traits, levels), with one level marked."""
    counts, size = np.add.reduceat(traits, starts, dtype=np.float64), sizes[:, None, None]
    shares, shared = counts / size, np.flatnonzero(sizes > 1)

    def differ(agreement: FloatArray) -> FloatArray:
        return np.asarray(1 - agreement.sum(axis=-1))

    def at_distance(step: int) -> FloatArray:
        before = np.where(shared >= step, shared - step, shared + step)
        after = np.where(shared + step < len(sizes), shared + step, before)
        return differ(shares[shared] * (shares[before] + shares[after]) / 2)

    return Differences(
        within=differ(shares[shared] * (counts[shared] - 1) / (size[shared] - 1)),
        neighbours=at_distance(1),
        distant=np.mean([at_distance(step) for step in _DISTANT], axis=0),
        chance=differ(np.square(traits.mean(axis=0))),
    )


@compiled
def _count_repeats(by_column: FloatArray, columns: IntArray, target: IntArray) -> IntArray:
    """Count each column's repeated values, and those whose class is not the last such row's.

    Values that fall into one slot displace each other, which loses a few repeats of either kind.
    """
    counts = np.zeros((2, len(columns)), np.intp)
    bits = int(np.log2(len(target))) + 4
    keys, classes = np.zeros(1 << bits, np.uint64), np.zeros(1 << bits, np.intp)
    cells, mixer = np.empty(len(target)), np.uint64(0x9E3779B97F4A7C15)
    patterns = cells.view(np.uint64)
    for k, column in enumerate(columns):
        for row, value in enumerate(by_column[column]):
            cells[row] = value + 0.0  # Zero has two patterns of bits.
        repeats, changes = 0, 0
        for row in range(len(target)):
            key = (
                (patterns[row] ^ (patterns[row] >> np.uint64(32))) + np.uint64(k + 1) * mixer
            ) * mixer
            slot = key >> np.uint64(64 - bits)
            same = (keys[slot] == key) & (cells[row] == cells[row])
            repeats += same
            changes += same & (classes[slot] != target[row])
            keys[slot], classes[slot] = key, target[row]
        counts[0, k], counts[1, k] = repeats, changes
    return counts
