"""How each task reads a model's answers as `HeldOut`, be it ours or another library's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.model_selection import FixedThresholdClassifier

from mistic_lab.arrays import TINY, AnyArray, FloatArray
from mistic_lab.pipelines import split_pipeline
from mistic_lab.tasks.base import Model
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.threshold import boundary
from mistic_lab.weights import relative_weights

# Of two classes, the first one's score is the negative of the second's.
_BOTH_SIDES = np.array([-1, 1])


class RivalTraining(NamedTuple):
    """What another library's estimator learned from, by which its threshold is placed.

    Attributes
    ----------
    predict : callable
        Returns its predictions for those rows.
    quantiles : callable
        Given each row's weight as a control and as a case, sums up its out-of-fold scores as
        `boundary` takes them.
    """

    truth: AnyArray
    weights: FloatArray | None
    predict: Callable[[], FloatArray]
    quantiles: Callable[[FloatArray], list[list[float]] | None]


class Predictions(ABC):
    """Makes one fold of answers for rows whose truth is ``y``. ``asked`` is the model assessed."""

    @abstractmethod
    def of_ours(self, model: Model, outputs: FloatArray, y: AnyArray, asked: Model) -> HeldOut:
        """Read the outputs of a model's machines."""

    @abstractmethod
    def of_other(self, estimator: Any, X: Any, y: AnyArray, asked: Model) -> HeldOut:
        """Ask a fitted estimator or pipeline for whichever scores it has."""

    def under_rule(
        self, held: HeldOut, rule: Any, positive: int | None, training: RivalTraining
    ) -> HeldOut:
        """Make another estimator's calls by our rule for the threshold."""
        return held


class QuantityPredictions(Predictions):
    def of_ours(self, model: Model, outputs: FloatArray, y: AnyArray, asked: Model) -> HeldOut:
        return _quantities(y, outputs[:, 0])

    def of_other(self, estimator: Any, X: Any, y: AnyArray, asked: Model) -> HeldOut:
        return _quantities(y, np.ravel(estimator.predict(X)))


class ClassPredictions(Predictions):
    def of_ours(self, model: Model, outputs: FloatArray, y: AnyArray, asked: Model) -> HeldOut:
        chances = model.probabilities(outputs) if model.has_probability else None
        scores = chances if outputs.shape[1] > 1 and chances is not None else outputs
        return _labels(model.classes, y, model.labels(outputs), scores, chances)

    def of_other(self, estimator: Any, X: Any, y: AnyArray, asked: Model) -> HeldOut:
        predicted, chances = np.ravel(estimator.predict(X)), None
        if hasattr(estimator, "predict_proba"):
            scores = chances = np.asarray(estimator.predict_proba(X), float)
            if chances.shape[1] == 2:
                scores = np.diff(np.log(chances + TINY), axis=1)
        elif hasattr(estimator, "decision_function"):
            scores = np.asarray(estimator.decision_function(X), float)
        else:
            scores = (predicted[:, None] == asked.classes).astype(float)
        scores = _from_own_threshold(estimator, X, scores.reshape(len(y), -1))
        return _labels(asked.classes, y, predicted, scores, chances)

    def under_rule(
        self, held: HeldOut, rule: Any, positive: int | None, training: RivalTraining
    ) -> HeldOut:
        if rule is None or (isinstance(rule, float) and not held.probabilities.size):
            return held
        if isinstance(rule, float):
            # Its scores may start from a threshold of its own.
            scores, quantiles = np.outer(held.log_odds(1), _BOTH_SIDES), None
        else:
            second = training.truth == held.classes[1]
            sides = relative_weights(training.weights, len(second)) * np.array([~second, second])
            scores, quantiles = held.scores, training.quantiles(sides)
        scores = scores - boundary(rule, quantiles, positive) * _BOTH_SIDES
        return replace(held, scores=scores, predicted=scores.argmax(axis=1))


def finite(outputs: FloatArray) -> FloatArray:
    if not np.isfinite(outputs).all():
        raise ValueError("Some outputs are not finite: check the units of the values in X.")
    return outputs


def _from_own_threshold(model: Any, X: Any, scores: FloatArray) -> FloatArray:
    """Put 0 where a model with a threshold of its own has its boundary."""
    last = split_pipeline(model)[1]
    fixed = last.threshold if isinstance(last, FixedThresholdClassifier) else "auto"
    if (threshold := getattr(last, "best_threshold_", fixed)) == "auto":
        return scores
    side = -1 if getattr(last, "pos_label", None) == last.classes_[0] else 1
    if hasattr(model, "predict_proba") and last.response_method != "decision_function":
        return np.asarray(scores - side * logit(threshold))
    return np.asarray(model.decision_function(X)[:, None] - side * threshold)


def _quantities(y: AnyArray, predicted: FloatArray) -> HeldOut:
    rows, nothing = np.arange(len(y)), np.empty((len(y), 0))
    return HeldOut(rows, np.zeros_like(rows), y, finite(predicted), nothing, nothing)


def _labels(
    classes: Any, y: AnyArray, predicted: AnyArray, scores: FloatArray, chances: FloatArray | None
) -> HeldOut:
    return HeldOut(
        rows=np.arange(len(y)),
        folds=np.zeros(len(y), np.intp),
        observed=pd.Index(classes).get_indexer(y),
        predicted=pd.Index(classes).get_indexer(predicted),
        scores=finite(scores * _BOTH_SIDES if scores.shape[1] == 1 else scores),
        probabilities=np.empty((len(y), 0)) if chances is None else chances,
        classes=tuple(classes.tolist()),
    )
