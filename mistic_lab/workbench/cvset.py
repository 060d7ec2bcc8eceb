"""A table, and the splits that an ensemble's members learn from."""

import copy
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, IntArray, read_only
from mistic_lab.checks import check_count, check_share
from mistic_lab.selection.medoids import feature_medoids
from mistic_lab.svm.problem import Split
from mistic_lab.tables.frames import require_unique_columns
from mistic_lab.tables.targets import require_same_order
from mistic_lab.workbench.inputs import are_positions, as_matrix, as_vector


class cvSet:
    """Holds a copy of the data and its train/validation splits.

    Parameters
    ----------
    X : array-like or DataFrame of shape (rows, columns)
        Finite numbers, already scaled. A DataFrame's column names and row labels are kept.
    y : array-like of shape (rows,)
        Classes, regression targets, or +1 for inliers and -1 for outliers.
    num_feature_medoids : int
        How many representative columns a forward search starts from.
    ensemble_validation_size : float
        The share of rows kept out of every split. They can steer a stochastic search and they
        join the final fit, so they give no blind score.
    ensemble_validation_random_seed : int
    ensemble_validation_stratify : bool
        Whether that holdout has the same class shares as ``y``.
    groups : array-like of shape (rows,), optional
        Rows with the same value (a patient, say) are drawn together, so no split or holdout
        cuts across them. Shares then count groups, each under its commonest class.

    Attributes
    ----------
    X, y : ndarray
    train, test : list of ndarray
        Row positions for each member. You may assign your own.
    type : str or None
        Which method made the splits.
    ensemble_validation_indices_, development_indices_ : ndarray
        The holdout, and all other rows.

    Examples
    --------
    >>> cv = cvSet(np.arange(20.0).reshape(10, 2), [0, 1] * 5)
    >>> cv.k_fold(num_folds=5)
    >>> cv.test[0].tolist()
    [0, 5]
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        num_feature_medoids: int = 20,
        ensemble_validation_size: float = 0.0,
        ensemble_validation_random_seed: int | None = 0,
        ensemble_validation_stratify: bool = False,
        groups: Any = None,
    ) -> None:
        self.X = as_matrix(X)
        self.y = as_vector(y, "y", len(self.X))
        self.groups = None if groups is None else as_vector(groups, "groups", len(self.X))
        self.num_feature_medoids = check_count("num_feature_medoids", num_feature_medoids, 1)
        self.feature_names: tuple[Hashable, ...] | None = None
        self.row_labels: pd.Index = pd.RangeIndex(len(self.X))
        if isinstance(X, pd.DataFrame):
            require_unique_columns(X)
            require_same_order("y", y, X.index)
            require_same_order("groups", groups, X.index)
            self.feature_names, self.row_labels = tuple(X.columns), X.index
        self.train: list[IntArray] = []
        self.test: list[IntArray] = []
        self.type: str | None = None

        # Draws are made over units: rows, or groups numbered by first appearance.
        rows = np.arange(len(self.X))
        self._unit_of_row = rows if self.groups is None else pd.factorize(self.groups)[0]
        units = np.arange(self._unit_of_row.max() + 1)
        held = self._holdout(
            units,
            check_share("ensemble_validation_size", ensemble_validation_size),
            np.random.default_rng(ensemble_validation_random_seed),
            ensemble_validation_stratify,
        )
        self._units = np.setdiff1d(units, held)
        self.ensemble_validation_indices_ = np.sort(self._rows(held))
        self.development_indices_ = np.sort(self._rows(self._units))

    @cached_property
    def feature_medoids_(self) -> IntArray:
        """Columns that stand for clusters of alike columns, from the development rows."""
        return feature_medoids(self.X[self.development_indices_], self.num_feature_medoids)

    def classification(
        self, num_sets: int = 5, validation_size: float = 0.2, random_seed: int | None = 0
    ) -> None:
        """Draw ``num_sets`` splits that each validate on ``validation_size`` of every class."""
        rng, classes = np.random.default_rng(random_seed), self._by_class(self._units)
        tests = [
            np.concatenate([self._draw(rng, *each, validation_size) for each in classes.items()])
            for _ in range(check_count("num_sets", num_sets, 1))
        ]
        self._store("classification", [np.setdiff1d(self._units, test) for test in tests], tests)

    def independent(
        self, num_sets: int = 5, validation_size: float = 0.2, random_seed: int | None = 0
    ) -> None:
        """Deal each class into ``num_sets`` parts that share no row, and split each part."""
        rng, classes = np.random.default_rng(random_seed), self._by_class(self._units)
        count = check_count("num_sets", num_sets, 1)
        dealt = [np.array_split(rng.permutation(units), count) for units in classes.values()]
        trains, tests = [], []
        for parts in zip(*dealt, strict=True):
            pairs = zip(classes, parts, strict=True)
            tests.append(
                np.concatenate([self._draw(rng, *pair, validation_size) for pair in pairs])
            )
            trains.append(np.setdiff1d(np.concatenate(parts), tests[-1]))
        self._store("independent", trains, tests)

    def k_fold(self, num_folds: int = 5) -> None:
        """Make folds without chance: fold k validates on every ``num_folds``-th row from k."""
        count = check_count("num_folds", num_folds, 2, len(self._units))
        tests = [self._units[fold::count] for fold in range(count)]
        self._store("k-fold", [np.setdiff1d(self._units, test) for test in tests], tests)

    def one_class(
        self,
        num_sets: int = 5,
        validation_size: float = 0.2,
        random_seed: int | None = 0,
        inlier_label: int = 1,
    ) -> None:
        """Draw splits that train on inliers, and validate on other inliers and every outlier."""
        if inlier_label != 1:
            raise ValueError(f"inlier_label must be 1, not {inlier_label!r}; recode y instead.")
        require_inlier_labels(self.y)
        outliers = np.intersect1d(self._units, self._unit_of_row[self.y == -1])
        inliers, rng = np.setdiff1d(self._units, outliers), np.random.default_rng(random_seed)
        held = [
            np.sort(self._draw(rng, 1, inliers, validation_size))
            for _ in range(check_count("num_sets", num_sets, 1))
        ]
        trains = [np.setdiff1d(inliers, each) for each in held]
        self._store("one-class", trains, [np.concatenate([each, outliers]) for each in held])

    def splits(self) -> tuple[Split, ...]:
        """Return ``train`` and ``test`` as checked pairs."""
        if not len(self.train) or len(self.train) != len(self.test):
            raise ValueError(
                f"The cvSet has {len(self.train)} training and {len(self.test)} validation splits. "
                "Call classification(), k_fold(), independent() or one_class() first, or assign "
                "train and test lists of equal length."
            )
        return tuple(
            Split(self._positions(train, f"train[{k}]"), self._positions(test, f"test[{k}]"))
            for k, (train, test) in enumerate(zip(self.train, self.test, strict=True))
        )

    def frozen(self) -> Self:
        """Return a checked, read-only copy, which later edits to this one do not reach."""
        frozen = copy.copy(self)
        frozen.X = read_only(as_matrix(self.X, names=self.feature_names))
        frozen.y = read_only(as_vector(self.y, "y", len(frozen.X)))
        splits = self.splits()
        frozen.train = [read_only(split.train) for split in splits]
        frozen.test = [read_only(split.test) for split in splits]
        return frozen

    def _positions(self, rows: Any, name: str) -> IntArray:
        positions = np.array(rows)
        if not positions.size:
            raise ValueError(f"The split {name} is empty.")
        if not are_positions(positions, len(self.X)):
            raise ValueError(f"{name} must list row positions from 0 to {len(self.X) - 1}.")
        if np.isin(positions, self.ensemble_validation_indices_).any():
            raise ValueError(f"{name} has rows of the ensemble validation holdout.")
        return positions.astype(np.intp)

    def _rows(self, units: IntArray) -> IntArray:
        return units if self.groups is None else np.flatnonzero(np.isin(self._unit_of_row, units))

    def _store(self, kind: str, trains: Sequence[IntArray], tests: Sequence[IntArray]) -> None:
        self.train, self.test = list(map(self._rows, trains)), list(map(self._rows, tests))
        self.type = kind

    def _by_class(self, units: IntArray) -> dict[Any, IntArray]:
        if self.y.dtype.kind == "f" and (self.y % 1).any():
            raise ValueError("y is continuous, so it has no classes to split by. Use k_fold().")
        classes, codes = sorted_classes(self.y)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}; at least two are needed."
            )
        counts = np.zeros((self._unit_of_row.max() + 1, len(classes)), np.int32)
        np.add.at(counts, (self._unit_of_row, codes), 1)
        commonest = counts[units].argmax(axis=1)
        present = np.unique(commonest) if self.groups is not None else range(len(classes))
        return {classes.tolist()[code]: units[commonest == code] for code in present}

    def _draw(
        self, rng: np.random.Generator, label: Any, units: IntArray, share: float
    ) -> IntArray:
        count = int(len(units) * check_share("validation_size", share))
        if not 0 < count < len(units):
            raise ValueError(
                f"Class {label!r} has {len(units)} {'rows' if self.groups is None else 'groups'} "
                f"to split, so validation_size={share} leaves it none for "
                f"{'training' if count else 'validation'}. Change it, or use fewer sets."
            )
        return rng.choice(units, count, replace=False)

    def _holdout(
        self, units: IntArray, share: float, rng: np.random.Generator, stratify: bool
    ) -> IntArray:
        total = int(len(units) * share)
        if share and not 0 < total < len(units):
            raise ValueError(f"ensemble_validation_size={share} reserves no rows, or all of them.")
        strata = list(self._by_class(units).values()) if stratify and total else [units]
        exact = np.array([len(stratum) * share for stratum in strata])
        counts = exact.astype(np.intp)
        counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
        pairs = zip(strata, counts.tolist(), strict=True)
        return np.concatenate([rng.choice(each, count, replace=False) for each, count in pairs])


def sorted_classes(y: AnyArray) -> tuple[AnyArray, IntArray]:
    """Return the classes, and each row's position among them."""
    try:
        return np.unique(y, return_inverse=True)
    except TypeError as error:
        found = pd.unique(y).tolist()[:5]
        raise ValueError(f"y must be all numbers or all text; it has {found}.") from error


def require_inlier_labels(y: AnyArray) -> None:
    """Refuse one-class labels other than +1 and -1."""
    found = pd.unique(y).tolist()
    if 1 not in found or not set(found) <= {1, -1}:
        raise ValueError(f"One-class y must be +1 (inlier) or -1 (outlier); it has {found[:5]}.")
