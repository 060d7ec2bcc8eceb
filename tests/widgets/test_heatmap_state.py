import gc
import json
import re
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mistic_lab import MisticRegressor
from mistic_lab.views.attribution import heatmap
from mistic_lab.widgets import AttributionHeatmap
from tests.explain import models
from tests.plots.results import attributions, messy_attributions


def test_a_model_is_asked_to_explain_the_rows():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    model = MisticRegressor(search="none", random_state=0).fit(X, X.a + X.b)
    view = AttributionHeatmap(model, X[:5], X.a[:5], selected_rows=np.array([4, 1]))
    pd.testing.assert_frame_equal(view.selection, X.iloc[[4, 1]])
    pd.testing.assert_frame_equal(
        view.selected_attributions, model.explain(X[:5]).to_frame().iloc[[4, 1]]
    )
    assert view.order == "target"
    with pytest.raises(TypeError, match="MisticRegressor without rows"):
        AttributionHeatmap(model)


@pytest.mark.parametrize(
    ("trait", "value", "message"),
    [
        ("selected_sample", 40, "from 0 to 39"),
        ("selected_rows", [1, 2.5], "not 2.5"),
        ("selected_feature", "e", "selected_feature is 'e'"),
        ("order", "target", "one of .'output', 'input', 'cluster'"),
        ("reference", "median", r"one of ..given.. here"),
        ("result", attributions(0), "not 0 rows"),
    ],
)
def test_a_refused_value_changes_nothing(trait, value, message):
    view = AttributionHeatmap(attributions(target=None))
    before = getattr(view, trait)
    with pytest.raises((ValueError, IndexError), match=message):
        setattr(view, trait, value)
    assert getattr(view, trait) is before


def test_too_large_a_result_is_refused(monkeypatch):
    monkeypatch.setattr(heatmap, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match="100 cells, not 40 rows of 4 features"):
        AttributionHeatmap(attributions())


def test_a_new_result_keeps_only_the_selection_that_still_applies():
    view = AttributionHeatmap(attributions(), selected_sample=3, selected_feature="b")
    view.result = attributions(names=("x", "y"))
    assert (view.selected_sample, view.selected_feature) == (3, None)
    view.result = attributions(row_labels=range(100, 140))
    assert view.selected_sample is None


def test_the_reference_switches_and_keeps_the_selection():
    model, X = models.patient_classifier()
    first = model.explain(X[:12], X[20:30], "shapley", target=X.smoker[:12])
    view = AttributionHeatmap(first, selected_sample=3, selected_feature="ward", order="cluster")
    for reference in ("population", "boundary", "median"):
        view.front.set_state({"reference": reference})
        np.testing.assert_allclose(view.result.values, model.explain(X[:12], reference).values)
        sent = view.front.get_state()
        assert sent["_data"]["features"][sent["selected_feature"]] == "ward"
        assert sent["_data"]["reference"] == view.result.reference_words
        assert (view.selected_sample, view.order, view.error) == (3, "cluster", "")
    view.reference = "background"
    assert view.result is first
    view.result = model.explain(X[:5], output="probability")
    assert (view.reference, view.front._references) == ("median", ["median", "boundary"])
    assert "The median stands in" in view.front._data["note"]
    assert AttributionHeatmap(model, X[:5], reference="boundary").result.reference == "boundary"
    assert view.offline()[1]["_references"] == []


def test_the_payload_names_stand_ins_doubts_and_log_axes():
    X, risk = models.patients()
    X["age"] = np.exp(X.age / 5)
    model, X = MisticRegressor(search="none").fit(X, risk), X[:30].astype({"pain": object})
    X.loc["p4", "pain"], X.loc["p6", "bmi"] = "new", 500
    with pytest.warns(UserWarning, match="new"):
        payload = heatmap.heatmap_payload(model.explain(X))
    checked = model.check(X).reset_index(drop=True)
    assert payload["doubts"] == {"4": checked.reason[4], "6": checked.reason[6]}
    assert payload["imputed"] == X.isna().to_numpy().sum()
    column = payload["features"].index
    assert payload["stand_ins"][column("ward")] == models.patients()[0].ward.mode()[0]
    assert payload["log_axes"][column("ward")] is None
    ticks = [at for at, _ in payload["log_axes"][column("age")]["ticks"]]
    assert X.age.min() <= ticks[0] and 30 * ticks[0] < ticks[-1] <= X.age.max()


def test_gaps_leave_the_state_valid_json_and_large_offsets_keep_their_digits():
    json.dumps(heatmap.heatmap_payload(messy_attributions()), allow_nan=False, default=len)
    inputs = 1e9 + np.arange(3.0)[:, None]
    payload = heatmap.heatmap_payload(attributions(3, ("a",), inputs=inputs))
    sent = np.frombuffer(payload["inputs"], "<f4").astype(float) + payload["offsets"]
    assert sent.tolist() == inputs[:, 0].tolist()


def test_the_payload_holds_what_the_browser_declares_and_reads():
    script = (Path(__file__).parents[2] / "js/src/heatmap/data.ts").read_text()
    body = re.search(r"interface Payload \{(.*?)\n\}", script, re.S)[1]
    declared = dict(re.findall(r"^  (\w+): (.*);", body, re.M))
    result = attributions(30, tuple("abcdefghijkl"))
    payload = heatmap.heatmap_payload(result)
    assert payload.keys() == declared.keys()
    for name, kind in declared.items():
        types = {"DataView": bytes, "string": str, "number": int | float}
        assert isinstance(payload[name], list if kind.endswith("[]") else types.get(kind, dict))

    # Each buffer is decoded as the typed array that the script names.
    kinds = re.findall(r"typed\((\w+)Array, data\.(\w+)\)", script)
    sent = {
        name: np.frombuffer(payload[name], kind.lower()).reshape(30, -1) for kind, name in kinds
    }
    values = result.to_frame()[payload["features"]].to_numpy()
    np.testing.assert_allclose(sent["values"], values, rtol=1e-6)
    np.testing.assert_allclose(sent["inputs"], result.inputs_frame()[payload["features"]], 1e-6)
    steps = np.take_along_axis(values, sent["leaders"], axis=1)
    np.testing.assert_allclose(np.abs(steps), -np.sort(-np.abs(values))[:, :8])
    np.testing.assert_allclose(np.diff(sent["levels"])[:, :8], steps)
    np.testing.assert_allclose(sent["levels"][:, [0, -1]].T, [result.base_values, result.outputs])
    assert payload["rest"] == ["4 other features"]


@pytest.mark.parametrize(("order", "red_on_top"), [("input", False), ("output", True)])
def test_pictures_follow_the_order(order, red_on_top):
    view = AttributionHeatmap(attributions(2, ("a",), values=[[-1], [1]]), order=order)
    assert (view.figure().axes[0].images[0].get_array()[0, 0] > 0) == red_on_top


def test_the_picture_holds_the_open_waterfall_and_dependence_plot():
    result = attributions(3, ("a", "b"), values=[[1, 2], [-4, 3], [0, 5]])
    axes = AttributionHeatmap(result, selected_sample=1, selected_feature="b").figure().axes
    (waterfall,) = (ax for ax in axes if ax.get_title() == "Row 1")
    (dependence,) = (ax for ax in axes if ax.get_xlabel() == "b")
    assert [bar.get_width() for bar in waterfall.patches] == [-4, 3]
    assert sorted(dependence.collections[0].get_offsets()[:, 1]) == [2, 3, 5]


def test_closed_widgets_are_freed():
    views = [AttributionHeatmap(attributions()) for _ in range(20)]
    alive = weakref.WeakSet(views)
    while views:
        views.pop().close()
    gc.collect()
    assert not alive
