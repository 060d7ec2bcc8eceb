"""Counterfactuals that could be real rows."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mistic_lab as ml
from mistic_lab.explain import counterfactuals
from tests.explain import models


@cache
def twins():
    """Two columns that move together, and a third."""
    rng = np.random.default_rng(0)
    waist = rng.normal(90, 12, 300)
    X = pd.DataFrame(
        {"waist": waist.round(), "bmi": (waist / 3 + rng.normal(0, 0.5, 300)).round(1)}
    )
    X["crp"] = rng.lognormal(0, 1, 300)
    y = np.where(waist + 3 * np.log(X.crp) + rng.normal(0, 4, 300) > 90, "disease", "healthy")
    return ml.MisticClassifier(search="none", positive="disease").fit(X, y), X


def mismatch(table):
    return (table.bmi - table.waist / 3).abs().max()


@pytest.mark.parametrize("version_1", [False, True])
def test_correlated_columns_move_together_unless_that_is_lifted(version_1):
    model, X = twins()
    predictor = replace(model.predictor_, region=None) if version_1 else model.predictor_
    result = counterfactuals(predictor, X[:60])
    assert result.found.all()
    assert mismatch(result.to_frame()) < (3 if version_1 else 2) * mismatch(X)
    assert mismatch(counterfactuals(predictor, X[:60], plausible=False).to_frame()) > 4 * mismatch(
        X
    )


def test_a_row_with_no_plausible_answer_says_so():
    model, _ = twins()
    X = pd.DataFrame({"waist": [92, 102, 120], "bmi": [30.7, 34, 40], "crp": 1.0})
    result = model.counterfactuals(X, immutable=["bmi", "crp"], bounds={"waist": (68, None)})
    assert result.status[0].tolist() == ["found", "not found", "not found"]
    assert result.reasons.tolist() == [
        "",
        "only rows unlike the training data reach the target",
        "no allowed change reaches the target",
    ]
    assert "unlike the training data" in result._repr_html_()


def test_a_gap_is_not_held_against_its_row():
    model, _ = twins()
    row = pd.DataFrame({"waist": [72.0], "bmi": np.nan, "crp": 1.0})
    result = model.counterfactuals(row, target="healthy")
    assert result.status[0, 0] == "already there"
    assert model.counterfactuals(row.assign(waist=86.0, crp=0.5)).found[0]


@pytest.mark.parametrize("plausible", [True, False])
def test_no_change_can_be_taken_back(plausible):
    model, X = models.patient_classifier()
    X, region = X.dropna(), model.predictor_.region
    result = model.counterfactuals(X, plausible=plausible)
    frame, changes = result.to_frame(), result.changes()
    assert 1 < len(changes) / len(X) < 2
    for name, cells in changes.groupby("feature"):
        undone = frame.loc[cells.index].assign(**{name: X.loc[cells.index, name]})
        flipped = model.predict(undone) != model.predict(X.loc[cells.index])
        outside = region.distances(model.predictor_.encode(undone)) > 0.98 * region.usual
        assert not (flipped & ~(outside & plausible)).any()


def test_values_are_round_and_flip_as_they_are_printed():
    model, X = twins()
    changes = model.counterfactuals(X[:100], alternatives=2).changes()
    for name, places in {"waist": 0, "bmi": 1, "crp": 4}.items():
        values = changes.counterfactual[changes.feature == name]
        assert len(values) and values.equals(values.round(places))
    typed = X[:100].copy()
    for row, cell in changes[changes.alternative == 0].iterrows():
        typed.loc[row, cell.feature] = float(f"{cell.counterfactual:.4g}")
    assert (model.predict(typed) != model.predict(X[:100])).all()


def test_a_column_of_codes_keeps_to_them_and_a_blank_stays_a_blank():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.choice([3, 6, 7.5], 200), "mark": rng.choice(["x", None], 200)})
    X["one"] = rng.choice([1, np.nan], 200)
    y = (X.code > 4) * 1 + X.mark.notna() + X.one.notna() >= 2
    model = ml.MisticClassifier(search="none").fit(X, y)
    frame = model.counterfactuals(X, alternatives=2).to_frame()
    assert (model.predict(frame) != model.predict(X.loc[frame.index])).all()
    assert frame.dtypes.equals(X.dtypes)
    assert [set(frame[name].dropna()) for name in X] == [{3, 6, 7.5}, {"x"}, {1}]


def test_a_narrow_column_far_from_zero():
    X, y = models.table_b()
    X = X[["a", "b"]].assign(a=1e9 + X.a / 100)
    model = ml.MisticClassifier(search="none").fit(X, y)
    result = model.counterfactuals(X)
    assert result.found.all()
    assert (model.predict(result.to_frame()) != model.predict(X)).all()


def test_a_novelty_detector_lists_no_change_that_is_none():
    X = models.table_b()[0].round(2).assign(flag=np.arange(80) % 9 > 0).astype(float)
    changes = ml.MisticNoveltyDetector().fit(X).counterfactuals(X, plausible=False).changes()
    assert (changes.counterfactual - changes.observed).abs().min() > 0.0099


def test_directions():
    model, X = models.patient_classifier()
    bounds = {"age": "increase", "bmi": "decrease", "smoker": "decrease", "vessels": "increase"}
    result = model.counterfactuals(X, bounds=bounds, alternatives=2)
    moves = result.changes().groupby("feature")
    for name, way in bounds.items():
        own = moves.get_group(name)
        assert ((own.counterfactual > own.observed) == (way == "increase")).all()


def test_alternatives_change_different_features():
    model, X = models.patient_classifier()
    X = X[:30]
    result = model.counterfactuals(X, alternatives=3)
    frame = result.to_frame()
    assert frame.index.equals(X.index[result.positions])
    assert len(frame) > 80
    assert (model.predict(frame) != model.predict(X)[result.positions]).all()
    pd.testing.assert_frame_equal(
        frame[result.alternatives == 0], model.counterfactuals(X).to_frame(), check_dtype=False
    )
    assert "found for 30 of 30 rows" in repr(result)
    for _, own in result.changes().groupby(level=0):
        sets = [set(names) for _, names in own.groupby("alternative").feature]
        assert not any(earlier <= later for earlier, later in combinations(sets, 2))


@pytest.mark.parametrize("dtype", [bool, int])
@pytest.mark.parametrize("options", [{"search": "none"}, {"max_features": 2}])
def test_dummy_columns_keep_exactly_one(dtype, options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "pain": rng.choice(list("abcd"), 200)})
    y = X.x + 3 * (X.pain == "a") + rng.normal(0, 0.3, 200) > 1.5
    X = pd.get_dummies(X, dtype=dtype)
    model = ml.MisticClassifier(**options).fit(X, y)
    result = model.counterfactuals(X, max_changes=1, alternatives=2)
    frame = result.to_frame()
    assert (result.changes().feature == "pain_a").sum() > 100
    assert (frame.filter(like="pain").sum(axis=1) == 1).all()
    assert frame.dtypes.equals(X.dtypes)
    assert_array_equal(model.predict(frame) != model.predict(X.loc[frame.index]), result.found)
    assert set(model.counterfactuals(X, immutable="pain_d").changes().feature) == {"x"}


def test_the_positive_class_and_the_threshold_are_followed():
    model, X = twins()
    model = ml.MisticClassifier(**model.get_params()).fit(X, model.predict(X))
    model.set_threshold(0.2)
    frame = model.counterfactuals(X[:20], plausible=False).to_frame()
    assert np.median(model.predict_proba(frame)[:, 0]) == pytest.approx(0.2, abs=0.05)
    frame = model.counterfactuals(X[:20], target=0.7, plausible=False).to_frame()
    assert np.median(model.predict_proba(frame)[:, 0]) == pytest.approx(0.7, abs=0.05)


def test_many_features_share_a_change_that_few_cannot_make():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 60)) + (y := np.arange(120) % 2)[:, None]
    model = ml.MisticClassifier(search="none").fit(X, y)
    result = model.counterfactuals(X[:4])
    counts = np.count_nonzero(result.deltas[0], axis=1)
    assert result.found.all()
    assert 5 < counts.max() < 40


@pytest.mark.slow
@pytest.mark.parametrize(("kernel", "gamma"), [("laplacian", 0.5), ("rbf", 10)])
def test_a_folded_boundary_is_searched_as_well_as_by_brute_force(kernel, gamma):
    rng = np.random.default_rng(1)
    X, rows = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"]), rng.normal(size=(60, 2))
    y = (X.a * X.b + X.a / 2 + rng.normal(0, 0.5, 150) > 0).astype(int)
    members = models.tune(X, y, kernel=kernel, parameters={"gamma": gamma})
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 300)] * 2), axis=-1).reshape(-1, 2)
    sides = members.decision_function(grid, 0) > 0
    found = members.explain_counterfactuals(rows, model_index=0).distances[0]
    for row, side, own in zip(rows, members.decision_function(rows, 0) > 0, found, strict=True):
        assert own <= 1.05 * np.linalg.norm(grid[sides != side] - row, axis=1).min()

    model = ml.MisticClassifier(kernel=kernel, search="none", grid={"gamma": [gamma]}).fit(X, y)
    found = model.counterfactuals(rows, max_changes=1, plausible=False).distances[0]
    for row, own in zip(rows, found, strict=True):
        lines = np.tile(row, (800, 1))
        lines[:400, 0], lines[400:, 1] = np.linspace(X.min(), X.max(), 400).T
        flipped = model.predictor_.encode(lines[model.predict(lines) != model.predict([row])])
        assert (
            own
            <= 1.05 * np.linalg.norm(flipped - model.predictor_.encode([row]), axis=1).min() + 0.01
        )


def test_no_answer_lies_between_a_common_code_and_the_real_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"chol": rng.normal(240, 30, 500).round(), "age": rng.normal(55, 9, 500)})
    X.loc[:99, "chol"] = 0
    y = (X.chol == 0) | (X.age + rng.normal(0, 3, 500) > 65)
    model = ml.MisticClassifier(search="none").fit(X, y)
    assert model.check(X).trusted.all()
    assert not model.check(X[:1].assign(chol=6.1)).trusted.item()
    for plausible in (True, False):
        changes = model.counterfactuals(X[:200], immutable="age", plausible=plausible).changes()
        assert len(changes) > 30
        assert changes.counterfactual.min() >= X.chol[100:].min() - 10


@pytest.mark.parametrize("dtype", [bool, int])
@pytest.mark.parametrize("options", [{"search": "none"}, {"keep": "pain_b", "max_features": 2}])
def test_a_dropped_first_category_can_be_the_answer(dtype, options, tmp_path):
    rng = np.random.default_rng(0)
    pain = pd.Series(rng.choice(list("abcd"), 300, p=[0.4, 0.2, 0.2, 0.2]))
    X = pd.get_dummies(pain, prefix="pain", drop_first=True, dtype=dtype)
    X["x"] = rng.normal(size=300)
    ml.MisticClassifier(**options).fit(X, pain != "a").save(tmp_path / "model.mistic")
    model = ml.load(tmp_path / "model.mistic").set_threshold(0.7)
    result = model.counterfactuals(X[(pain == "b") & (X.x.abs() < 1)], immutable="x")
    assert result.found.all()
    assert not result.to_frame().filter(like="pain").any(axis=None)


def test_a_few_rows_without_any_dummy_are_gaps_and_no_answer():
    rng = np.random.default_rng(0)
    pain = pd.Series(rng.choice(list("abc"), 300)).mask(np.arange(300) < 9)
    X = pd.get_dummies(pain, prefix="pain").assign(x=rng.normal(size=300))
    model = ml.MisticClassifier(search="none").fit(X, pain.isin(["a", "b"]))
    frame = model.counterfactuals(X[pain == "a"], immutable="x", plausible=False).to_frame()
    assert frame.pain_c.all()
