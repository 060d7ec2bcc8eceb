"""A model has one identity, its results carry it, and a view of an old one says so."""

import pickle

import pytest

import mistic_lab as ml
from mistic_lab.widgets import AttributionHeatmap, CounterfactualExplorer, Lab, PerformanceView
from tests.widgets.samples import classifier, table

X, y = table()
X["site"] = ["north", "south"] * 40


@pytest.fixture
def model():
    return classifier(positive="sick", keep=["site"]).fit(X, y)


def test_the_identity_survives_a_file_and_tells_a_threshold_from_a_new_model(model, tmp_path):
    stamp = model.predictor_.stamp
    model.save(tmp_path / "model")
    for copy in (ml.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), model.fit(X, y)):
        assert copy.predictor_.stamp == stamp
    moved = model.set_threshold(0.123).predictor_.stamp
    assert (moved.key, moved.threshold) == (stamp.key, 0.123)
    assert model.set_threshold(None).predictor_.stamp == stamp
    # Other units give the same coefficients, but another model.
    assert model.fit(X.assign(a=2 * X.a), y).predictor_.stamp.key != stamp.key


def test_a_view_that_keeps_its_result_says_when_the_model_has_moved_on(model):
    views = [
        AttributionHeatmap(model, X),
        CounterfactualExplorer(model, X),
        PerformanceView(ml.validate(model, *table_of_new_rows())),
    ]
    assert not any(view.stale for view in views)
    model.set_threshold(0.2)
    assert all("20%, not 50%" in view.stale for view in views)
    model.set_threshold(None)
    assert not any(view.stale for view in views)
    model.set_panel(["c", "site"])
    assert all(view.front.stale.startswith("Out of date.") for view in views)


def test_a_panel_with_nothing_to_show_is_hidden(model):
    lab = Lab(model, X, y, trace=False, panels={"empty": lambda *_: None})
    assert not lab.views and not lab.errors and lab._cards["empty"].layout.display == "none"


def table_of_new_rows():
    return X.assign(a=X.a + 0.1).set_axis(range(100, 180)), y
