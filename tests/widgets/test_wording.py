"""What a view says of a model is what Python says of it."""

import ast

import numpy as np
import pytest

import mistic_lab as ml
from mistic_lab.views.palette import ORANGE
from mistic_lab.widgets import (
    CounterfactualExplorer,
    EvidenceView,
    Lab,
    PerformanceView,
    SelectionTrace,
)
from tests.widgets.samples import classifier, steps_of, table

X, y = table(index=[f"p{row}" for row in range(80)])


@pytest.fixture
def model():
    return classifier(positive="sick").fit(X, y)


def test_the_picture_tells_a_rows_prediction_from_its_counterfactuals(model):
    view, own = CounterfactualExplorer(model, X), model.predict(X)[0]
    assert view.figure().get_suptitle() == f"Row p0: predicted {own}"
    view.solve()
    (other,) = {"sick", "well"} - {own}
    assert (
        view.figure().get_suptitle() == f"Row p0: predicted {own}; {other} with the sliders moved"
    )


@pytest.mark.parametrize(
    ("threshold", "target", "caption"),
    [
        (0.5, None, "sick"),
        (0.2, None, "sick (threshold 20%)"),
        (0.2, "well", "well (threshold 80%)"),
    ],
)
def test_the_sliders_give_an_unusual_threshold(model, threshold, target, caption):
    view = CounterfactualExplorer(model.set_threshold(threshold), X, target=target)
    assert view._scene["path"]["gauge"]["probability"] == f"Probability of {caption}"


def test_every_difference_from_an_assessment_is_named_and_no_other(model):
    nested, frozen = ml.assess(model, X, y, cv=2, baseline=False), ml.validate(model, X, y)
    for result in (nested, frozen):
        assert result.mismatch(model.set_threshold(0.215)) == "its threshold is 21.5%, not 50%"
        assert result.mismatch(model.set_threshold(0.5)) == ""
    model.set_params(exclude=["f"]).fit(X, y).set_num_features(4).set_threshold(0.3)
    assert nested.mismatch(model).split("; ") == [
        "it differs in which features are banned (exclude)",
        "its panel was set by hand, whereas an assessment repeats the search",
        "its threshold is 30%, not 50%",
    ]
    caution = SelectionTrace(model).scene["assessed"]["caution"]
    assert "by hand" in caution


def test_a_count_names_its_rows_and_says_whose_predictions_it_counts(model):
    result = ml.validate(model, X, y)
    view = PerformanceView(result, threshold=0.5, cell="hits")
    found = X.index[(y == "sick") & (model.predict(X) == "sick")]
    assert view.named == f"Selected: rows {', '.join(found[:8])} and {len(found) - 8} more."
    view.selected_rows = [0]
    assert view.named == PerformanceView(result, private=True, cell="hits").named == ""
    nested = PerformanceView(ml.assess(model, X, y, cv=2, baseline=False))
    assert "out of fold" in nested.scene["source"] and not view.scene["source"]


def test_the_map_lists_the_shown_paths_features_and_the_chosen_ones_first():
    model = classifier().fit(*table([f"g{n}" for n in range(90)]))
    steps = steps_of(model)
    model.set_num_features(8)
    for path in ("backward", "ridge"):
        at = [step.path for step in steps].index(path)
        found = SelectionTrace(model, selected_step=at).scene["curve"]["map"]
        own = {name for step in steps if step.path == path for name in step.panel}
        chosen = own & set(model.selected_features_)
        assert found["total"] == len(own) and set(found["names"]) <= own
        assert set(found["names"][: len(chosen)]) == chosen


def test_the_evidence_accounts_for_every_row_that_it_lists():
    model = classifier(exclude=["f"]).fit(X, y).set_num_features(2)
    summary = EvidenceView(model).scene["summary"]
    assert summary == "2 of 5 features in the panel; 1 more column left out"


def test_the_copied_code_asks_for_its_variables_and_ends_in_the_same_lab():
    groups = np.arange(80) // 2
    lab = Lab(classifier().fit(X, y, groups), X, y, groups=groups, selected_sample=4)
    lab.views["selection"]._on_act("Assess")
    lab.views["selection"].wait(120)
    heading, *needs = lab.code.partition("\nimport")[0].splitlines()
    assert heading.startswith("# Define")
    assert [line.split()[1] for line in needs] == ["X:", "y:", "groups:"]
    *steps, last = map(ast.unparse, ast.parse(lab.code).body)
    exec("\n".join(steps), given := {"X": X, "y": y, "groups": groups})
    again = eval(last, given)
    assert again.selected_sample == 4 and again.assessment.metrics.equals(lab.assessment.metrics)


@pytest.mark.parametrize("positive", [None, 0])
@pytest.mark.parametrize("whole", [True, False], ids=["both classes", "one class"])
def test_a_numbered_positive_class_has_one_colour_in_every_view(positive, whole):
    labels = (y == "sick").astype(int)
    model = classifier(positive=positive).fit(X, labels)
    shown, name = whole | (labels == model.positive_), str(model.positive_)
    views = Lab(model, X[shown], labels[shown], trace=False).views
    strip = views["attributions"]._data["strip"]
    keys = views["support_vectors"].scene["chart"]["legend"]
    assert strip["colours"][strip["categories"].index(name)] == ORANGE
    assert {"name": name, "colour": ORANGE} in views["counterfactuals"]._about["states"]
    assert [key["colour"] for key in keys if key["label"] == name] == [ORANGE]


def test_a_notice_says_in_words_which_settings_differ(model):
    view = PerformanceView(ml.assess(model, X, y, cv=2, baseline=False))
    model.set_params(keep=["c"], exclude=["f"]).fit(X, y)
    banned, forced = "which features are banned (exclude)", "which features are forced in (keep)"
    assert view.stale.endswith(f"it differs in {banned} and {forced}.")


def test_a_warning_not_to_trust_a_row_has_one_colon(model):
    far = X[:1].assign(a=500.0)
    (reason,) = model.check(far)["reason"]
    warning = CounterfactualExplorer(model, far)._answer["warning"]
    assert warning.startswith("Do not trust") and reason in warning and warning.count(":") == 1


def test_the_lab_warns_of_drift_once_and_beside_the_score(model):
    lab = Lab(model, X.assign(a=X.a + 2.5), y, panels=[])
    trace = lab.views["selection"]
    trace.press("Validate")
    trace.wait(60)
    assert "'a' is typically" in lab.scene["overview"]["score"]["drift"]
    assert not any("differ sharply" in text for text in trace.scene["warnings"])
    lab.assessment = ml.validate(model, X, y)
    assert lab.scene["overview"]["score"]["drift"] == ""


def test_the_explorer_says_what_stands_for_a_blank_number_or_category():
    rows = X.assign(a=X.a.round(1), site=np.where(X.b > 1, "north", "south"))[["a", "b", "site"]]
    model = classifier(search="none").fit(rows[1:], y[1:])
    view = CounterfactualExplorer(model, rows[:1].assign(a=np.nan, site=None))
    changes = {marks["change"].replace("−", "-") for marks in view._scene["features"]}
    assert {f"missing, taken as {rows.a[1:].median():g}", "missing, taken as south"} < changes
