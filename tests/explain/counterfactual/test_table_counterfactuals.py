from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mistic_lab as ml
from tests.explain import models


def changed_cells(before, after):
    before, after = (each.astype(object).where(each.notna(), None) for each in (before, after))
    return pd.DataFrame(before.to_numpy() != after.to_numpy(), before.index, before.columns)


@pytest.mark.parametrize("kernel", models.KERNELS)
def test_both_classes_in_one_batch_flip(kernel):
    model, X = models.classifier_b(kernel)
    result = model.counterfactuals(X[:20])
    assert set(model.predict(X[:20])) == {0, 1}
    assert result.found.all()
    assert_array_equal(model.predict(result.to_frame()), 1 - model.predict(X[:20]))
    assert np.abs(model.counterfactuals(X[:20], plausible=False).decision_values).max() < 0.1


def test_a_messy_table_gives_feasible_rows():
    model, training = models.patient_classifier()
    X = training[:60].assign(note="kept").iloc[:, ::-1]
    result = model.counterfactuals(X)
    frame = result.to_frame()
    assert result.found.all()
    assert (model.predict(frame) != model.predict(X)).all()
    assert_array_equal(result.new_predictions[0], model.predict(frame))
    assert frame.index.equals(X.index)
    assert frame.dtypes.drop("bmi").equals(X.dtypes.drop("bmi"))
    assert frame.isna().equals(X.isna())
    assert frame.note.equals(X.note)
    for name in ("age", "bmi", "vessels"):
        assert frame[name].dropna().between(training[name].min(), training[name].max()).all()
    changed = changed_cells(X, frame)
    assert_array_equal(result.deltas[0] != 0, changed[list(training)])
    assert len(result.changes()) == changed.sum().sum()


@pytest.mark.parametrize("limit", [1, None])
@pytest.mark.slow
def test_discrete_answers_match_exhaustive_search(limit):
    model, X = models.patient_classifier()
    X, encode = X.dropna()[:25], model.predictor_.encode
    result = model.counterfactuals(X, immutable="bmi", max_changes=limit, plausible=False)
    values = range(30, 80), ["none", "mild", "severe"], [False, True], range(4), ["east", "west"]
    everything = pd.DataFrame(product(*values), columns=X.columns.drop("bmi"))
    best = []
    for position in range(len(X)):
        row = X[position : position + 1]
        options = everything.assign(bmi=row.bmi.iloc[0])[list(X)]
        allowed = model.predict(options) != model.predict(row)
        changes = (options.to_numpy() != row.to_numpy()).sum(axis=1)
        allowed &= changes <= (limit or changes[allowed].min())
        distances = np.linalg.norm(encode(options) - encode(row), axis=1)
        best.append(distances[allowed].min() if allowed.any() else np.nan)
    assert_allclose(result.distances[0], best, rtol=0.02)


def test_an_all_integer_table_still_flips_after_rounding():
    X, y = models.table_b()
    X = (3 * X + 20).round().astype(np.uint8)
    model = ml.MisticClassifier(search="none").fit(X, y)
    frame = model.counterfactuals(X).to_frame()
    assert frame.dtypes.equals(X.dtypes)
    assert (model.predict(frame) != model.predict(X)).all()
    model = ml.MisticClassifier(kernel="linear", search="none").fit(X, y)
    beyond_uint8 = {"a": (-np.inf, np.inf), "d": (300, 300)}
    frame = model.counterfactuals(X[:3], bounds=beyond_uint8, plausible=False).to_frame()
    assert (frame.d == 300).all()


def test_only_one_column_moves_in_a_float32_table():
    model, X = models.classifier_b()
    X = X.astype(np.float32)
    result = model.counterfactuals(X, immutable=["b", "c", "d"], plausible=False)
    frame = result.to_frame()
    pd.testing.assert_frame_equal(frame.drop(columns="a"), X.drop(columns="a"), check_exact=True)
    assert result.found.mean() >= 0.9
    assert_array_equal(model.predict(frame) != model.predict(X), result.found)


def test_an_infeasible_row_does_not_spoil_the_rest():
    model, _ = models.classifier_b("linear")
    X = pd.DataFrame({"a": 0.0, "b": [0.1, 2.0, -0.1], "c": 0.0, "d": 0.0})
    result = model.counterfactuals(X, immutable=["b", "c", "d"], bounds={"a": (-0.5, 0.5)})
    assert result.status[0].tolist() == ["found", "not found", "found"]
    assert result.to_frame().iloc[1].equals(X.iloc[1])
    assert np.isnan(result.distances[0]).tolist() == [False, True, False]
    assert not model.counterfactuals(X, immutable=list(X)).found.any()


def test_bounds_bind_observed_values_and_count_as_changes():
    model, X = models.patient_classifier()
    X, bounds = X.dropna()[:30], {"age": (40.5, 60), "pain": ["none", "mild"]}
    result = model.counterfactuals(X, bounds=bounds, max_changes=3)
    frame = result.to_frame()[result.found]
    assert len(frame) > 20
    assert frame.age.between(41, 60).all()
    assert set(frame.pain) == {"none", "mild"}
    assert changed_cells(X[result.found], frame).sum(axis=1).max() == 3
    twice_out = X[(X.age > 60) & (X.pain == "severe")]
    assert not model.counterfactuals(twice_out, bounds=bounds, max_changes=1).found.any()


def test_the_training_range_holds_unless_lifted_and_a_value_outside_it_may_stay():
    model, X = models.classifier_b("linear")
    row, others = pd.DataFrame({"a": [0.0], "b": 5.0, "c": 0.0, "d": 0.0}), ["b", "c", "d"]
    assert not model.counterfactuals(row, others).found[0]
    lifted = model.counterfactuals(row, others, {"a": (-np.inf, None)}, plausible=False)
    assert lifted.to_frame().a[0] < X.a.min()
    frame = model.counterfactuals(row.assign(b=0.2, d=9.0), plausible=False).to_frame()
    assert frame.d[0] == 9


def test_a_wild_value_is_brought_back():
    X, _ = models.table_b()
    model = ml.MisticNoveltyDetector(search="none").fit(X)
    wild = pd.DataFrame({"a": [0.0], "b": 1e4, "c": 0.0, "d": 0.0})
    for limit in (None, 1):
        frame = model.counterfactuals(wild, max_changes=limit).to_frame()
        assert model.predict(frame)[0] == 1
        assert 1 < frame.b[0] <= X.b.max()


def test_class_and_probability_targets():
    model, X = models.classifier_b()
    result = model.counterfactuals(X, target=1)
    assert (model.predict(result.to_frame()) == 1).all()
    assert_array_equal(result.status[0] == "already there", model.predict(X) == 1)
    frame = model.counterfactuals(X, target=0.2, plausible=False).to_frame()
    assert_allclose(model.predict_proba(frame)[:, 1], 0.2, atol=0.01)
    frame = model.counterfactuals(X, target={0: 0.9}, plausible=False).to_frame()
    expected = np.maximum(model.predict_proba(X)[:, 0], 0.9)
    assert_allclose(model.predict_proba(frame)[:, 0], expected, atol=0.01)


def test_several_classes():
    model, X = models.three_classes()
    anywhere = model.counterfactuals(X)
    assert (model.predict(anywhere.to_frame()) != model.predict(X)).all()
    for label in model.classes_:
        result = model.counterfactuals(X, target=label)
        assert (model.predict(result.to_frame()) == label).all()
    frame = model.counterfactuals(X, target={"versicolor": 0.8}).to_frame()
    assert (model.predict_proba(frame)[:, 1] >= 0.8).all()
    single = {"max_changes": 1, "plausible": False}
    each = [model.counterfactuals(X, target=label, **single) for label in model.classes_]
    nearest = np.fmin.reduce([np.where(own.distances > 0, own.distances, np.nan) for own in each])
    assert_allclose(model.counterfactuals(X, **single).distances, nearest, rtol=0.01)
    with pytest.raises(ValueError, match="whose probability"):
        model.counterfactuals(X, target=0.8)


def test_regression_targets():
    model, X = models.patient_regressor()
    X = X.dropna()[:20]
    for target in (52_000, model.predict(X) - 300):
        result = model.counterfactuals(
            X, immutable=X.columns.drop(["age", "bmi"]), target=target, plausible=False
        )
        assert result.found.mean() > 0.8
        missed = (model.predict(result.to_frame()) - target)[result.found]
        assert np.median(np.abs(missed)) < 1000 / 12  # what a year of age adds
        assert (missed * (target - model.predict(X))[result.found] >= 0).all()
    assert not model.counterfactuals(X, target=1e9).found.any()


def test_constraints_may_name_a_column_outside_the_panel():
    X, y = models.table_b()
    model = ml.MisticClassifier(max_features=2).fit(X, y)
    result = model.counterfactuals(X[["a", "b"]], immutable=["c"], bounds={"d": (0, 1)})
    assert result.to_frame().equals(model.counterfactuals(X).to_frame()[["a", "b"]])


def test_arrays_and_single_rows():
    model, X = models.classifier_b()
    expected = model.counterfactuals(X[3:4], immutable="a").to_frame()
    assert model.counterfactuals(X.iloc[3], immutable="a").to_frame().equals(expected)
    from_array = model.counterfactuals(X[3:4].to_numpy(), immutable="a").to_frame()
    assert from_array.equals(expected.reset_index(drop=True))
    unnamed = ml.MisticClassifier(search="none").fit(X.to_numpy(), X.a + X.b > 0)
    result = unnamed.counterfactuals(X[:1].to_numpy(), immutable=[0, "x2"])
    assert result.changes().feature.tolist() == ["x1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"immutable": ["agee"]}, "immutable names 'agee'.*Did you mean 'age'"),
        ({"bounds": {"height": (1, 2)}}, "bounds names 'height'"),
        ({"bounds": {"bmi": (40, 18)}}, "'bmi' leave no value"),
        ({"bounds": {"bmi": (np.nan, 18)}}, "'bmi' leave no value"),
        ({"bounds": {"age": (40.2, 40.8)}}, "'age' leave no whole number"),
        ({"bounds": {"bmi": 30}}, r"'bmi' must be \(low, high\)"),
        ({"bounds": {"pain": ["sharp"]}}, "'pain' must list some of its categories"),
        ({"bounds": {"bmi": "up"}}, "'increase' or 'decrease'"),
        ({"bounds": {"pain": "increase"}}, "'pain' must list some of its categories"),
        ({"alternatives": 0}, "alternatives"),
        ({"plausible": "yes"}, "plausible must be True or False"),
        ({"max_changes": 0}, "max_changes"),
        ({"target": "well"}, "'well' is not one of the classes"),
        ({"target": 1.0}, "strictly between 0 and 1"),
        ({"target": ["sick"]}, "target has shape"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    model, X = models.patient_classifier()
    with pytest.raises(ValueError, match=message):
        model.counterfactuals(X[:2], **arguments)
