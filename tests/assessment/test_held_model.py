"""Scores are of the model that the user holds, and training rows are never a validation."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mistic_lab as ml
from mistic_lab.assessment.provenance import key_of
from mistic_lab.widgets import Lab, PerformanceView
from mistic_lab.widgets.actions import FitArguments, estimator_offer

pytestmark = pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
FAST = {"cv": 2, "baseline": False}


def classifier(**options):
    return ml.MisticClassifier(**{"cv": 2, "max_features": 4, **options})


def table(seed, rows=100, effect=0.9):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.5
    X = rng.normal(size=(rows, 10)) + effect * y[:, None] * (np.arange(10) < 4)
    return pd.DataFrame(X, columns=list("abcdefghij")), pd.Series(y)


def visits(seed):
    X, y = table(seed, 40, effect=0)
    who = np.arange(40).repeat(3)
    noise = np.random.default_rng(seed).normal(0, 0.05, (120, 10))
    return X.iloc[who].reset_index(drop=True) + noise, y[who].reset_index(drop=True), who


X, y = table(0)
X_new, y_new = table(1)


@pytest.fixture(scope="module")
def model():
    return classifier().fit(X, y)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda rows: rows,
        lambda rows: rows.reset_index(drop=True),
        lambda rows: rows.rename(lambda label: f"sample {label}"),
        lambda rows: rows.to_numpy(),
        lambda rows: rows.astype("float32").iloc[:, ::-1],
        lambda rows: rows.astype(str),
        lambda rows: pd.read_csv(StringIO(rows.to_csv(index=False))),
    ],
)
def test_training_rows_are_never_called_a_validation(model, disguise):
    some = ml.validate(model, disguise(X[40:]), y[40:].to_numpy())
    assert some.kind == "Training" and "optimistic" in some.description
    mixed = ml.validate(model, disguise(pd.concat([X[:15], X_new])), [*y[:15], *y_new])
    assert mixed.kind == "Partly training" and "trained on 15 of them" in mixed.description
    assert ml.validate(model, disguise(X_new), y_new.to_numpy()).kind == "Validation"


def test_one_stray_twin_casts_no_doubt_on_a_cohort(model):
    rows = pd.concat([X_new, X[:1]], ignore_index=True)
    assert ml.validate(model, rows, [*y_new, y[0]]).kind == "Validation"


def test_a_loaded_model_says_that_it_cannot_tell(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = ml.load(tmp_path / "m")
    assert "cannot tell" in ml.validate(loaded, X_new, y_new).description
    assert ml.validate(loaded, X[:60], y[:60]).kind != "Validation"


def test_assess_takes_over_a_models_groups_batches_and_weights_in_any_order():
    rows, labels, who = visits(2)
    design = {"groups": who, "batches": who % 2, "sample_weight": 1 + who % 3}
    model = classifier().fit(rows, labels, **design)
    order = np.random.default_rng(0).permutation(120)
    spelled = {name: values[order] for name, values in design.items()}
    rows, labels = rows.iloc[order], labels[order]
    found = ml.assess(model, rows, labels, **FAST)
    expected = ml.assess(clone(model), rows, labels, **spelled, **FAST)
    pd.testing.assert_frame_equal(found.metrics, expected.metrics, rtol=1e-5)
    assert found.key == key_of(model) and not found.mismatch(model)
    without = ml.assess(model, rows, labels, False, **FAST)
    assert without.key != key_of(model) and "groups" in without.mismatch(model)
    with pytest.raises(ValueError, match="groups=False"):
        ml.assess(model, np.exp(rows), labels, **FAST)


def test_a_model_of_subjects_is_validated_on_subjects(tmp_path):
    rows, labels, who = visits(2)
    model = classifier().fit(rows.assign(who=who), labels, "who")
    model.save(tmp_path / "m")
    rows, labels, who = visits(3)
    for each in (model, ml.load(tmp_path / "m")):
        assert ml.validate(each, rows.assign(who=who + 50), labels).num_groups == 40
        assert ml.validate(each, rows, labels, False).num_groups is None
        with pytest.raises(ValueError, match=r"no column 'who'.*groups=False"):
            ml.validate(each, rows, labels)
    with pytest.raises(ValueError, match="groups=False"):
        estimator_offer(model, FitArguments(rows, labels)).calls["Validate"]()
    sites = classifier().fit(X, y, np.arange(100) % 4)
    assert ml.validate(sites, X_new, y_new).num_groups is None


def by_hand(edit, X=X, y=y):
    """The mean AUC of two folds' models after an edit, by the public calls alone."""
    areas, pairs = [], []
    for train, test in KFold(2).split(X):
        own = edit(classifier().fit(X.iloc[train], y[train]))
        areas.append(roc_auc_score(y[test], own.decision_function(X.iloc[test])))
        pairs.append(y[test].sum() * (~y[test]).sum())
    return np.average(areas, weights=pairs)


def test_a_resized_model_is_assessed_at_its_size():
    model = classifier().fit(X, y).set_num_features(1)
    found = ml.assess(model, X, y, cv=KFold(2), baseline=False)
    expected = by_hand(lambda own: own.set_num_features(1))
    assert found.metrics.estimate["roc_auc"] == pytest.approx(expected)
    assert set(found.folds.num_features) == {1} and not found.mismatch(model)
    assert "by hand" in found.mismatch(model.fit(X, y))


@pytest.mark.parametrize("cherry_picked", [False, True])
def test_a_panel_set_by_hand_gets_the_lower_of_its_own_score_and_the_searchs(cherry_picked):
    X, y = table(0)
    panel = ["i", "j"]
    if cherry_picked:
        X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 150))).add_prefix("n")
        panel = X.corrwith(y).abs().nlargest(4).index.tolist()
    model, heard = classifier().fit(X, y).set_panel(panel), []
    model.subscribe(heard.append)
    found = ml.assess(model, X, y, cv=KFold(2), baseline=False)
    own = by_hand(lambda each: each.set_panel(panel), X, y)
    searched = by_hand(lambda each: each.set_num_features(len(panel)), X, y)
    assert (searched < own) == cherry_picked
    assert found.metrics.estimate["roc_auc"] == pytest.approx(min(own, searched))
    assert f"scores of {'that panel' if own < searched else 'the search'}" in found.description
    for shown in (repr(found), found._repr_html_().partition("</b>")[0]):
        assert (f"Your own panel scores {own:.3f}" in shown) == cherry_picked
    folds = [event.score for event in heard if isinstance(event, ml.FoldCompleted)]
    assert folds == found.folds.score.tolist() and found.key == key_of(model)


def test_a_panel_fixed_beforehand_is_scored_as_it_is():
    model = classifier(keep=list("abcd")).fit(X, y)
    found = ml.assess(model, X, y, **FAST)
    assert {frozenset(panel) for panel in found.folds.panel} == {frozenset("abcd")}
    assert "by hand" not in found.description


@pytest.mark.parametrize("fitted", [True, False])
def test_a_threshold_adopted_by_eye_is_said_to_have_seen_the_rows(fitted):
    model = classifier().fit(X, y) if fitted else classifier()
    PerformanceView(ml.assess(model, X, y, **FAST), threshold=0.3).adopt()
    words = ml.assess(model, X, y, **FAST).description
    assert "fixed after seeing these rows" in words and "choice of threshold" not in words
    words = ml.assess(clone(model), X, y, **FAST).description
    assert "after seeing" not in words and "choice of threshold" not in words


@pytest.mark.parametrize("pos_label", [None, False])
def test_a_rival_keeps_its_own_threshold_for_whole_groups(model, pos_label):
    rival = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label=pos_label)
    rival.fit(X, y)
    found = ml.validate(model, X_new, y_new, np.arange(100), unit="group", compare={"r": rival})
    assert found.compared.estimate["r", "sensitivity"] == rival.predict(X_new[y_new]).mean()


@pytest.mark.parametrize("frozen", [True, False])
def test_a_recalibrated_model_can_be_validated(model, frozen):
    wrapper = CalibratedClassifierCV(FrozenEstimator(model) if frozen else classifier(), cv=2)
    found = ml.validate(wrapper.fit(X, y), X_new, y_new)
    np.testing.assert_allclose(found.probabilities, wrapper.predict_proba(X_new))
    assert found.kind == "Validation" and ml.validate(wrapper, X[:60], y[:60]).kind == "Training"
    with pytest.raises(ValueError, match="another fitted model"):
        found.mismatch(model)


@pytest.mark.slow
def test_the_lab_keeps_a_models_batches_and_weights_and_measures_its_curve():
    design = {"batches": np.arange(100) % 2, "sample_weight": np.where(y, 1, 4)}
    model = classifier().fit(X, y, **design).set_num_features(2)
    lab = Lab(model, X, y, panels=["learning_curve"])
    trace = lab.views["selection"]
    lab.assessment = found = trace.buttons.call("Assess")()
    assert found.by_batch is not None and found.key == key_of(model)
    view = lab.views["learning_curve"]
    view.measure()
    assert view.wait().table.estimate[100] == found.metrics.estimate["roc_auc"]
    assert view.snapshot() and not (view.stale or view.progress)
    again = {"X": X, "y": y, **design}
    exec(lab.code, again)
    assert again["model"].predictor_.stamp == model.predictor_.stamp
    pd.testing.assert_frame_equal(again["curve"].table, view.curve.table)
    trace.buttons.call("Fit")()
    assert model.fitted_.training.rows.weights is not None and "by hand" in view.stale


@pytest.mark.slow
def test_a_report_takes_a_pipeline_and_keeps_its_batches_and_weights(tmp_path):
    plate, weights = np.where(np.arange(100) % 2, "p1", "p2"), np.where(y, 1, 4)
    pipeline = make_pipeline(StandardScaler(), classifier())
    pipeline.fit(X, y, misticclassifier__batches=plate, misticclassifier__sample_weight=weights)
    nested = ml.assess(pipeline, X, y, **FAST)
    curve = ml.learning_curve(pipeline, X, y, cv=2)
    path = ml.report(
        pipeline, X, y, tmp_path / "r.html", nested, learning_curve=curve, exports=tmp_path
    )
    page = path.read_text("utf-8")
    assert "first passes through StandardScaler" in page and "may not be" not in page
    scores = pd.read_csv(tmp_path / "performance.csv", index_col=[0, 1]).estimate
    own = ml.validate(pipeline, X, y, batches=plate, sample_weight=weights).metrics.estimate
    assert scores["Training"].tolist() == pytest.approx(own.tolist(), nan_ok=True)
    assert set(pd.read_csv(tmp_path / "subgroups.csv").subgroup) == {"p1", "p2"}
    assert pd.read_csv(tmp_path / "learning_curve.csv").projected.sum() == 3
