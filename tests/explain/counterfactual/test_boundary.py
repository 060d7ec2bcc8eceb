from functools import partial
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, minimize

import mistic_lab as ml
from mistic_lab.explain.counterfactual.sliding import project
from tests.explain import models
from tests.explain.models import KERNELS, member_set, new_rows

ROWS = new_rows(12)


def slsqp_distance(model, row, starts, bounds=None):
    """The least distance to member 0's boundary that SLSQP finds from any start."""
    machine = model.predictor_.members[0][0]
    boundary = {
        "type": "eq",
        "fun": lambda z: machine.decision(z[None]),
        "jac": lambda z: machine.gradient(z[None]),
    }
    solve = partial(minimize, jac=True, method="SLSQP", bounds=bounds, constraints=boundary)
    ends = [solve(lambda z: (((z - row) ** 2).sum(), 2 * (z - row)), start).x for start in starts]
    valid = [z for z in ends if abs(machine.decision(z[None])[0]) < 1e-5]
    return min((np.linalg.norm(z - row) for z in valid), default=np.inf)


def opposite_rows(model, row, count):
    X = model.cv.X
    other = X[model.predict(X, 0) != model.predict([row], 0)]
    return [row, *other[np.argsort(np.linalg.norm(other - row, axis=1))[: 3 * count : 3]]]


@pytest.mark.slow
def test_breast_cancer_points_are_on_the_boundary_and_nearest():
    model, rows = models.breast_cancer()
    result = model.explain_counterfactuals(rows)
    assert result.optimization_success.all()
    for member, points in enumerate(result.values):
        assert np.abs(model.decision_function(points, member)).max() < 1e-8
    best = [slsqp_distance(model, row, opposite_rows(model, row, 4)) for row in rows[::2]]
    ratios = result.distances[0, ::2] / best
    assert 0.99 < np.median(ratios) < 1.01
    assert ratios.max() < 1.1


@pytest.mark.parametrize("task", ["classification", "novelty"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_reaches_the_boundary_and_flips(kernel, task):
    model = member_set(kernel, task)
    result = model.explain_counterfactuals(ROWS, model_index=0)
    points = result.values[0]
    assert result.found.all()
    assert np.abs(model.decision_function(points, 0)).max() < 1e-8
    assert_allclose(result.decision_values[0], model.decision_function(points, 0), atol=1e-13)
    assert (model.predict(points, 0) != model.predict(ROWS, 0)).all()
    best = [slsqp_distance(model, row, opposite_rows(model, row, 2)) for row in ROWS[:5]]
    assert np.median(result.distances[0, :5] / best) < (1.05 if kernel == "laplacian" else 1.001)


@pytest.mark.parametrize("distance", [30, 1e4, 1e8])
def test_a_distant_outlier_reaches_the_near_side(distance):
    model, heading = member_set(task="novelty"), np.array([0.6, 0, -0.8, 0])
    result = model.explain_counterfactuals([distance * heading], model_index=0)
    assert abs(model.decision_function(result.values[0], 0)[0]) < 1e-8
    inliers = model.cv.X[model.predict(model.cv.X, 0) == 1]
    assert result.distances[0, 0] < np.linalg.norm(inliers - distance * heading, axis=1).min()


def test_results_have_the_documented_shapes_and_leave_unused_columns_alone():
    model, rows = models.separate_members(), new_rows(5, 8)
    result = model.explain_counterfactuals(rows, list("ABCDEFGH"), [0, 1, 0, 1, 1])
    assert result.values.shape == result.deltas.shape == (3, 5, 8)
    for own, deltas in zip(model.features, result.deltas, strict=True):
        assert_array_equal(np.flatnonzero(deltas.any(axis=0)), own)
    assert_allclose(result.distances, np.linalg.norm(result.values - rows, axis=2))
    assert_allclose(result.to_frame(), result.values.mean(axis=0))
    assert_array_equal(result.to_frame(2), result.values[2])
    assert list(result.to_frame()) == list("ABCDEFGH")
    assert result.target.tolist() == [0, 1, 0, 1, 1]
    unified = model.explain_counterfactuals(rows, prediction_mode="unified")
    assert np.abs(model.decision_function(unified.to_frame())).max() < 1e-8


def test_immutable_columns_and_bounds_match_slsqp():
    model, rows = member_set(), np.clip(ROWS, -1, 1)
    bounds = {"a": (-1, 1), 3: (-1, None)}
    result = model.explain_counterfactuals(rows, model_index=0, immutable="b", bounds=bounds)
    points = result.values[0]
    assert_array_equal(points[:, 1], rows[:, 1])
    assert (np.abs(points[:, 0]) <= 1).all()
    assert (points[:, 3] >= -1).all()
    for row, distance in zip(rows, np.nan_to_num(result.distances[0], nan=np.inf), strict=True):
        box = [(-1, 1), (row[1], row[1]), (None, None), (-1, None)]
        assert distance <= 1.01 * slsqp_distance(model, row, opposite_rows(model, row, 2), box)


@pytest.mark.parametrize("limit", [1, 2])
def test_max_changes_matches_trying_every_subset(limit):
    model, rows = member_set(columns="abcdef", gamma=0.1), new_rows(20, 6)
    solve = partial(model.explain_counterfactuals, rows, model_index=0)
    each = [solve(immutable=fixed).distances[0] for fixed in combinations(range(6), 6 - limit)]
    result = solve(max_changes=limit)
    assert_allclose(result.distances[0], np.fmin.reduce(each), rtol=1e-3)
    assert np.count_nonzero(result.deltas[0, result.found], axis=1).max() == limit


def test_target_outputs():
    model = member_set()
    points = model.explain_counterfactuals(ROWS, model_index=1, target_output=0.8).values[0]
    assert_allclose(model.predict_proba(points, 1)[:, 1], 0.8, atol=1e-8)
    model = member_set(task="regression")
    points = model.explain_counterfactuals(ROWS, model_index=1, target_output=1.5).values[0]
    assert_allclose(model.predict(points, 1), 1.5, atol=1e-8)
    with pytest.raises(ValueError, match="target_output must be the finite value"):
        model.explain_counterfactuals(ROWS)


def test_svc_dec2():
    model, row = member_set(), ROWS[0].copy()
    assert_array_equal(ml.svc_dec2(row, model, 1), model.decision_function([row], 1) ** 2)
    partly = ml.svc_dec2([5, 7], model, 1, n_to_opt=[2, 0], xref=row)
    assert_array_equal(partly, ml.svc_dec2([7, row[1], 5, row[3]], model, 1))
    assert_array_equal(row, ROWS[0])
    with pytest.raises(ValueError, match="needs xref"):
        ml.svc_dec2([5], model, 1, n_to_opt=[2])


@pytest.mark.parametrize("seed", range(25))
def test_projection_on_a_plane_within_a_box(seed):
    rng = np.random.default_rng(seed)
    (point, normal), offset, out = 2 * rng.normal(size=(2, 5)), 3 * rng.normal(), np.empty(5)
    low, high = np.sort(rng.normal(size=(2, 5)), axis=0)
    expected = minimize(
        lambda z: ((z - point) ** 2).sum(),
        low,
        bounds=np.column_stack([low, high]),
        constraints=LinearConstraint(normal, offset, offset),
        tol=1e-9,
    )
    reachable = abs(offset - normal @ (low + high) / 2) <= np.abs(normal) @ (high - low) / 2
    assert project(point, normal, offset, low, high, 0.0, out) == reachable
    assert not reachable or np.allclose(out, expected.x, atol=1e-4)
