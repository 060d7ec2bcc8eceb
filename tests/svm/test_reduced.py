import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import huber
from sklearn.svm import SVC, SVR, OneClassSVM

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.runs import Run
from mistic_lab.svm import reduced
from mistic_lab.svm.centres import Centres, cluster
from mistic_lab.svm.dual import Chain
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.workers import open_workers
from mistic_lab.tasks import CLASSIFICATION, NOVELTY, REGRESSION

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
SIGNAL = X[:, 0] * X[:, 1] + X[:, 0] + RNG.normal(0, 0.5, 120)


def solved(task, y, points, model, rounding):
    rows = np.arange(len(X))
    problem = Problem(
        task, Rows(X, rows, targets=y[:, None]), get_kernel("rbf"), {"rounding": rounding}
    )
    with open_workers(Run(), 1) as workers:
        basis = reduced.Basis(problem, X, Centres(points, rows), {"gamma": 0.5}, workers)
        solution = basis.solve(reduced.Hinges(problem, rows, model))
        return basis.decision([solution], rows)[0, 0]


@pytest.mark.parametrize(
    ("task", "y", "exact", "rounding"),
    [
        (CLASSIFICATION, np.sign(SIGNAL), SVC(C=2, gamma=0.5), 0.02),
        (REGRESSION, SIGNAL, SVR(C=2, gamma=0.5), 0.02),
        (NOVELTY, np.ones(120), OneClassSVM(gamma=0.5), 0.0005),
    ],
)
def test_with_every_row_a_centre_and_a_sharp_hinge_it_is_libsvm(
    task, y, exact, rounding, monkeypatch
):
    monkeypatch.setattr(reduced, "_TOLERANCE", 1e-9)
    monkeypatch.setattr(reduced, "_MOST_PASSES", 300)
    monkeypatch.setattr(reduced, "_LEAST_ROUNDING", 0)
    expected = getattr(exact.fit(X, y), "decision_function", exact.predict)(X)
    assert np.abs(solved(task, y, X, {"C": 2}, rounding) - expected).max() < 0.08 * expected.std()


def test_it_finds_the_minimum_of_the_rounded_hinge():
    y, points, kernel = np.sign(SIGNAL), X[:8], get_kernel("rbf")
    design, gram = kernel.values(X, points, gamma=0.5), kernel.values(points, points, gamma=0.5)

    def objective(w):
        margin = y * (design @ w[1:] + w[0])
        losses = [huber(2 * edge, np.maximum(edge - margin, 0)) / (2 * edge) for edge in (0.7, 1.8)]
        return w[1:] @ gram @ w[1:] / 2 + 3 * np.mean(losses, axis=0).sum()

    w = minimize(objective, np.zeros(9)).x
    found = solved(CLASSIFICATION, y, points, {"C": 3}, 2.0)
    np.testing.assert_allclose(found, design @ w[1:] + w[0], atol=0.02)


@pytest.mark.parametrize(
    ("task", "y", "rounding"),
    [(CLASSIFICATION, np.sign(SIGNAL), 2), (REGRESSION, SIGNAL, 1), (NOVELTY, np.ones(120), 0.02)],
)
def test_both_solvers_minimise_one_loss(task, y, rounding, monkeypatch):
    monkeypatch.setattr(reduced, "_TOLERANCE", 1e-9)
    rows, kernel = np.arange(len(X)), get_kernel("rbf")
    problem = Problem(task, Rows(X, rows, targets=y[:, None]), kernel, {"rounding": rounding})
    chain = Chain(problem, rows, 0, [{"C": 0.5, "tol": 1e-6}, {"C": 2, "tol": 1e-6}], 0)
    gram = kernel.values(X, X, gamma=0.5).astype(np.float32)
    exact = chain.solve(gram, np.zeros(1, np.uint8)).decisions[1]
    np.testing.assert_allclose(solved(task, y, X, {"C": 2}, rounding), exact, atol=1e-3)


def test_a_lone_row_is_never_a_centre():
    rows = np.vstack([[50, 50], X])
    points, sizes = cluster(rows, 12, Run())
    assert sizes.min() >= 5 and sizes.sum() <= len(rows) and points.max() < 15
