import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mistic_lab import MisticClassifier, MisticNoveltyDetector, MisticRegressor, MisticSurvival
from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.runs import Run
from mistic_lab.svm.dual import Chain
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.scores import auc, f1
from mistic_lab.tasks import CLASSIFICATION


def population(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    risk = expit(-3.5 + 1.2 * X.a + 0.8 * X.b)
    return X, (rng.random(rows) < risk) * 1, risk


def case_control(rows):
    """Every case and a tenth of the others, with the weights that undo that."""
    X, y, _ = population(rows)
    kept = (y == 1) | (np.random.default_rng(1).random(rows) < 0.1)
    return X[kept], y[kept], np.where(y[kept] == 1, 1.0, 10.0)


@pytest.mark.parametrize("rows", [6000, 36_000], ids=["exact", "reduced"])
def test_oversampled_cases_weighted_back_give_the_populations_risks(rows):
    X, y, weights = case_control(rows)
    model = MisticClassifier(threshold={"specificity": 0.9}).fit(X, y, sample_weight=weights)
    new, truth, risk = population(20_000, 5)
    predicted = model.predict_proba(new)[:, 1]
    assert predicted.mean() == pytest.approx(risk.mean(), abs=0.008)
    assert np.abs(predicted - risk).mean() < 0.015
    assert (model.predict(new)[truth == 0] == 0).mean() == pytest.approx(0.9, abs=0.03)
    # The sample's own median of a is near 0.45.
    assert abs(model.predictor_.space.features[0].typical) < 0.15
    base = model.explain(new.head(1)).base_values
    assert base == pytest.approx(model.decision_function(new).mean(), abs=0.25)


def targets(X):
    return {
        MisticClassifier: (X.a + X.c > 0) * 1,
        MisticRegressor: X.a + X.c**2,
        MisticNoveltyDetector: pd.Series(1, X.index),
    }


@pytest.mark.parametrize("kind", [MisticClassifier, MisticRegressor, MisticNoveltyDetector])
def test_only_ratios_matter_and_a_weight_of_zero_has_no_say(kind):
    X = population(90)[0]
    y, weights = targets(X)[kind], np.random.default_rng(0).uniform(0.2, 3, 90)

    def outputs(rows=slice(None), **options):
        model = kind().fit(X[rows], y[rows], **options)
        return getattr(model, "decision_function", model.predict)(X)

    assert np.array_equal(outputs(sample_weight=np.full(90, 7)), outputs())
    weighted = outputs(sample_weight=weights)
    assert np.allclose(outputs(sample_weight=1e6 * weights), weighted)
    assert not np.allclose(weighted, outputs())
    assert np.array_equal(outputs(sample_weight=np.arange(90) < 70), outputs(slice(70)))


@pytest.mark.parametrize("search", ["ridge", "backward"])
def test_both_paths_follow_the_rows_that_weigh(search):
    X = population(400)[0]
    first = np.arange(400) < 200
    y = np.where(first, X.a > 0, X.b > 0)
    model = MisticClassifier(search=search, max_features=1)
    assert model.fit(X, y, sample_weight=1 + 20 * first).selected_features_ == ["a"]
    assert model.fit(X, y, sample_weight=21 - 20 * first).selected_features_ == ["b"]


def test_the_weighted_solver_and_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, 3)), rng.uniform(0.1, 4, 80)
    y = np.sign(X[:, 0] + rng.normal(size=80))
    rows = Rows(X, np.arange(80), y, y[:, None], weights=weights)
    problem = Problem(CLASSIFICATION, rows, get_kernel("linear"), {"tol": 1e-6})
    chain = Chain(problem, np.arange(80), 0, [{"C": 1.0, "rounding": 0.0}], 0)
    ours = chain.solve((X @ X.T).astype(np.float32), Run().stop_flag).decisions
    theirs = SVC(kernel="linear", tol=1e-8).fit(X, y, sample_weight=weights / weights.mean())
    assert np.allclose(ours[0], theirs.decision_function(X), atol=1e-3)
    tied = ours.round()
    assert np.isclose(auc(tied, y > 0, weights), roc_auc_score(y, tied[0], sample_weight=weights))
    assert np.isclose(f1(tied, y > 0, weights), f1_score(y > 0, tied[0] > 0, sample_weight=weights))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([-1.0, *[1.0] * 59], "negative in 1 row"),
        ([None, *[1.0] * 59], "missing"),
        (["heavy", *[1.0] * 59], "not a number"),
        ([np.inf, *[1.0] * 59], "infinite"),
        (np.zeros(60), "zero in every row"),
        (np.ones(59), "sample_weight has 59"),
        (pd.Series(np.arange(60.0))[::-1], "sample_weight has the row labels"),
    ],
)
def test_faulty_weights_are_refused(weights, cause):
    X = population(60)[0]
    with pytest.raises(ValueError, match=cause):
        MisticClassifier().fit(X, X.a > 0, sample_weight=weights)


def test_a_target_that_weights_of_zero_leave_constant_is_blamed_on_them():
    X = population(60)[0]
    ill = X.a > 0
    followed = pd.DataFrame({"time": np.arange(1, 61), "event": ill})
    for model, y in [
        (MisticClassifier(), ill),
        (MisticRegressor(), X.a.clip(0)),
        (MisticSurvival(), followed),
    ]:
        with pytest.raises(ValueError, match=f"{ill.sum()} rows whose sample_weight is 0"):
            model.fit(X, y, sample_weight=1.0 * ~ill)


def test_a_column_of_weights_is_no_feature():
    X, y, weights = case_control(1500)
    X = X.assign(w=weights)
    for given in ("w", X.w, weights):
        model = MisticClassifier(max_features=2).fit(X, y, sample_weight=given)
        assert model.ignored_features_ == {"w": "same as sample_weight"}


def test_weights_arrive_by_scikit_learns_routing():
    X, y, weights = case_control(1500)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = make_pipeline(scaler, MisticClassifier(scoring="roc_auc", max_features=2))
        model.fit(X, y, sample_weight=weights)
    assert model.predict_proba(X)[:, 1] @ weights / weights.sum() < 0.1
