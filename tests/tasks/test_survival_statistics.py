"""The survival statistics, against scikit-survival and against their definitions."""

import numpy as np
import pytest
from scipy import optimize, stats
from sksurv import metrics, nonparametric
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from mistic_lab.tasks.held_out import net_benefit
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.follow_up import FollowUp, cut_off_at, outcomes
from mistic_lab.tasks.survival.horizon import AtHorizon, log_hazard

HORIZON = 1.0


def simulated(seed, rows=150, digits=9, effect=0.8):
    """Return a log hazard, and outcomes of which about a third are censored."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(digits)
    event, lost = rng.exponential(np.exp(-effect * x)), rng.exponential(2.2, rows)
    return x, outcomes(np.minimum(event, lost).round(digits), event <= lost)


def theirs(truth):
    return Surv.from_arrays(truth["event"], truth["time"])


@pytest.fixture(params=[9, 1], ids=["distinct", "tied"])
def drawn(request):
    """Rows with whole weights, and the table in which each is repeated that often."""
    x, truth = simulated(request.param, digits=request.param)
    counts = np.random.default_rng(0).integers(0, 4, len(x))
    return x, truth, counts.astype(float), x.repeat(counts), theirs(truth.repeat(counts))


def test_curves_equal_scikit_survivals(drawn):
    _, truth, weights, _, long = drawn
    ours = FollowUp(truth)
    times, curve = nonparametric.kaplan_meier_estimator(long["event"], long["time"])
    assert np.allclose(ours.read(ours.survival(weights), times), curve)
    times, curve = nonparametric.kaplan_meier_estimator(long["event"], long["time"], reverse=True)
    assert np.allclose(ours.read(ours.still_followed(weights), times), curve)
    times, curve = nonparametric.nelson_aalen_estimator(long["event"], long["time"])
    assert np.allclose(ours.read(ours.cumulative_hazard(weights), times), curve)


def test_without_ties_the_baseline_equals_scikit_survivals():
    x, truth = simulated(0)
    counts, ours = np.random.default_rng(0).integers(0, 4, len(x)), FollowUp(truth)
    cox = CoxPHSurvivalAnalysis().fit(x.repeat(counts)[:, None], theirs(truth.repeat(counts)))
    hazard = ours.baseline_hazard(cox.coef_[0] * x, counts.astype(float))
    assert np.allclose(ours.read(hazard, cox.cum_baseline_hazard_.x), cox.cum_baseline_hazard_.y)
    assert ours.read(np.exp(-hazard), -1.0) == 1


def test_like_rows_give_one_baseline_whether_or_not_their_events_tie():
    event, flat = np.array([True, True, True, False]), np.zeros(4)
    tied = FollowUp(outcomes(np.ones(4), event)).baseline_hazard(flat, np.ones(4))
    assert tied == pytest.approx([1 / 4 + 1 / 3 + 1 / 2])


def test_the_band_is_greenwoods_whatever_the_unit_of_weight(drawn):
    truth = drawn[1]
    _, curve, band = nonparametric.kaplan_meier_estimator(
        truth["event"], truth["time"], conf_type="log-log"
    )
    ours = FollowUp(truth).survival_band(np.full(len(truth), 7.0), stats.norm.isf(0.025))
    assert np.allclose(np.array(ours)[:, curve > 0], band[:, curve > 0])


def test_concordances_equal_scikit_survivals(drawn):
    x, truth, weights, long_x, long = drawn
    pairs, both = Pairs(x, truth), np.array([np.ones(len(x)), weights])
    harrell = [
        metrics.concordance_index_censored(y["event"], y["time"], scores)[0]
        for y, scores in [(truth, x), (long, long_x)]
    ]
    assert np.allclose(pairs.harrell(both), harrell)
    uno = metrics.concordance_index_ipcw(long, long, long_x)[0]
    assert pairs.uno(both)[1] == pytest.approx(uno)


def test_pairs_stay_within_their_set(drawn):
    x, truth = drawn[:2]
    sets, counts = np.arange(len(x)) % 3, np.zeros(3)
    for own in (sets == number for number in range(3)):
        found = metrics.concordance_index_censored(truth["event"][own], truth["time"][own], x[own])
        counts += found[1:4]
    ours = Pairs(x + 100 * sets, truth, sets).harrell(np.ones((1, len(x))))
    assert ours == pytest.approx((counts[0] + counts[2] / 2) / counts.sum())
    assert np.isnan(Pairs(x, outcomes(truth["time"], False)).harrell(np.ones((1, len(x)))))


def test_scores_at_the_horizon_equal_scikit_survivals(drawn):
    x, truth, weights, long_x, long = drawn
    at, risk = AtHorizon(truth, HORIZON), lambda x: 1 - np.exp(-np.exp(0.6 * x))
    area = metrics.cumulative_dynamic_auc(long, long, long_x, HORIZON)[0]
    assert at.auc(x, weights[None]) == pytest.approx(area)
    brier = metrics.brier_score(long, long, 1 - risk(long_x), HORIZON)[1]
    assert at.brier_score(risk(x), weights[None]) == pytest.approx(brier)
    high = long[risk(long_x) >= 0.6]
    times, curve = nonparametric.kaplan_meier_estimator(high["event"], high["time"])
    spared = curve[times <= HORIZON][-1]
    benefit = len(high) / len(long) * (1 - spared - spared * 1.5)
    assert net_benefit(*at.split(risk(x) >= 0.6, weights[None]), 0.6) == pytest.approx(benefit)
    slope = best_slope(0.6 * x, cut_off_at(truth, HORIZON), weights)
    assert at.calibration_slope(risk(x), weights, weights[None]) == pytest.approx(slope)
    shift = at.calibration_intercept(risk(x), weights, weights[None])
    mended = 1 - np.exp(-np.exp(log_hazard(risk(x)) + shift))
    assert np.average(mended, weights=weights) == pytest.approx(at.risk(weights))


def test_a_study_that_closes_at_the_horizon_scores_as_one_that_goes_on():
    x, truth = simulated(0)
    ones = np.ones((1, len(x)))
    closed, going = AtHorizon(cut_off_at(truth, HORIZON), HORIZON), AtHorizon(truth, HORIZON)
    assert np.allclose(closed.known(ones), going.known(ones))
    assert closed.auc(x, ones) == going.auc(x, ones) > 0.6


def log_likelihood(x, truth, slope, change=0.0, clock=None, weights=None):
    """Efron's partial likelihood, for a slope that moves with a clock."""
    time, event = truth["time"], truth["event"]
    total, weights = 0.0, np.ones(len(x)) if weights is None else weights
    for now in np.unique(time[event]):
        tied = event & (time == now)
        logs = x * (slope + (0 if clock is None else change * clock[tied][0]))
        hazards, gone = weights * np.exp(logs), np.arange(tied.sum()) / tied.sum()
        left = hazards[time >= now].sum() - gone * hazards[tied].sum()
        total += weights[tied] @ logs[tied] - weights[tied].mean() * np.log(left).sum()
    return total


def best_slope(x, truth, weights):
    return optimize.minimize_scalar(lambda b: -log_likelihood(x, truth, b, weights=weights)).x


def test_cox_equals_scikit_survivals_and_its_likelihoods_curvature(drawn):
    x, truth, weights = drawn[:3]
    cox, h = Cox(x, truth), 1e-3
    peer = CoxPHSurvivalAnalysis(ties="efron").fit(x[:, None], theirs(truth))
    assert cox.slope == pytest.approx(peer.coef_[0])
    expected = best_slope(x, truth, weights)
    assert Cox(1e4 + 1e-3 * x, truth, weights).slope == pytest.approx(1e3 * expected, rel=1e-5)
    assert cox.resampled(weights[None]) == pytest.approx(expected, abs=0.02)
    bend = np.diff([log_likelihood(x, truth, cox.slope + k * h) for k in (-1, 0, 1)], 2)[0] / h**2
    assert cox.error() == pytest.approx((-bend) ** -0.5, rel=1e-4)


def test_the_error_of_grouped_rows_is_how_far_each_groups_weight_moves_the_slope(drawn):
    x, truth = drawn[:2]
    units, h = np.arange(len(x)) % 30, 1e-4
    cox = Cox(x, truth)
    moves = [(Cox(x, truth, 1 + h * (units == unit)).slope - cox.slope) / h for unit in range(30)]
    assert cox.error(units) == pytest.approx(np.linalg.norm(moves), rel=1e-3)


def test_strata_and_the_penalty_enter_the_likelihood(drawn):
    x, truth = drawn[:2]
    odd = np.arange(len(x)) % 2 == 1

    def loss(slope):
        return 5 * slope**2 - sum(log_likelihood(x[own], truth[own], slope) for own in (odd, ~odd))

    best = optimize.minimize_scalar(loss).x
    assert Cox(x + odd, truth, strata=odd * 1, penalty=10).slope == pytest.approx(best, abs=1e-5)


def test_copies_of_a_row_add_no_certainty():
    x, truth = simulated(0, rows=600)
    once, units = Cox(x, truth), np.arange(len(x)).repeat(4)
    copied = Cox(x[units], truth[units])
    assert copied.error(units) == pytest.approx(once.error(), rel=0.1)
    weighted = Cox(x, truth, np.full(len(x), 4.0))
    assert weighted.error() == pytest.approx(copied.error(units), rel=0.02)


def test_a_slope_that_the_rows_do_not_bound_is_nan_unless_penalised():
    x, truth = simulated(0)
    for values in (np.zeros(len(x)), truth["event"], -truth["time"]):
        assert np.isnan(Cox(values, truth).slope)
        assert np.isfinite(Cox(values, truth, penalty=1.0).slope)


def test_drift_is_the_score_test_of_a_moving_slope(drawn):
    x, truth = drawn[:2]
    cox, h, event = Cox(x, truth), 1e-3, truth["event"]
    # Tied events get the mean of the places on the curve that they would have one after another.
    order = stats.rankdata(truth["time"] + 1e-12 * ~event, "ordinal")
    fallen = 1 - nonparametric.kaplan_meier_estimator(event, order)[1][order.astype(int) - 1]
    clock = np.zeros(len(x))
    clock[event] = [fallen[event & (truth["time"] == t)].mean() for t in truth["time"][event]]
    steps = (-h, 0, h)
    grid = [[log_likelihood(x, truth, cox.slope + a, b, clock) for b in steps] for a in steps]
    across, along = np.gradient(np.array(grid), h)
    bends = [np.diff(line, 2)[0] / h**2 for line in (np.array(grid)[:, 1], grid[1])]
    mixed = np.gradient(across, h)[1][1, 1]
    statistic = along[1, 1] ** 2 / -(bends[1] - mixed**2 / bends[0])
    distinct = len(np.unique(truth["time"])) == len(x)
    found = cox.drift() if distinct else cox._score_test(None)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, 1), rel=1e-3)


@pytest.mark.parametrize("sites", [1, 3])
def test_times_in_whole_periods_drift_as_exact_ones_do(sites):
    gaps = []
    for seed in range(8):
        x, truth = simulated(seed, rows=1500, effect=1.3)
        site = np.arange(len(x)) % sites
        truth["time"] *= 2 + site
        whole = outcomes(np.ceil(truth["time"]), truth["event"])
        exact, coarse = (Cox(x, each, strata=site).drift().change for each in (truth, whole))
        gaps.append(coarse - exact)
    assert abs(np.mean(gaps)) < 0.1
    assert Cox(x[::-1], whole[::-1], strata=site[::-1]).drift().change == pytest.approx(coarse)


def test_drift_finds_an_effect_that_fades_and_seldom_a_steady_one():
    steady = [Cox(*simulated(seed)).drift().p_value for seed in range(200)]
    assert 0.01 < np.mean(np.less(steady, 0.05)) < 0.1
    x, truth = simulated(0, rows=400, effect=1.5)
    late = truth["time"] > 0.3
    truth[late] = np.random.default_rng(0).permutation(truth[late])
    change, p_value = Cox(x, truth).drift()
    assert change < -1 and p_value < 1e-4
