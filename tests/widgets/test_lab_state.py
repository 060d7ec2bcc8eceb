import gc
import runpy
import weakref

import ipywidgets
import numpy as np
import pandas as pd
import pytest
import traitlets

import mistic_lab as ml
from mistic_lab.widgets import EvidenceView, Lab, SelectionTrace, SupportVectorView, panels
from tests.widgets.samples import GRID, MARKUP, classifier, ensemble, steps_of, table

X, y = table()
# ipywidgets 7 keeps them on the class.
_instances = vars(ipywidgets.widgets.widget).get("_instances")
_instances = ipywidgets.Widget.widgets if _instances is None else _instances
BUILT_IN = ["selection", *ml.plugins.names("panel")]


class Note(ipywidgets.Label):
    selected_sample = traitlets.Any()

    def __init__(self, model, X, y):
        super().__init__(str(len(model.selected_features_)))


@pytest.fixture(scope="module")
def model():
    return classifier().fit(X, y)


def awkward():
    rows, labels = table([MARKUP, "$a_$", "=1+1", "Decision value"], index=["twin"] * 80)
    rows.iloc[::9, 0] = np.nan
    rows["kind"] = pd.Categorical(np.where(rows["$a_$"] > 0, "$x_$", MARKUP))
    return classifier(search="none"), rows, np.where(labels == "sick", "$s_$", "_well")


CASES = {
    "awkward names": awkward,
    "arrays": lambda: (classifier(), X.to_numpy(), list(y)),
    "one feature": lambda: (classifier(), X[["a"]], y),
    "three classes": lambda: (classifier(), X, np.digitize(X["a"], [-0.5, 0.5])),
    "regression": lambda: (ml.MisticRegressor(random_state=0), X, 1e9 * X["a"]),
    "novelty": lambda: (ml.MisticNoveltyDetector(random_state=0), X, None),
    "svmSet": lambda: (ensemble(X, y), X, y),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_an_unfitted_model_runs_from_its_button_and_fills_every_panel(case):
    lab = Lab(*CASES[case]())
    assert list(lab.views) == ["selection"]
    trace = lab.views["selection"]
    trace._on_act(trace.scene["actions"][0])
    trace.wait()
    lab.selected_sample, lab.selected_rows = 9, np.arange(3)
    lab.selected_feature = lab.model.feature_table_.index[0]
    # There are no other rows to show a shift of, and these two have no nested score.
    absent = {"shift", "learning_curve"} if case in ("novelty", "svmSet") else {"shift"}
    assert list(lab.views) == [name for name in BUILT_IN if name not in absent]
    assert (lab.errors, lab.error) == ({}, "")
    assert lab.views["support_vectors"].selected_sample == 9 and len(lab.selection) == 3
    if case == "awkward names":
        assert lab._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")
    lab.close()


def test_a_feature_outside_the_panel_is_selected_only_where_it_exists(model):
    lab = Lab(model, X, y, selected_feature="a")
    assert lab.views["attributions"].selected_feature == "a"
    lab.views["evidence"].selected_feature = outside = model.feature_table_.index[-1]
    assert (lab.selected_feature, lab.views["attributions"].selected_feature) == (outside, None)
    lab.close()


def test_panels_come_by_name_or_as_objects_and_one_that_fails_spares_the_rest(scratch_registry):
    def broken(model, X, y):
        raise KeyError("no such assay")

    ml.plugins.register("panel", "note", Note)
    model = classifier().fit(X, y)
    lab = Lab(
        model, X, y, panels=[broken, "note", lambda *given: 3], trace=False, selected_sample=4
    )
    assert list(lab.views) == ["note"] and lab.views["note"].selected_sample == 4
    assert "no such assay" in lab.errors["broken"] and "not int" in lab.errors["<lambda>"]

    old = lab.views["note"]
    old.selected_sample = 6
    model.adopt(steps_of(model)[1])
    assert old.comm is None
    assert (lab.views["note"].value, lab.views["note"].selected_sample) == ("5", 6)
    assert "note" in Lab(model, X, y).views
    assert list(Lab(model, X, panels={"Mine": Note}).views) == ["selection", "Mine"]


def test_an_assessment_rebuilds_nothing():
    model = ensemble(X, y)
    model.tune_models(GRID)
    lab = Lab(model, X, y, panels="attributions")
    before = lab.views["attributions"]
    with model._channel.run("assess"):
        pass
    assert lab.views["attributions"] is before
    model.tune_models(GRID)
    assert lab.views["attributions"] is not before


def test_bad_arguments_leave_nothing_open(model):
    before = set(_instances), list(model._channel.subscriptions)
    with pytest.raises(ValueError, match="Unknown panel 'heat'"):
        Lab(model, X, y, panels=["heat"])
    with pytest.raises(ValueError, match="80 rows, but y has 5"):
        Lab(model, X, y[:5])
    with pytest.raises(traitlets.TraitError, match="0 to 79"):
        Lab(model, X, y, selected_sample=80)
    assert (set(_instances), model._channel.subscriptions) == before


@pytest.mark.slow
@pytest.mark.parametrize("kind", [SelectionTrace, EvidenceView, SupportVectorView, Lab])
def test_twenty_closed_widgets_leave_nothing_alive_or_subscribed(model, kind):
    before = set(_instances), list(model._channel.subscriptions)
    widgets = [kind(model) if kind is EvidenceView else kind(model, X, y) for _ in range(20)]
    parts = [weakref.ref(_instances[key]) for key in _instances.keys() - before[0]]
    while widgets:
        widgets.pop().close()
    gc.collect()
    assert (set(_instances), model._channel.subscriptions) == before
    assert len(parts) >= 20 and not [part() for part in parts if part() is not None]


@pytest.mark.usefixtures("scratch_registry")
def test_panels_registered_before_the_import_keep_their_names_and_follow_the_built_in_ones():
    ml.plugins._registry["panel"].clear()
    for name in ("note", "attributions"):
        ml.plugins.register("panel", name, Note)
    runpy.run_path(panels.__file__)
    assert ml.plugins.get("panel", "attributions") is Note
    assert ml.plugins.names("panel") == [*BUILT_IN[1:], "note"]


@pytest.mark.parametrize("view", [Lab, SupportVectorView])
def test_labels_in_another_order_are_refused(model, view):
    with pytest.raises(ValueError, match="y has the row labels of X in another order"):
        view(model, X, pd.Series(np.asarray(y), X.index)[::-1])
