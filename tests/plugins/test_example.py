"""The example package, really installed."""

import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import mistic_lab as ml
from mistic_lab import plugins
from mistic_lab.widgets import Lab
from tests.plugins.conftest import EXAMPLE

pytestmark = pytest.mark.usefixtures("example")

NAMES = {
    "kernel": "cauchy",
    "scorer": "hinge",
    "ranker": "correlation",
    "search": "halving",
    "explainer": "occlusion",
    "panel": "row_values",
}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 8)), columns=list("abcdefgh"))
y = X.c + X.f > 0
GAMMAS = [1e-7, 0.2]


def steps(model):
    return [event for event in model.history_ if isinstance(event, ml.StepCompleted)]


def svm_set(scorer="auc_f1", **options):
    splits = ml.cvSet(X, y)
    splits.classification(num_sets=3)
    return ml.svmSet(SVC(kernel="precomputed"), splits, scorer, **options)


@pytest.fixture(params=["entry point", "registered name", "object"])
def given(request):
    """Each kind's example, in one of the three ways to pass it."""
    if request.param == "entry point":
        return NAMES
    objects = {kind: plugins.get(kind, name) for kind, name in NAMES.items()}
    objects["kernel"] = objects["kernel"]()
    if request.param == "object":
        return objects
    for kind, plugin in objects.items():
        plugins.register(kind, "mine", plugin)
    return dict.fromkeys(NAMES, "mine")


def test_its_own_tests_pass():
    runpy.run_path(EXAMPLE / "tests" / "test_conformance.py")["test_the_plugins_conform"]()


def test_every_kind_works_from_the_estimator_to_a_lab(given):
    parts = {"kernel": given["kernel"], "ranker": given["ranker"], "search": given["search"]}
    model = ml.MisticClassifier(scoring=given["scorer"], **parts).fit(X, y)
    assert type(model.predictor_.machines[0].kernel.plugin).__name__ == "Cauchy"
    assert [step.num_features for step in steps(model)] == [8, 4, 2, 1]
    assert list(steps(model)[0].metrics) == ["score"]
    assert steps(model)[2].panel == ("c", "f")

    shares = model.explain(X, "median", given["explainer"]).to_frame()
    lost = model.decision_function(X) - model.decision_function(X.assign(c=X.c.median()))
    np.testing.assert_allclose(shares.c, lost, atol=1e-9)

    lab = Lab(model, X, y, panels={"heatmap": "attributions", "row": given["panel"]}, trace=False)
    lab.views["heatmap"].selected_sample = 5
    assert f"{X.c[5]:.6f}" in lab.views["row"].value
    lab.close()


def test_an_svmset_takes_a_scorer_and_a_ranker(given):
    model = svm_set(given["scorer"], kernel=given["kernel"])
    model.greedy_backward_selection([ml.paramSet({}, {})], feature_ranker=given["ranker"])
    rows = model.cv.test[0]
    margins = np.where(y[rows], 1, -1) * model.decision_function(X.iloc[rows], model_index=0)
    chosen = next(step for step in steps(model) if step.num_features == len(model.features))
    assert chosen.scores[0] == pytest.approx(1 - np.maximum(0, 1 - margins).mean(), abs=5e-3)

    ranks = sum(X.iloc[rows].corrwith(y).abs().rank() for rows in model.cv.train)
    assert ranks[steps(model)[1].removed[0]] == ranks.min()


def test_the_kernels_own_integrals_are_used_and_match_quadrature(monkeypatch):
    model = ml.MisticClassifier(kernel="cauchy", search="none").fit(X, y)
    with monkeypatch.context() as patch:
        patch.setattr("mistic_lab.explain.attribution.explainers.integrate", None)
        exact = model.explain(X, "median").values
    monkeypatch.delattr(type(model.predictor_.machines[0].kernel.plugin), "path_integrals")
    np.testing.assert_allclose(exact, model.explain(X, "median").values, atol=1e-7)


def check_lab(model):
    lab = Lab(model, X, y)
    assert not lab.errors
    assert {"attributions", "counterfactuals", "support_vectors", "row_values"} < set(lab.views)
    explorer = lab.views["counterfactuals"]
    before = explorer.prediction
    explorer.solve()
    assert explorer.prediction != before
    lab.close()


def test_the_kernel_gets_everything_through_an_estimator(tmp_path):
    model = ml.MisticClassifier(kernel="cauchy", grid={"gamma": GAMMAS}).fit(X, y)
    assert model.best_params_["gamma"] == 0.2
    assert sorted(model.selected_features_) == ["c", "f"]
    decision = model.decision_function(X)
    np.testing.assert_allclose(model.explain(X, "boundary").values.sum(axis=1), decision, atol=1e-6)
    moved = model.counterfactuals(X).to_frame()
    assert (model.predict(moved) != model.predict(X)).all()
    model.save(tmp_path / "model.mistic")
    np.testing.assert_array_equal(ml.load(tmp_path / "model.mistic").decision_function(X), decision)
    check_lab(model)


def test_the_kernel_gets_everything_through_an_svmset():
    model = svm_set(kernel="cauchy")
    model.greedy_backward_selection([ml.paramSet({"C": 4}, {"gamma": each}) for each in GAMMAS])
    assert model.parameters_.kernel == {"gamma": 0.2}
    assert model.features.tolist() == [2, 5]
    oracle = SVC(C=4, kernel=lambda A, B: 1 / (1 + 0.2 * ((A[:, None] - B) ** 2).sum(axis=2)))
    panel, decision = X[["c", "f"]].to_numpy(), model.decision_function(X)
    np.testing.assert_allclose(decision, oracle.fit(panel, y).decision_function(panel), atol=5e-3)
    shares = model.integrated_gradient(X, prediction_mode="unified")
    np.testing.assert_allclose(shares.sum(axis=1), decision, atol=1e-6)
    points = model.explain_counterfactuals(X, prediction_mode="unified").values[0]
    assert np.abs(model.decision_function(points)).max() < 1e-8
    check_lab(model)
