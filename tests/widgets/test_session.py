"""A Lab's buttons, settings and copied code stay true to its model."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import mistic_lab as ml
from mistic_lab.widgets import EvidenceView, Lab, SelectionTrace
from tests.widgets.samples import GRID, classifier, ensemble, hold, steps_of, table

pytestmark = pytest.mark.slow

X, y = table(rows=120, index=[f"p{row}" for row in range(120)])
X["like a"] = X["a"] + 0.3 * X["f"][::-1].to_numpy()
SUBJECTS = np.arange(120) // 3


def press(trace, *labels):
    for label in labels:
        trace._on_act(label)
    return trace.wait(120)


def run_code(lab, **given):
    exec(lab.code, given)
    return given


@pytest.mark.filterwarnings("ignore:Left out as identifiers")
@pytest.mark.parametrize("form", ["array", "column", "off"])
def test_the_buttons_use_the_groups_that_the_model_was_fitted_with(form):
    rows = X if form == "array" else X.assign(subject_id=[f"s{n}" for n in SUBJECTS])
    groups = {"array": SUBJECTS, "column": "subject_id", "off": False}[form]
    model = classifier().fit(rows, y, groups)
    before, lab = model.decision_function(rows), Lab(model, rows, y, panels=[])
    press(lab.views["selection"], "Assess")
    pd.testing.assert_frame_equal(lab.assessment.metrics, ml.assess(model, rows, y, groups).metrics)
    press(lab.views["selection"], "Fit")
    assert model.recipe_["groups"] == (None if form == "off" else 40)
    assert model.decision_function(rows) == pytest.approx(before)
    copied = run_code(lab, X=rows, y=y, groups=SUBJECTS)
    pd.testing.assert_frame_equal(copied["result"].metrics, lab.assessment.metrics)


def test_held_out_rows_are_validated_and_never_learned_without_asking():
    model = classifier().fit(X[:80], y[:80])
    lab, fitted = Lab(model, X[80:], y[80:]), model.fitted_
    trace = lab.views["selection"]
    assert "40 held-out rows" in lab.scene["summary"]
    trace._on_act("Fit")
    assert model.fitted_ is fitted and "use up 40 held-out" in trace.scene["question"]["text"]

    assert press(trace, "Assess").num_rows == 80
    lab.views["performance"].cell = "hits"
    assert lab.views["performance"].selected_rows and lab.selected_rows == []
    assert press(trace, "Validate").num_rows == 40
    lab.views["performance"].cell = "hits"
    assert lab.selected_rows == lab.views["performance"].selected_rows != []
    copied = run_code(lab, X_train=X[:80], y_train=y[:80], X=X[80:], y=y[80:])
    pd.testing.assert_frame_equal(copied["result"].metrics, lab.assessment.metrics)

    assert press(trace, "Fit", "Refit on its own rows").recipe_["rows"] == 80
    assert press(trace, "Fit", "Fit on the rows shown").recipe_["rows"] == 40


def test_a_count_selects_its_own_rows_in_a_lab_of_some_training_rows():
    model, at = classifier().fit(X, y), np.arange(119, 0, -3)
    lab = Lab(model, X.iloc[at], y[at], panels=[])
    press(lab.views["selection"], "Assess")
    lab.views["performance"].cell = "cleared"
    chosen = X.index[lab.views["performance"].selected_rows]
    assert set(lab.selection.index) == set(chosen) & set(X.index[at]) != set()


def test_a_saved_model_is_replaced_only_after_asking_and_not_without_its_groups(tmp_path):
    classifier().fit(X, y, SUBJECTS).save(tmp_path / "model.mistic")
    trace = SelectionTrace(ml.load(tmp_path / "model.mistic"), X, y)
    trace._on_act("Fit")
    assert trace.scene["actions"] == ["Fit", "Validate"] and not trace.scene["question"]["answers"]


def test_a_novelty_detector_is_refitted_on_its_own_labels():
    labels = np.where(X["a"] > 1.3, "odd", "usual")
    model = ml.MisticNoveltyDetector(inlier_label="usual").fit(X, labels)
    before = model.decision_function(X)
    press(SelectionTrace(model, X[:5]), "Fit", "Refit on its own rows")
    assert model.decision_function(X) == pytest.approx(before)


def test_the_fit_stays_in_front_of_its_assessment_which_says_when_it_no_longer_applies():
    model = classifier(positive="sick").fit(X, y)
    result, trace = ml.assess(model, X, y, confidence=0.999), SelectionTrace(model)
    estimate, low, high = result.metrics.iloc[0]
    text = f"Held-out AUC {estimate:.3f} (99.9% interval {low:.3f} to {high:.3f}), on 120 rows."
    assert trace.scene["assessed"] == {"text": text, "caution": ""}
    assert trace.scene["curve"]["flag"] and trace.scene["status"]["text"].startswith("Took")
    trace.run = 1
    assert trace.scene["curve"]["detail"]["lines"][1] in text

    def caution():
        return SelectionTrace(model).scene["assessed"]["caution"]

    assert model.set_threshold(0.3) and not caution()
    assert model.set_num_features(4) and "by hand" in caution()
    assert model.set_params(keep=["f"]).fit(X, y) and "other settings" in caution()


def test_only_the_models_own_panel_is_marked():
    model = classifier().fit(X, y)
    model.set_params(max_features=1).fit(X, y)
    old, new = SelectionTrace(model, run=0).scene, SelectionTrace(model).scene
    assert old["curve"]["flag"] is None and old["holds"].startswith("The model holds 1 feature")
    assert new["curve"]["flag"]["text"] == "Chosen: 1 feature" and not new["holds"]
    swapped = SelectionTrace(model.swap(model.selected_features_[0], "e")).scene["curve"]
    assert swapped["chosen"] is None and swapped["detail"]["lines"][-1] == "Panel: e"
    refined = classifier(refine=True).fit(X, y)
    assert SelectionTrace(refined, run=0).scene["curve"]["flag"] is None


def test_a_second_press_during_a_run_does_nothing_and_a_stopped_run_is_marked():
    model, reached = classifier(), threading.Event()
    hold(model, 1, reached.set)
    trace = SelectionTrace(model, X, y)
    for _ in range(2):
        trace.front._handle_custom_msg({"action": "act", "label": "Fit"}, ())
    assert reached.wait(60)
    trace.stop()
    with pytest.raises(ml.Stopped):
        trace.wait()
    assert not trace.error and [name[-9:] for name in trace.scene["runs"]] == ["(stopped)"]


@pytest.mark.filterwarnings("default")
def test_warnings_and_left_out_columns_are_shown_after_every_run():
    lab = Lab(classifier(), X.assign(leak=y == "sick", same=1), y, panels="evidence")
    assert "leak" in lab.scene["table"]["findings"][0]["message"]
    trace = lab.views["selection"]
    for _ in range(2):
        press(trace, "Fit")
        assert any("leak" in text for text in trace.scene["warnings"])
    scene = lab.views["evidence"].scene
    assert dict(zip(scene["names"], scene["reasons"], strict=True))["same"] == "Left out: constant"


def test_numbered_columns_and_groups_link_from_the_trace():
    rows = pd.DataFrame(X.to_numpy())
    lab = Lab(classifier(feature_groups={"pair": [2, 3]}).fit(rows, y), rows, y, panels="evidence")
    trace, evidence = lab.views["selection"], lab.views["evidence"]
    trace._on_feature("1")
    assert evidence.selected_feature == 1
    evidence.selected_feature = 3
    assert trace.scene["curve"]["map"]["selected"] == "pair"
    assert evidence.scene["tags"][evidence.scene["selected"]] == ["pair"]


def test_the_metric_control_outlives_annealing():
    model = ensemble(X, y)
    model.greedy_backward_selection(GRID)
    model.stochastic_feature_selection(GRID, 3, random_seed=0)
    trace = SelectionTrace(model)
    assert "auc" in trace.scene["metrics"]["keys"]
    trace._on_metric("auc")
    assert trace.scene["chart"]["label"] == "Selection AUC"


def test_settings_outlive_a_new_panel():
    model = classifier().fit(X, y).set_panel(["a", "b", "c"])
    lab = Lab(model, X, y, selected_sample=5)
    wanted = {
        "counterfactuals": {"immutable": ["c"], "bounds": {"a": (-1, 1)}, "max_changes": 2},
        "attributions": {"order": "cluster"},
        "evidence": {"query": "a", "sort_by": "importance", "exclude": ["e"]},
        "support_vectors": {"x_axis": "a"},
    }
    for name, traits in wanted.items():
        for trait, value in traits.items():
            setattr(lab.views[name], trait, value)
    model.set_panel(["a", "b"]).set_panel(["a", "c", "d"])
    now = {name: {t: getattr(lab.views[name], t) for t in own} for name, own in wanted.items()}
    assert now == wanted and lab.views["counterfactuals"].selected_sample == 5 and not lab.errors


def test_a_training_row_that_is_not_shown_greys_out_the_sliders():
    lab = Lab(classifier().fit(X[:80], y[:80]), X[80:], y[80:], selected_sample=3)
    vectors, card = lab.views["support_vectors"], lab._cards["counterfactuals"]
    notes = [note[0] for note in vectors.bulk["notes"]]
    vectors._on_pick([n.startswith("Training") for n in notes].index(True), vectors.bulk["edition"])
    assert lab.selected_sample is None and card.veiled and vectors.outside in card.notice
    lab.selected_sample = 4
    assert not card.veiled and not card.notice


def test_the_copied_code_repeats_what_was_clicked():
    model = classifier(positive="sick", cv=KFold(4)).fit(X, y)
    lab = Lab(model, X, y, selected_sample=7)
    evidence, trace = lab.views["evidence"], lab.views["selection"]
    evidence._on_constrain("e", "keep", True)
    evidence._on_constrain("b", "exclude", True)
    assert evidence.scene["pending"] == "Not fitted yet: force in e; ban b." and not model.keep
    evidence.refit()
    evidence.wait(120)
    assert "e" in model.selected_features_ and "b" not in model.selected_features_
    assert not evidence.scene["pending"]

    def repeated():
        copy = run_code(lab, X=X, y=y, cv=KFold(4))["model"]
        assert set(copy.selected_features_) == set(model.selected_features_)
        assert copy.predict_proba(X) == pytest.approx(model.predict_proba(X))
        assert copy.decision_function(X) == pytest.approx(model.decision_function(X))

    repeated()
    trace.selected_step = 1
    trace.adopt()
    repeated()
    model.set_panel(["a", "c", "e"])
    evidence._on_swap("a", "like a")
    evidence.wait(120)
    assert set(model.selected_features_) == {"like a", "c", "e"}
    model.set_threshold({"sensitivity": 0.95})
    explorer = lab.views["counterfactuals"]
    explorer.immutable, explorer.bounds = ["c"], {"e": (np.float64(-1), np.inf)}
    repeated()
    given = run_code(lab, X=X, y=y, cv=KFold(4))
    answer = given["answers"]
    pd.testing.assert_frame_equal(answer.to_frame(), explorer.result.to_frame())


@pytest.mark.parametrize("task", ["regression", "novelty"])
def test_the_copied_code_runs_for_arrays_and_every_task(task):
    rows, target = X.to_numpy(), (X["a"] + X["b"]).to_numpy() if task == "regression" else None
    kind = ml.MisticNoveltyDetector if target is None else ml.MisticRegressor
    lab = Lab(kind().fit(rows, target), rows, target, selected_sample=2)
    given = run_code(lab, X=rows, y=target)
    assert given["model"].predict(rows) == pytest.approx(lab.model.predict(rows))
    answer = given["answers"]
    shown = lab.views["counterfactuals"].result.to_frame()
    pd.testing.assert_frame_equal(answer.to_frame(), shown.reset_index(drop=True))


def test_the_copied_code_repeats_an_svmsets_adopted_step():
    model, twin = ensemble(X, y), ensemble(X, y)
    for each in (model, twin):
        each.greedy_backward_selection(GRID)
    model.adopt(steps_of(model)[2])
    run_code(Lab(model, X, y, selected_sample=0), model=twin, X=X, y=y)
    assert twin.fitted_.summary.panel == model.fitted_.summary.panel


def test_a_refit_that_fails_leaves_the_models_settings_alone():
    model = classifier(max_features=1).fit(X, y)
    view = EvidenceView(model, keep=["c", "d"])
    view.refit()
    with pytest.raises(ValueError, match="max_features"):
        view.wait(120)
    assert model.keep is None and "max_features" in view.error and view.scene["pending"]


def test_a_selected_feature_lists_the_models_substitutes():
    model = classifier().fit(X, y).set_panel(["a", "b"])
    view = EvidenceView(model, selected_feature="a")
    view._search.future.result(120)
    expected = model.substitutes().query("feature == 'a'")["substitute"].tolist()
    assert [line["name"] for line in view.scene["detail"]["substitutes"]] == expected == ["like a"]


@pytest.mark.parametrize("button", ["Assess", "Validate"])
def test_the_copied_code_repeats_the_assessment_that_ran_whatever_came_after(button):
    model = classifier(positive="sick", cv=KFold(3)).fit(X[:80], y[:80])
    lab = Lab(model, X[80:], y[80:], panels=[])
    model.set_params(max_features=1)  # Assess uses this at once, and Validate does not.
    expected = press(lab.views["selection"], button).metrics
    given = {"X_train": X[:80], "y_train": y[:80], "X": X[80:], "y": y[80:]}
    for change in (
        lambda: model.set_threshold(0.2),
        lambda: model.set_params(max_features=None, exclude=["a"], cv=KFold(4)).fit(X[:80], y[:80]),
    ):
        change()
        copied = run_code(lab, **given, cv=model.cv, assessed_cv=KFold(3))
        pd.testing.assert_frame_equal(copied["result"].metrics, expected)
    assert copied["model"].predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize("button", ["Assess", "Validate"])
def test_the_copied_code_tells_two_training_tables_apart(button):
    model = classifier(positive="sick").fit(X[:60], y[:60])
    lab = Lab(model, X[90:], y[90:], panels=[])
    expected = press(lab.views["selection"], button).metrics
    model.fit(X[20:90], y[20:90])
    tables = {"X_train": X[20:90], "y_train": y[20:90], "X_assessed": X[:60], "y_assessed": y[:60]}
    copied = run_code(lab, **tables, X=X[90:], y=y[90:])
    pd.testing.assert_frame_equal(copied["result"].metrics, expected)
    assert copied["model"].predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize("shown", [slice(None), slice(None, None, 2)])
def test_a_counts_rows_are_let_go_with_its_model_or_assessment_but_other_rows_stay(shown):
    model = classifier(positive="sick").fit(X, y)
    lab = Lab(model, X[shown], y[shown], panels="attributions")
    first, second = (ml.assess(model, X, y, cv=cv, baseline=False) for cv in (2, 3))
    lab.assessment = first
    for change in (lambda: model.set_panel(["a"]), lambda: setattr(lab, "assessment", second)):
        lab.views["performance"].cell = "hits"
        model.set_threshold(0.4)
        assert lab.views["performance"].cell and lab.views["attributions"].selected_rows
        change()
        assert not lab.views["performance"].cell and not lab.views["attributions"].selected_rows
    lab.selected_rows, lab.assessment = [1, 2], first
    assert model.set_panel(["b"]) and lab.views["attributions"].selected_rows == [1, 2]
