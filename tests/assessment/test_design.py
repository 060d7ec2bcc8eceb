"""Sampling weights, batches and a given prevalence, in assess and validate."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mistic_lab as ml
from mistic_lab.views import performance
from mistic_lab.views.assessment import calibration_curves

pytestmark = pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
QUICK = {"search": "none", "cv": 2}


def population(rows, seed, offset=-3.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return X, rng.random(rows) < expit(offset + 1.5 * X.a + X.b)


def oversampled(rows, seed):
    """Every case, and a tenth of the controls."""
    X, y = population(rows, seed)
    kept = y | (np.random.default_rng(seed + 1).random(rows) < 0.1)
    return X[kept], y[kept], np.where(y[kept], 1, 10)


def plates(seed=0, rows=200):
    """Noise with a batch effect. One plate has 80% cases, and the other 20%."""
    plate = np.repeat(["p1", "p2"], rows // 2)
    y = (np.arange(rows) % 5 > 0) == (plate == "p1")
    X = np.random.default_rng(seed).normal(size=(rows, 6)) + 3 * (plate == "p1")[:, None]
    return pd.DataFrame(X).add_prefix("x"), y, plate


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(threshold=0.2, **QUICK).fit(*population(500, 0))


def test_whole_weights_give_the_estimates_and_curves_of_repeated_rows(model):
    X, y = population(150, 1, offset=-1)
    weights = np.random.default_rng(0).integers(0, 4, 150)
    again = np.arange(150).repeat(weights)
    weighted = ml.validate(model, X, y, sample_weight=7.5 * weights)
    repeated = ml.validate(model, X.iloc[again], y.iloc[again], again)
    np.testing.assert_allclose(weighted.metrics.estimate, repeated.metrics.estimate, rtol=1e-5)
    np.testing.assert_allclose(weighted.decision_curve(), repeated.decision_curve(), atol=1e-5)
    false, true = weighted.roc_curve()
    assert np.trapezoid(true, false) == pytest.approx(repeated.metrics.estimate["roc_auc"])
    assert weighted.num_rows == np.count_nonzero(weights) and "weights" in weighted.description
    equal = ml.validate(model, X, y, sample_weight=np.full(150, 3))
    pd.testing.assert_frame_equal(equal.metrics, ml.validate(model, X, y).metrics)


def test_weighted_intervals_hold_the_populations_values(model):
    truth = ml.validate(model, *population(40_000, 99)).metrics.estimate
    found = []
    for seed in range(0, 40, 2):
        X, y, weights = oversampled(1500, 100 + seed)
        found.append(ml.validate(model, X, y, sample_weight=weights).metrics)
    inside = [(own.low <= truth) & (truth <= own.high) for own in found]
    assert np.mean(inside) > 0.88
    means = sum(own.estimate for own in found) / len(found)
    assert means["precision"] == pytest.approx(truth["precision"], abs=0.04)


def test_an_oversampled_study_assesses_as_its_population_and_so_do_its_rivals():
    X, y, weights = oversampled(3000, 5)
    rivals = {
        "bare": LogisticRegression(),
        "piped": make_pipeline(StandardScaler(), LogisticRegression()),
        "one": ["a"],
        "deaf": KNeighborsClassifier(),
    }
    found = ml.assess(
        ml.MisticClassifier(**QUICK), X, y, sample_weight=weights, compare=rivals, cv=2
    )
    levels = found.compared.estimate.xs("calibration_intercept", level="metric")
    assert abs(found.metrics.estimate["calibration_intercept"]) < 0.3
    assert levels.drop("deaf").abs().max() < 0.3 and levels["deaf"] < -1
    assert "without the weights" in found.rival_words["deaf"]
    (curve, *_) = calibration_curves(found)
    assert np.abs(curve.x - curve.y).mean() < 0.08


def test_a_given_prevalence_moves_predictive_values_and_net_benefit_alone(model):
    X, y = population(400, 2, offset=0)
    plain, rare = ml.validate(model, X, y), ml.validate(model, X, y, prevalence=0.02)
    caught, cleared = plain.metrics.estimate[["sensitivity", "specificity"]]
    hits, alarms = 0.02 * caught, 0.98 * (1 - cleared)
    low, ppv, high = rare.metrics.loc["precision", ["low", "estimate", "high"]]
    assert ppv == pytest.approx(hits / (hits + alarms)) and ppv / 2 < low < ppv < high < 2 * ppv
    assert rare.metrics.estimate["npv"] == pytest.approx(0.98 * cleared / (1 - hits - alarms))
    others = ["precision", "npv"]
    pd.testing.assert_frame_equal(rare.metrics.drop(others), plain.metrics.drop(others))
    benefits = rare.decision_curve([0.2]).iloc[0]
    assert benefits.tolist() == pytest.approx([hits - alarms / 4, 0.02 - 0.98 / 4, 0])
    shown = performance.scene(rare)["cuts"][0]["weighed"]["counts"][0]["assessed"]
    assert shown[0] / sum(shown) == pytest.approx(ppv)
    for faulty in (0, 1, 2, np.nan, "2%"):
        with pytest.raises(ValueError, match="prevalence"):
            ml.validate(model, X, y, prevalence=faulty)
    with pytest.raises(ValueError, match="positive class"):
        ml.assess(ml.MisticRegressor(), X, X.a + X.b, prevalence=0.1)


def test_no_metric_takes_credit_for_a_batch():
    fooled = ml.MisticClassifier(**QUICK).fit(*plates()[:2])
    X, y, plate = plates(1)
    assert ml.validate(fooled, X, y).metrics.estimate["roc_auc"] > 0.72
    found = ml.validate(fooled, X.assign(plate=plate), y, batches="plate")
    shares = ["roc_auc", "balanced_accuracy", "sensitivity", "specificity", "precision", "npv"]
    np.testing.assert_allclose(found.metrics.estimate[shares], 0.5, atol=0.1)
    curve = found.decision_curve([0.5]).iloc[0]
    assert curve["model"] < 0.03
    own = found.by_batch.estimate.xs("roc_auc", level="metric")
    risk = fooled.decision_function(X)
    assert own.to_dict() == pytest.approx(
        {name: metrics.roc_auc_score(y[plate == name], risk[plate == name]) for name in set(plate)}
    )
    false, true = found.roc_curve()
    assert own.mean() == pytest.approx(found.metrics.estimate["roc_auc"])
    assert own.mean() == pytest.approx(np.trapezoid(true, false)) and "p2" in found._repr_html_()


def test_batches_are_averaged_by_mantel_and_haenszels_weights(model):
    X, y = population(400, 4, offset=0)
    site = np.where(~y | (np.arange(400) > 390), np.arange(400) % 2, 1)
    found = ml.validate(model, X, y, batches=site)
    own = found.by_batch.xs("sensitivity", level="metric")
    say = own.positives * (own.rows - own.positives) / own.rows
    assert own.positives[0] < 5
    assert found.metrics.estimate["sensitivity"] == pytest.approx(own.estimate @ say / say.sum())
    false, true = found.roc_curve()
    assert np.trapezoid(true, false) == pytest.approx(found.metrics.estimate["roc_auc"])


def test_a_batch_of_one_class_is_shown_but_earns_nothing(model):
    X, y = population(300, 3, offset=0)
    site = np.where(~y & (X.a < -0.5), "healthy", np.arange(300) % 2)
    found, rest = ml.validate(model, X, y, batches=site), site != "healthy"
    without = ml.validate(model, X[rest], y[rest], batches=site[rest])
    pd.testing.assert_series_equal(found.metrics.estimate, without.metrics.estimate)
    assert found.by_batch.estimate["healthy", "specificity"] > 0.9
    assert "leaves out 1 batch" in found.description
    with pytest.raises(ValueError, match="coincide"):
        ml.validate(model, X, y, batches=y.map({True: "p1", False: "p2"}))


@pytest.mark.parametrize("piped", [False, True])
def test_noise_in_confounded_batches_assesses_at_chance_with_groups_too(piped):
    X, y, plate = plates(2, rows=160)
    again = np.arange(160).repeat(2)
    rows = X.iloc[again] + np.random.default_rng(0).normal(0, 0.1, (320, 6))
    model = ml.MisticClassifier(**QUICK)
    model = make_pipeline(StandardScaler(), model) if piped else model
    found = ml.assess(
        model, rows, y[again], again, batches=plate[again], cv=3, baseline=False, permutations=3
    )
    estimate, low, high = found.metrics.loc["roc_auc"]
    assert low < 0.5 < high and abs(estimate - 0.5) < 0.13
    assert np.abs(found.permutation_scores - 0.5).max() < 0.2


def test_a_regression_gets_no_credit_for_a_batch():
    X, _, plate = plates()
    amount = 5 * (plate == "p1") + np.random.default_rng(9).normal(size=200)
    fooled = ml.MisticRegressor(**QUICK).fit(X, amount)
    new = plates(1)[0]
    assert ml.validate(fooled, new, amount).metrics.estimate["r2"] > 0.7
    assert ml.validate(fooled, new, amount, batches=plate).metrics.estimate["r2"] < 0.05


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
def test_another_librarys_classifier_meets_a_threshold_rule_in_the_weighted_population(rate):
    X, y = population(4000, 0, offset=0)
    # Rows that are hard to call are sampled a fifth as often, so the sample flatters both rates.
    weights = np.where((X.a > 0) == y, 1, 5)
    kept = np.random.default_rng(1).random(len(y)) < 1 / weights
    model = ml.MisticClassifier(threshold={rate: 0.85}, **QUICK)
    model.fit(X[kept][:1500], y[kept][:1500], sample_weight=weights[kept][:1500])
    result = ml.validate(model, *population(3000, 2, 0), compare={"lr": LogisticRegression()})
    ours, lead = result.metrics.estimate[rate], result.comparison.estimate["lr", rate]
    assert ours - lead == pytest.approx(0.85, abs=0.04)
