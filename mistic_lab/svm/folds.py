"""Dealing rows into folds like cards, so that each fold gets its share of every kind."""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.svm.problem import Problem, Split


def dealt(keys: Sequence[AnyArray] | AnyArray, count: int) -> IntArray:
    """Return each item's fold. They are dealt in the order of ``keys``, of which the last leads."""
    return np.asarray(np.argsort(np.lexsort(keys)) % count)


def deal(subjects: AnyArray, targets: AnyArray, count: int) -> IntArray:
    """Return each row's fold. Subjects are dealt whole, in the order of their targets."""
    _, first, subject_of_row = np.unique(subjects, return_index=True, return_inverse=True)
    return dealt(targets[:, first], count)[subject_of_row]


def folds_within(problem: Problem, train: IntArray, count: int) -> list[Split]:
    """Deal ``train`` into folds by target, keeping each subject's rows together.

    There are none if too few rows differ to train and validate on.
    """
    subjects = problem.rows.units[train]
    fold_of_row = deal(subjects, problem.targets[:, train], count)

    def varied(rows: IntArray) -> bool:
        return bool(len(rows) and np.ptp(problem.targets[:, rows], axis=1).all())

    folds = [Split(train[fold_of_row != k], train[fold_of_row == k]) for k in range(count)]
    folds = [fold for fold in folds if len(fold.test) and varied(fold.train)]
    return folds if folds and varied(np.hstack([fold.test for fold in folds])) else []
