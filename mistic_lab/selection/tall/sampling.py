"""A study of some of another's rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Split
from mistic_lab.svm.scoring import Scorer, Trial


def independent_cases(rows: float, targets: FloatArray, subjects: IntArray | None) -> float:
    """Discount ``rows`` where the target belongs to the subject, whose rows then count as one."""
    if subjects is None:
        return rows
    sizes = np.bincount(subjects)
    levels = np.array([np.bincount(subjects, each) / sizes for each in targets])[:, subjects]
    shared = levels.var(axis=1).sum() > targets.var(axis=1).sum() / 2
    return rows * len(sizes) / len(subjects) if shared else rows


def sample(study: Study, count: int, seed: int) -> IntArray:
    """Draw about ``count`` rows, in random order. Rare classes get more than their share."""
    problem = study.problem
    rows = np.random.default_rng(seed).permutation(len(problem.X))
    strata = problem.task.sampling_strata(problem)
    sizes = np.bincount(strata)
    quotas = np.maximum(sizes * count // len(rows), count // (2 * np.count_nonzero(sizes)))
    chosen = np.zeros(len(rows), bool)
    for stratum, quota in enumerate(quotas):
        chosen[rows[strata[rows] == stratum][:quota]] = True
    # No side of a split may lose a class, however the groups fell.
    for side in (side for split in study.splits for side in split):
        chosen[side[np.unique(strata[side], return_index=True)[1]]] = True
    return rows[chosen[rows]]


def within(study: Study, rows: IntArray) -> Study:
    """Return the study of sorted ``rows``. Each stays in its splits, so no group is parted."""
    problem = study.problem.take(rows)
    splits = (Split(*(np.flatnonzero(np.isin(rows, side)) for side in own)) for own in study.splits)
    scorer = _InWholeTable(study.scorer, rows)
    return replace(study, problem=problem, splits=tuple(splits), scorer=scorer)


@dataclass(frozen=True, eq=False)
class _InWholeTable:
    """Gives a scorer the rows' positions in the user's table."""

    scorer: Scorer
    rows: IntArray

    def __call__(self, trial: Trial, /) -> Any:
        return self.scorer(replace(trial, rows=self.rows[trial.rows]))
