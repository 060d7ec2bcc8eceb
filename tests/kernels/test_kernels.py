import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import mistic_lab as ml
from mistic_lab import kernelWrapper
from mistic_lab.kernels import get_kernel, loops

CASES = [
    ("rbf", {"gamma": 0.3}),
    ("laplacian", {"gamma": 0.3}),
    ("linear", {}),
    ("linear+rbf", {"gamma": 0.3, "weight": 0.7}),
    ("linear+rbf", {"gamma": 0.3, "weight": 0}),
    ("poly", {"gamma": 0.1, "degree": 4, "coef0": 0.5}),
    ("sigmoid", {"gamma": 0.1, "coef0": -0.2}),
    ("cosine", {}),
]
every_kernel = pytest.mark.parametrize(("name", "params"), CASES)


def pairwise_kernels(X, Y, metric, weight=0.1, **params):
    if metric == "linear+rbf":
        return weight * X @ Y.T + metrics.pairwise_kernels(X, Y, metric="rbf", **params)
    return metrics.pairwise_kernels(X, Y, metric=metric, **params)


def tables(columns=5):
    rng = np.random.default_rng(0)
    return rng.normal(size=(7, columns)), rng.normal(size=(9, columns)), rng.normal(size=(2, 9))


@every_kernel
def test_stretch_slopes_match_finite_differences(name, params):
    _, Y, (coef, _) = tables()

    def objective(stretch):
        return coef @ pairwise_kernels(Y * stretch, Y * stretch, name, **params) @ coef / 2

    expected = [(objective(1 + step) - objective(1 - step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    kernel = get_kernel(name)
    assert_allclose(kernel.stretch_slopes(Y, coef, kernel.resolve(params, 5)), expected, atol=1e-4)


@every_kernel
def test_values_and_defaults_match_scikit_learn(name, params):
    X, Y, _ = tables()
    for given in (params, {}):
        expected = pairwise_kernels(X, Y, metric=name, **given)
        assert_allclose(get_kernel(name).values(X, Y, **given), expected, atol=1e-13)


@every_kernel
def test_gradients_match_finite_differences(name, params):
    X, Y, coef = tables()
    kernel = get_kernel(name)
    slopes = [
        pairwise_kernels(X + step, Y, metric=name, **params)
        - pairwise_kernels(X - step, Y, metric=name, **params)
        for step in 1e-6 * np.eye(5)
    ]
    expected = np.stack(slopes, axis=-1) / 2e-6
    assert_allclose(kernel.gradient(X, Y, **params), expected, atol=1e-7)
    values, gradient = kernel.value_and_gradient(X, Y, coef[0], **params)
    assert_allclose(values, pairwise_kernels(X, Y, metric=name, **params) @ coef[0], atol=1e-12)
    assert_allclose(gradient, coef[0] @ expected, atol=1e-7)
    wrapped = kernelWrapper(name).compute_gradient(Y, range(5), 3, params, X)
    assert_allclose(wrapped, expected[..., 3].T, atol=1e-7)


@every_kernel
@pytest.mark.parametrize("adding", [False, True])
@pytest.mark.parametrize("width", [6, 80])
def test_toggled_groups_match_recomputed_kernels(name, params, adding, width):
    X, support, coef = tables(width)
    X, support = X * 2 / width**0.5, support * 2 / width**0.5
    groups = [np.array([0, 2]), np.array([1])]
    active = np.arange(3 if adding else 0, width)

    def outputs(columns):
        return coef @ pairwise_kernels(support[:, columns], X[:, columns], metric=name, **params)

    toggle = np.union1d if adding else np.setdiff1d
    expected = [outputs(active) - outputs(toggle(active, group)) for group in groups]
    found = get_kernel(name).toggle_effects(support, coef, X, params, active, groups, adding)
    assert_allclose(found, expected, atol=1e-12)


def test_our_exponential_matches_numpy():
    values = np.random.default_rng(0).uniform(0, 590, 10_000) ** np.linspace(0, 1, 10_000)
    found = np.append(values, [0.0, 1e9])
    loops.decay(found, 1.0, 600.0)
    assert_allclose(found, np.exp(-np.append(values, [0.0, 1e9])), rtol=1e-15)


@pytest.mark.parametrize("columns", [5, 40])
@pytest.mark.parametrize("offset", [0, 20, 1e8, 1e200])
def test_distances_do_not_cancel_between_close_rows_or_far_from_the_origin(columns, offset):
    X = np.random.default_rng(0).normal(size=(300, columns)) + offset
    X[1] = X[0] + 1e-7
    with np.errstate(over="ignore"):
        found = get_kernel("rbf").shared_part(X[:9], X)
    assert_allclose(found, cdist(X[:9], X, "sqeuclidean"), rtol=1e-11)


def test_the_summed_kernel_fits_as_libsvm_does_and_is_saved(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 12))
    X, y = scale(X), X[:, 0] + X[:, 1] ** 2 > 1
    grid = {"C": [2], "gamma": [0.1], "weight": [0.3]}
    splits = ml.cvSet(X, y)
    splits.classification(2)
    members = ml.svmSet(SVC(kernel="precomputed"), splits, ml.score_svc().score, "linear+rbf")
    members.tune_models([ml.paramSet({"C": 2}, {"gamma": 0.1, "weight": 0.3})])
    oracle = SVC(C=2, kernel=lambda A, B: pairwise_kernels(A, B, "linear+rbf", 0.3, gamma=0.1))
    assert_allclose(members.decision_function(X), oracle.fit(X, y).decision_function(X), atol=1e-2)

    model = ml.MisticClassifier(kernel="linear+rbf", grid=grid, search="none").fit(X, y)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "summed.mistic")
    loaded = ml.load(tmp_path / "summed.mistic")
    assert loaded.best_params_["weight"] == 0.3
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("rbf", {"gamma": "scale"}, "gamma must be a finite number"),
        ("rbf", {"gamma": 0}, "gamma must be positive"),
        ("rbf", {"degree": 2}, "no parameter 'degree'"),
        ("poly", {"degree": 2.5}, "whole number"),
        ("linear+rbf", {"weight": -1}, "weight must not be negative"),
        ("gauss", {}, "Unknown kernel 'gauss'"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(ValueError, match=message):
        kernelWrapper(name).compute(np.eye(2), [0, 1], params)
