"""Newton's method and descent against the exact solver."""

import numpy as np
import pytest

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.svm import dual, newton
from mistic_lab.svm.descent import descend
from mistic_lab.svm.problem import Problem
from mistic_lab.tasks import CLASSIFICATION, REGRESSION

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
SIGNAL = X[:, 0] - X[:, 1] ** 2 / 2 + RNG.normal(0, 0.7, 90)
KERNEL, TRAIN, GO = get_kernel("linear+rbf"), np.arange(10, 90), np.zeros(1, np.uint8)
GRAM = KERNEL.values(X, X, gamma=0.1, weight=0.3).astype(np.float32)


@pytest.mark.parametrize(("task", "y"), [(CLASSIFICATION, np.sign(SIGNAL)), (REGRESSION, SIGNAL)])
def test_each_finds_the_exact_solvers_variables(task, y):
    problem = Problem(task, Rows(X, np.arange(90), targets=y[:, None]), KERNEL, {"rounding": 1.5})
    chain = dual.Chain(problem, TRAIN, 0, [{"C": 0.5, "tol": 1e-7}], 0)
    exact = chain.solve(GRAM, GO)
    np.testing.assert_allclose(
        newton.newton(GRAM, TRAIN, chain.duals[0]), exact.values[0], atol=1e-5
    )
    values = np.zeros_like(exact.values[0])
    outputs, intercept, converged = descend(GRAM, TRAIN, chain.duals[0], values, 0.0, 1e-3, GO)
    assert converged
    np.testing.assert_allclose(values, exact.values[0], atol=1e-3)
    np.testing.assert_allclose(outputs + intercept, exact.decisions[0], atol=3e-3)


@pytest.mark.parametrize(("task", "y"), [(CLASSIFICATION, np.sign(SIGNAL)), (REGRESSION, SIGNAL)])
def test_a_search_gets_the_exact_outputs_whichever_method_and_start_each_cost_has(task, y):
    problem = Problem(task, Rows(X, np.arange(90), targets=y[:, None]), KERNEL, {"rounding": 1.5})
    models = [{"C": C} for C in (0.5, 2, 16, 60, 300)]
    exact, chain = (dual.Chain(problem, TRAIN, 0, models, f) for f in (0, dual.SEARCH_TOLERANCE))
    # Descent settles at C = 16 on some of these matrices only, so the methods hand over both ways.
    found = None
    for gamma, weight in (1.0, 0.0), (0.1, 3.0), (0.5, 0.0), (0.1, 0.3):
        gram = KERNEL.values(X, X, gamma=gamma, weight=weight).astype(np.float32)
        found = chain.solve(gram, GO, found)
        np.testing.assert_allclose(found.decisions, exact.solve(gram, GO).decisions, atol=0.04)


def test_newtons_method_settles_on_a_clean_target_with_a_huge_cost():
    y = X[:, 0] - X[:, 2] + RNG.normal(0, 0.05, 90)
    settings = {"rounding": 1.0, "epsilon": 0.0}
    problem = Problem(REGRESSION, Rows(X, np.arange(90), targets=y[:, None]), KERNEL, settings)
    values = newton.newton(GRAM, TRAIN, dual.Chain(problem, TRAIN, 0, [{"C": 300}], 0).duals[0])
    coef = values.reshape(2, -1).sum(axis=0)
    # Under a squared loss, each residual is the row's coefficient over C.
    assert np.ptp(y[TRAIN] - GRAM[np.ix_(TRAIN, TRAIN)] @ coef - coef / 300) < 1e-6
