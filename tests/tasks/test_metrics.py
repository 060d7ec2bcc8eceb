import numpy as np
import pytest
from sklearn import metrics

from mistic_lab.tasks.metrics import ClassMetrics, HeldOut, QuantityMetrics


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
        expected["neg_brier_score"] = -score("brier_score_loss", chances)
    if classes == 2:
        expected |= {name: score(f"{name}_score") for name in ("precision", "f1")}
        for name in ("roc_auc", "average_precision"):
            expected[name] = score(f"{name}_score", chances[:, 1])
    if classes == 3:
        expected["roc_auc_ovr"] = score("roc_auc_score", chances, multi_class="ovr")
        expected["f1_macro"] = score("f1_score", average="macro")
    held = HeldOut(rows, 0 * rows, y, called, chances, chances)
    found = (ClassMetrics if classes else QuantityMetrics)().measure(held, weights[None], 1)
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)
    assert set(found) - set(metrics.get_scorer_names()) <= {"sensitivity", "specificity"}
