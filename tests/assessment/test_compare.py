import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import mistic_lab as ml
from tests.estimators.samples import QUICK, clinic, plain

FOLDS = {"cv": KFold(3), "baseline": False}


def classifier(**options):
    return ml.MisticClassifier(**{**QUICK, "search": "none", "n_jobs": 1, **options})


def test_columns_mean_the_same_model_on_those_columns():
    X, y = clinic()
    model = classifier(positive="disease", keep=["pain"], exclude=["age"])
    result = ml.assess(model, X, y, compare={"age": ["age", "smoker"]}, **FOLDS)
    alone = ml.assess(classifier(positive="disease"), X[["age", "smoker"]], y, **FOLDS)
    pd.testing.assert_frame_equal(result.compared.loc["age"], alone.metrics)
    ahead = result.comparison.loc["age"]
    pd.testing.assert_series_equal(ahead.estimate, result.metrics.estimate - alone.metrics.estimate)
    assert result.comparison.index.names == ["name", "metric"]


def test_resamples_are_paired_so_a_twin_differs_by_next_to_nothing():
    X, y = plain(300)
    X = X.drop(columns="b")
    result = ml.assess(classifier(), X, y, compare={"twin": classifier(), "c": "c"}, **FOLDS)
    lead, low, high = result.comparison.loc[("twin", "roc_auc")]
    own = result.metrics.loc["roc_auc"]
    assert lead == 0 and high - low < (own.high - own.low) / 3
    assert result.comparison.loc[("c", "roc_auc"), "low"] > 0.1


def test_a_bare_estimator_gets_the_folds_encoded_table_and_a_pipeline_the_raw_one():
    X, y = clinic()
    raw = make_pipeline(FunctionTransformer(lambda table: table[["age"]]), LogisticRegression())
    compare = {"raw": raw, "bare": LogisticRegression(), "no chances": LinearSVC()}
    result = ml.assess(classifier(positive="disease"), X, y, compare=compare, **FOLDS)
    expected = cross_val_predict(raw, X, y, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(result.rivals["raw"].probabilities, expected)
    encode = classifier().fit(X[40:], y[40:]).predictor_.encode
    bare = LogisticRegression().fit(encode(X[40:]), y[40:]).predict_proba(encode(X[:40]))
    np.testing.assert_allclose(result.rivals["bare"].probabilities[:40], bare, atol=1e-6)
    assert list(result.decision_curve()) == ["model", "raw", "bare", "treat all", "treat none"]
    assert "neg_brier_score" not in result.comparison.loc["no chances"].index


@pytest.mark.parametrize("positive", [False, True])
def test_rivals_are_held_to_the_same_sensitivity(positive):
    X, y = plain(600)
    model = classifier(positive=positive, threshold={"sensitivity": 0.95})
    compare = {"a": ["a"], "logistic": LogisticRegression()}
    result = ml.assess(
        model, X.assign(b=X.b + 2 * X.c).drop(columns="c"), y, compare=compare, **FOLDS
    )
    reached = result.compared.xs("sensitivity", level="metric").estimate.tolist()
    assert [*reached, result.metrics.estimate["sensitivity"]] == pytest.approx([0.95] * 3, abs=0.03)
    assert (result.folds.threshold < 0.4).all()


def test_regressors_and_detectors_have_rivals_too():
    X = plain(90)[0]
    y, ridge = X.a + X.b**2, make_pipeline(StandardScaler(), Ridge())
    result = ml.assess(ml.MisticRegressor(**QUICK), X, y, compare={"ridge": ridge}, **FOLDS)
    expected = r2_score(y, cross_val_predict(ridge, X, y, cv=KFold(3)))
    assert result.compared.estimate["ridge", "r2"] == pytest.approx(expected)
    with pytest.raises(TypeError, match="not for regression"):
        ml.assess(ml.MisticRegressor(), X, y, compare={"wrong": LogisticRegression()})
    odd, compare = np.arange(90) % 5 == 0, {"forest": IsolationForest(n_estimators=10)}
    detector = ml.MisticNoveltyDetector(cv=3, search="none")
    result = ml.assess(detector, X.add(4 * odd, axis=0), 1 - 2 * odd, compare=compare, **FOLDS)
    assert result.compared.estimate["forest", "roc_auc"] > 0.9


def test_a_pipelines_steps_run_inside_the_folds():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 500))).add_prefix("gene ")
    y, pipeline = np.arange(60) % 2, make_pipeline(SelectKBest(k=5), classifier())
    result = ml.assess(pipeline, X, y, **FOLDS)
    expected = cross_val_predict(pipeline, X, y, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(result.probabilities, expected)
    assert result.metrics.estimate["roc_auc"] < 0.7
    assert set(result.folds.panel[0]) <= set(X) and "SelectKBest(k=5)" in result.description
    assert "SelectKBest" in result.mismatch(clone(pipeline).fit(X, y)[-1])


def test_a_pipeline_may_clean_what_the_model_would_refuse_and_make_features():
    X, y = plain()
    X["a"] = X.a.astype(object).where(np.arange(80) % 9 > 0, "ND")
    clean = FunctionTransformer(lambda table: table.replace("ND", 0).astype(float))
    pipeline = make_pipeline(clean, PCA(2).set_output(transform="pandas"), classifier())
    result = ml.assess(pipeline, X, y, cv=2)
    assert set(result.stability.index) == {"pca0", "pca1"} and result.baseline is not None


@pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
def test_a_row_counter_gives_no_pipeline_the_target():
    X, y = plain()[0].assign(row=np.arange(80)), np.arange(80) >= 40
    compare = {"raw": make_pipeline(StandardScaler(), LogisticRegression())}
    result = ml.assess(classifier(), X, y, compare=compare, baseline=False)
    assert result.compared.estimate["raw", "roc_auc"] < 0.75
