"""Tables on which a careless recipe goes wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut

import mistic_lab as ml
from tests.estimators.samples import QUICK, plain


@pytest.mark.slow
def test_a_rare_outcome_is_learned_as_well_as_by_logistic_regression():
    gaps, risks = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(5600, 10))
        y = rng.random(len(X)) < expit(X[:, :3] @ [0.8, -0.7, 0.6] - 3.35)
        ours, peer = (
            model.fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
            for model in (ml.MisticClassifier(), LogisticRegression())
        )
        gaps.append(roc_auc_score(y[600:], peer) - roc_auc_score(y[600:], ours))
        risks.append(ours.mean() / y[:600].mean())
    assert np.mean(gaps) < 0.02
    np.testing.assert_allclose(risks, 1, atol=0.15)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("sentinel", [False, True])
@pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
def test_an_extreme_row_stays_on_its_side(seed, sentinel):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"glucose": rng.normal(5.5, 1, 300), "other": rng.normal(size=300)})
    y = X.glucose + rng.normal(0, 0.5, 300) > 5.5
    if sentinel:
        X.loc[y.idxmin(), "glucose"] = 999
    model = ml.MisticClassifier().fit(X, y)
    far = pd.DataFrame({"glucose": [9, 12, 20], "other": 0})
    assert model.predict_proba(far)[:, 1].min() > 0.75


def test_sites_that_differ_in_prevalence_do_not_flatten_the_probabilities():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(3), 250)
    y = rng.random(750) < np.array([0.45, 0.92, 0.7])[site]
    X = rng.normal(size=(750, 3)) + y[:, None]
    model = ml.MisticClassifier().fit(X, y, groups=site)
    truth = rng.random(4000) < y.mean()
    odds = logit(model.predict_proba(rng.normal(size=(4000, 3)) + truth[:, None])[:, 1:])
    assert LogisticRegression(C=1e6).fit(odds, truth).coef_.item() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("search", ["auto", "backward"])
def test_the_order_of_sparse_columns_changes_nothing(seed, search):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.poisson(0.15, (60, 80))).add_prefix("taxon ")
    X["twin"] = X["taxon 0"]
    y = X.iloc[:, :4].sum(axis=1) + rng.normal(0, 0.5, 60) > 0.5
    one, other = (ml.MisticClassifier(search=search).fit(T, y) for T in (X, X.iloc[:, ::-1]))
    assert one.selected_features_ == other.selected_features_
    np.testing.assert_allclose(one.decision_function(X), other.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_few_ordinary_rows_of_yes_and_no_are_called_novel(columns, seed):
    X = np.random.default_rng(seed).random((2200, columns)) < [0.5, 0.3, 0.6][:columns]
    flagged = ml.MisticNoveltyDetector(nu=0.1).fit(X[:200]).predict(X[200:]) == -1
    assert flagged.mean() < 0.14


@pytest.mark.parametrize("kernel", ["polynomial", "cosine", "linear", "sigmoid"])
def test_a_kernel_that_cannot_see_distance_is_refused_for_novelty(kernel):
    with pytest.raises(ValueError, match="cannot detect novelty"):
        ml.MisticNoveltyDetector(kernel=kernel).fit(plain()[0])


@pytest.mark.slow
def test_leave_one_out_pools_a_score_that_one_row_cannot_have():
    X, y = plain(40)
    model = ml.MisticClassifier(cv=LeaveOneOut(), scoring="matthews_corrcoef").fit(X, y)
    assert {"a", "b"} <= set(model.selected_features_)
    assert 0.6 < model.selection_score_ < 1


@pytest.mark.parametrize(
    "options", [{"scoring": "neg_brier_score"}, {"scoring": "recall", "positive": "ill"}]
)
def test_named_scorers_take_text_labels(options):
    X, y = plain()
    y ^= X.c > 1
    text = ml.MisticClassifier(search="none", **options, **QUICK).fit(
        X, y.map({True: "ill", False: "ok"})
    )
    flags = ml.MisticClassifier(search="none", scoring=options["scoring"], **QUICK).fit(X, y)
    assert text.selection_score_ == pytest.approx(flags.selection_score_)


def test_without_a_search_the_rank_still_follows_the_evidence():
    X = plain()[0]
    model = ml.MisticClassifier(search="none").fit(X, 2 * X.d + X.c > 0)
    assert model.selected_features_[:2] == ["d", "c"]
    assert model.set_num_features(2).feature_table_.selection_frequency.sum() == 2
    assert model.selection_score_ > 0.95


def test_a_few_noisy_sites_do_not_cut_the_panel_short():
    sizes = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        site = np.repeat(np.arange(3), [300, 120, 200])
        y = rng.random(620) < np.array([0.45, 0.95, 0.75])[site]
        X = rng.normal(size=(620, 12)) + y[:, None] * np.geomspace(0.8, 0.1, 12)
        sizes.append(len(ml.MisticClassifier().fit(X, y, groups=site).selected_features_))
    assert min(sizes) >= 5


def test_several_classes_are_as_confident_as_they_are_right():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=4900)
    X = rng.normal(size=(4900, 3)) + 1.3 * np.eye(3)[y]
    model = ml.MisticClassifier().fit(X[:900], y[:900])
    confidence = model.predict_proba(X[900:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[900:], y[900:]), abs=0.04)
