import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.trace.curves import read_curves
from mistic_lab.views.trace.drawing import trace_chart
from mistic_lab.widgets import SelectionTrace

pytestmark = pytest.mark.filterwarnings("ignore:.*by batch:mistic_lab.TableWarning")
QUICK = {"search": "ridge", "max_features": 4}


def noise(rows=150, columns=40, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def beyond(model):
    return set(model.significance().query("beyond_chance").index)


@pytest.mark.parametrize("task", ["two", "three", "quantity", "survival"])
def test_planted_features_are_beyond_chance_and_the_others_not(task):
    X, rng = noise(300)
    X["kind"] = rng.choice(list("abcd"), len(X))
    signal = X.x0 + 2 * (X.kind == "a") + rng.normal(0, 0.8, len(X))
    times = pd.DataFrame({"time": np.exp(-signal), "event": rng.random(len(X)) < 0.8})
    kind, y = {
        "two": (ml.MisticClassifier, signal > 0.5),
        "three": (ml.MisticClassifier, pd.qcut(signal, 3, labels=False)),
        "quantity": (ml.MisticRegressor, signal),
        "survival": (ml.MisticSurvival, times),
    }[task]
    model = kind(**QUICK).fit(X, y).set_num_features(4)
    assert model.significance().index.tolist() == model.selected_features_
    assert beyond(model) == {"x0", "kind"}


def test_the_first_p_value_is_that_of_the_largest_correlation_among_all_columns():
    X, rng = noise(60, 25)
    y = 0.15 * X.x0 + rng.normal(size=60)
    model = ml.MisticRegressor(scaling="standard", **QUICK).fit(X, y)
    Z = ((X - X.mean()) / X.std()).to_numpy()
    best = [np.abs(rng.permutation(y) @ Z).max() for _ in range(4000)]
    brute_force = np.mean(best >= np.abs(y @ Z).max())
    assert 0.02 < brute_force < 0.9
    assert model.significance()["p_value"].iloc[0] == pytest.approx(brute_force, abs=0.06)


@pytest.mark.parametrize("design", ["groups", "batches"])
def test_what_subjects_or_batches_share_is_not_beyond_chance(design):
    alarms = {True: 0, False: 0}
    for seed in range(10):
        X, rng = noise(120, 20, seed)
        sets = np.arange(120) % (24 if design == "groups" else 2)
        X += 2 * rng.normal(size=(24, 20))[sets]
        y = rng.random(120) < np.where(sets % 2, 0.8, 0.2) if design == "batches" else sets % 2
        for told in alarms:
            options = {design: sets} if told else {"groups": False}
            alarms[told] += bool(beyond(ml.MisticClassifier(**QUICK).fit(X, y, **options)))
    assert alarms[True] <= 2 and alarms[False] >= 8


def test_a_proxy_of_a_forced_feature_adds_nothing():
    X, rng = noise(300, 6)
    X["proxy"] = X.x0 + rng.normal(0, 0.5, len(X))
    model = ml.MisticRegressor(keep=["x0"]).fit(X, X.x0 + rng.normal(size=len(X)))
    table = model.set_panel(["x0", "proxy"]).significance()
    assert table.loc["x0", "note"] == "not tested: forced in"
    assert table.loc["proxy", "p_value"] > 0.05


def test_an_interaction_is_never_called_noise():
    X, _ = noise(300, 8)
    table = ml.MisticClassifier().fit(X, X.x0 * X.x1 + 0.5 * X.x2 > 0).significance()
    pair = table.loc[["x0", "x1"]]
    assert (pair["beyond_chance"] | pair["note"].str.contains("interaction")).all()
    assert pair["note"].str.contains("not ruled out.*assess the model with and without").any()
    assert not (pair["p_value"] > 0.05).any() and table.loc["x2", "beyond_chance"]


def test_saved_and_compact_models_keep_their_p_values(tmp_path):
    X, rng = noise(columns=6)
    model = ml.MisticClassifier(**QUICK).fit(X, X.x0 > rng.normal(size=len(X)))
    model.compact().save(tmp_path / "model.mistic")
    pd.testing.assert_frame_equal(
        ml.load(tmp_path / "model.mistic").significance(), model.significance()
    )
    with pytest.raises(ValueError, match="no p-values"):
        ml.MisticNoveltyDetector().fit(X).significance()


def test_a_frequency_on_noise_stands_beside_what_chance_gives():
    above = 0
    for seed in range(4):
        X, _ = noise(80, 150, seed)
        model, y = ml.MisticClassifier(search="ridge"), np.arange(80) % 2
        for table in (
            ml.assess(model, X, y, baseline=False).stability,
            model.fit(X, y).feature_table_,
        ):
            above += (table["selection_frequency"] > table["chance_frequency"]).any()
    assert above <= 2
    assert evidence_bars(table, table.head())["selection_frequency"].note.startswith("(chance")


def test_the_trace_shows_chance_on_request():
    X, rng = noise(100, 10)
    model = ml.MisticClassifier(**QUICK).fit(X, X.x0 > rng.normal(0, 0.5, len(X)))
    panel, trace = model.selected_features_, SelectionTrace(model)
    assert trace.scene["shuffleable"] and "Last feature beyond chance" in str(trace.scene["chart"])
    trace.show_chance()
    band = trace.wait()
    trace.close()
    assert (band["low"] < 0.5).all() and band["high"].between(0.52, model.selection_score_).all()
    (curve,) = read_curves(model.history_)
    assert curve.held and model.selected_features_ == panel
    assert trace_chart(curve).lines[0].high.tolist() == band["high"].tolist()
