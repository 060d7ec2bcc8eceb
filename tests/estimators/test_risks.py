"""A default model's probabilities follow the size of a risk, whatever the kind of column."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import mistic_lab as ml

pytestmark = pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")


def fit(X, y, **options):
    return ml.MisticClassifier(random_state=0, **options).fit(X, y)


@pytest.mark.parametrize("stages", [[1, 2, 3, 4], ["I", "II", "III", "IV"]])
def test_four_stages_get_their_own_risks(stages):
    risks, stage = np.array([0.05, 0.2, 0.6, 0.9]), np.arange(1000) % 4
    y = np.arange(1000) // 4 < 250 * risks[stage]
    order = np.random.default_rng(0).permutation(1000)
    model = fit(pd.DataFrame({"stage": np.array(stages)[stage[order]]}), y[order])
    found = model.predict_proba(pd.DataFrame({"stage": stages}))[:, 1]
    np.testing.assert_allclose(found, risks, atol=0.06)


@pytest.mark.parametrize("rows", [500, pytest.param(3999, marks=pytest.mark.slow), 4001])
def test_a_marker_keeps_its_effect_beside_a_strong_mutation(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"mutation": rng.integers(2, size=rows), "x": rng.normal(size=rows)})
    model = fit(X, rng.random(rows) < expit(-2 + 4 * X.mutation + 0.8 * X.x))
    corners = pd.DataFrame({"mutation": [0, 0, 1, 1], "x": [-1, 1, -1, 1]})
    slopes = np.diff(model.decision_function(corners).reshape(2, 2)) / 2
    np.testing.assert_allclose(slopes, 0.8, atol=0.3)
    assert model.explain(X.head(50)).to_frame()["x"].abs().mean() > 0.3


def test_two_yes_no_columns_rank_as_well_as_a_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5400, 2))
    y = rng.random(len(X)) < expit(X @ [2.2, 1.1] - 1.6)
    ours, theirs = (
        roc_auc_score(y[400:], model.decision_function(X[400:]))
        for model in (fit(X[:400], y[:400]), LogisticRegression().fit(X[:400], y[:400]))
    )
    assert ours > theirs - 0.005


@pytest.mark.parametrize("aim", ["specificity", "sensitivity"])
@pytest.mark.parametrize("seed", range(4))
def test_tied_scores_fall_on_the_safe_side_of_a_target(aim, seed):
    rng, y = np.random.default_rng(seed), np.arange(800) % 2 == 1
    shares = np.array([0.5, 0.3, 0.15, 0.05])
    grade = np.where(y, rng.choice(4, 800, p=shares[::-1]), rng.choice(4, 800, p=shares))
    model = fit(1.0 + grade[:, None], y, threshold={aim: 0.9})
    called = model.predict(1.0 + np.arange(4)[:, None])
    assert called.tolist() == [False, *[aim == "sensitivity"] * 2, True]


def test_wrong_labels_are_the_rows_at_the_bound():
    rng, y = np.random.default_rng(0), np.arange(200) % 2 == 1
    X = rng.normal(size=(200, 3)) + 3 * y[:, None]
    y[:6] = ~y[:6]
    support = fit(X, y).support_vectors_
    flagged = set(support.index[support["at_bound"]])
    assert flagged >= set(range(6)) and len(flagged) < 12
