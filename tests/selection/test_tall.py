"""Tall tables, with the limits lowered so that a few thousand rows count as one."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score

import mistic_lab as ml
from mistic_lab.estimators import defaults
from mistic_lab.selection.tall import training

pytestmark = pytest.mark.filterwarnings("ignore:Do not trust")


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(defaults, "EXACT_ROWS", 1000)
    monkeypatch.setattr(defaults, "SEARCH_ROWS", 300)
    monkeypatch.setattr(training, "CENTRES", 100)


def cohort(rows, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    log_odds = 1.5 * X[:, 0] + X[:, 1] * X[:, 2] + 0.4 * X[:, 3]
    return X, rng.random(rows) < expit(log_odds), log_odds


@pytest.mark.slow
def test_all_rows_find_the_product_and_the_weak_column_that_the_sample_cannot():
    (X, y, _), (new, truth, log_odds) = cohort(12_000, 40), cohort(8000, 40, seed=1)
    model = ml.MisticClassifier().fit(X, y)
    assert {0, 1, 2, 3} <= set(model.get_support(True)) and model.recipe_["search_rows"] < 320
    assert model.feature_table_.selection_frequency.isna().all()
    risk = model.predict_proba(new)[:, 1]
    assert roc_auc_score(truth, risk) > roc_auc_score(truth, log_odds) - 0.012
    assert np.abs(risk - expit(log_odds)).mean() < 0.06
    panel = model.selected_features_
    assert set(model.set_num_features(len(panel)).selected_features_) == set(panel)


@pytest.mark.slow
def test_limits_on_the_panel_hold_and_threads_change_nothing():
    X, y, _ = cohort(5000)
    one, other = (ml.MisticClassifier(max_features=3, keep=[7], n_jobs=n).fit(X, y) for n in (1, 3))
    assert len(one.selected_features_) <= 3 and one.get_support()[7]
    np.testing.assert_array_equal(one.decision_function(X), other.decision_function(X))


@pytest.mark.slow
def test_a_model_over_centres_explains_exactly_saves_and_reports(tmp_path):
    X, y, _ = cohort(2000, 4)
    X = pd.DataFrame(X, columns=list("abcd")).assign(d=np.where(X[:, 3] > 0, "high", "low"))
    model = ml.MisticClassifier(search="none", threshold={"sensitivity": 0.9}).fit(X, y)
    assert model.predictor_.has_centres and model.support_vectors_["rows"].min() >= 5
    assert model.predict(X)[y].mean() == pytest.approx(0.9, abs=0.03)
    result = model.explain(X[:5])
    total = result.values.sum(axis=1) + result.base_values
    np.testing.assert_allclose(total, model.decision_function(X[:5]), atol=1e-6)
    assert model.counterfactuals(X[:3]).found.all()
    model.save(tmp_path / "m")
    assert (ml.load(tmp_path / "m").predict_proba(X) == model.predict_proba(X)).all()
    assert "2,000 rows" in ml.report(model, X[:50], path=tmp_path / "r.html").read_text("utf-8")


@pytest.mark.slow
def test_regression_rare_classes_and_novelty():
    (X, _, signal), (new, _, truth) = cohort(3000, 5), cohort(3000, 5, seed=1)
    regressor = ml.MisticRegressor(scoring="r2").fit(X, 100 + 7 * signal)
    assert r2_score(100 + 7 * truth, regressor.predict(new)) > 0.97

    detector = ml.MisticNoveltyDetector().fit(X)
    assert (detector.predict(new) < 0).mean() == pytest.approx(0.1, abs=0.025)
    assert (detector.predict(new + 5) < 0).all()

    y = np.where(np.arange(3000) < 15, 2, X[:, 0] > 0)
    X[:15, 1] += 8
    assert ml.MisticClassifier().fit(X, y).predict(X[:15]).tolist() == [2] * 15


@pytest.mark.slow
def test_many_rows_of_few_subjects_give_no_confidence_in_noise():
    rng, subject = np.random.default_rng(0), np.arange(4000) // 50
    X = rng.normal(size=(80, 60))[subject] + rng.normal(0, 0.2, (4000, 60))
    model = ml.MisticClassifier().fit(X[:2000], subject[:2000] % 2, groups=subject[:2000])
    assert model.recipe_["per_fold"]
    assert (model.predict_proba(X[2000:]).max(axis=1) > 0.9).mean() < 0.02


def test_a_scorer_gets_positions_in_the_whole_table():
    X, y, _ = cohort(1200, 4)
    agreed = []

    def scorer(trial):
        agreed.append(abs(np.corrcoef(trial.truth[0], y[trial.rows])[0, 1]))
        return np.zeros(len(trial.decision))

    ml.MisticClassifier(search="none", scoring=scorer, grid={"C": 1}).fit(X, y)
    np.testing.assert_allclose(agreed, 1)


def test_a_stop_during_the_last_stage_leaves_the_old_model():
    X, y, _ = cohort(1200, 4)
    model = ml.MisticClassifier(search="none").fit(X[:100], y[:100])
    before = model.predictor_
    model.subscribe(lambda event: getattr(event, "stage", "") == "training" and model.stop())
    with pytest.raises(ml.Stopped):
        model.fit(X, y)
    assert model.predictor_ is before


def test_a_table_past_the_memory_limit_is_refused_before_it_is_read():
    X = np.broadcast_to(1.0, (2_000_000, 500))
    with pytest.raises(MemoryError, match=r"2,000,000 rows of 500 columns .* at most [\d,]+ rows"):
        ml.MisticClassifier(memory_limit=1).fit(X, np.arange(len(X)) % 2)


def test_a_stop_while_the_table_is_read_is_not_lost():
    X, y, _ = cohort(1200, 4)
    model = ml.MisticClassifier()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            model.stop()
            return X

    with pytest.raises(ml.Stopped):
        model.fit(Slow(), y)
    assert not model.busy and not model.history_
