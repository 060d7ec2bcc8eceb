import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.metrics import ClassMetrics, QuantityMetrics


def entries(y, risk):
    rows, chances = np.arange(len(y)), np.column_stack([1 - risk, risk])
    return HeldOut(rows, 0 * rows, y, 1 * (risk > 0.5), chances, chances, ("no", "yes"))


def measured(held, positive=1):
    found = ClassMetrics().measure(held, np.ones((1, len(held.rows))), positive)
    return {name: values[0] for name, values in found.items()}


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_weighted_metrics_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    weights, rows = rng.integers(0, 4, 60).astype(float), np.arange(60)
    chances = rng.integers(1, 4, (60, classes)).astype(float)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    y, called = rng.integers(classes or 50, size=(2, 60))

    def score(name, values=called, **options):
        return getattr(metrics, name)(y, values, sample_weight=weights, **options)

    if not classes:
        expected = {"r2": score("r2_score")}
        for name in ("root_mean_squared_error", "mean_absolute_error"):
            expected[f"neg_{name}"] = -score(name)
    else:
        expected = {name: score(f"{name}_score") for name in ("accuracy", "balanced_accuracy")}
        expected["matthews_corrcoef"] = score("matthews_corrcoef")
        expected["neg_log_loss"] = -score("log_loss", chances)
        squares = ((chances - np.eye(classes)[y]) ** 2).sum(axis=1)
        expected["neg_brier_score"] = -np.average(squares, weights=weights)
    if classes == 2:
        expected["neg_brier_score"] = -score("brier_score_loss", chances[:, 1])
        expected |= {name: score(f"{name}_score") for name in ("precision", "f1")}
        expected["npv"] = score("precision_score", pos_label=0)
        expected["sensitivity"] = score("recall_score")
        expected["specificity"] = score("recall_score", pos_label=0)
        ratios = "positive_likelihood_ratio", "negative_likelihood_ratio"
        expected |= zip(ratios, score("class_likelihood_ratios"), strict=True)
        for name in ("roc_auc", "average_precision"):
            expected[name] = score(f"{name}_score", chances[:, 1])
    if classes == 3:
        expected["roc_auc_ovr"] = score("roc_auc_score", chances, multi_class="ovr")
        expected["f1_macro"] = score("f1_score", average="macro")
        expected["recall_c"] = score("recall_score", average=None)[2]
    held = HeldOut(rows, 0 * rows, y, called, chances, chances, tuple("abc")[:classes])
    found = (ClassMetrics if classes else QuantityMetrics)().measure(held, weights[None], 1)
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.2, -2), (4, 3), (-1, 0)])
def test_calibration_is_the_logistic_fit_to_the_log_odds(slope, shift):
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 400)
    y = 1 * (rng.random(400) < expit(slope * odds + shift))
    found = measured(entries(y, expit(odds)))
    fitted = LogisticRegression(C=1e12, tol=1e-10).fit(odds[:, None], y)
    assert found["calibration_slope"] == pytest.approx(fitted.coef_.item(), rel=1e-4)
    level = brentq(lambda a: (expit(odds + a) - y).sum(), -20, 20)
    assert found["calibration_intercept"] == pytest.approx(level)


def test_what_is_undefined_is_nan():
    never = measured(entries(np.array([0, 0, 1, 1]), np.array([0.1, 0.2, 0.3, 0.4])))
    for name in ("precision", "positive_likelihood_ratio", "calibration_slope"):
        assert np.isnan(never[name])
    one_class = measured(entries(np.zeros(3, int), np.array([0.1, 0.2, 0.7])))
    assert np.isnan(
        [one_class[k] for k in ("roc_auc", "sensitivity", "calibration_intercept")]
    ).all()
    assert one_class["specificity"] == pytest.approx(2 / 3)


def test_without_a_positive_class_each_recall_goes_by_its_name():
    found = measured(entries(np.array([0, 0, 1, 1]), np.array([0.1, 0.2, 0.3, 0.9])), None)
    assert (found["recall_no"], found["recall_yes"]) == (1, 0.5) and "sensitivity" not in found
