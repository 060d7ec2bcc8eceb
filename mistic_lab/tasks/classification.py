"""Telling classes apart."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Params
from mistic_lab.svm.calibration import fit_sigmoid_by_fold, fit_temperature
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.machine import Calibration
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scores import ClassScore
from mistic_lab.svm.scoring import Scorer
from mistic_lab.tables.categories import sorted_order
from mistic_lab.tables.targets import describe, read_labels
from mistic_lab.tasks.base import Machines, Model, Target, Task
from mistic_lab.tasks.defaults import CURVED, FIRM, SOFT, STEEP, STRAIGHT, Defaults
from mistic_lab.tasks.member_outputs import level_and_spread, standard_held_out, validation_rows
from mistic_lab.tasks.metrics import ClassMetrics
from mistic_lab.tasks.predictions import ClassPredictions
from mistic_lab.tasks.readout import Labels, Readout
from mistic_lab.tasks.recalibration import LogOdds
from mistic_lab.tasks.scorers import Margin, Separation
from mistic_lab.weights import relative_weights
from mistic_lab.wording import listing, quote

# A rounded hinge alone aims at the risk itself, so it flattens what acts on the odds. The mean of
# a narrow and a wide one follows the logistic loss: its risks differ from those by about 0.002.
_ROUNDINGS, _ONE_HINGE = np.array([0.7, 1.8]), np.ones(1)


class LabelTask(Task):
    """What the tasks that predict labels share."""

    predictions = ClassPredictions()
    metrics = ClassMetrics()
    curves = "roc", "calibration", "decision_curve"
    has_classes = True

    def as_y(self, observed: AnyArray) -> pd.Series:
        return pd.Series(pd.Categorical(observed))

    def sampling_strata(self, problem: Problem) -> IntArray:
        return np.asarray(np.arange(1, len(problem.targets) + 1) @ (problem.targets > 0))


class Classification(LabelTask):
    name, machine_name, prototype = "classification", "support vector classifier", SVC
    parameters = frozenset({"C", "class_weight", "tol", "max_iter"})
    published_scorer = ClassScore()
    defaults = Defaults(linear_presets=(SOFT, STRAIGHT, CURVED, FIRM, STEEP))
    recalibration = LogOdds()
    responses = frozenset({"predict", "decision_function", "predict_proba"})
    calibrated = True

    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        side = problem.targets[output, train]
        factors = problem.class_factors(settings["class_weight"], output, train)
        widths = _ROUNDINGS if settings["rounding"] else _ONE_HINGE
        limit = np.concatenate([side * factors * (settings["C"] / len(widths))] * len(widths))
        # Each parabola is centred where a single one would be.
        target = ((1 + settings["rounding"] / 2 * (widths - 1))[:, None] * side).ravel()
        rows, low = np.concatenate([train] * len(widths)), np.minimum(limit, 0)
        return Dual(rows, target, low, limit - low, np.zeros(len(rows)), widths.repeat(len(train)))

    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        return Classes(y)

    def scorer(self, target: Target, mixed: bool) -> Scorer:
        return Separation() if mixed else Margin()

    def readout(self, model: Model) -> Readout:
        assert model.classes is not None
        return Labels(model.classes, model.positive)

    def example(self, signal: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, Any]:
        y = np.resize([1, 1, -1], len(signal))
        return signal / 2 + y, y

    def check_training(self, problem: Problem, train: IntArray, split: int) -> None:
        if not np.ptp(problem.targets[:, train], axis=1).all():
            raise ValueError(
                f"The training rows of split {split} lack a class; every class needs rows on the "
                "training side of every split."
            )

    def default_positive(self, classes: Sequence[Hashable]) -> int | None:
        return 1 if list(classes) in ([0, 1], [-1, 1]) else None


class Classes(Target):
    """Two classes, or several that are each set against the rest."""

    strata: IntArray
    classes: AnyArray

    def __init__(self, y: pd.Series) -> None:
        codes, names = read_labels(y)
        if len(names) < 2:
            raise ValueError(
                f"{describe('y', y)} has one class, {quote(names[0])}, and a classifier "
                "needs two or more. MisticNoveltyDetector learns from one."
            )
        self._order = sorted_order(names.tolist())
        self.strata, self.classes = codes, names[self._order]
        self.observed = names[codes]
        aimed_at = [1] if len(self.classes) == 2 else range(len(self.classes))
        self.outputs = np.array([np.where(codes == k, 1.0, -1.0) for k in aimed_at])
        # The one machine points at the class that appeared second, and must end at the last.
        self._sign = -1.0 if self._order.tolist() == [1, 0] else 1.0
        self._machines = self._order if len(self.classes) > 2 else np.zeros(1, np.intp)

    def needed(self, units: IntArray, least: int, noun: str, action: str) -> BoolArray:
        holds = np.zeros((self.strata.max() + 1, units.max() + 1), bool)
        holds[self.strata, units] = True
        if (counts := holds.sum(axis=1)).min() < least:
            lonely = dict.fromkeys(self.observed[counts[self.strata] == counts.min()].tolist())
            few = f"one {noun}" if counts.min() == 1 else f"two {noun}s"
            raise ValueError(
                f"Every class needs {least} or more {noun}s to be {action}, and y has only {few} "
                f"of {listing(lonely)}. Drop or merge such classes, or correct the labels."
            )
        return holds

    def sides(self, weights: FloatArray | None) -> FloatArray | None:
        if len(self.classes) != 2:
            return None
        second = self.observed == self.classes[1]
        return np.asarray(
            np.array([~second, second]) * (np.ones(len(second)) if weights is None else weights)
        )

    def present(self, values: FloatArray) -> FloatArray:
        return self._sign * values[..., self._machines, :]

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        """Fold a sigmoid, fitted on held-out values, into each machine."""
        values = standard_held_out(splits, tuned)
        rows, folds = validation_rows(splits)
        # The sigmoid keeps a user's weights: without them it would move the boundary back.
        class_weight = problem.settings(tuned.consensus.model)["class_weight"]
        class_weight = None if class_weight == "auto" else class_weight
        sigmoids = np.empty((2, len(values), 1))
        sampling = relative_weights(problem.weights_of(rows), len(rows))
        batches = None if problem.batches is None else problem.batches[rows]
        for k, truth in enumerate(problem.targets):
            weights = sampling * problem.class_factors(class_weight, k, np.arange(len(truth)))[rows]
            sigmoids[:, k, 0] = fit_sigmoid_by_fold(
                values[k], truth[rows] > 0, weights, folds, batches
            )
        if len(values) > 1:
            log_odds = sigmoids[0] * values + sigmoids[1]
            sigmoids *= fit_temperature(log_odds, problem.targets[:, rows] > 0, sampling)

        def calibrated(fit: Fit) -> Machines:
            level, spread = level_and_spread(fit)
            slopes = self._sign * sigmoids[0] / spread
            offsets = self._sign * sigmoids[1] - slopes * level
            raw = fit.machines(problem)
            folded = (raw[k].rescaled(slopes.item(k), offsets.item(k)) for k in self._machines)
            return tuple(replace(machine, calibration=Calibration()) for machine in folded)

        return list(map(calibrated, fits))
