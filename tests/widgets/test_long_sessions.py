"""Steps that are right one by one stay right in a row."""

from functools import partial

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from mistic_lab.assessment.provenance import changed_by_hand
from mistic_lab.views.labels import format_value
from mistic_lab.views.steering import Steering
from mistic_lab.widgets import EvidenceView, Lab, PerformanceView, SelectionTrace
from tests.widgets.samples import GRID, classifier, click, ensemble, steps_of, table

X, y = table()
X_NEW = X.assign(a=X.a + 0.1).set_axis(range(100, 180))


def test_each_of_three_classes_has_its_own_auc_and_lead_and_no_threshold():
    grades = np.digitize(X.a + X.f[::-1].to_numpy(), [-0.5, 0.5])
    model, rival = (classifier(search="none").fit(own, grades) for own in (X, X[["a"]]))
    result = ml.validate(model, X_NEW, grades, compare={"a": rival})
    view = PerformanceView(result)
    assert "mean AUC" in view.scene["title"]
    for place, cut in enumerate(view.scene["cuts"]):
        ours, theirs = (
            roc_auc_score(grades == place, each.predict_proba(X_NEW)[:, place])
            for each in (model, rival)
        )
        own, other = cut["headline"]["scores"]
        assert f"AUC of {place} against the rest {ours:.3f}" in cut["headline"]["title"]
        assert own["values"][0][:5] == f"{ours:.3f}" and other["values"][0][:5] == f"{theirs:.3f}"
        assert other["lead"][1:6] == f"{abs(ours - theirs):.3f}" and not cut["thresholded"]
        assert list(cut["rates"]) == ["Sensitivity", "Specificity"]


def test_a_regression_shows_its_error_and_its_rivals_trend():
    target = X.a + X.b
    model = ml.MisticRegressor(search="none").fit(X, target)
    scene = PerformanceView(
        ml.validate(model, X_NEW, target.to_numpy(), compare={"a": ["a"]})
    ).scene
    rmse = np.sqrt(np.mean((model.predict(X_NEW) - target) ** 2))
    assert scene["scores"][0]["values"][scene["metrics"].index("RMSE")].startswith(f"{rmse:.3f}")
    assert all(1 in [line["model"] for line in chart["lines"]] for chart in scene["charts"])


@pytest.mark.parametrize("nested", [False, True])
def test_an_earlier_models_threshold_cannot_be_adopted(nested):
    model = classifier(positive="sick").fit(X, y)
    result = ml.assess(model, X, y, cv=2) if nested else ml.validate(model, X_NEW, y)
    view = PerformanceView(result, threshold=0.3)
    view.adopt()
    assert view.adoptable and model.threshold_ == pytest.approx(0.3)
    model.set_params(exclude=["a"]).fit(X, y)
    click(view, "adopt", threshold=0.7)
    assert not view.adoptable and view.error == view.why_not and "earlier model" in view.error
    assert model.threshold_ == pytest.approx(0.3)


def test_adopt_says_that_it_needs_the_positive_class():
    model = classifier().fit(X, y)
    view = PerformanceView(ml.validate(model, X_NEW, y))
    assert not view.adoptable and "positive=" in view.why_not


@pytest.mark.parametrize("chance_first", [True, False])
def test_showing_chance_forgets_no_change_by_hand(chance_first):
    model = classifier(max_features=3).fit(X, y)
    spare = next(name for name in X if name not in model.selected_features_)
    steps = [partial(model.chance_scores, 1), partial(model.swap, "a", spare)]
    for step in steps if chance_first else reversed(steps):
        step()
    assert changed_by_hand(model.history_)
    view = EvidenceView(model)
    view.refit()
    view.wait(120)
    assert (model.keep, model.exclude) == ([spare], ["a"])


def test_showing_chance_leaves_the_views_in_place():
    model = classifier().fit(X, y)
    lab = Lab(model, X, y, panels={"own": lambda *_: ipywidgets.Label()})
    before = lab.views["own"]
    model.chance_scores(1)
    assert lab.views["own"] is before


@pytest.mark.parametrize("clicked", [True, False])
def test_a_swap_holds_through_a_refit_which_shows_the_new_panel(clicked):
    rows, labels = table([f"g{n}" for n in range(30)])
    rows["twin"] = rows.g0 + 0.4 * rows.g29[::-1].to_numpy()
    model = classifier().fit(rows, labels).set_panel(["g0", "g1", "g2"])
    view = EvidenceView(model)
    if clicked:
        click(view, "swap", name="g0", substitute="twin")
        view.wait(120)
    else:
        model.swap("g0", "twin")
    click(view, "pick", name="g2")
    click(view, "constrain", name="g2", kind="exclude", on=True)
    assert "kept: twin" in view.scene["pending"]
    click(view, "refit")
    view.wait(120)
    panel = set(model.selected_features_)
    assert "twin" in panel and not panel & {"g0", "g2"} and not view.scene["pending"]
    assert panel <= set(view.scene["names"])
    for _ in range(5):
        click(view, "turn", by=1)
    assert view.scene["page"] == view.scene["pages"] - 1 == 2


@pytest.mark.parametrize(
    ("panel", "keep", "exclude"),
    [("cbde", ["c"], ["a"]), ("c", ["c"], ["a"]), ("b", [], ["a"]), ("abc", ["c"], [])],
)
def test_a_later_edit_undoes_a_swap_only_for_the_features_that_it_moves(panel, keep, exclude):
    model = classifier().fit(X, y).set_panel(list("abdef")).set_panel(["a", "b"])
    model.swap("a", "c").set_panel(list(panel))
    assert Steering.of(model).holding_swaps([], []) == {"keep": keep, "exclude": exclude}
    assert Steering.of(model.fit(X, y)).holding_swaps([], []) == {"keep": [], "exclude": []}


def test_no_more_than_max_features_can_be_forced_in():
    view = EvidenceView(classifier(max_features=1).fit(X, y))
    for name in "cd":
        click(view, "constrain", name=name, kind="keep", on=True)
    assert view.keep == ["c"] and view.error.startswith("That would force in 2 features")


def test_the_chosen_card_has_the_models_own_numbers():
    model = classifier().fit(*table([f"g{n}" for n in range(20)]))
    trace = SelectionTrace(model)
    for change in (
        lambda: None,
        lambda: model.set_num_features(4),
        lambda: model.set_panel(["g9"]),
    ):
        change()
        trace._redraw()
        card = trace.scene["curve"]["detail"]
        assert card["lines"][1].startswith(f"Selection score {model.selection_score_:.3f}")
        for name, value in model.best_params_.items():
            assert f"{name} = {format_value(value, 3)}" in card["parameters"]


def test_a_size_that_is_not_allowed_cannot_be_adopted():
    model = classifier(max_features=2).fit(X, y)
    hollow = [step.eligible for step in steps_of(model)].index(False)
    trace = SelectionTrace(model, selected_step=hollow)
    click(trace, "adopt")
    assert trace.error == trace.scene["curve"]["detail"]["barred"] != ""
    assert len(model.selected_features_) <= 2


def test_a_pinned_run_outlasts_a_change_of_metric():
    model = ensemble(X, y)
    model.greedy_backward_selection(GRID)
    trace = SelectionTrace(model, run=-1)
    click(trace, "metric", metric="auc")
    model.stochastic_feature_selection(GRID, 3, random_seed=0)
    trace._redraw()
    assert trace.scene["run"] == 0 and trace.scene["chart"]["label"] == "Selection AUC"


def test_findings_before_a_fit_leave_out_what_is_excluded():
    rows = X.assign(leak=y == "sick")
    for exclude, named in ((None, True), (["leak"], False)):
        found = Lab(classifier(exclude=exclude), rows, y, trace=False).scene["table"]["findings"]
        assert any("leak" in each["message"] for each in found if each["level"] != "note") == named


def test_rows_that_share_a_label_are_told_apart_in_every_view():
    rows = X.set_axis(pd.Index(["twice", "once", "twice", *range(77)]))
    model = classifier(positive="sick").fit(rows, y, groups=False)
    lab = Lab(model, rows, y, trace=False, selected_sample=2)
    names, views = ["twice (#0)", "once", "twice (#2)"], lab.views
    assert views["attributions"]._data["rows"][:3] == names
    assert views["counterfactuals"]._about["labels"][:3] == names
    assert [
        row["label"] for row in views["counterfactuals"].offline()[1]["_data"]["rows"][:3]
    ] == names
    assert names[2] in views["support_vectors"].scene["marked"]["note"][0]
    assert names[2] in lab.scene["chips"]["selected_sample"]


def run_code(lab, **given):
    exec(lab.code, given)
    return given


def test_the_code_holds_an_assigned_assessment_and_a_threshold_adopted_before_a_fit():
    lab = Lab(classifier(positive="sick", search="none"), X, y, panels=[])
    lab.assessment = ml.assess(lab.model, X, y, cv=2, baseline=False, compare={"a": ["a"]})
    click(lab.views["performance"], "adopt", threshold=0.3)
    assert "threshold=0.3" in lab.scene["code"]
    given = run_code(lab, X=X, y=y)
    assert given["model"].threshold_ == pytest.approx(0.3)
    pd.testing.assert_frame_equal(given["result"].comparison, lab.assessment.comparison)

    assert ml.assess(lab.model, X, y, cv=2, baseline=False).origin.by_eye

    # Where its rows are not at hand, the code asks for the result itself.
    lab.assessment = ml.validate(given["model"], X_NEW, y)
    assert "#   result:" in lab.code and "assessment=result" in lab.code


def test_settings_that_await_a_fit_are_not_taken_for_the_models():
    model = classifier(max_features=3).fit(X, y).set_params(max_features=1)
    lab = Lab(model, X, y, panels=[], assessment=ml.assess(model, X, y, cv=2, baseline=False))
    assert "max_features" in lab.views["performance"].stale
    given = run_code(lab, X=X, y=y)
    assert given["model"].selected_features_ == model.selected_features_
    pd.testing.assert_frame_equal(given["result"].metrics, lab.assessment.metrics)


@pytest.mark.parametrize("wrong", ["well", "sik"])
def test_a_corrected_label_is_noticed_and_never_fitted_away(wrong):
    labels, row = y.copy(), y.tolist().index("sick")
    labels[row] = wrong
    lab = Lab(classifier(), X, labels, panels=[])
    assert not lab.scene["notice"]
    stamp = lab.model.fit(X, y).predictor_.stamp
    assert lab.scene["notice"].startswith("The y shown here") and "y_train" in lab.code
    click(lab.views["selection"], "act", label="Fit")
    assert lab.views["selection"].wait(120).predictor_.stamp == stamp
