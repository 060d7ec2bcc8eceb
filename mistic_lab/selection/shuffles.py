"""Targets that mean nothing, and still belong to the same subjects and batches."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.svm.problem import Problem


def _shuffled_within(sets: IntArray, rng: np.random.Generator, count: int) -> IntArray:
    """Return ``count`` orders of some rows, in each of which a row stays in its set."""
    orders = np.empty((count, len(sets)), np.intp)
    orders[:, np.argsort(sets, kind="stable")] = np.argsort(sets + rng.random(orders.shape))
    return orders


def shuffled_rows(
    outputs: FloatArray,
    subjects: IntArray | None,
    rng: np.random.Generator,
    copies: bool = False,
    batches: AnyArray | None = None,
) -> IntArray:
    """Return the row from which each row takes its target, if the target means nothing.

    Groups that each have one target swap them whole, and so do ``copies`` of a row. Otherwise
    rows swap within their group. Either way, targets stay in their batch.
    """
    count = outputs.shape[1]
    batch = np.zeros(count, np.intp) if batches is None else pd.factorize(batches)[0]
    if subjects is None:
        return np.asarray(_shuffled_within(batch, rng, 1)[0])
    first = np.unique(subjects, return_index=True)[1]
    if copies or np.array_equal(outputs, outputs[:, first[subjects]]):
        return np.asarray(first[_shuffled_within(batch[first], rng, 1)[0]][subjects])
    return np.asarray(_shuffled_within(subjects * (batch.max() + 1) + batch, rng, 1)[0])


class Shuffles:
    """Many shuffles of a number that each row of a problem has, such as a residual.

    Subjects swap their means, and a subject's rows swap what is left. So it does not matter
    whether the target belongs to the subject, changes within it, or both.
    """

    def __init__(self, problem: Problem, count: int) -> None:
        rng, subjects = np.random.default_rng(0), problem.rows.subjects
        batches = np.zeros(len(problem.X), np.intp) if problem.batches is None else problem.batches
        self._subjects = subjects
        if subjects is None:
            self._rows = _shuffled_within(batches, rng, count)
            return
        first = np.unique(subjects, return_index=True)[1]
        self._rows = _shuffled_within(subjects * (batches.max() + 1) + batches, rng, count)
        self._whole = _shuffled_within(batches[first], rng, count)

    def of(self, values: AnyArray, part: slice = slice(None)) -> AnyArray:
        """Return the values under a ``part`` of the shuffles, with shape (shuffles, rows)."""
        if (subjects := self._subjects) is None:
            return values.take(self._rows[part])
        sizes = np.bincount(subjects)
        means = np.bincount(subjects, values) / sizes
        rest = values - means[subjects]
        # The mean of few rows is noisier than that of many, so each moves in its own units.
        within = rest @ rest / max(len(values) - len(sizes), 1)
        between = max(means.var() - within * np.mean(1 / sizes), 0)
        spread = np.sqrt(between + within / sizes) + 1e-300
        moved = (means / spread)[self._whole[part]] * spread
        return np.asarray(moved[:, subjects] + rest[self._rows[part]], values.dtype)
