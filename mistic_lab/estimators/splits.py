"""Cross-validation splits that never part a group, whatever form ``cv`` takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.svm.problem import Split
from mistic_lab.tables.notices import listing


def make_splits(cv: Any, data: Dataset, seed: int, repeats: int = 1) -> list[Split]:
    """Return splits of ``data.table``, from a number of folds, a splitter or listed rows."""
    units = np.arange(len(data.rows)) if data.subjects is None else data.subjects
    most = _most_folds(data, units)
    if lists_rows(cv):
        splits = restrict(cv, data.rows, len(data.index))
    elif hasattr(cv, "split") and not isinstance(cv, str):
        splits = _from_splitter(cv, data, units)
    else:
        folds, rng = min(check_count("cv", cv, 2), most), np.random.default_rng(seed)
        strata = _unit_strata(data, units)
        splits = [split for _ in range(repeats) for split in _deal(units, strata, folds, rng)]
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once; pass a list.")
    for number, (train, test) in enumerate(splits):
        if np.isin(units[test], units[train]).any():
            fault = "a row" if data.subjects is None else "rows of one group"
            raise ValueError(
                f"Split {number} of cv has {fault} on both of its sides. Pass a number of folds "
                "or a splitter, which keep groups whole."
            )
    return splits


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


def _most_folds(data: Dataset, units: IntArray) -> int:
    """Return how many folds can each be scored; refuse a table that cannot be split at all."""
    target, noun = data.target, "row" if data.subjects is None else "group"
    if data.task.calibrated and target.strata is not None:
        pairs = np.unique(target.strata * len(units) + units)
        counts = np.bincount(pairs // len(units))
        if (counts < 2).any():
            lonely = dict.fromkeys(target.observed[counts[target.strata] < 2].tolist())
            raise ValueError(
                f"Every class needs 2 or more {noun}s to be cross-validated, and y has only one "
                f"{noun} of {listing(lonely)}. Drop or merge such classes, or correct the labels."
            )
        return int(np.sort(counts)[-2])
    usable = units[target.observed > 0] if data.task.one_class else units
    if (count := len(np.unique(usable))) < 2:
        raise ValueError(f"Cross-validation needs 2 or more {noun}s to train on, and there is one.")
    return count


def _unit_strata(data: Dataset, units: IntArray) -> IntArray:
    """Give each row or group the rarest class that it holds."""
    strata, of_unit = data.target.strata, np.zeros(units.max() + 1, np.intp)
    if strata is not None:
        for stratum in np.argsort(-np.bincount(strata), kind="stable"):
            of_unit[units[strata == stratum]] = stratum
    return of_unit


def _deal(units: IntArray, strata: IntArray, folds: int, rng: np.random.Generator) -> list[Split]:
    """Deal shuffled units like cards, one stratum after another."""
    order = np.lexsort((rng.permutation(len(strata)), strata))
    fold = (np.argsort(order) % folds)[units]
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def _from_splitter(cv: Any, data: Dataset, units: IntArray) -> list[Split]:
    routing = getattr(cv, "get_metadata_routing", None)
    takes_groups = routing is None or bool(routing().consumes("split", ["groups"]))
    strata = data.target.strata
    if takes_groups or data.subjects is None:
        y: AnyArray = data.target.observed if strata is None else strata
        pairs = cv.split(data.table.values, y, data.subjects)
        return restrict(pairs, np.arange(len(units)), len(units))
    # A splitter that knows nothing of groups is shown one row for each.
    of_unit = _unit_strata(data, units)
    return [
        Split(*(np.flatnonzero(np.isin(units, side)) for side in pair))
        for pair in cv.split(of_unit[:, None], of_unit)
    ]
