import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mistic_lab as ml
from tests.explain import models
from tests.explain.models import KERNELS, TASKS, member_set, new_rows, path_sums, slopes

ROWS, REFERENCE = new_rows(), np.array([0.3, -0.2, 0.5, 1.0])


def probability(model, rows, **arguments):
    return model.predict_proba(rows, **arguments)[:, 1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_gradients_match_finite_differences(kernel, task):
    model = member_set(kernel, task)
    expected = slopes(partial(model.decision_function, model_index=1), ROWS)
    assert_allclose(model.decision_gradient_(1, ROWS), expected, atol=1e-6)
    if task == "classification":
        expected = slopes(partial(probability, model, model_index=1), ROWS)
        assert_allclose(model.probability_gradient_(1, ROWS), expected, atol=1e-6)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_decision_attributions_add_up_and_match_brute_force(kernel, task):
    model = member_set(kernel, task)
    output = partial(model.decision_function, prediction_mode="set")
    result = model.explain_integrated_gradients(ROWS, reference_point=REFERENCE)
    gaps = output(ROWS) - output([REFERENCE])
    assert_allclose(result.values.sum(axis=1), gaps, atol=1e-9, rtol=0)
    assert_allclose(result.outputs - result.base_values, gaps, atol=1e-12)
    tolerance = 5e-3 if kernel == "laplacian" else 1e-4
    assert_allclose(result.values[:2], path_sums(output, ROWS[:2], REFERENCE), atol=tolerance)


@pytest.mark.parametrize("kernel", KERNELS)
def test_probability_attributions_add_up_and_match_brute_force(kernel):
    model = member_set(kernel)
    output = partial(probability, model, prediction_mode="set")
    values = model.integrated_gradient(ROWS, reference_point=REFERENCE, output="probability")
    assert_allclose(values.sum(axis=1), output(ROWS) - output([REFERENCE]), atol=1e-8, rtol=0)
    assert_allclose(values[:2], path_sums(output, ROWS[:2], REFERENCE), atol=1e-3)


@pytest.mark.parametrize("output", ["decision", "probability"])
def test_narrow_bumps_on_a_long_path_are_not_missed(output):
    model = member_set(gamma=50)
    rows, far = models.table_b()[0].to_numpy()[:3] + 0.05, np.full(4, 10.0)
    result = model.explain_integrated_gradients(
        rows, model_index=0, reference_point=far, output=output
    )
    assert np.abs(result.residuals).max() < 1e-8
    function = model.decision_function if output == "decision" else partial(probability, model)
    expected = path_sums(partial(function, model_index=0), rows, far, steps=8000)
    assert np.abs(expected).max() > 0.01
    assert_allclose(result.values, expected, atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("length", [0, 1e-7])
def test_short_paths(kernel, length):
    model = member_set(kernel)
    values = model.integrated_gradient(ROWS, 0, reference_point=ROWS - length)
    assert_allclose(values, length * model.decision_gradient_(0, ROWS), atol=1e-12)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_agrees_with_the_original_implementation(kernel):
    import mistic
    from sklearn.svm import SVC

    X, y = (part.to_numpy() for part in models.table_b())
    answers = []
    for tool in (ml, mistic):
        cv = tool.cvSet(X, y)
        cv.classification(num_sets=2)
        svm, score = SVC(kernel="precomputed", tol=1e-8), tool.score_svc().score
        model = tool.svmSet(svm, cv, score, tool.kernelWrapper(kernel))
        model.tune_models([tool.paramSet({"C": 4}, KERNELS[kernel])])
        shares = model.integrated_gradient(ROWS[:2], num_steps=200, reference_point=REFERENCE)
        answers.append(np.vstack([shares, model.decision_gradient_(0, ROWS)]))
    assert_allclose(*answers, atol=1e-3)


def test_the_default_references_are_each_members_boundary_points():
    model = member_set()
    result = model.explain_integrated_gradients(ROWS)
    assert result.reference_points.shape == (2, 6, 4)
    assert_array_equal(result.counterfactuals.values, model.explain_counterfactuals(ROWS).values)
    each = [model.integrated_gradient(ROWS, k, 20, result.reference_points[k]) for k in (0, 1)]
    assert_allclose(result.values, np.mean(each, axis=0), atol=1e-12)
    assert_allclose(result.base_values, 0, atol=1e-8)


def test_shared_and_per_row_references():
    model = member_set()
    shared = model.explain_integrated_gradients(ROWS, reference_point=REFERENCE)
    assert shared.counterfactuals is None
    assert_array_equal(shared.reference_points, np.tile(REFERENCE, (6, 1)))
    paired = model.integrated_gradient(ROWS, reference_point=ROWS[::-1])
    assert_allclose(paired, -paired[::-1], atol=1e-12)
    assert np.abs(paired).max() > 0.1


def test_members_with_their_own_features_fill_the_union():
    model, rows = models.separate_members(), new_rows(width=8)
    assert len({tuple(own) for own in model.features}) > 1
    expected = np.zeros(rows.shape)
    for member, own in enumerate(model.features):
        expected[:, own] += model.integrated_gradient(rows, member, 20, np.zeros(8)) / 3
    result = model.explain_integrated_gradients(rows, reference_point=np.zeros(8))
    assert_array_equal(result.feature_indices, model.unified_features)
    assert_allclose(result.values, expected[:, model.unified_features], atol=1e-12)
    assert result.model_indices == (0, 1, 2)


def test_the_unified_model_can_be_explained():
    model, rows = models.separate_members(), new_rows(width=8)
    result = model.explain_integrated_gradients(rows, prediction_mode="unified")
    assert_array_equal(result.feature_indices, model.unified_prediction_features_)
    assert_allclose(result.values.sum(axis=1), model.decision_function(rows), atol=1e-8)
    assert (result.model, result.model_indices) == ("the unified model", ())


def test_names_targets_and_row_labels_are_kept():
    model = models.separate_members()
    rows = pd.DataFrame(new_rows(3, 8), index=["x", "y", "x"], columns=list("abcdefgh"))
    own, capitals = model.features[1], np.array(list("ABCDEFGH"))
    for names in (capitals, capitals[own]):
        result = model.explain_integrated_gradients(rows, names, [1, 0, 1], 1)
        assert result.feature_names == tuple(capitals[own])
    assert result.target.tolist() == [1, 0, 1]
    assert result.model_indices == (1,)
    assert_array_equal(result.inputs, rows.to_numpy()[:, own])
    assert result.to_frame().index.tolist() == ["x", "y", "x"]


def test_num_steps_starts_a_quadrature_and_has_no_effect_on_an_exact_integral():
    def both(kernel):
        model = member_set(kernel)
        return [model.integrated_gradient(ROWS, 0, steps, REFERENCE) for steps in (1, 50)]

    assert_array_equal(*both("rbf"))
    few, many = both("sigmoid")
    assert 0 < np.abs(few - many).max() < 1e-7


def test_columns_are_matched_by_name():
    model, (X, _) = member_set(), models.table_b()
    expected = model.integrated_gradient(X, reference_point=X.mean())
    for rows, reference in [(X.iloc[:, ::-1], X.mean()), (X, X.mean()[::-1])]:
        assert_array_equal(model.integrated_gradient(rows, reference_point=reference), expected)


def test_a_distant_outlier_gets_real_attributions():
    model, outliers = member_set(task="novelty"), np.array([[40.0, -30, 5, 0], [1e6, 0, 0, 0]])
    result = model.explain_integrated_gradients(outliers, model_index=0)
    assert_allclose(result.values.sum(axis=1), model.decision_function(outliers, 0), atol=1e-6)
    assert (result.values[:, 0] < -0.1).all()


def test_rows_without_a_boundary_are_flagged_and_never_zero():
    X, _ = models.table_b()
    model = models.tune(X, np.arange(80) < 10, parameters={"gamma": 1e-9})
    assert len(set(model.predict(X))) == 1
    with pytest.warns(RuntimeWarning, match="6 of 6 rows .* no boundary"):
        result = model.explain_integrated_gradients(ROWS)
    assert np.isnan(result.values).all()
    assert set(result.status) == {"no boundary"}
    assert not result.counterfactuals.found.any()


def test_a_jump_in_the_output_is_flagged():
    with pytest.warns(RuntimeWarning, match="cosine"):
        result = member_set("cosine").explain_integrated_gradients(ROWS, reference_point=[0] * 4)
    assert set(result.status) == {"not converged"}


@pytest.mark.slow
def test_memory_follows_the_table_and_not_the_kernel_matrix():
    model, rows = member_set(gamma=50), new_rows(200_000)
    kernel_matrix = 8 * len(rows) * len(model.models[0].support_)
    tracemalloc.start()
    model.integrated_gradient(rows, 0, reference_point=REFERENCE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 14 * rows.nbytes < kernel_matrix


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output": "odds"}, "output must be"),
        ({"num_steps": 0}, "num_steps"),
        ({"model_index": 2}, "model_index"),
        ({"prediction_mode": "vote"}, "prediction_mode"),
        ({"reference_point": [0, 0, 0]}, "reference_point has 3 columns"),
        ({"reference_point": [0, 0, 0, np.nan]}, "reference_point contains NaN"),
        ({"reference_point": np.zeros((2, 4))}, "one for each of the 6 rows"),
        ({"feature_names": ["a"]}, "feature_names has 1"),
        ({"target": [1]}, "target has shape"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        member_set().explain_integrated_gradients(ROWS, **arguments)


def test_regression_needs_a_reference_and_has_no_probability():
    model = member_set(task="regression")
    with pytest.raises(ValueError, match="needs a reference_point"):
        model.integrated_gradient(ROWS)
    with pytest.raises(ValueError, match="no probabilities"):
        model.integrated_gradient(ROWS, reference_point=REFERENCE, output="probability")
