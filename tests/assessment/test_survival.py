"""`assess` and `validate` for time to an event, against scikit-survival and known truth."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import metrics
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import mistic_lab as ml
from tests.assessment.cohorts import followed

QUICK = {"cv": 3, "baseline": False}


def theirs(y):
    return Surv.from_arrays(y.died, y.years)


@pytest.fixture(scope="module")
def model():
    return ml.MisticSurvival(horizon=4, max_features=2).fit(*followed(0))


@pytest.fixture(scope="module")
def nested():
    compare = {
        "clinical": ["age"],
        "cox": make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()),
        "ranks": make_pipeline(StandardScaler(), CoxnetSurvivalAnalysis(alphas=[0.05])),
        "times": IPCRidge(),
        "tuned": GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 2]}, cv=2),
    }
    folds = KFold(3, shuffle=True, random_state=0)
    X, y = followed(0)
    return (
        X,
        y,
        folds,
        ml.assess(ml.MisticSurvival(max_features=2), X, y, cv=folds, compare=compare),
    )


def test_a_validations_metrics_equal_scikit_survivals(model):
    X, y = followed(1)
    result, truth, outputs = (
        ml.validate(model, X, y[["died", "years"]]),
        theirs(y),
        model.predict(X),
    )
    expected = {
        "concordance": metrics.concordance_index_censored(y.died, y.years, outputs)[0],
        "concordance_uno": metrics.concordance_index_ipcw(truth, truth, outputs)[0],
        "roc_auc": metrics.cumulative_dynamic_auc(truth, truth, outputs, 4)[1],
        "neg_brier_score": -metrics.brier_score(truth, truth, 1 - model.predict_risk(X), 4)[1][0],
    }
    table = result.metrics
    assert table.estimate[list(expected)].to_dict() == pytest.approx(expected)
    assert ((table.low < table.estimate) & (table.estimate < table.high)).all()
    assert np.trapezoid(*result.roc_curve()[::-1]) == pytest.approx(expected["roc_auc"])
    benefit = result.decision_curve(model.threshold_)["model"].item()
    assert benefit == pytest.approx(table.estimate["net_benefit"])
    assert (result.predictions.high_risk == model.predict_high_risk(X)).all()
    assert (result.horizon, result.kind, result.probabilities) == (4, "Validation", None)
    assert "by time 4" in result.description and "proportional" not in result.description
    assert ml.validate(model, X, truth).metrics.equals(table)


def test_risk_groups_equal_kaplan_meier_and_cox(model):
    X, y = followed(1)
    groups, high = ml.validate(model, X, y).risk_groups(), model.predict_high_risk(X)
    times, curve, band = kaplan_meier_estimator(y.died[high], y.years[high], conf_type="log-log")
    assert np.allclose(groups.survival(times)["high risk"], curve)
    last = np.flatnonzero(times <= 4)[-1]
    row = groups.table.loc["high risk"]
    assert np.allclose(row[["observed", "high", "low"]], 1 - np.array([curve, *band])[:, last])
    assert (row.rows, row.events) == (high.sum(), y.died[high].sum())
    assert groups.at_risk([0, 3])["low risk"].tolist() == [
        (~high).sum(),
        (y.years[~high] >= 3).sum(),
    ]
    cox = CoxPHSurvivalAnalysis(ties="efron").fit(high[:, None], theirs(y))
    assert groups.hazard_ratio.estimate == pytest.approx(np.exp(cox.coef_[0]))
    assert groups.hazard_ratio.low > 1
    assert groups.survival([99]).isna().any(axis=None)
    assert "Hazard ratio" in repr(groups) and "high risk" in groups._repr_html_()


def test_times_on_a_coarse_grid_score_as_exact_ones_do():
    (X, y), (new_X, new_y) = followed(0, 600), followed(1, 2000)
    slopes, ratios = [], []
    for recorded in (np.positive, lambda years: 2 * np.ceil(years / 2)):
        model = ml.MisticSurvival(horizon=4, max_features=2)
        model.fit(X, y.assign(years=recorded(y.years)))
        result = ml.validate(model, new_X, new_y.assign(years=recorded(new_y.years)))
        slopes.append(result.metrics.estimate["calibration_slope"])
        ratios.append(result.risk_groups().hazard_ratio.estimate)
        assert "not proportional" not in result.description
    assert slopes[1] == pytest.approx(slopes[0], abs=0.08)
    assert ratios[1] == pytest.approx(ratios[0], rel=0.06)


def test_folds_share_one_horizon_and_set_their_own_cut_offs(nested):
    X, y, folds, result = nested
    assert result.horizon == ml.MisticSurvival(max_features=2).fit(X, y).horizon_
    train, test = next(folds.split(X))
    own = ml.MisticSurvival(max_features=2, horizon=result.horizon).fit(
        X.iloc[train], y.iloc[train]
    )
    seen = result.predictions.iloc[test]
    assert np.allclose(seen.risk, own.predict_risk(X.iloc[test]))
    assert (seen.high_risk == own.predict_high_risk(X.iloc[test])).all()
    assert result.folds.threshold[0] == pytest.approx(own.threshold_)
    assert pickle.loads(pickle.dumps(result)).metrics.equals(result.metrics)
    assert "low risk" in result._repr_html_()


def test_columns_and_scikit_survivals_models_are_compared_on_the_same_folds(nested):
    X, y, folds, result = nested
    concordance = result.compared.xs("concordance", level="metric").estimate
    assert (concordance.drop("clinical") > 0.68).all()
    assert result.comparison.loc[("clinical", "concordance"), "low"] > 0
    scored = result.compared.xs("neg_brier_score", level="metric").index
    assert list(scored) == list(result.decision_curve())[1:-2] == ["clinical", "cox", "tuned"]
    train, test = next(folds.split(X))
    cox = CoxPHSurvivalAnalysis().fit(X.iloc[train], theirs(y)[train])
    risks = [1 - curve(result.horizon) for curve in cox.predict_survival_function(X.iloc[test])]
    assert np.allclose(result.rivals["cox"].risks[test], risks, atol=1e-6)
    with pytest.raises(TypeError, match="not for survival"):
        ml.assess(ml.MisticSurvival(), X, y, compare={"forest": RandomForestRegressor()})


def test_a_threshold_rule_holds_for_every_model_on_unseen_rows():
    model = ml.MisticSurvival(horizon=4, max_features=2, threshold={"sensitivity": 0.9})
    result = ml.assess(model, *followed(0, 500), compare={"cox": CoxPHSurvivalAnalysis()}, **QUICK)
    for table in (result.metrics, result.compared.loc["cox"]):
        assert table.estimate["sensitivity"] == pytest.approx(0.9, abs=0.05)


def test_fitted_rivals_are_read_at_our_horizon(model):
    X, y = followed(0)
    compare = {
        "later": ml.MisticSurvival(horizon=6, max_features=2).fit(X, y),
        "cox": CoxPHSurvivalAnalysis().fit(X, theirs(y)),
        "refitted": CoxPHSurvivalAnalysis(),
        "clinical": ["age"],
    }
    result = ml.validate(model, *followed(1), compare=compare)
    brier = result.comparison.xs("neg_brier_score", level="metric").estimate
    assert brier["later"] == pytest.approx(0) and brier["clinical"] > 0.02
    assert brier["cox"] == pytest.approx(brier["refitted"], abs=0.005)
    with pytest.raises(ValueError, match="not for survival"):
        ml.validate(model, X, y, compare={"years": ml.MisticRegressor().fit(X, y.years)})


def test_noise_assesses_at_a_half_and_its_groups_do_not_separate():
    model = ml.MisticSurvival(max_features=3)
    results = [ml.assess(model, *followed(seed, 120, effect=0), **QUICK) for seed in range(12)]
    concordance = np.mean([result.metrics.estimate["concordance"] for result in results])
    # One table's varies by 0.05, so this is three standard errors of the mean of twelve.
    assert concordance == pytest.approx(0.5, abs=0.042)
    ratios = pd.DataFrame([result.risk_groups().hazard_ratio for result in results])
    # Honest p-values put more than three of twelve below 0.05 once in 400 tries.
    assert (ratios.p_value < 0.05).sum() <= 3
    assert np.log(ratios.estimate).mean() == pytest.approx(0, abs=0.2)


def test_weights_count_as_copies_and_groups_as_one_patient(model):
    X, y = followed(1)
    counts = np.random.default_rng(0).integers(1, 4, len(X))
    patient = np.arange(len(X)).repeat(counts)
    copies = [own.iloc[patient].reset_index(drop=True) for own in (X, y)]
    weighted, copied = both = (
        ml.validate(model, X, y, sample_weight=counts),
        ml.validate(model, *copies, patient),
    )
    pd.testing.assert_frame_equal(weighted.metrics, copied.metrics, atol=0.02)
    # Copies tie with each other, which moves a Cox fit a little under Efron's rule.
    assert np.allclose(*(each.metrics.estimate.drop("calibration_slope") for each in both))
    assert np.allclose(*(each.risk_groups().hazard_ratio for each in both), rtol=0.02)
    bands = [each.risk_groups().table[["low", "high"]] for each in both]
    assert np.allclose(*bands, atol=0.02)
    merged = ml.validate(model, *copies, patient, unit="group")
    assert np.allclose(merged.metrics.estimate, ml.validate(model, X, y).metrics.estimate)
    with pytest.raises(ValueError, match="y differs within"):
        ml.validate(model, X, y, np.arange(len(X)) // 2, unit="group")


def test_a_batch_effect_earns_no_score_and_no_hazard_ratio(model):
    X, y = followed(1, 400, effect=0)
    plate = np.arange(len(X)) % 2
    X, y = X.assign(marker=X.marker + 2 * plate - 1), y.assign(years=y.years * (3 - 2.4 * plate))
    pooled, within = ml.validate(model, X, y), ml.validate(model, X, y, batches=plate)
    assert pooled.metrics.low["concordance"] > 0.55 and pooled.risk_groups().hazard_ratio.low > 1
    assert within.metrics.low["concordance"] < 0.5 < within.metrics.high["concordance"]
    assert within.risk_groups().hazard_ratio.p_value > 0.05
    assert within.by_batch.events.unique().sum() == y.died.sum()


def test_an_effect_that_fades_is_pointed_out(model):
    X, y = followed(1, 500, effect=2)
    late = np.flatnonzero(y.years > 1.5)
    X.iloc[late] = X.iloc[np.random.default_rng(0).permutation(late)].to_numpy()
    result = ml.validate(model, X, y)
    assert result.proportional_hazards.drift < -0.5
    assert "not proportional" in result.description and "about early events" in result.description


def test_rows_that_never_reach_the_horizon_score_only_their_order(model):
    X, y = followed(1)
    result = ml.validate(
        model, X, y.assign(years=y.years.clip(upper=3), died=y.died & (y.years < 3))
    )
    assert result.metrics.dropna().index.tolist() == ["concordance", "concordance_uno"]
    assert "No row was followed past the horizon, 4" in result.description
    assert result.risk_groups().table.observed.isna().all()
    assert result.decision_curve()["model"].isna().all()


def test_a_result_knows_its_model_through_pipelines_and_permutations(model):
    X, y = followed(0)
    result = ml.assess(model, X, y, permutations=2, **QUICK)
    assert result.mismatch(model) == "" and result.permutation_scores.max() < 0.62
    other = ml.MisticSurvival(horizon=5, max_features=2).fit(X, y)
    assert "horizon" in result.mismatch(other)
    with pytest.raises(ValueError, match="another table"):
        result.mismatch(other.fit(X, y.assign(died=y.died[::-1].to_numpy())))
    piped = ml.assess(make_pipeline(StandardScaler(), ml.MisticSurvival()), X, y, **QUICK)
    assert piped.metrics.low["concordance"] > 0.6
    assert result.by(X.age > 60).events.unique().sum() == y.died.sum()


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_horizon_that_only_one_folds_rows_reach_is_assessed(steps):
    X, y = followed(0)
    y.loc[y.years.nlargest(2).index, ["years", "died"]] = 30.0, False
    # The two longest stay together, so one fold trains without them.
    folds = PredefinedSplit(np.where(y.years == 30, 0, np.arange(len(y)) % 3))
    model = make_pipeline(*steps, ml.MisticSurvival(horizon=20, max_features=2))
    compare = {"age": ["age"], "sooner": ml.MisticSurvival(horizon=2, max_features=1)}
    result = ml.assess(model, X, y, cv=folds, compare=compare, baseline=False)
    assert result.horizon == 20 and result.metrics.estimate.notna().all()

    train, test = next(folds.split())
    model.set_params(misticsurvival__horizon=y.years[train].max()).fit(X.loc[train], y.loc[train])
    expected = model[-1].predict_risk(steps[0].transform(X.loc[test]) if steps else X.loc[test])
    assert result.predictions.risk[test].to_numpy() == pytest.approx(expected, abs=0.02)
    with pytest.raises(ValueError, match=r"^horizon=31 is past the last follow-up at 30"):
        ml.assess(ml.MisticSurvival(horizon=31), X, y)


def closed_at(end, y):
    return y.assign(years=np.minimum(y.years, end), died=y.died & (y.years <= end))


def test_a_horizon_that_one_site_alone_reaches_is_scored_only_by_models_that_saw_it():
    X, y = followed(0, 450)
    site = np.arange(len(X)) % 3
    y, model = closed_at(np.where(site == 0, np.inf, 2), y), ml.MisticSurvival(horizon=8)
    with pytest.raises(ValueError, match=r"followed past 2\. .* horizon of 8.* batches="):
        ml.assess(model, X, y, site, **QUICK)
    # Both ways out give the true risks at every site.
    for horizon, design in [(8, {"batches": site}), (1.9, {"groups": site})]:
        result = ml.assess(model.set_params(horizon=horizon), X, y, **design, **QUICK)
        true = 1 - np.exp(-horizon / 5 * np.exp(X.marker + 0.04 * (X.age - 60)))
        assert (result.predictions.risk - true).groupby(site).mean().abs().max() < 0.06


def test_a_rival_whose_follow_up_ended_long_before_the_horizon_only_ranks(model):
    X, y = followed(0)
    short = CoxPHSurvivalAnalysis().fit(X, theirs(closed_at(1, y)))
    scores = ml.validate(model, *followed(1), compare={"short": short}).compared.loc["short"]
    assert scores.index.tolist() == ["concordance", "concordance_uno", "roc_auc"]


def test_rows_without_an_event_by_the_horizon_are_said_to_have_none(model):
    X, y = followed(1)
    assert "No row had the event" in ml.validate(model, X, y.assign(died=False)).description
