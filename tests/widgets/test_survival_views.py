"""What the views and the report show of a survival model."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import traitlets
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import mistic_lab as ml
from mistic_lab.plots.style import detached_axes
from mistic_lab.widgets import CounterfactualExplorer, PerformanceView
from tests.assessment.cohorts import followed

X, Y = followed(0)
NEW_X, NEW_Y = followed(1, 120)


@pytest.fixture
def model():
    return ml.MisticSurvival(horizon=4, max_features=2).fit(X, Y)


def test_the_sliders_show_each_cut_offs_curves_and_each_horizons_scores(model):
    result = ml.validate(model, NEW_X, NEW_Y, compare={"cox": CoxPHSurvivalAnalysis()})
    view = PerformanceView(result, threshold=0.333, horizon=2.22)
    drawn = view.scene["prognosis"]
    json.dumps(view.scene, allow_nan=False)
    split, high = drawn["splits"][drawn["levels"].index(0.333)], model.predict_risk(NEW_X) > 0.333
    times, curve = kaplan_meier_estimator(NEW_Y.died[high], NEW_Y.years[high])
    shown = split["survival"][1][drawn["times"].index(2.22)]
    assert shown == round(1000 * curve[times <= 2.22][-1])
    assert split["rows"] == [(~high).sum(), high.sum()] == [own[0] for own in split["atRisk"]]
    [later] = [each for each in drawn["horizons"] if each["time"] == 2.22]
    truth, spared = Surv.from_arrays(NEW_Y.died, NEW_Y.years), model.predict_survival(NEW_X, 2.22)
    area = metrics.cumulative_dynamic_auc(truth, truth, model.predict(NEW_X), 2.22)[1]
    brier = metrics.brier_score(truth, truth, spared.to_numpy(), 2.22)[1][0]
    assert later["scores"][0] == [f"{area:.3f}", f"{brier:.3f}"]
    assert later["scores"][1][1] == "–"
    same_cut = later["levels"][drawn["levels"].index(0.333)]
    assert ((1 - spared[2.22] > same_cut) == high).all()
    with pytest.raises(traitlets.TraitError, match="where follow-up ends"):
        view.horizon = 99.0
    view.close()


def test_a_group_selects_its_rows_and_a_cut_off_is_adopted_only_at_its_horizon(model):
    result = ml.assess(model, X, Y, cv=3, baseline=False)
    view = PerformanceView(result, threshold=0.6, cell="high")
    assert view.selected_rows == np.flatnonzero(result.predictions.risk > 0.6).tolist()
    view.adopt()
    assert model.threshold_ == 0.6 and "4 exceeds 60%" in view.figure().axes[0].get_title("left")
    other = PerformanceView(result, ml.MisticSurvival(horizon=2, max_features=2).fit(X, Y))
    assert not other.adoptable and "its own horizon, 2" in other.why_not
    view.close(), other.close()


def test_the_figures_name_the_horizon_and_count_the_rows_at_risk(model):
    result = ml.validate(model, NEW_X, NEW_Y)
    for name in ("roc", "precision_recall", "calibration", "decision_curve"):
        ax = getattr(result, f"plot_{name}")(detached_axes())
        assert "by time 4" in ax.get_xlabel() + ax.get_ylabel()
    ax, groups = result.plot_kaplan_meier(detached_axes()), result.risk_groups()
    assert f"{groups.hazard_ratio.estimate:.2f}" in ax.get_title("left")
    assert f"event\nby time 4 exceeds {100 * model.threshold_:.3g}%" in ax.get_title("left")
    counts = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    assert counts == groups.at_risk(ax.get_xticks()).to_numpy().T.ravel().tolist()
    with pytest.raises(ValueError, match="no residuals"):
        result.plot_residuals()


def test_the_explorers_curve_follows_the_sliders_to_a_target_risk(model):
    row = int(np.argmin(np.abs(model.predict_risk(X) - 0.8)))
    view = CounterfactualExplorer(model, X, selected_sample=row, target=0.25)
    assert view._answer["here"]["state"] == [1]
    view.solve()
    observed, now, _ = view._answer["outlook"]["lines"]
    for line, point in ((observed, X.iloc[[row]]), (now, view.point.to_frame().T)):
        assert np.allclose(line["y"], model.predict_survival(point, line["x"]), atol=0.02)
    assert view._answer["here"]["probability"][0] == pytest.approx(0.25, abs=0.01)
    assert view._answer["here"]["state"] == [0]
    assert view._scene["path"]["gauge"]["probability"].startswith("Risk by time 4")
    assert view.figure().axes[0].get_ylabel() == "Free of the event"
    view.close()


def test_a_report_gives_the_scores_the_groups_and_each_rows_risk(model, tmp_path):
    nested = ml.assess(model, X, Y, cv=3, compare={"age": ["age"]}, baseline=False)
    rows, truth = NEW_X[:60], NEW_Y[:60]
    path = ml.report(
        model, rows, truth, tmp_path / "r.html", nested, subgroups="age", exports=tmp_path
    )
    page = path.read_text("utf-8")
    for words in (
        "Brier score by time 4",
        "Kaplan-Meier curves as SVG",
        "Breslow",
        "high risk above",
    ):
        assert words in page
    assert "may not be those of the model" not in page
    scores = pd.read_csv(tmp_path / "performance.csv", index_col=[0, 1]).estimate
    assert scores["Held-out", "concordance"] == pytest.approx(model.score(rows, truth))
    assert scores["Nested", "hazard_ratio"] == pytest.approx(
        nested.risk_groups().hazard_ratio.estimate
    )
    each = pd.read_csv(tmp_path / "predictions.csv")
    assert np.allclose(each["risk by time 4"], model.predict_risk(rows))
    assert set(pd.read_csv(tmp_path / "subgroups.csv").kind) == {"Nested", "Held-out"}
    # The curves of the assessed rows step at even times, and at none of theirs.
    times = json.loads(re.search(r'"times": (\[.*?\])', page)[1])
    assert np.isin(Y.years, times).mean() < 0.1
