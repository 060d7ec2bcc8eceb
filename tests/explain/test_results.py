import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mistic_lab import BoundaryCounterfactualResult, IntegratedGradientsResult
from tests.explain import models

MARKUP = "<img src=x onerror=alert(1)>"


def by_hand():
    inputs = models.new_rows(50, 3)
    values = np.column_stack([inputs[:, 0] * inputs[:, 1] + inputs[:, 1], 2 * inputs[:, 1:]])
    return IntegratedGradientsResult(values, inputs, [0, 1, 2], ("a", "b", MARKUP), None, (0,), 20)


def two_members():
    values, success = [[[1.0, 0.1], [5.0, 0.1]], [[3.0, 0.1], [0.0, 0.1]]], [[1, 1], [1, 0]]
    inputs = [[0.0, 0.1], [0.0, 0.1]]
    return BoundaryCounterfactualResult(
        values, inputs, (MARKUP, "b"), (2, 4), np.zeros((2, 2)), success, row_labels=[MARKUP, "q"]
    )


@pytest.mark.parametrize("make", [by_hand, two_members])
def test_results_are_immutable_even_after_pickling(make):
    for result in (make(), pickle.loads(pickle.dumps(make()))):
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.values = None
        arrays = [value for value in vars(result).values() if isinstance(value, np.ndarray)]
        assert len(arrays) > 4
        assert not any(array.flags.writeable for array in arrays)
        frame = result.to_frame()
        frame.iloc[:] = 99.0
        assert result.values.max() < 99


def test_results_do_not_follow_later_edits_of_the_input():
    rows = models.new_rows()
    result = models.member_set().explain_integrated_gradients(rows)
    rows[:] = 0
    assert_array_equal(result.inputs, models.new_rows())


@pytest.mark.parametrize("make", [by_hand, two_members])
def test_the_notebook_summary_escapes_users_text(make):
    html = make()._repr_html_()
    assert "<img" not in html
    assert "&lt;img src=x" in html


def test_interaction_scores_follow_their_definition():
    result = by_hand()
    a, b, _ = result.inputs.T
    left = result.values[:, 0] - np.polyval(np.polyfit(a, result.values[:, 0], 1), a)
    scores = result.interaction_scores()
    assert_allclose(scores.loc["a", "b"], abs(np.corrcoef(left, b)[0, 1]) / 2)
    assert scores.loc["b", MARKUP] == 0
    assert scores.equals(scores.T)
    assert_allclose(result.importance, np.abs(result.values).mean(axis=0))


def test_a_failed_member_stays_out_of_the_mean():
    result = two_members()
    assert result.to_frame().to_numpy().tolist() == [[2, 0.1], [5, 0.1]]
    assert_array_equal(result.distances, [[1, 5], [3, np.nan]])
    assert result.found.tolist() == [True, False]
    assert result.changes(4).to_numpy().tolist() == [[MARKUP, 0, 3]]
    with pytest.raises(KeyError, match=r"no model 0; it holds \[2, 4\]"):
        result.to_frame(0)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="inputs has shape"):
        dataclasses.replace(by_hand(), inputs=np.zeros((2, 3)))


def test_to_shap():
    model, X = models.patient_classifier()
    explanation = model.explain(X[:5], "median").to_shap()
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(X[:5]))
    assert explanation.feature_names == list(X)
    assert explanation[1].display_data[2] == X.pain.iloc[1]


def test_with_three_classes_the_tables_name_the_class_and_with_two_they_stay_as_they_were():
    model, X = models.three_classes()
    calls = model.predict(X)
    assert model.explain(X[:1]).to_frame().columns.name == f"toward {calls[0]}"
    mixed = model.explain(X).to_frame()
    assert ".toward" in mixed.columns.name and list(mixed) == list(X)
    result = model.counterfactuals(X)
    changes = result.changes()
    assert_array_equal(changes["prediction"], model.predict(X.loc[changes.index]))
    assert_array_equal(changes["becomes"], model.predict(result.to_frame().loc[changes.index]))

    model, X = models.classifier_b()
    assert model.explain(X[:2]).to_frame().columns.name is None
    assert list(model.counterfactuals(X[:2]).changes()) == ["feature", "observed", "counterfactual"]
