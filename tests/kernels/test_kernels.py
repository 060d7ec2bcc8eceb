import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import pairwise_kernels

from mistic_lab import kernelWrapper
from mistic_lab.kernels import get_kernel, loops

CASES = [
    ("rbf", {"gamma": 0.3}),
    ("laplacian", {"gamma": 0.3}),
    ("linear", {}),
    ("poly", {"gamma": 0.1, "degree": 4, "coef0": 0.5}),
    ("sigmoid", {"gamma": 0.1, "coef0": -0.2}),
    ("cosine", {}),
]
every_kernel = pytest.mark.parametrize(("name", "params"), CASES)


def tables(columns=5):
    rng = np.random.default_rng(0)
    return rng.normal(size=(7, columns)), rng.normal(size=(9, columns)), rng.normal(size=(2, 9))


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


def test_distances_do_not_cancel_far_from_the_origin():
    X, Y, _ = tables()
    rbf = get_kernel("rbf")
    assert_allclose(rbf.values(X + 1e8, Y + 1e8), rbf.values(X, Y), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("rbf", {"gamma": "scale"}, "gamma must be a finite number"),
        ("rbf", {"gamma": 0}, "gamma must be positive"),
        ("rbf", {"degree": 2}, "no parameter 'degree'"),
        ("poly", {"degree": 2.5}, "whole number"),
        ("gauss", {}, "Unknown kernel 'gauss'"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(ValueError, match=message):
        kernelWrapper(name).compute(np.eye(2), [0, 1], params)
