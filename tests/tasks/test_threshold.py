import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import clone

import mistic_lab as ml
from mistic_lab.tasks.quantiles import for_new_rows
from mistic_lab.tasks.threshold import boundary
from tests.estimators.samples import QUICK, clinic, plain


def fit(**options):
    return ml.MisticClassifier(**QUICK, **options).fit(*clinic())


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((0, 1), 1), ((-1, 1), 1), ((False, True), True), ((1, 2), None), (("no", "yes"), None)],
)
def test_the_positive_class_is_guessed_only_where_it_goes_without_saying(labels, positive):
    X, y = plain()
    model = ml.MisticClassifier(search="none", **QUICK).fit(X, np.array(labels)[y.astype(int)])
    assert model.positive_ == positive


def test_naming_the_positive_class_keeps_scikit_learns_conventions():
    X, named, unnamed = clinic()[0], fit(positive="disease"), fit()
    assert named.classes_.tolist() == ["disease", "healthy"] and named.predictor_.positive == 0
    np.testing.assert_array_equal(named.decision_function(X), unnamed.decision_function(X))


@pytest.mark.parametrize("positive", ["disease", "healthy"])
def test_a_threshold_moves_predictions_and_leaves_probabilities(positive):
    X, model = clinic()[0], fit(positive=positive)
    before, place = model.predict_proba(X), model.predictor_.positive
    model.set_threshold(0.9).set_threshold(0.2)
    np.testing.assert_allclose(model.predict_proba(X), before, atol=1e-12)
    assert ((model.predict(X) == positive) == (before[:, place] > 0.2)).all()
    toward = model.decision_function(X) * (1 if place else -1)
    np.testing.assert_allclose(toward, logit(before[:, place]) - logit(0.2), atol=1e-6)
    assert model.threshold_ == pytest.approx(0.2)
    assert model.set_num_features(2).threshold_ == pytest.approx(0.2) == clone(model).threshold
    assert model.set_threshold(None).threshold_ == 0.5


def test_counterfactuals_cross_the_moved_boundary():
    X, model = clinic()[0].dropna()[:8], fit(positive="disease", threshold=0.15)
    found = model.counterfactuals(X)
    solved = found.optimization_success[0]
    assert solved.any()
    moved = pd.DataFrame(found.values[0], columns=found.feature_names)[solved]
    risk = model.predict_proba(moved)[:, 0]
    assert ((risk > 0.15) != (model.predict(X)[solved] == "disease")).all()


def test_a_loaded_model_keeps_its_threshold_and_can_move_it(tmp_path):
    X, model = clinic()[0], fit(positive="disease", threshold={"sensitivity": 0.95})
    model.save(tmp_path / "m")
    loaded = ml.load(tmp_path / "m")
    assert (loaded.positive_, loaded.threshold_) == ("disease", model.threshold_)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for rule in ("youden", {"specificity": 0.9}):
        assert loaded.set_threshold(rule).threshold_ == model.set_threshold(rule).threshold_


@pytest.mark.parametrize("cases", [8, 30, 200])
def test_a_target_holds_for_new_cases_on_average_however_few_were_seen(cases):
    rng = np.random.default_rng(0)
    new, reached = rng.normal(size=4000), []
    for values in rng.normal(size=(300, cases)):
        quantiles = [None, for_new_rows(np.tile(values, 2), np.tile(np.arange(cases), 2))]
        reached.append((new > boundary({"sensitivity": 0.95}, quantiles, 1)).mean())
    assert np.mean(reached) == pytest.approx(0.95, abs=0.018)


def test_a_few_large_sites_count_for_more_than_a_few_cases():
    rng, reached = np.random.default_rng(0), []
    site, new = np.repeat(np.arange(3), 100), rng.normal(0, np.hypot(1, 0.4), 4000)
    for _ in range(200):
        quantiles = for_new_rows(rng.normal(size=300) + rng.normal(0, 0.4, 3)[site], site)
        reached.append((new > boundary({"sensitivity": 0.95}, [None, quantiles], 1)).mean())
    assert np.mean(reached) == pytest.approx(0.95, abs=0.015)


def test_youden_lies_midway_between_two_like_classes():
    values = np.random.default_rng(0).normal(size=50_000)
    quantiles = [for_new_rows(values + shift, np.arange(50_000)).tolist() for shift in (0, 3)]
    assert boundary("youden", quantiles, None) == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "ill"}, "positive must be one of 'disease', 'healthy'"),
        ({"threshold": 0.2}, "Name it with positive="),
        ({"threshold": 95, "positive": "disease"}, "strictly between 0 and 1"),
        ({"threshold": {"recall": 0.9}, "positive": "disease"}, "threshold must be"),
    ],
)
def test_faulty_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)


def test_a_refused_threshold_leaves_the_model_as_it_was():
    X = plain(90)[0]
    model = ml.MisticClassifier(search="none", **QUICK).fit(X, np.arange(90) % 3)
    with pytest.raises(ValueError, match="two classes"):
        model.set_threshold("youden")
    assert model.threshold is None and model.threshold_ is None
