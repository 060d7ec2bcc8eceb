"""The engine by itself, without an interface, against brute force."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.runs import Run
from mistic_lab.selection import outcome
from mistic_lab.selection.greedy import backward, forward
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.selection.recording import PathRecorder
from mistic_lab.selection.search import Stepping, open_search
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Candidate, FixedGrid, Problem, Split
from mistic_lab.svm.scores import ClassScore
from mistic_lab.tasks import CLASSIFICATION

OWNER = np.array([0, 1, 1, 2, 3, 3, 3, 4])


def study(seed=0, **options):
    X = np.random.default_rng(seed).normal(size=(90, len(OWNER)))
    rows = Rows(X, np.arange(len(X)), targets=np.sign(X[:, 0] + X[:, 7])[:, None])
    problem = Problem(CLASSIFICATION, rows, get_kernel("rbf"))
    fold = np.arange(90) % 3
    splits = tuple(Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3))
    groups = Groups(OWNER, tuple("abcde"), np.bincount(OWNER), "none")
    grid = FixedGrid([Candidate({"C": 2.0}, {"gamma": 0.1})])
    return Study(problem, splits, groups, grid, ClassScore(), **options)


@pytest.mark.parametrize("adding", [False, True])
def test_importance_is_the_change_in_the_frozen_dual(adding):
    own, panel = study(), np.array([0, 1, 4])
    toggled = own.groups.outside(panel) if adding else panel
    with open_search(own, Run()) as search:
        fit = search.tune(panel).members[0]
        found = Perturber(own, [fit], toggled, adding).importance(search.workers)

    def objective(groups):
        gram = rbf_kernel(own.problem.X[:, np.isin(OWNER, groups)], gamma=0.1)
        return fit.coef[0] @ gram @ fit.coef[0] / 2

    expected = [objective([*panel, g]) - objective(panel[panel != g]) for g in toggled]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("strategy", [backward, forward])
@pytest.mark.parametrize("per_fold", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_steps_are_nested_whole_groups_that_hold_what_is_kept(strategy, per_fold, seed):
    own = study(seed, keep=np.array([2]), per_fold=per_fold)
    with open_search(own, Run(), Stepping(max_features=5)) as search:
        path = PathRecorder(search, strategy).record()
        chosen = outcome.resize(search, path.rankings, path, 3)
    panels = sorted((set(step.panels[0]) for step in path.steps), key=len)
    assert all(2 in small < large for small, large in pairwise(panels))
    assert [step.event.eligible for step in path.steps] == [
        own.groups.size(step.panels[0]) <= 5 for step in path.steps
    ]
    assert chosen.unified.columns.tolist() == [0, 3, 7]
