import gc
import json
import weakref

import numpy as np
import pandas as pd
import pytest
import traitlets
from numpy.testing import assert_allclose

import mistic_lab as ml
from mistic_lab.views.counterfactual.path import path_payload
from mistic_lab.views.labels import format_label
from mistic_lab.widgets import AttributionHeatmap, CounterfactualExplorer
from tests.explain import models


@pytest.fixture
def explore():
    opened = []

    def make(*arguments, **traits):
        opened.append(CounterfactualExplorer(*arguments, **traits))
        return opened[-1]

    yield make
    for explorer in opened:
        json.dumps([explorer._about, explorer._scene, explorer._answer], allow_nan=False)
        explorer.close()


def test_point_starts_as_the_whole_row(explore):
    model, X = models.patient_classifier()
    X = X.assign(visit=2**60 + 1)
    explorer = explore(model, X, selected_sample=7)
    assert explorer.point.equals(X.iloc[7].astype(object))
    assert (explorer.point.name, explorer.point.visit) == ("p7", 2**60 + 1)


def test_curves_and_readout_are_the_models_own_answers(explore):
    model, X = models.patient_classifier()
    explorer = explore(model, X, selected_sample=2, point={"age": 71, "pain": "severe"})
    row, answer = X[2:3].assign(age=71, pain="severe"), explorer._answer
    assert explorer.path_position is None
    assert explorer.prediction == model.predict(row)[0]
    assert_allclose(answer["here"]["probability"], model.predict_proba(row)[:, 1], atol=1e-5)
    for dial in answer["features"]:
        name, outputs = dial["name"], dial["curve"]["output"]
        values = explorer.result.categories.get(name) or dial["stops"]
        varied = pd.concat([row] * len(outputs)).assign(**{name: list(values)})
        assert_allclose(outputs, model.decision_function(varied), atol=1e-9)


def test_solving_gives_what_the_model_gives(explore):
    model, X = models.patient_classifier()
    settings = {"immutable": ["age"], "bounds": {"bmi": (20, 33)}, "max_changes": 3}
    explorer = explore(model, X, selected_sample=3, **settings)
    explorer.solve()
    assert (
        explorer.point.tolist()
        == model.counterfactuals(X[3:4], **settings).to_frame().iloc[0].tolist()
    )
    assert explorer.prediction != model.predict(X[3:4])[0]
    explorer.reset()
    assert explorer.point.tolist() == X.iloc[3].tolist()


@pytest.mark.slow
def test_every_task_and_both_interfaces(explore):
    rows = models.new_rows()
    cases = [
        models.three_classes(),
        models.patient_regressor(),
        (models.member_set(task="novelty"), rows),
        (models.member_set("plugin"), rows),
        (models.separate_members(), models.table_b("abcdefgh")[0]),
    ]
    for model, X in cases:
        explorer = explore(model, X)
        before = explorer.prediction
        explorer.solve()
        assert explorer.prediction != before
        assert explorer.prediction == pytest.approx(model.predict(explorer.point).tolist()[0])
        assert explorer.snapshot().startswith(b"\x89PNG")


def test_members_answers_are_the_members_own(explore):
    model, rows = models.separate_members(), models.new_rows(width=8)
    explorer = explore(model, rows, path_position=1)
    votes = [model.predict([explorer.point.to_numpy()], member)[0] for member in range(3)]
    assert explorer._answer["members"] == votes


def test_an_unseen_category_and_a_loaded_model(explore, tmp_path):
    model, X = models.patient_classifier()
    model.save(tmp_path / "model.mistic")
    with pytest.warns(UserWarning, match="north"):
        explorer = explore(ml.load(tmp_path / "model.mistic"), X[:3].assign(ward="north"))
    [ward] = (dial for dial in explorer._answer["features"] if dial["name"] == "ward")
    assert ward["options"][ward["value"]] == "north"
    assert explorer._answer["members"] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("selected_sample", 500),
        ("selected_feature", "height"),
        ("immutable", ["height"]),
        ("bounds", {"bmi": (40, 18)}),
        ("max_changes", 0),
        ("target", "well"),
        ("point", {"age": "old"}),
        ("point", {"height": 2}),
        ("point", None),
        ("path_position", 2),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(explore, name, value):
    explorer = explore(*models.patient_classifier())
    before = getattr(explorer, name)
    with pytest.raises((ValueError, traitlets.TraitError)):
        setattr(explorer, name, value)
    assert getattr(explorer, name) is before


def test_the_row_links_with_a_heatmap(explore):
    model, X = models.patient_classifier()
    heatmap, explorer = AttributionHeatmap(model.explain(X)), explore(model, X)
    traitlets.link((heatmap, "selected_sample"), (explorer, "selected_sample"))
    heatmap.selected_sample = 5
    heatmap.selected_sample = None
    assert explorer.point.name == "p5"
    heatmap.close()


@pytest.mark.slow
def test_closed_explorers_are_freed():
    model, X = models.classifier_b()
    explorers = [CounterfactualExplorer(model, X[:2]) for _ in range(20)]
    references = [weakref.ref(explorer) for explorer in explorers]
    while explorers:
        explorers.pop().close()
    gc.collect()
    assert not any(reference() for reference in references)


def test_a_path_payload_ends_where_the_model_says_and_holds_no_training_range():
    model, X = models.patient_classifier()
    result = model.counterfactuals(X[:4])
    payload = json.loads(json.dumps(path_payload(model.predictor_, result), allow_nan=False))
    for at, rows in [(0, X[:4]), (-1, result.to_frame())]:
        ends = [row["output"][at] for row in payload["rows"]]
        assert_allclose(ends, model.decision_function(rows), atol=1e-9)
    for change in (change for row in payload["rows"] for change in row["changes"]):
        assert set(change) == {"name", "cells", "size"}
    goals = [change["cells"][-1] for row in payload["rows"] for change in row["changes"]]
    assert sorted(goals) == sorted(map(format_label, result.changes().counterfactual))


def ask(explorer, request, **arguments):
    content = {"action": "ask", "receipt": "r", "request": request, **arguments}
    explorer.front._handle_custom_msg(content, ())


def slider(explorer, name):
    return [dial["name"] for dial in explorer._answer["features"]].index(name)


def test_a_range_can_be_raised_past_its_old_upper_end(explore):
    explorer = explore(*models.patient_classifier(), bounds={"age": (30, 40)})
    for upper, value in enumerate([50, 70]):
        ask(explorer, "end", slider=slider(explorer, "age"), upper=bool(upper), value=value)
    assert (explorer.bounds, explorer.error) == ({"age": (50, 70)}, "")


def test_locking_from_python_restores_and_reset_shrinks_a_stretched_slider(explore):
    model, X = models.patient_classifier()
    explorer = explore(model, X, selected_sample=2)
    stops = explorer._answer["features"][slider(explorer, "bmi")]["stops"]
    explorer.point = {"age": 31, "bmi": 30800}
    assert "'bmi' is 30800" in explorer._answer["warning"]
    explorer.immutable = ["age"]
    assert (explorer.point.age, explorer.point.bmi) == (X.age.iloc[2], 30800)
    explorer.reset()
    assert explorer._answer["features"][slider(explorer, "bmi")]["stops"] == stops
    assert explorer._answer["warning"] == ""


def test_the_readout_names_the_class_aimed_for_and_takes_a_percentage(explore):
    model, X = models.three_classes()
    explorer = explore(model, X)
    ask(explorer, "aim", state=2, number=80)
    assert explorer.target == {"virginica": 0.8}
    assert explorer._scene["path"]["gauge"]["probability"] == "Probability of virginica"
    explorer.solve()
    assert explorer._answer["here"]["probability"][0] >= 0.8


def test_outputs_point_toward_the_positive_class(explore):
    X, y = models.table_b()
    model = ml.MisticClassifier(search="none", positive="disease", threshold=0.2)
    model.fit(X, np.where(y, "disease", "healthy"))
    explorer = explore(model, X)
    here = explorer._answer["here"]
    assert_allclose(here["output"], model.explain(X[:1]).outputs)
    assert_allclose(here["probability"], model.predict_proba(X[:1])[:, 0], atol=1e-6)
    assert explorer.prediction == model.predict(X[:1])[0]


def test_each_alternative_can_be_walked_to_and_is_exported(explore):
    model, X = models.patient_classifier()
    explorer = explore(model, X[:5], selected_sample=3, alternatives=3, path_position=1)
    frame = model.counterfactuals(X[3:4], alternatives=3).to_frame()
    for at in (2, 0, 1):
        explorer.selected_alternative = at
        assert explorer.point.tolist() == frame.iloc[at].tolist()
    traits = explorer.offline()[1]
    assert traits["_data"]["rows"][traits["selected_sample"]]["label"] == "p3, answer 2"
    explorer.selected_sample = 0
    assert explorer.selected_alternative == 0


def test_dummy_columns_switch_together(explore):
    X, risk = models.patients()
    X = pd.get_dummies(X[["age", "pain"]])
    model = ml.MisticClassifier(keep=["age", "pain_severe"], max_features=2).fit(X, risk > 2)
    explorer = explore(model, X[X.pain_mild & X.age.between(45, 55)], immutable="age")
    for share in (0, 0.25, 0.5, 1):
        explorer.path_position = share
        assert explorer.point.filter(like="pain").sum() == 1
        assert explorer.point.pain_severe == (share >= 0.5)
    explorer.reset()
    ask(explorer, "move", row=0, step=None, values=[[slider(explorer, "pain_severe"), 1]])
    assert explorer.point.filter(like="pain").to_dict() == {
        "pain_mild": False,
        "pain_none": False,
        "pain_severe": True,
    }


def test_a_skewed_column_gets_a_log_like_slider_of_round_values(explore):
    X, y = models.table_b()
    X = X.assign(a=np.exp(2 * X.a))
    explorer = explore(ml.MisticClassifier(search="none").fit(X, y), X)
    stops = explorer._answer["features"][slider(explorer, "a")]["stops"]
    assert stops[0] <= X.a.min() and stops[-1] >= X.a.max() > 8 * stops[len(stops) // 2]
    assert all(float(f"{stop:.4g}") == stop for stop in stops)
