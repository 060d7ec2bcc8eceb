"""Predicting who has an event sooner."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import repack_fields
from sklearn.svm import SVR

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scores import RegressionScore
from mistic_lab.svm.scoring import Scored, Scorer, Trial
from mistic_lab.tables.outcomes import as_outcomes, read_outcomes
from mistic_lab.tasks.base import Machines, Model, Target, Task
from mistic_lab.tasks.defaults import Defaults, Preset
from mistic_lab.tasks.member_outputs import level_and_spread, standard_held_out, validation_rows
from mistic_lab.tasks.readout import Readout
from mistic_lab.tasks.scorers import ExplainedShare
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.follow_up import FollowUp, outcomes
from mistic_lab.tasks.survival.horizon_choice import SharedHorizon, choose_horizon, ends_too_soon
from mistic_lab.tasks.survival.metrics import SurvivalMetrics
from mistic_lab.tasks.survival.predictions import SurvivalPredictions
from mistic_lab.tasks.survival.recalibration import Hazards
from mistic_lab.tasks.survival.risks import LARGEST_OUTPUT, Risks, risks_of
from mistic_lab.tasks.survival.targets import deviance_residuals, normal_scores
from mistic_lab.weights import relative_weights

# One for each of the usual folds. With fewer, nothing could be validated or calibrated.
_FEWEST_EVENTS = 5
# The loss is squared up to this many standard deviations, which few errors pass.
_ROUNDING = 3.0
_GENTLE = Preset(C=0.12, linear_weight=0.1, sharpness=0.4)  # a trend with gentle bends
_STRAIGHT = Preset(C=0.6, linear_weight=0.5, sharpness=0.02)  # nearly linear
_BENT = Preset(C=1.0, linear_weight=0.05, sharpness=0.2)  # sees U shapes and interactions
_CURVED = Preset(C=1.5, linear_weight=0.03, sharpness=0.6)  # follows sharper curves
_COSTS = (0.3, 1.0, 4.0)
# Most of 1 - concordance is chance that no panel removes, so a feature is charged less of it.
_SIZE_CHARGE = 0.1
# An event says less than a label, so the ridge path trusts correlations little.
_RIDGE_PENALTY = 3.0
# With fewer events for each feature, the backward path hardly finds even a strong interaction.
_EVENTS_A_FEATURE = 0.25
# In log hazard for each standard deviation of the outputs. The prior keeps the slope finite, and
# a negative slope would turn a weak machine upside down.
_SLOPE_PRECISION, _LEAST_SLOPE = 0.1, 0.01
# Folds with fewer events cannot show a slope apart, and count as one.
_FOLD_EVENTS = 3


class Survival(Task):
    name, machine_name, prototype = "survival", "support vector machine for censored times", SVR
    parameters = frozenset({"C", "tol", "max_iter"})
    published_scorer = RegressionScore()
    predictions = SurvivalPredictions()
    metrics = SurvivalMetrics()
    curves = "kaplan_meier", "roc", "calibration", "decision_curve"
    defaults = Defaults(
        presets=(_BENT, _CURVED, _GENTLE),
        linear_presets=(_GENTLE, _STRAIGHT, _CURVED),
        rounding=_ROUNDING,
        costs=_COSTS,
        size_charge=_SIZE_CHARGE,
    )
    recalibration = Hazards()
    # Times are so noisy that a firmer machine ranks chance bends above a plain trend.
    ranking_cost = 0.25
    responses = frozenset({"predict"})
    has_classes = False

    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        truth, weights = problem.rows.truth[train], _weights(problem, train)
        limit = np.full(len(train), settings["C"])
        # A censored row asks only that its output be no higher, so it can only push down.
        high = np.where(truth["event"], limit, 0)
        return Dual(train, normal_scores(truth, weights), -limit, high, np.zeros(len(train)))

    def ridge_penalty(self, problem: Problem, rows: IntArray) -> float:
        events = max(1, problem.rows.truth["event"][rows].sum())
        return float(_RIDGE_PENALTY * np.sqrt(len(rows) / events))

    def read_y(self, y: Any, index: pd.Index, width: int) -> pd.DataFrame:
        return as_outcomes(y, index)

    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        return TimesToEvent(y)

    def as_y(self, observed: AnyArray) -> pd.DataFrame:
        return pd.DataFrame(observed)

    def for_others(self, observed: AnyArray) -> AnyArray:
        # scikit-survival wants the event first.
        return np.asarray(repack_fields(observed[["event", "time"]]))

    def scorer(self, target: Target, mixed: bool) -> Scorer:
        return Concordance(target.observed) if mixed else ExplainedShare()

    def readout(self, model: Model) -> Readout:
        return risks_of(model)

    def example(self, signal: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, Any]:
        time = np.exp(-signal - rng.normal(0, 0.3, len(signal)))
        end = np.quantile(time, 0.8)
        return signal, outcomes(np.minimum(time, end), time < end)

    def searches(self, labelled: bool, limited: bool, cases_a_feature: float) -> tuple[str, ...]:
        return ("backward", "ridge") if cases_a_feature >= _EVENTS_A_FEATURE else ("ridge",)

    def sampling_strata(self, problem: Problem) -> IntArray:
        return np.asarray(problem.rows.truth["event"], np.intp)

    def check_training(self, problem: Problem, train: IntArray, split: int) -> None:
        if not problem.rows.truth["event"][train].any():
            raise ValueError(f"The training rows of split {split} have no event.")

    def method_notes(self, parameters: Params, synthetic: bool) -> list[str]:
        return [
            "Times were learned as normal scores of the Kaplan-Meier curve, and a censored time "
            "only as a bound.",
            "A Cox fit on out-of-fold outputs scaled them to log relative hazards, and Breslow's "
            "estimate gave the baseline hazard, both with Efron's rule for tied times.",
        ]


class TimesToEvent(Target):
    """Times and events. Searches see each row's deviance residual, which is high for the worst."""

    strata: IntArray
    horizon: float

    def __init__(self, y: pd.DataFrame) -> None:
        time, event = read_outcomes(y)
        if event.sum() < _FEWEST_EVENTS:
            raise ValueError(
                f"y has too few events: {event.sum()} in {len(y):,} rows, and a survival model "
                f"needs {_FEWEST_EVENTS} or more. Is 1 the event, and 0 a censored row?"
            )
        self.observed, self.strata = outcomes(time, event), event.astype(np.intp)
        first = time[event].min()
        if not time.any() or not ((time > first) | ((time == first) & ~event)).any():
            raise ValueError(
                f"No row of y outlasts the events at {first:g}, so there is no order to learn."
            )
        self.outputs = deviance_residuals(self.observed, np.ones(len(time)))[None]

    @property
    def cases(self) -> float:
        return float(self.strata.sum())

    def settled(self, params: Mapping[str, Any], weights: FloatArray | None) -> Self:
        other, weights = copy(self), relative_weights(weights, len(self.observed))
        other.outputs = deviance_residuals(self.observed, weights)[None]
        other.horizon = choose_horizon(params["horizon"], self.observed, weights)
        return other

    @property
    def settled_params(self) -> dict[str, Any]:
        return {"horizon": SharedHorizon(self.horizon)}

    def check_outer_folds(self, splits: Sequence[Split]) -> None:
        last = min(self.observed["time"][split.train].max() for split in splits)
        if ends_too_soon(last, self.horizon, self.observed):
            raise ValueError(
                f"Only the rows of one outer fold, such as one site, were followed past {last:g}. "
                f"A model that never saw them has no risk by the horizon of {self.horizon:g}. "
                f"Assess a model whose horizon is before {last:g}, or use folds that each hold "
                "some of those rows, as with sites given as batches= in place of groups=."
            )

    def needed(self, units: IntArray, least: int, noun: str, action: str) -> BoolArray:
        holds = np.bincount(units, self.strata)[None] > 0
        if holds.sum() < least:
            raise ValueError(
                f"y has too few events: they fall in {holds.sum()} {noun}(s), and a survival model "
                f"needs {least} or more to be {action}."
            )
        return np.asarray(holds)

    def sides(self, weights: FloatArray | None) -> FloatArray:
        weights = relative_weights(weights, len(self.strata))
        return FollowUp(self.observed).sides(weights, self.horizon)

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        """Fold Cox's slope, fitted on held-out values, into each machine."""
        slope = self._slope(
            problem, splits, standard_held_out(splits, tuned, problem.rows.weights)[0]
        )
        machines: list[Machines] = []
        for fit in fits:
            level, spread = (own.item() for own in level_and_spread(fit, problem.rows.weights))
            raw = fit.machines(problem)[0]
            machines.append((raw.rescaled(slope / spread, -slope * level / spread),))
        return machines

    def risks(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, final: Fit
    ) -> Risks:
        """Estimate the baseline from outputs that never saw their rows, as new rows' will be."""
        values, rows = (
            standard_held_out(splits, tuned, problem.rows.weights)[0],
            validation_rows(splits)[0],
        )
        slope = self._slope(problem, splits, values)
        level, spread = level_and_spread(final, problem.rows.weights)
        own = ((final.decision - level) / spread)[0]
        # A single holdout leaves rows out, whose times the baseline needs all the same.
        times_held = np.bincount(rows, minlength=len(own))
        pooled = np.bincount(rows, values, len(own)) / np.maximum(times_held, 1)
        outputs = slope * np.where(times_held > 0, pooled, own)
        follow_up, weights = FollowUp(self.observed), _weights(problem, np.arange(len(own)))
        hazards = follow_up.baseline_hazard(np.minimum(outputs, LARGEST_OUTPUT), weights)
        return Risks.of(follow_up, hazards, self.horizon, _middle(slope * own, weights))

    def _slope(self, problem: Problem, splits: Sequence[Split], values: FloatArray) -> float:
        """Fit within folds. Batches may flatten the slope, but they never steepen it."""
        rows, folds = validation_rows(splits)
        truth, weights = self.observed[rows], _weights(problem, rows)
        within = [np.where(np.bincount(folds, truth["event"])[folds] >= _FOLD_EVENTS, folds, -1)]
        if problem.batches is not None:
            within.append(problem.batches[rows])
        slopes = (Cox(values, truth, weights, sets, _SLOPE_PRECISION).slope for sets in within)
        return max(min(slopes), _LEAST_SLOPE)


@dataclass(frozen=True, eq=False)
class Concordance:
    """Harrell's share of pairs in which the row with the higher output has the event first."""

    truth: AnyArray
    __name__ = "concordance"

    def __call__(self, trial: Trial, /) -> Scored:
        truth, weights = self.truth[trial.rows], relative_weights(trial.weights, len(trial.rows))
        shares = [Pairs(outputs, truth).harrell(weights[None]) for outputs in trial.decision[:, 0]]
        return dict.fromkeys(("concordance", "score"), np.concatenate(shares))


def _weights(problem: Problem, rows: IntArray) -> FloatArray:
    return relative_weights(problem.weights_of(rows), len(rows))


def _middle(outputs: FloatArray, weights: FloatArray) -> float:
    """Return the cut that comes closest to halving the rows. It lies between two outputs."""
    # The solver works in single precision, so equal rows may differ in the later digits.
    values, places = np.unique(outputs.round(4), return_inverse=True)
    if len(values) == 1:
        return float(values[0]) + _LEAST_SLOPE
    below = np.bincount(places, weights).cumsum()[:-1]
    place = np.abs(below - weights.sum() / 2).argmin()
    return float(values[place : place + 2].mean())
