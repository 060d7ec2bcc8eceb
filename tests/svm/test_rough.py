"""The rough trainer against the exact solver."""

import numpy as np
import pytest

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.runs import Run
from mistic_lab.svm import rough
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.training import Trainer
from mistic_lab.svm.workers import Workers
from mistic_lab.tasks import CLASSIFICATION, REGRESSION

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
SIGNAL = np.column_stack([X[:, 0] * X[:, 1] + X[:, 2], X[:, 3] - 1]) + RNG.normal(0, 0.5, (200, 2))
SPLIT = Split(np.arange(199, 49, -1), np.arange(50))
# The last column gives the batch away, and the batch shifts the target.
BATCHES = np.digitize(X[:, 4], [-0.5, 0.5])
KERNEL = get_kernel("linear+rbf")


def trainers(task, weights=None, batches=None):
    signal = SIGNAL if batches is None else SIGNAL + batches[:, None] - 1
    targets = np.sign(signal) if task is CLASSIFICATION else signal[:, :1]
    rows = Rows(X, np.arange(200), targets=targets, weights=weights, batches=batches)
    problem, workers = Problem(task, rows, KERNEL, {"rounding": 1.0}), Workers(Run(), None, 1)
    grams = Grams(KERNEL, 200, 2**30, workers)
    exact = Trainer(problem, [SPLIT.train], 1e-6, grams, workers)
    return rough.RoughTrainer(problem, SPLIT, grams, workers.run.stop_flag), exact


@pytest.mark.parametrize("task", [CLASSIFICATION, REGRESSION])
@pytest.mark.parametrize(
    "design", [{}, {"weights": RNG.uniform(0.2, 3, 200)}, {"batches": BATCHES}]
)
def test_held_out_outputs_are_the_exact_solvers_to_a_tenth(task, design):
    (quick, exact), panels = trainers(task, **design), [np.array([2]), np.array([3, 0, 1, 2])]
    candidates = [Candidate({"C": 0.5}, {"weight": w, "gamma": 0.3}) for w in (0.5, 0.05)]
    answers = quick.held_out(panels, candidates)
    for found, columns, own in zip(answers, panels, candidates, strict=True):
        expected = exact.train([0], columns, [own])[0].decision[0][:, SPLIT.test]
        np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.parametrize("task", [CLASSIFICATION, REGRESSION])
@pytest.mark.parametrize("shrunk", [1.0, 1e-4], ids=["exact", "first order"])
@pytest.mark.parametrize("batches", [None, BATCHES])
def test_importance_is_what_the_objective_loses_as_a_group_shrinks(task, shrunk, batches):
    quick, exact = trainers(task, batches=batches)
    columns, owner = np.arange(5), np.array([4, 1, 1, 0, 2])
    candidate = Candidate({"C": 0.35}, {"weight": 0.0, "gamma": 0.2})
    coef = exact.train([0], columns, [candidate])[0].fit(0).coef

    def objective(rows):
        return np.mean([own @ KERNEL.values(rows, rows, **candidate.kernel) @ own for own in coef])

    lost = [objective(X) - objective(X * np.sqrt(1 - shrunk * (owner == g))) for g in range(5)]
    found = np.bincount(owner, quick.importance(columns, owner, candidate, exact=shrunk == 1))
    expected = np.array(lost) / 2 / shrunk
    np.testing.assert_allclose(found, expected, atol=0.05 * np.abs(expected).max())
