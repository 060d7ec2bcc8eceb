from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from mistic_lab import MisticClassifier, MisticRegressor, assess, plots
from mistic_lab.plots.style import render

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["$a_$", "b", "noise"])
SIGNAL = X["$a_$"] + X.b + np.random.default_rng(1).normal(size=90) / 2
OPTIONS = {"cv": 3, "baseline": False}


@pytest.fixture(scope="module")
def binary():
    y = np.where(SIGNAL > 0.5, "$ill_$", "well")
    model = MisticClassifier(max_features=2)
    return assess(model, X, y, positive="$ill_$", permutations=2, **OPTIONS)


@pytest.fixture(scope="module")
def regression():
    return assess(MisticRegressor(search="none"), X, SIGNAL, **OPTIONS)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_roc_curves_area_is_the_reported_auc(binary, ax):
    auc = binary.metrics.loc["roc_auc", "estimate"]
    x, y = binary.plot_roc(ax).lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(auc)
    assert f">$ill_$, AUC {auc:.3f}<" in render(ax, "svg").decode()
    assert plots.roc_plot(binary, steps=5).lines[0].get_xdata().tolist() == [
        0,
        0,
        0.25,
        0.5,
        0.75,
        1,
    ]


def test_precision_recall_is_of_the_positive_class(binary, ax):
    curve, chance = binary.plot_precision_recall(ax).lines
    truth = binary.predictions.observed == "$ill_$"
    area = -np.diff(curve.get_xdata()) @ curve.get_ydata()[:-1]
    assert area == pytest.approx(average_precision_score(truth, binary.probabilities["$ill_$"]))
    assert chance.get_ydata()[0] == pytest.approx(truth.mean())


def test_calibration_is_of_the_positive_class(binary, ax):
    said, seen = binary.plot_calibration(ax).lines[0].get_data()
    assert said[0] < 0.1 and said[-1] > 0.9 and (np.diff(said) > 0.02).all()
    top = binary.probabilities["$ill_$"].to_numpy() > 0.9
    assert seen[-1] == pytest.approx(
        (binary.predictions.observed[top] == "$ill_$").mean(), abs=0.05
    )


def test_stability_stacks_stand_ins_on_a_features_own_share(binary, ax):
    shares = {"selection_frequency": [1, 0.6, 0], "with_stand_ins": [1, 0.8, 0.8]}
    shares["chance_frequency"] = 0.8
    result = replace(binary, stability=pd.DataFrame(shares, ["a", "b", "never"]))
    own, extra = result.plot_stability(ax).containers
    assert own.datavalues.tolist() == [1, 0.6]
    assert list(ax.lines[0].get_xdata()) == [0.8, 0.8]
    assert [(bar.get_x(), round(bar.get_width(), 9)) for bar in extra] == [(1, 0), (0.6, 0.2)]
    assert len(plots.stability_plot(result, max_features=1).patches) == 1


def test_permutations_are_drawn_beside_the_real_score(binary, ax):
    binary.plot_permutations(ax)
    assert sum(bar.get_height() for bar in ax.patches) == 2
    assert ax.lines[0].get_xdata()[0] == binary.metrics.loc["roc_auc", "estimate"]


def test_several_classes_get_a_curve_each():
    result = assess(
        MisticClassifier(search="none"), X, pd.qcut(SIGNAL, 3, ["_a", "b", "c"]), **OPTIONS
    )
    for draw in (result.plot_roc, result.plot_precision_recall, result.plot_calibration):
        assert [text.split(",")[0] for text in legend(draw())] == ["_a", "b", "c"]


def test_residuals_are_observed_minus_predicted(regression, ax):
    predicted, residuals = regression.plot_residuals(ax).collections[0].get_offsets().T
    np.testing.assert_allclose(predicted + residuals, SIGNAL)


def test_a_figure_that_does_not_apply_says_why(binary, regression):
    for draw, message in [
        (binary.plot_residuals, "no residuals"),
        (regression.plot_roc, "regression has no ROC"),
        (regression.plot_calibration, "no probabilities"),
        (regression.plot_permutations, "permutations="),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
