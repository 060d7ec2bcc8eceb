import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mistic_lab as ml
from mistic_lab.explain import mean_abs_attribution
from mistic_lab.explain.attribution.blends import boundary_points
from mistic_lab.model.support import support_table
from tests.explain import models


def test_a_messy_table_is_explained_in_its_own_terms():
    model, X = models.patient_classifier()
    result = model.explain(X, target=model.predict(X))
    totals = result.base_values + result.values.sum(axis=1)
    assert_allclose(totals, model.decision_function(X), atol=1e-8)
    assert_array_equal(result.imputed, X.isna())
    assert result.to_frame().index.equals(X.index)
    assert result.feature_names == tuple(X)
    assert result.inputs_frame().pain.tolist() == X.pain.tolist()
    assert_array_equal(np.isnan(result.coded_inputs), X.isna())
    assert result.description == "decision value toward sick"
    assert result.to_frame().pain.abs().mean() > result.to_frame().ward.abs().mean()


def test_boundary_references_come_in_real_units():
    model, X = models.three_classes()
    result = model.explain(X, "boundary")
    leaders = np.sort(model.decision_function(result.counterfactuals.to_frame()), axis=1)
    assert_allclose(leaders[:, -1], leaders[:, -2], atol=1e-8)
    assert_array_equal(result.reference_points, result.counterfactuals.values)


@pytest.mark.parametrize("numbers", [["age", "bmi"], []])
def test_a_boundary_reference_is_a_valid_blend_so_the_worst_category_never_protects(numbers):
    X, risk = models.patients()
    X = X[[*numbers, "pain", "smoker", "ward"]]
    model = ml.MisticClassifier(kernel="linear", search="none").fit(X, risk > 2)
    predictor, result = model.predictor_, model.explain(X, "boundary")
    assert result.found.all()
    assert_allclose(result.values.sum(axis=1), model.decision_function(X), atol=1e-8)
    shares = result.to_frame()
    assert (shares.pain[X.pain == "severe"] >= -1e-6).all() and shares.pain.max() > 0.1
    assert (shares.smoker[X.smoker] >= -1e-6).all() and (shares.smoker[~X.smoker] <= 1e-6).all()

    points = boundary_points(predictor, predictor.encode(X), np.ones(len(X), np.intp)).points
    position = predictor.space.names.index("pain")
    blends = points[:, predictor.space.spans[position]] / predictor.space.features[position].weight
    assert blends.min() > -1e-12
    assert_allclose(blends.sum(axis=1), 1)


def test_the_other_class_gets_the_opposite_attributions():
    model, X = models.patient_classifier()
    result = model.explain(X[:9], "median", output="probability", toward="healthy")
    assert_allclose(result.outputs, model.predict_proba(X[:9])[:, 0])
    assert_allclose(result.values, -model.explain(X[:9], "median", output="probability").values)
    assert result.description == "probability of healthy"
    assert_allclose(model.explain(X[:9], toward="healthy").values, -model.explain(X[:9]).values)


@pytest.mark.parametrize("output", ["decision", "probability"])
@pytest.mark.parametrize("toward", [None, "virginica"])
def test_several_classes(output, toward):
    model, X = models.three_classes()
    result = model.explain(X, X.mean(), output=output, toward=toward)
    assert_array_equal(result.toward, model.predict(X) if toward is None else toward)
    function = model.decision_function if output == "decision" else model.predict_proba
    predictor = model.predictor_  # Paths are straight in the kernel's units.
    for row in (0, 12):
        column = model.classes_.tolist().index(result.toward[row])
        expected = models.path_sums(
            lambda rows, column=column: function(predictor.space.decode(rows))[:, column],
            predictor.encode(X)[[row]],
            predictor.encode(X.mean()),
        )
        assert_allclose(result.values[[row]], expected, atol=1e-4)
    assert np.abs(result.residuals).max() < 1e-8


def test_regression_can_start_from_the_training_median_in_the_targets_units():
    model, X = models.patient_regressor()
    result = model.explain(X, "median")
    reference = pd.DataFrame(result.reference_points[:1], columns=X.columns)
    assert reference.age[0] == X.age.median()
    expected = model.predict(X) - model.predict(reference)
    assert_allclose(result.values.sum(axis=1), expected, atol=1e-6)
    assert (result.description, result.toward) == ("prediction", None)
    with pytest.raises(ValueError, match="no boundary"):
        model.explain(X, "boundary")


@pytest.mark.parametrize("method", ["integrated_gradients", "shapley"])
def test_reversed_columns_give_the_same_values_by_name(method):
    model, X = models.classifier_b()
    expected = model.explain(X, X.mean(), method).to_frame()
    for rows, reference in [(X.iloc[:, ::-1], X.mean()), (X, X.mean()[::-1]), (X, [*X.mean()])]:
        pd.testing.assert_frame_equal(model.explain(rows, reference, method).to_frame(), expected)


def test_a_loaded_model_answers_identically(tmp_path):
    model, X = models.patient_classifier()
    model.save(tmp_path / "model.mistic")
    loaded = ml.load(tmp_path / "model.mistic")
    assert "members" not in loaded.support_vectors_
    assert_array_equal(loaded.explain(X).values, model.explain(X).values)
    frames = (each.counterfactuals(X[:20], max_changes=2).to_frame() for each in (model, loaded))
    pd.testing.assert_frame_equal(*frames, check_exact=True)


def test_a_plugin_explainer(scratch_registry):
    def gradient_times_input(output, X, references, starts):
        shares = output.with_gradient(X)[1] * (X - references[:, 0])
        return np.add.reduceat(shares, starts, axis=1)

    model, X = models.classifier_b("linear")
    ml.plugins.register("explainer", "local", gradient_times_input)
    for method, name in [("local", "local"), (gradient_times_input, "gradient_times_input")]:
        result = model.explain(X, method=method)
        assert result.method == name
        assert_allclose(result.values, model.explain(X, "boundary").values, atol=1e-12)
    with pytest.raises(ValueError, match="returned shape"):
        model.explain(X, method=lambda *_: np.zeros(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "lime"}, "Unknown explainer 'lime'"),
        ({"reference": "mean"}, "reference must be"),
        ({"reference": {"a": 1}}, "reference must be laid out like X.*'b'"),
        ({"reference": "population", "method": "integrated_gradients"}, "needs method=.shapley"),
        ({"toward": "sick"}, "toward 'sick' is not one of the classes"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    model, X = models.classifier_b()
    with pytest.raises(ValueError, match=message):
        model.explain(X, **arguments)


def test_the_evidence_column_is_the_importance_of_a_sample():
    model, X = models.patient_classifier()
    column = mean_abs_attribution(model.predictor_, model.predictor_.encode(X))
    assert_allclose(column[list(X)], model.explain(X[::2]).importance)


def test_support_vectors_map_back_to_the_users_rows():
    X, y = models.table_b()
    X.index = [f"row {number}" for number in range(80)]
    model = models.tune(X, np.where(y, "yes", "no"), members=3)
    table, svm = model.support_vectors_, model.unified_model_
    order = np.argsort(svm.support_)
    assert table.index.equals(X.index[svm.support_[order]])
    assert_allclose(table.coefficient, svm.dual_coef_[0, order])
    assert_array_equal(table["class"] == "yes", y.to_numpy()[table.position])
    assert_array_equal(table.at_bound, np.isclose(table.coefficient.abs(), 4))
    pairs = zip(model.cv.train, model.models, strict=True)
    uses = np.concatenate([train[member.support_] for train, member in pairs])
    assert_array_equal(table.members, np.bincount(uses, minlength=80)[table.position])
    assert_array_equal(support_table(model.predictor_)["class"], table["class"])


def test_support_vectors_of_several_classes_and_of_regression():
    predictor = models.three_classes()[0].predictor_
    table = support_table(predictor)
    assert set(table.machine) == set(predictor.classes)
    assert_array_equal(table["class"] == table.machine, table.coefficient > 0)
    model = models.member_set(task="regression")
    assert_array_equal(model.support_vectors_.target, model.cv.y[model.support_vectors_.position])
