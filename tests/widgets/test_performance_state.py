import json

import numpy as np
import pytest
import traitlets
from sklearn.metrics import confusion_matrix
from sklearn.svm import LinearSVC

import mistic_lab as ml
from mistic_lab.widgets import PerformanceView
from tests.estimators.samples import QUICK, clinic, plain

X, y = clinic(seed=1)


@pytest.fixture
def model():
    return ml.MisticClassifier(positive="disease", search="none", **QUICK).fit(*clinic())


def test_every_stop_holds_the_confusion_counts_at_its_threshold(model):
    (cut,), risk = PerformanceView(ml.validate(model, X, y)).scene["cuts"], model.predict_proba(X)
    counts = cut["counts"][0]
    for stop in range(0, len(cut["levels"]), 25):
        matrix = confusion_matrix(y == "disease", risk[:, 0] >= cut["levels"][stop])
        assert [counts["alarms"][stop], counts["hits"][stop]] == matrix[:, 1].tolist()


def test_a_count_selects_its_rows_until_another_view_selects_others(model):
    view, risk = PerformanceView(ml.validate(model, X, y)), model.predict_proba(X)[:, 0]
    view.front.set_state({"cell": "misses", "threshold": 0.8123})
    assert view.selected_rows == np.flatnonzero((y == "disease") & (risk < 0.8123)).tolist()
    assert 0.8123 in view.scene["cuts"][0]["levels"]
    view.selected_rows = [1, 2]
    view.threshold = 0.3
    assert (view.cell, view.selected_rows) == ("", [1, 2])
    with pytest.raises(traitlets.TraitError, match="probability"):
        view.threshold = 30


def test_the_picture_holds_the_counts_and_rates_at_the_slider(model):
    view = PerformanceView(ml.validate(model, X, y), threshold=0.3)
    called = model.predict_proba(X)[:, 0] >= 0.3
    matrix = confusion_matrix(y == "disease", called, labels=[True, False])
    (table,) = view.figure().axes[-1].tables
    for row, rate in enumerate(["Sensitivity", "Specificity"]):
        share = matrix[row, row] / matrix[row].sum()
        texts = [table[row + 1, column].get_text().get_text() for column in (1, 2, 3)]
        assert texts == [*map(str, matrix[row]), f"{rate} {share:.1%}"]


def test_adopting_sets_the_threshold_of_the_assessed_model_fitted_or_not(model):
    unfitted = ml.MisticClassifier(**model.get_params())
    for own in (model, unfitted):
        view = PerformanceView(ml.assess(own, X, y, cv=2, baseline=False), threshold=0.2)
        view.adopt()
        assert own.threshold == view.adopted == 0.2
    assert model.threshold_ == pytest.approx(0.2)
    assert not PerformanceView(ml.validate(model, X, y, positive="healthy")).adoptable


def test_each_task_draws_and_has_a_picture():
    table, truth = plain(90)
    odd, quick = np.where(np.arange(90) % 5, 1, -1), {"search": "none", **QUICK}
    for model, target, compare, charts in (
        (ml.MisticClassifier(**quick), np.where(truth, "b", "a"), {"svc": LinearSVC()}, [3, 3]),
        (ml.MisticClassifier(**quick), np.arange(90) % 3, None, [3, 3, 3]),
        (ml.MisticNoveltyDetector(cv=3, search="none"), odd, {"a": ["a"]}, [1]),
        (ml.MisticRegressor(**quick), table.a + table.b**2, {"a": ["a"]}, []),
    ):
        view = PerformanceView(
            ml.assess(model, table, target, cv=2, baseline=False, compare=compare)
        )
        assert [len(cut["charts"]) for cut in view.scene["cuts"]] == charts
        assert view.snapshot().startswith(b"\x89PNG") and not view.adoptable
    view.picked = 7
    assert view.selected_rows == [7]


def test_rows_of_one_class_still_show_their_counts(model):
    well = y == "healthy"
    view = PerformanceView(ml.validate(model, X[well], y[well]))
    assert "undefined" in view.scene["title"] and view.scene["cuts"][0]["cases"] == 0


def test_a_private_view_holds_no_rows_value():
    table = plain()[0]
    target = table.a + table.b
    result = ml.validate(
        ml.MisticRegressor(search="none", **QUICK).fit(table, target), table, target
    )
    shown, hidden = (
        json.dumps(PerformanceView(result, private=p).offline()) for p in (False, True)
    )
    assert all(f"{value:.6g}" in shown and f"{value:.6g}" not in hidden for value in target)


def test_rates_that_do_not_follow_from_the_counts_say_why(model):
    result = ml.validate(model, X, y, batches=np.arange(len(y)) % 3, prevalence=0.05)
    (cut,), healthy = PerformanceView(result).scene["cuts"], y != "disease"
    cleared = model.predict(X[healthy]) != "disease"
    assert f"clear {cleared.sum()} of {len(cleared)} ({cleared.mean():.1%})" in cut["reckoning"]
    assert cut["bases"] == 2 * ["mean of batches"] + 2 * ["at 5% prevalence"]
    (cut,) = PerformanceView(ml.validate(model, X, y)).scene["cuts"]
    assert not cut["reckoning"] and not any(cut["bases"])
