"""The solver against libsvm, on seeded random problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC, SVR, OneClassSVM

from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.svm.dual import Chain
from mistic_lab.svm.problem import Problem
from mistic_lab.tasks import task_named

MACHINES = {"classification": SVC, "regression": SVR, "novelty": OneClassSVM}
KERNELS = {
    "rbf": {"gamma": 0.3},
    "linear": {},
    "poly": {"gamma": 0.2},
    "laplacian": {"gamma": 0.2},
    "sigmoid": {"gamma": 0.02, "coef0": -0.5},
    "cosine": {},
}
GO = np.zeros(1, np.uint8)


def random_problem(task, kernel, seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    X[-8:] = X[:8]  # duplicated rows, whose targets may disagree
    y = X[:, 0] + X[:, 1] ** 2 - 1.5 + rng.normal(0, 0.5, rows)
    X += 2 * (task == "novelty")  # around the origin, a linear one-class problem is degenerate
    targets = {"classification": np.sign(y), "regression": y, "novelty": np.ones(rows)}[task]
    labels = targets if task == "classification" else None
    rows = Rows(X, np.arange(rows), labels, targets[:, None])
    return Problem(task_named(task), rows, get_kernel(kernel), defaults={"tol": 1e-4})


def models_for(task, seed):
    if task == "novelty":
        return [{"nu": nu} for nu in (0.1, 0.25, 0.63)]
    if task == "regression":
        return [{"C": C, "epsilon": 0.3 * (seed % 2)} for C in (0.2, 2, 1)]
    weights = [None, "balanced", {1.0: 3.0}][seed % 3]
    return [{"C": C, "class_weight": weights} for C in (0.2, 2, 1)]


def objective(task, coef, gram, targets, model):
    linear = 0 if task == "novelty" else targets @ coef - model.get("epsilon", 0) * abs(coef).sum()
    return coef @ gram @ coef / 2 - linear


@pytest.mark.parametrize("task", MACHINES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("seed", "rows"), [(0, 40), (1, 90), (2, 150), (3, 600)])
def test_objective_and_decisions_match_libsvm_cold_and_warm(task, kernel, seed, rows):
    problem, models = random_problem(task, kernel, seed, rows), models_for(task, seed)
    train, targets = np.arange(3, rows), problem.targets[0]

    def gram(X):
        return problem.kernel.values(X, X, **KERNELS[kernel]).astype(np.float32)

    chain, matrix = Chain(problem, train, 0, models, 0), gram(problem.X)
    cold = chain.solve(matrix, GO)
    warm = chain.solve(matrix, GO, chain.solve(gram(problem.X[:, :4]), GO))
    exact = matrix.astype(float)
    for index, model in enumerate(models):
        oracle = MACHINES[task](kernel="precomputed", tol=1e-4, **model)
        oracle.fit(exact[np.ix_(train, train)], targets[train])
        coef = np.bincount(train[oracle.support_], oracle.dual_coef_[0], rows)
        best = objective(task, coef, exact, targets, model)
        for solved in (cold, warm):
            ours = solved.coefficients(index)[0]
            assert not solved.unfinished
            assert objective(task, ours, exact, targets, model) == pytest.approx(best, 1e-5, 1e-4)
            assert_allclose(solved.decisions[index], coef @ exact + oracle.intercept_, atol=1e-2)


def test_the_iteration_limit_is_reported():
    problem = random_problem("classification", "rbf", 0, 600)
    gram = problem.kernel.values(problem.X, problem.X).astype(np.float32)
    assert Chain(problem, np.arange(600), 0, [{"max_iter": 5}], 0).solve(gram, GO).unfinished == 1


def test_a_raised_stop_flag_ends_a_solve_before_its_next_step():
    problem = random_problem("classification", "rbf", 0, 60)
    gram = problem.kernel.values(problem.X, problem.X).astype(np.float32)
    assert not Chain(problem, np.arange(60), 0, [{}], 0).solve(gram, GO + 1).values.any()
