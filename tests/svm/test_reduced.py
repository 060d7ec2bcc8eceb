import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import SVC, SVR, OneClassSVM

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.runs import Run
from mistic_lab.svm import reduced
from mistic_lab.svm.centres import Centres, cluster
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.workers import open_workers
from mistic_lab.tasks import CLASSIFICATION, NOVELTY, REGRESSION

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
SIGNAL = X[:, 0] * X[:, 1] + X[:, 0] + RNG.normal(0, 0.5, 120)


def solved(task, y, points, model):
    rows = np.arange(len(X))
    problem = Problem(task, Rows(X, rows, targets=y[:, None]), get_kernel("rbf"))
    with open_workers(Run(), 1) as workers:
        basis = reduced.Basis(problem, X, Centres(points, rows), {"gamma": 0.5}, workers)
        solution = basis.solve(reduced.Hinges(problem, rows, model))
        return basis.decision([solution], rows)[0, 0]


@pytest.mark.parametrize(
    ("task", "y", "exact", "softness"),
    [
        (CLASSIFICATION, np.sign(SIGNAL), SVC(C=2, gamma=0.5), 0.02),
        (REGRESSION, SIGNAL, SVR(C=2, gamma=0.5), 0.02),
        (NOVELTY, np.ones(120), OneClassSVM(gamma=0.5), 0.0005),
    ],
)
def test_with_every_row_a_centre_and_a_sharp_hinge_it_is_libsvm(
    task, y, exact, softness, monkeypatch
):
    monkeypatch.setattr(type(task), "softness", softness)
    monkeypatch.setattr(reduced, "_TOLERANCE", 1e-9)
    monkeypatch.setattr(reduced, "_MOST_PASSES", 300)
    expected = getattr(exact.fit(X, y), "decision_function", exact.predict)(X)
    assert np.abs(solved(task, y, X, {"C": 2}) - expected).max() < 0.08 * expected.std()


def test_it_finds_the_minimum_of_the_rounded_hinge():
    y, points, kernel = np.sign(SIGNAL), X[:8], get_kernel("rbf")
    design, gram = kernel.values(X, points, gamma=0.5), kernel.values(points, points, gamma=0.5)

    def objective(w):
        excess = (1 - y * (design @ w[1:] + w[0])) / 4
        return w[1:] @ gram @ w[1:] / 2 + 3 * 4 * np.logaddexp(0, excess).sum()

    w = minimize(objective, np.zeros(9)).x
    found = solved(CLASSIFICATION, y, points, {"C": 3})
    np.testing.assert_allclose(found, design @ w[1:] + w[0], atol=0.02)


def test_a_lone_row_is_never_a_centre():
    rows = np.vstack([[50, 50], X])
    points, sizes = cluster(rows, 12, Run())
    assert sizes.min() >= 5 and sizes.sum() <= len(rows) and points.max() < 15
