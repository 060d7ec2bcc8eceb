"""Cross-validation splits that never part a group, whatever form ``cv`` takes."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from mistic_lab.arrays import AnyArray, BoolArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.svm.folds import dealt
from mistic_lab.svm.problem import Split

_DEALS = 20


def make_splits(cv: Any, data: Dataset, seed: int, nested: bool = False) -> list[Split]:
    """Return splits of ``data.table``, from a number of folds, a splitter or listed rows.

    With ``nested``, a number of folds leaves each training set enough to be split again.
    """
    units = data.rows.units
    counted = not lists_rows(cv) and (isinstance(cv, str) or not hasattr(cv, "split"))
    least = 2 if nested and counted else 1
    holds = _needed(data, units, least + 1)
    if counted:
        # More folds than the second-largest class has units could not all be scored.
        most = int(np.sort(holds.sum(axis=1))[-2:][0])
        folds, rng = min(check_count("cv", cv, 2), most), np.random.default_rng(seed)
        strata = _by_batch(_unit_strata(data, units), data, units)
        fold = _deal(strata, holds, least, folds, rng)[units]
        splits = [
            Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k))
            for k in range(fold.max() + 1)
        ]
    else:
        splits = _as_given(cv, data, units)
        _require_whole(splits, data)
    # Copies may still be apart: in two sites, or in listed splits.
    if (copies := data.rows.copies) is not None:
        for sets in (copies, units):
            splits = [
                Split(train[~np.isin(sets[train], sets[test])], test) for train, test in splits
            ]
        if not all(len(split.train) for split in splits):
            raise ValueError("A split has no training row that is not a copy of a validation row.")
    return splits


def _require_whole(splits: list[Split], data: Dataset) -> None:
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once; pass a list.")
    groups = data.rows.groups
    units = np.arange(len(data.rows)) if groups is None else pd.factorize(groups)[0]
    for number, split in enumerate(splits):
        if split.parts(units):
            fault = "a row" if groups is None else "rows of one group"
            raise ValueError(
                f"Split {number} of cv has {fault} on both of its sides. Pass a number of folds "
                "or a splitter, which keep groups whole."
            )


def lists_rows(cv: Any) -> bool:
    """Whether ``cv`` spells out positions in one particular table."""
    listed = isinstance(cv, Iterable) and not hasattr(cv, "split")
    return listed or isinstance(cv, PredefinedSplit)


def restrict(cv: Any, rows: IntArray, count: int) -> list[Split]:
    """Renumber listed splits of ``count`` rows, for the table that holds only ``rows``."""
    place = np.full(count, -1)
    place[rows] = np.arange(len(rows))
    splits = []
    for pair in cv.split() if isinstance(cv, PredefinedSplit) else cv:
        try:
            train, test = (np.unique(place[np.asarray(side)]) for side in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv must give pairs of training and validation rows, each a non-empty array of "
                f"positions below {count:,}."
            ) from error
        splits.append(Split(train[train >= 0], test[test >= 0]))
    return [split for split in splits if len(split.train) and len(split.test)]


def _needed(data: Dataset, units: IntArray, least: int) -> BoolArray:
    """Mark the units that hold each kind of row that training needs; refuse too few of a kind."""
    noun = "row"
    if data.rows.subjects is not None:
        noun = "distinct row" if data.rows.groups is None else "group"
    action = "cross-validated" if least == 2 else "assessed, since each outer fold is split again"
    return data.target.needed(units, least, noun, action)


def _unit_strata(data: Dataset, units: IntArray) -> IntArray:
    """Give each row or group the rarest class that it holds."""
    strata, of_unit = data.target.strata, np.zeros(units.max() + 1, np.intp)
    if strata is not None:
        for stratum in np.argsort(-np.bincount(strata), kind="stable"):
            of_unit[units[strata == stratum]] = stratum
    return of_unit


def _by_batch(strata: IntArray, data: Dataset, units: IntArray) -> IntArray:
    """Divide each stratum by batch, so that every fold has rows to compare within each."""
    if data.rows.batches is None:
        return strata
    batches, of_unit = pd.factorize(data.rows.batches)[0], np.zeros_like(strata)
    of_unit[units] = batches
    return np.asarray(strata * (batches.max() + 1) + of_unit)


def _deal(
    strata: IntArray, holds: BoolArray, least: int, folds: int, rng: np.random.Generator
) -> IntArray:
    """Deal shuffled units like cards, one stratum after another, and return each one's fold.

    Deal again, and then into more folds, until every training set has ``least`` units of each
    kind in ``holds``. One unit a fold always has.
    """
    for attempt in itertools.count():
        fold = dealt((rng.permutation(len(strata)), strata), folds + attempt // _DEALS)
        if all(own.sum() - np.bincount(fold[own]).max() >= least for own in holds):
            break
    return fold


def _as_given(cv: Any, data: Dataset, units: IntArray) -> list[Split]:
    if lists_rows(cv):
        return restrict(cv, data.rows.positions, len(data.index))
    routing = getattr(cv, "get_metadata_routing", None)
    takes_groups = routing is None or bool(routing().consumes("split", ["groups"]))
    strata = data.target.strata
    if takes_groups or data.rows.subjects is None:
        y: AnyArray = data.target.observed if strata is None else strata
        pairs = cv.split(data.table.values, y, data.rows.subjects)
        return restrict(pairs, np.arange(len(units)), len(units))
    # A splitter that knows nothing of groups is shown one row for each.
    of_unit = _unit_strata(data, units)
    return [
        Split(*(np.flatnonzero(np.isin(units, side)) for side in pair))
        for pair in cv.split(of_unit[:, None], of_unit)
    ]
