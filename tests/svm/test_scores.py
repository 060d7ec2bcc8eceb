import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from mistic_lab.rows import Rows
from mistic_lab.svm.calibration import fit_sigmoid_by_fold, fit_sigmoids
from mistic_lab.svm.folds import folds_within
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.scores import ClassScore, NoveltyScore, RegressionScore
from mistic_lab.svm.scoring import Trial
from mistic_lab.workbench.call import best_f1_cutoff

seeds = pytest.mark.parametrize("seed", range(5))


def noisy(seed, strength=1.0):
    rng = np.random.default_rng(seed)
    truth = rng.choice([-1.0, 1.0], 60, p=[0.7, 0.3])
    return truth, (strength * truth + rng.normal(size=(4, 60))).round(1)


def trial(truth, decision, probability=None):
    return Trial(truth[None], decision[:, None], probability, np.arange(len(truth)))


@seeds
def test_class_scores_match_scikit_learn_with_ties(seed):
    truth, decision = noisy(seed)
    probability = 1 / (1 + np.exp(-decision))
    found = ClassScore(0.3, 0.25)(trial(truth, decision, probability[:, None]))
    for k, values in enumerate(decision):
        auc, f1 = metrics.roc_auc_score(truth, values), metrics.f1_score(truth > 0, values > 0)
        brier = metrics.brier_score_loss(truth, probability[k])
        assert found["score"][k] == pytest.approx(
            0.75 * (0.3 * auc + 0.7 * f1) + 0.25 * (1 - brier)
        )


def test_regression_counts_a_negative_correlation_as_zero_and_keeps_the_true_rmse():
    truth = np.random.default_rng(0).normal(size=30)
    close = truth + np.sin(np.arange(30)) / 2
    found = RegressionScore(0.4)(trial(truth, np.array([close, -truth, 0 * truth + 5])))
    blend = 0.4 * np.corrcoef(truth, close)[0, 1] ** 2 + 0.6 * metrics.r2_score(truth, close)
    assert_allclose(found["score"], [blend, 0, 0], atol=1e-12)
    assert found["rmse"][1] == pytest.approx(metrics.root_mean_squared_error(truth, -truth))


def test_inliers_alone_are_scored_by_the_share_inside():
    found = NoveltyScore()(trial(np.ones(4), np.array([[1.0, 2, -1, 3]])))
    assert found["score"] == 0.75
    assert np.isnan(found["auc"])


@seeds
@pytest.mark.parametrize("strength", [0.5, 3, 30])
def test_sigmoids_minimise_platts_loss(seed, strength):
    truth, decision = noisy(seed, strength)
    above, below = (truth > 0).sum(), (truth < 0).sum()
    target = np.where(truth > 0, (above + 1) / (above + 2), 1 / (below + 2))

    def loss(pair, values):
        logit = pair[0] * values + pair[1]
        return (np.logaddexp(0, logit) - target * logit).sum()

    for values, *pair in zip(decision, *fit_sigmoids(decision, truth > 0), strict=True):
        assert loss(pair, values) <= minimize(loss, [0, 0], (values,)).fun + 1e-7


def test_a_sigmoid_never_turns_a_machine_upside_down():
    truth, decision = noisy(0, strength=-1)
    slopes, _ = fit_sigmoids(np.vstack([decision, np.zeros(60)]), truth > 0)
    assert (slopes > 0).all()


@seeds
def test_the_cutoff_has_the_best_f1_of_all(seed):
    truth, (values, *_) = noisy(seed)
    best = max(metrics.f1_score(truth > 0, values >= cut) for cut in values)
    cutoff = best_f1_cutoff(values, truth > 0)
    assert metrics.f1_score(truth > 0, values > cutoff) == pytest.approx(best)


def test_folds_within_keep_subjects_whole():
    subjects = np.arange(60) // 3
    rows = Rows(None, np.arange(60), targets=subjects[:, None] % 2 * 2.0 - 1, subjects=subjects)
    problem = Problem("classification", rows, None)
    folds = folds_within(problem, np.arange(6, 60), 5)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(6, 60))
    assert not any(set(subjects[fold.train]) & set(subjects[fold.test]) for fold in folds)


def test_a_slope_is_shrunk_on_few_rows_and_kept_on_many():
    def slopes(rows, seed):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=rows)
        ill = values + rng.logistic(size=rows) > 0
        plain = LogisticRegression(C=1e6).fit(values[:, None], ill).coef_.item()
        return fit_sigmoid_by_fold(values, ill, np.ones(rows), np.zeros(rows, int))[0], plain

    ours, plain = np.transpose([slopes(40, seed) for seed in range(60)])
    assert np.all(ours[plain > 0.1] < 0.95 * plain[plain > 0.1])
    # The true slope is 1.
    assert np.mean((ours - 1) ** 2) < np.mean((plain - 1) ** 2)
    assert_allclose(*slopes(5000, 0), rtol=0.01)
