"""`MisticSurvival` against simulated truth, an independent optimiser, and bad input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import nelson_aalen_estimator

import mistic_lab as ml
from mistic_lab.tasks.survival.follow_up import outcomes
from mistic_lab.tasks.survival.horizon_choice import choose_horizon
from mistic_lab.tasks.survival.targets import deviance_residuals, normal_scores


def hazard_of(X):
    return 0.1 * np.exp(0.9 * X["a"] - 0.6 * X["b"])


def cohort(rows, seed=0, hazard=hazard_of):
    """Return six columns, and exponential times of which about a third are censored."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef"))
    time, end = rng.exponential(1 / hazard(X)), rng.uniform(0, 35, rows)
    return X, pd.DataFrame({"years": np.minimum(time, end), "died": (time < end) * 1})


def true_risk(X, time):
    return 1 - np.exp(-time * hazard_of(X).to_numpy())


X, y = cohort(240)
NEW, NEW_Y = cohort(2000, seed=1)


@pytest.fixture(scope="module")
def model():
    return ml.MisticSurvival(horizon=5).fit(X, y)


def quick(**params):
    return ml.MisticSurvival(**{"search": "ridge", "cv": 3, "max_features": 2} | params)


def test_the_outputs_agree_with_each_other(model):
    assert model.selected_features_[:2] == ["a", "b"]
    output, risk = model.predict(NEW), model.predict_risk(NEW)
    curves = model.predict_survival(NEW.set_axis(NEW.index + 7), times=[0, 1, 5, 20])
    assert curves.index[0] == 7 and curves.columns.tolist() == [0, 1, 5, 20]
    assert (curves[0] == 1).all() and (np.diff(curves, axis=1) < 0).all()
    np.testing.assert_allclose(1 - curves[5], risk)
    # Proportional hazards: the output is the log of the ratio of cumulative hazards.
    assert np.ptp(np.log(-np.log(curves[5])) - output) < 1e-9
    np.testing.assert_array_equal(model.predict_high_risk(NEW), risk > model.threshold_)
    assert model.predict_high_risk(X).mean() == 0.5
    assert abs(model.predict(X).mean()) < 1e-4


@pytest.mark.parametrize("rows", [1000, pytest.param(6000, marks=pytest.mark.slow)])
def test_risks_match_the_simulated_truth(rows):
    table, truth = cohort(rows, seed=2)
    assert 0.28 < 1 - truth["died"].mean() < 0.38
    fitted = ml.MisticSurvival(horizon=5).fit(table, truth)
    for time in (2, 5, 15):
        errors = 1 - fitted.predict_survival(NEW, time)[time] - true_risk(NEW, time)
        assert abs(errors.mean()) < 0.025 and errors.abs().mean() < 0.04


def test_a_hazard_that_no_line_shows_is_found():
    def hazard(table):
        return 0.05 * np.exp(table["a"] ** 2 * 0.7 + table["b"] * table["c"])

    fitted = ml.MisticSurvival().fit(*cohort(400, hazard=hazard))
    assert {"a", "b", "c"} <= set(fitted.selected_features_)
    assert fitted.score(*cohort(1000, 1, hazard)) > 0.68


def test_trends_are_kept_beside_a_curve_among_noise():
    table, truth = cohort(400, hazard=lambda rows: hazard_of(rows) * np.exp(rows["c"] ** 2 / 2))
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 24))).add_prefix("noise ")
    panel = ml.MisticSurvival().fit(table.join(noise), truth).selected_features_
    assert set(panel[:3]) == {"a", "b", "c"}


def test_the_machine_minimises_its_loss():
    table, truth = X[["a", "b"]][:80], y[:80]
    fitted = quick(kernel="linear", scaling="standard", search="none", grid={"C": [0.5]})
    fitted.fit(table, truth)
    encoded, event = fitted.predictor_.encode(table), truth["died"].to_numpy() == 1
    scores = normal_scores(outcomes(truth["years"], event), np.ones(80))

    def loss(w):
        errors = encoded @ w[:2] + w[2] - scores
        errors = np.where(event, errors, np.maximum(errors, 0))
        return w[:2] @ w[:2] / 2 + 0.5 / 3 * (errors @ errors) / 2

    best = encoded @ minimize(loss, np.zeros(3)).x[:2]
    assert np.corrcoef(best, fitted.predict(table))[0, 1] > 1 - 1e-6


def test_residuals_and_concordance_equal_scikit_survival(model):
    time, event = y["years"].round().to_numpy(), y["died"].to_numpy() == 1
    times, hazards = nelson_aalen_estimator(event, time)
    hazard = hazards[times.searchsorted(time)]
    squares = 2 * (hazard - event - event * np.log(hazard))
    ours = deviance_residuals(truth := outcomes(time, event), np.ones(len(time)))
    np.testing.assert_allclose(ours, np.sign(event - hazard) * np.sqrt(squares))
    theirs = concordance_index_censored(event, time, model.predict(X))[0]
    assert model.score(X, truth) == pytest.approx(theirs)


FORMS = {
    "event first": lambda: y[["died", "years"]],
    "booleans": lambda: y.astype({"died": bool}),
    "nullable": lambda: y.astype({"years": "Float64", "died": "boolean"}),
    "text": lambda: y.astype({"died": bool}).astype(str),
    "category": lambda: y.astype({"died": "category"}),
    "array": lambda: y.to_numpy(),
    "unnamed, event first": lambda: y.to_numpy()[:, ::-1],
    "pairs": lambda: list(y.itertuples(index=False)),
    "structured": lambda: y.astype({"died": bool})[["died", "years"]].to_records(index=False),
    "other unit": lambda: y.assign(years=y["years"] * 365.25),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_y_gives_the_same_model(form):
    fitted, usual = quick().fit(X, FORMS[form]()), quick().fit(X, y)
    np.testing.assert_allclose(fitted.predict(X), usual.predict(X), atol=1e-9)
    assert fitted.score(X, FORMS[form]()) == pytest.approx(usual.score(X, y))


def test_zeros_ties_empty_rows_and_no_censoring_are_fine():
    tied = y.assign(years=y["years"] // 4)
    assert (tied["years"] == 0).sum() > 50
    assert quick().fit(X, tied).score(NEW, NEW_Y) > 0.7
    assert quick().fit(X, y.assign(died=1)).score(NEW, NEW_Y) > 0.65
    padded, truth = X.reindex(range(243)), y.reindex(range(243))
    assert quick().fit(padded, truth).score(padded, truth) == quick().fit(X, y).score(X, y)


def with_cell(column, value):
    truth = y.astype(object)
    truth.loc[3, column] = value
    return truth.infer_objects()


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        (with_cell("years", -1), "time in y .column 'years'. is negative in 1 row"),
        (with_cell("years", np.nan), "time .* is missing"),
        (with_cell("years", np.inf), "time .* is infinite"),
        (with_cell("years", ">5"), "time .* is not a number"),
        (with_cell("died", np.nan), "event .* is missing"),
        (with_cell("died", 2), "Competing causes"),
        (y.assign(died=y["died"] + 1), "If 2 is the event, as in R"),
        ((y + np.array([0, 1])).to_numpy()[:, ::-1], "If 2 is the event, as in R"),
        (y.assign(died=y["died"].map({0: "alive", 1: "dead"})), "has 'alive', 'dead'"),
        *(
            (y.rename(columns={"died": name}), "as if 1 meant no event")
            for name in ("censored", "CNSR", "Survived", "relapse_free")
        ),
        (y.assign(years=pd.to_timedelta(y["years"], "D")), "dates or durations"),
        (y.assign(died=y.index < 4), "too few events: 4 in 240 rows"),
        (y.assign(died=0), "too few events: 0"),
        (y.assign(years=3.0, died=1), "no order to learn"),
        (y["years"], "time and event"),
        (y.assign(third=1), "time and event"),
        (y[:-1], "X has 240 rows, but y has 239"),
        (y[::-1], "another order"),
    ],
)
def test_a_faulty_y_is_refused_with_its_cause(truth, words):
    with pytest.raises(ValueError, match=words):
        quick().fit(X, truth)


@pytest.mark.parametrize(
    "column",
    [
        y["years"],
        (y["years"] * 365).round(),
        -np.log(y["years"]),
        y["years"].where(y["died"] == 1),
        y["years"].mask(y.index % 50 == 0, 3),
        (y["years"] / 2).round(),
        y["died"],
        y["died"].map({0: "alive", 1: "dead"}),
        y["died"].map({1: "x"}),
        np.where(y["died"], np.where(X["c"] > 0, "cancer", "stroke"), "alive"),
        np.where(y["died"], "dead", np.where(X["c"] > 0, "well", "lost")),
        (70 + X["c"]).where(y["died"] == 1),
    ],
)
def test_the_outcome_in_x_is_refused_in_any_unit_or_coding(column):
    with pytest.raises(ValueError, match="'leak' of X is the outcome itself"):
        quick().fit(X.assign(leak=column), y)
    assert "leak" in quick(exclude=["leak"]).fit(X.assign(leak=column), y).ignored_features_


def test_risks_are_unbiased_when_visits_are_years_apart():
    rng = np.random.default_rng(0)
    time = rng.exponential(1 / hazard_of(NEW))
    found, last_visit = 5 * np.ceil(time / 5), rng.choice([5, 10, 15], len(NEW))
    truth = pd.DataFrame({"years": np.minimum(found, last_visit), "died": found <= last_visit})
    model = ml.MisticSurvival(horizon=10, max_features=2).fit(NEW, truth)
    assert model.predict_risk(NEW).mean() == pytest.approx(true_risk(NEW, 10).mean(), abs=0.025)


def test_a_very_strong_marker_is_no_leak():
    truth = y.assign(years=np.exp(-X["a"] + X["f"] / 10), died=1)
    assert quick().fit(X.drop(columns="f"), truth).score(X, truth) > 0.95


def test_a_marker_that_matches_a_handful_of_events_by_chance_is_no_leak():
    truth = y[:20].assign(died=np.arange(20) < 6)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.4, (20, 300))).add_prefix("gene ")
    assert quick().fit(counts.assign(lucky=truth["died"] * X["c"][:20].abs()), truth)


def test_times_in_another_unit_are_pointed_out(model):
    months = NEW_Y[:300].assign(years=12 * NEW_Y["years"])
    with pytest.warns(ml.TableWarning, match="same unit"):
        ml.validate(model, NEW[:300], months)
    with pytest.warns(ml.TableWarning, match="same unit"):
        model.adapt(NEW[:300], months)
    with warnings.catch_warnings(action="error"):
        ml.validate(model, NEW[:300], NEW_Y[:300].assign(years=3 * NEW_Y["years"]))


@pytest.mark.parametrize(
    ("truth", "words"),
    [(y.assign(years=y["years"] - 1), "negative"), (y.assign(died=y["died"] + 1), "as in R")],
)
def test_screen_lists_an_outcome_that_a_fit_would_refuse(truth, words):
    (error,) = ml.screen(X, truth).findings.query("level == 'error'")["message"]
    assert words in error


def test_other_estimators_point_here():
    for truth in (y, y.to_records(index=False)):
        with pytest.raises(ValueError, match="MisticSurvival"):
            ml.MisticClassifier().fit(X, truth)


@pytest.mark.parametrize(
    ("name", "warns"),
    [
        *((n, True) for n in ("time", "futime", "OS.time", "PFS_months", "daysToDeath", "lenfol")),
        *((n, True) for n in ("Follow-up (years)", "survival_time", "years", "time_to_relapse")),
        *((n, False) for n in ("survivin", "prothrombin time", "age_years", "pack_years", "T4")),
    ],
)
def test_a_classifier_warns_of_a_follow_up_time(name, warns):
    table = X.assign(**{name: y["years"]})
    findings = ml.screen(table, y["died"]).findings
    assert ("follow-up time" in set(findings["kind"])) == warns
    if name == "time":
        with pytest.warns(ml.TableWarning, match="'time' looks like a follow-up.*MisticSurvival"):
            ml.MisticClassifier(search="none").fit(table, y["died"])


@pytest.mark.parametrize(("unit", "per_year"), [("days", 365.25), ("months", 12)])
def test_a_horizon_in_years_on_times_in_a_smaller_unit_gets_a_warning(unit, per_year):
    # As after a heart attack, a few die at once.
    timed = y.assign(years=np.where(y.index < 10, 1, y["years"] * per_year))
    advice = f"unit of y's times.*If they are {unit}.*horizon={5 * per_year:.0f}"
    with pytest.warns(ml.TableWarning, match=advice) as caught:
        quick(horizon=5).fit(X, timed)
        quick(horizon=5 * per_year).fit(X, timed)
        ml.assess(quick(horizon=5), X, timed, cv=2, baseline=False)
    assert len(caught) == 2


def test_there_is_no_answer_past_the_last_follow_up(model):
    last = y["years"].max()
    assert model.predict_survival(X, last).shape == (240, 1)
    with pytest.raises(ValueError, match=f"past the last follow-up at {last:g}"):
        model.predict_survival(X, [1, last + 0.01])
    with pytest.raises(ValueError, match="horizon=60 is past the last follow-up"):
        quick(horizon=60).fit(X, y)
    for times in (-1, [np.nan], "5"):
        with pytest.raises(ValueError, match="times must be numbers from 0"):
            model.predict_survival(X, times)
    for horizon in (0, -1, np.nan, "5", True, [1, 2], 1e-9):
        with pytest.raises(ValueError, match="horizon"):
            quick(horizon=horizon).fit(X, y)


@pytest.mark.parametrize(
    ("times", "horizon"),
    [([1, 4.7, 9], 5), ([0, 0, 0, 0.031, 0.2], 0.03), ([10, 631, 2000], 600), ([2, 5, 5, 5], 5)],
)
def test_the_default_horizon_is_round_and_near_the_median(times, horizon):
    truth = outcomes(np.array(times), np.ones(len(times), bool))
    assert choose_horizon(None, truth, np.ones(len(times))) == horizon


def test_the_threshold_moves_the_call_and_no_risk(model):
    moved, risk = pickle.loads(pickle.dumps(model)), model.predict_risk(NEW)
    assert moved.set_threshold(0.2).threshold_ == moved.threshold == 0.2
    np.testing.assert_array_equal(moved.predict_risk(NEW), risk)
    np.testing.assert_array_equal(moved.predict_high_risk(NEW), risk > 0.2)
    truth, moved = true_risk(NEW, 5), quick(horizon=5).fit(*cohort(1000))
    for aim, weights, call in (("sensitivity", truth, True), ("specificity", 1 - truth, False)):
        right = moved.set_threshold({aim: 0.85}).predict_high_risk(NEW) == call
        assert np.average(right, weights=weights) == pytest.approx(0.85, abs=0.04)
    assert moved.set_threshold(None).predict_high_risk(cohort(1000)[0]).mean() == 0.5
    with pytest.raises(ValueError, match="threshold must be"):
        moved.set_threshold(20)


def test_explanations_add_up_and_counterfactuals_reach_their_risk(model):
    result = model.explain(X, target=y)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), model.predict(X))
    assert np.corrcoef(result.to_frame()["a"], X["a"])[0, 1] > 0.9
    risks = model.explain(X[:9], output="probability")
    total = risks.base_values + risks.values.sum(axis=1)
    np.testing.assert_allclose(total, model.predict_risk(X[:9]), atol=1e-6)
    rows = X[model.predict_risk(X) > 0.6][:8]
    reached = model.predict_risk(model.counterfactuals(rows, target=0.3).to_frame())
    assert ((reached <= 0.3) & (reached > 0.29)).all()
    crossed = model.predict_high_risk(model.counterfactuals(X[:12]).to_frame())
    assert (crossed != model.predict_high_risk(X[:12])).all()
    with pytest.raises(ValueError, match="risk to reach by the horizon of 5"):
        model.counterfactuals(rows, target=30)


def test_a_saved_model_gives_the_same_risks(model, tmp_path):
    model.save(tmp_path / "whole.mistic")
    loaded = ml.load(tmp_path / "whole.mistic")
    assert loaded.get_params() == model.get_params() and loaded.threshold_ == model.threshold_
    pd.testing.assert_frame_equal(loaded.predict_survival(X), model.predict_survival(X))


@pytest.mark.slow
def test_a_compact_model_keeps_the_risks_and_nobodys_time(model):
    small = model.compact()
    assert np.abs(small.predict_risk(X) - model.predict_risk(X)).max() <= small.deviation_ + 1e-4
    assert small.deviation_ < 0.035 and small.horizon_ == 5
    assert not np.isin(small.predictor_.risks.times, y["years"]).any()


def test_steering_keeps_the_horizon_and_the_threshold():
    table = X.assign(twin=X["a"] + X["f"] / 5)
    fitted = quick(horizon=4, threshold=0.3, keep=["c"], max_features=3).fit(table, y)
    first = next(name for name in fitted.selected_features_ if name in ("a", "twin"))
    (other,) = {"a", "twin"} - {first}
    assert other in fitted.substitutes().query("feature == @first")["substitute"].tolist()
    assert set(fitted.swap(first, other).set_panel(["c", other]).selected_features_) == {"c", other}
    assert (fitted.horizon_, fitted.threshold_) == (4, 0.3)
    assert not fitted.check(table[:1].assign(**{other: 99}))["trusted"].any()


def test_weights_undo_an_uneven_sample():
    table, truth = cohort(3000, seed=3)
    early = (truth["died"] == 1) & (truth["years"] < 3)
    kept = early & (table.index < 1200) | (table.index < 400)
    weights = np.where(early, 1, 3)[kept]
    fitted = quick(horizon=5).fit(table[kept], truth[kept], sample_weight=weights)
    plain = quick(horizon=5).fit(table[kept], truth[kept])
    errors = [(m.predict_risk(NEW) - true_risk(NEW, 5)).mean() for m in (fitted, plain)]
    assert abs(errors[0]) < 0.03 < 0.1 < errors[1]
    equal = quick().fit(X, y, sample_weight=np.full(len(X), 7))
    np.testing.assert_array_equal(equal.predict(X), quick().fit(X, y).predict(X))


def test_a_batch_effect_earns_nothing():
    site = np.arange(len(X)) % 2
    table, truth = X.assign(drift=X["f"] + 3 * site).drop(columns="f"), y.copy()
    truth["years"] /= 1 + 9 * site
    assert "drift" in quick().fit(table, truth).selected_features_
    assert quick().fit(table, truth, batches=site).selected_features_ == ["a", "b"]


def test_it_works_with_scikit_learn_and_groups():
    scores = cross_val_score(make_pipeline(quick()), X, y, cv=2)
    assert scores.min() > 0.65
    grouped = clone(quick(scoring="concordance")).fit(X, y, groups=X.index // 3)
    assert grouped.recipe_["groups"] == 80
    with pytest.raises(ValueError, match="too few events: they fall in 1 group"):
        quick().fit(X, y, groups=np.where(y["died"], -1, X.index))
    with pytest.raises(ValueError, match="does not suit a survival model"):
        quick(scoring="r2").fit(X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_other_kernels_and_searches_learn_too(kernel):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted = quick(kernel=kernel, search="forward", refine=5).fit(X, y)
    assert fitted.score(NEW, NEW_Y) > 0.71
