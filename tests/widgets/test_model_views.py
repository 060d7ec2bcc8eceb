import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from traitlets import TraitError

import mistic_lab as ml
from mistic_lab.views import support
from mistic_lab.widgets import EvidenceView, SupportVectorView
from tests.widgets.samples import classifier, table

X, y = table(index=[f"p{row}" for row in range(80)])


@pytest.fixture(scope="module")
def model():
    return classifier().fit(X, y)


def marked_as_vectors(view):
    points = view._points
    return points.positions[(points.vectors >= 0) & (points.positions >= 0)]


def test_support_vectors_are_found_in_shuffled_or_partial_rows(model):
    some = X.sample(50, random_state=0)
    view = SupportVectorView(model, some)
    expected = set(model.support_vectors_.index) & set(some.index)
    assert set(some.index[marked_as_vectors(view)]) == expected != set()
    assert (view._points.vectors >= 0).sum() == len(model.support_vectors_)
    output = view._points.measures["Decision value"].numbers[:50]
    assert output == pytest.approx(model.decision_function(some))


def test_new_rows_with_old_labels_are_not_support_vectors(model):
    assert not marked_as_vectors(SupportVectorView(model, X + 0.01)).size


def test_without_rows_positions_are_the_training_tables(model):
    table = model.support_vectors_
    view = SupportVectorView(model, selected_rows=table["position"].to_numpy()[:3])
    pd.testing.assert_frame_equal(view.selection.sort_values("position"), table.iloc[:3])


def test_a_brush_reaches_rows_that_are_not_drawn(model, monkeypatch):
    monkeypatch.setattr(support, "MOST_DOTS", 10)
    view = SupportVectorView(model, X, y)
    view._on_brush([0, 0, 1, 1], view.bulk["edition"])
    assert len(view._scatter().drawn) == 10 and view.selected_rows == list(range(80))
    assert "10 of 80 points drawn" in view.scene["summary"][0]


def test_each_class_has_its_own_machine():
    labels = pd.cut(X["a"], 3, labels=["low", "mid", "top"]).astype(str)
    model = classifier().fit(X, labels)
    view = SupportVectorView(model, X, labels, machine=1, selected_rows=range(80))
    expected = model.support_vectors_.query("machine == 'mid'")
    pd.testing.assert_frame_equal(view.selection, expected)
    assert view._points.measures["Decision value"].numbers == pytest.approx(
        model.decision_function(X)[:, 1]
    )


def test_views_follow_a_resized_model():
    model = classifier().fit(X, y)
    evidence, vectors = EvidenceView(model, panel_only=True), SupportVectorView(model, X, y)
    model.set_num_features(5)
    vectors.y_axis = dropped = evidence.table.index[-1]
    assert len(evidence.table) == 5
    model.set_num_features(1)
    assert len(evidence.table) == 1 and dropped not in vectors.axis_options
    assert vectors.y_axis in vectors.axis_options and not vectors.error


def test_evidence_turns_to_the_selected_feature():
    wide, labels = table([f"g{column}" for column in range(30)])
    table_ = classifier().fit(wide, labels).feature_table_
    view = EvidenceView(table_, selected_feature=table_.index[25])
    scene = view.scene
    assert view.page == 2 and scene["names"][scene["selected"]] == table_.index[25]


@pytest.mark.parametrize("view", [EvidenceView, SupportVectorView])
def test_only_a_fitted_model_is_taken(view):
    with pytest.raises(NotFittedError):
        view(classifier())
    with pytest.raises(TypeError, match="estimator or an svmSet"):
        view(np.zeros(3))


def test_bad_values_name_their_cause(model):
    with pytest.raises(TraitError, match="Decision value"):
        SupportVectorView(model, x_axis="height")
    with pytest.raises(TraitError, match="0 to 79"):
        SupportVectorView(model, X, selected_sample=80)
    with pytest.raises(ValueError, match="80 rows, but y has 5"):
        SupportVectorView(model, X, y[:5])
    with pytest.raises(TraitError, match="no feature named 'z'"):
        EvidenceView(model, selected_feature="z")
    with pytest.raises(ValueError, match="not a feature_table_"):
        EvidenceView(X)


def test_a_loaded_model_still_shows_its_support_vectors(model, tmp_path):
    model.save(tmp_path / "model.mistic")
    view = SupportVectorView(ml.load(tmp_path / "model.mistic"), X)
    assert marked_as_vectors(view).tolist() == model.support_vectors_["position"].tolist()


def test_clicks_cycle_through_tied_rows_support_vectors_first():
    rows = X[["a", "b"]].round()
    model = classifier(search="none").fit(rows, y, groups=False)
    view = SupportVectorView(model, rows, y, x_axis="a", y_axis="b")
    tied = np.flatnonzero((rows == 0).all(axis=1))
    spot = next(at for at, points in enumerate(view._spots) if tied[0] in points)
    assert f"1 of {len(tied)} points here" in view.bulk["notes"][spot][-1]
    opened = []
    for _ in range(len(tied) + 1):
        view._on_pick(spot, view.bulk["edition"])
        opened.append(view.selected_sample)
    assert sorted(opened[:-1]) == tied.tolist() and opened[-1] == opened[0]
    vectors = np.isin(opened[:-1], model.support_vectors_["position"]).tolist()
    assert vectors == sorted(vectors, reverse=True)
    view._on_pick(spot, view.bulk["edition"] - 1)
    assert view.selected_sample == opened[0]


def test_a_held_out_row_equal_to_a_support_vector_is_not_one(model):
    twins = X.loc[model.support_vectors_.index].rename(lambda label: f"new {label}")
    assert not marked_as_vectors(SupportVectorView(model, twins)).size


def test_the_decision_axis_points_to_the_positive_class():
    model = classifier(positive="sick").fit(X, y)
    with sklearn.config_context(transform_output="pandas"):
        view = SupportVectorView(model, X, y)
    assert view._scatter().chart.x.label == "Decision value, toward sick"
    above = view._points.measures["Decision value"].numbers > 0
    assert (above == (model.predict(X) == "sick")).all()


@pytest.mark.slow
def test_centres_are_never_called_rows():
    rows, labels = table(rows=4500)
    model = classifier().fit(rows, labels)
    for view in (SupportVectorView(model), SupportVectorView(model, rows[:50], labels[:50])):
        view._on_move(1, extend=True)
        assert "centres: means of training rows" in view.scene["summary"][0]
        heading, role, *_ = view.scene["marked"]["note"]
        assert heading.startswith("Centre") and role.startswith("The mean of")
        assert view.selected_sample is None and view.snapshot()
