"""The explorer's controls never undo one another."""

import numpy as np
import pandas as pd
import pytest

from mistic_lab.views.scales import Scale
from mistic_lab.widgets import CounterfactualExplorer, SupportVectorView
from tests.widgets.samples import classifier, click, table

X, y = table()


@pytest.fixture(scope="module")
def model():
    return classifier(positive="sick").fit(X, y).set_panel(["a", "b"])


def slider_of(view, name):
    return [feature["name"] for feature in view._answer["features"]].index(name)


@pytest.mark.parametrize("order", [1, -1])
def test_a_range_and_a_direction_both_hold(model, order):
    view = CounterfactualExplorer(model, X, selected_sample=int(np.argmax(X.a)))
    steps = [("end", {"upper": False, "value": 1.0}), ("direction", {"direction": "decrease"})]
    for action, arguments in steps[::order]:
        click(view, action, slider=slider_of(view, "a"), **arguments)
    assert view.bounds == {"a": (1.0, None, "decrease")}
    view.solve()
    assert view.result.found.all() and 1 <= view.point["a"] <= X.a.max()
    click(view, "direction", slider=slider_of(view, "a"), direction=None)
    assert view.bounds == {"a": (1.0, None)}


@pytest.mark.parametrize(("way", "sign"), [("decrease", -1), ("increase", 1)])
def test_python_keeps_to_a_range_and_a_direction_at_once(model, way, sign):
    result = model.counterfactuals(X, bounds={"a": (-0.5, 0.5, way)})
    after, found = result.to_frame().a, result.found
    assert found.sum() > 20 and not found[sign * X.a > 0.5].any()
    assert after[found].between(-0.5, 0.5).all() and (sign * (after - X.a) >= 0).all()


def test_locking_one_dummy_locks_its_set():
    site = pd.Series(np.digitize(X.a, [-0.5, 0.5])).map(dict(enumerate("pqr")))
    rows = pd.concat([X[["b"]], pd.get_dummies(site, prefix="site", dtype=int)], axis=1)
    view = CounterfactualExplorer(classifier(search="none").fit(rows, y), rows)
    own, other = f"site_{site[0]}", "site_p"
    move = {"row": 0, "step": None, "values": [[slider_of(view, other), 1]]}
    click(view, "move", **move)
    assert view.point[other] == 1 != view.point[own]
    click(view, "lock", slider=slider_of(view, other), locked=True)
    click(view, "move", **move)
    assert view.point.tolist() == rows.iloc[0].tolist() and not view.error
    assert sum(feature["locked"] for feature in view._scene["features"]) == 3
    click(view, "lock", slider=slider_of(view, own), locked=False)
    assert view.immutable == []


def test_a_probability_is_typed_in_percent(model):
    view = CounterfactualExplorer(model, X)
    click(view, "aim", state=0, number=0.5)
    assert view.target == {"sick": 0.005}


def test_steps_add_up_and_the_browser_never_meets_an_empty_view(model, monkeypatch):
    first, new_front = [], CounterfactualExplorer._new_front
    monkeypatch.setattr(
        CounterfactualExplorer, "_new_front", lambda own: first.append(own._scene) or new_front(own)
    )
    view = CounterfactualExplorer(model, X)
    assert first[0]["path"]
    for by in (-1, 1, 1, 1):
        click(view, "step", by=by)
    assert view.selected_sample == 3


def test_the_last_category_stays_allowed():
    rows = X.assign(site=np.where(X.a > 0, "north", "south"))
    view = CounterfactualExplorer(classifier(keep=["site"]).fit(rows, y), rows)
    click(view, "bound", slider=slider_of(view, "site"), allowed=[])
    assert view.error.startswith("One category must stay") and view.bounds == {}


def test_with_three_classes_two_probabilities_are_shown_and_one_is_the_predicted_one():
    model = classifier(search="none").fit(X, np.digitize(X.a, [-0.5, 0.5]))
    view, own = CounterfactualExplorer(model, X), model.predict(X)[0]
    for move in (view.reset, view.solve):
        move()
        here, expected = view._answer["here"], model.predict_proba(view.point.to_frame().T)[0]
        (rival,) = here["rival"]
        assert rival != own and view.prediction in (own, rival)
        assert here["probability"] + here["rivalProbability"] == pytest.approx(
            expected[[own, rival]], abs=1e-6
        )


@pytest.mark.parametrize("positive", ["sick", "well"])
def test_a_coefficient_points_along_the_axis_and_a_zero_is_zero(positive):
    rows = X.assign(dose=np.round(np.exp(2 * X.c), 1) * (X.d > 0), count=np.arange(80) % 7)
    model = classifier(positive=positive, keep=["dose", "count"]).fit(rows, y)
    points = SupportVectorView(model, rows, y)._points
    vector = points.vectors >= 0
    assert ((points.coefficients > 0) == (y == positive))[vector].all()
    for name in ("dose", "count"):
        assert (points.measures[name].numbers[rows[name] == 0] == 0).all()


@pytest.mark.parametrize("knee", [1e-4, 0.02, 0.5])
@pytest.mark.parametrize("most", [2.5, 8.0, 9.7, 95.0])
def test_a_log_like_axis_has_a_tick_near_its_top(knee, most):
    top = Scale(np.array([0.0, most]), knee=knee).log_ticks()[-1]
    assert top > 1 and most / 5 <= top <= most
