"""A model's answers for rows with a known truth, be it one of ours or any other estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.assessment.predicting_times import our_answers, their_answers
from mistic_lab.explain.outputs import narrowed
from mistic_lab.interface import MisticModel
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.notices import in_words, listing
from mistic_lab.tasks.held_out import HeldOut

# Where scikit-learn's wrappers keep the models that they predict with.
_WRAPPED = ("calibrated_classifiers_", "best_estimator_", "estimator_", "estimator")


def split_pipeline(model: Any) -> tuple[Pipeline | None, Any]:
    """Return the steps that come before a model, if there are any, and the model."""
    steps: list[Any] = []
    while isinstance(model, Pipeline):
        steps, model = [*steps, *(step for _, step in model.steps[:-1])], model.steps[-1][1]
    return Pipeline([(f"step{k}", step) for k, step in enumerate(steps)]) if steps else None, model


def steps_in_words(steps: Pipeline | None) -> tuple[str, ...]:
    """Name the steps that `split_pipeline` found."""
    return () if steps is None else tuple(in_words(step) for _, step in steps.steps)


def is_fitted(model: Any) -> bool:
    """Say whether any estimator has been fitted."""
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        return hasattr(model, "fitted_")
    return True


def models_within(model: Any, X: Any) -> Iterator[tuple[MisticModel, Any]]:
    """Yield each of our models inside a fitted pipeline or wrapper, with ``X`` as it gets it."""
    steps, model = split_pipeline(model)
    if steps is not None and is_fitted(steps):
        X = steps.transform(X)
    if isinstance(model, MisticModel):
        yield model, X
        return
    own = getattr(model, "__dict__", {})
    inner: Any = next((own[name] for name in _WRAPPED if name in own), [])
    for each in inner if isinstance(inner, list) else [inner]:
        yield from models_within(each, X)


def predict_rows(
    predictor: Predictor, X: Any, y: AnyArray, asked: Predictor | None = None
) -> HeldOut:
    """Return one fold: a model's answers for ``X``, whose true labels or values are ``y``.

    ``asked`` is the model that this one is compared with, whose horizon counts.
    """
    predictor = narrowed(predictor)
    decision, classes = predictor.decision(predictor.encode(X)), predictor.classes
    if predictor.risks and (risks := (asked or predictor).risks):
        return our_answers(predictor.risks, _finite(decision[:, 0]), y, risks)
    chances = predictor.probabilities(decision) if predictor.has_probability else None
    scores = chances if decision.shape[1] > 1 and chances is not None else decision
    return _entries(classes, y, predictor.labels(decision), scores, chances)


def predict_any(model: Any, X: Any, y: AnyArray, asked: Predictor) -> HeldOut:
    """Do the same for any fitted estimator, with whichever scores it has."""
    (steps, last), classes = split_pipeline(model), asked.classes
    ours = last.predictor_ if isinstance(last, MisticModel) else None
    known = ours.classes if ours else getattr(last, "classes_", classes)
    if classes is not None and (known is None or list(known) != list(classes)):
        raise ValueError(f"Its classes are not {listing(classes)}.")
    if ours and type(ours.task.metrics) is not type(asked.task.metrics):
        raise ValueError(f"It is for {ours.task}, and not for {asked.task}.")
    if ours:
        return predict_rows(ours, X if steps is None else steps.transform(X), y, asked)
    if asked.risks:
        X = X if steps is None else steps.transform(X)
        # A search hands on `predict`, but not the curves of its best model.
        if hasattr(last, "best_estimator_"):
            return predict_any(last.best_estimator_, X, y, asked)
        held = their_answers(last, X, y, asked.risks)
        _finite(held.predicted)
        return held
    predicted, chances = np.ravel(model.predict(X)), None
    if classes is None:
        scores = predicted
    elif hasattr(model, "predict_proba"):
        scores = chances = np.asarray(model.predict_proba(X), float)
        if len(classes) == 2:
            scores = np.diff(np.log(chances + 1e-300), axis=1)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), float)
    else:
        scores = (predicted[:, None] == classes) * 1.0
    scores = _from_own_threshold(model, X, scores.reshape(len(y), -1))
    return _entries(classes, y, predicted, scores, chances)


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


def _finite(outputs: FloatArray) -> FloatArray:
    if not np.isfinite(outputs).all():
        raise ValueError("Some outputs are not finite: check the units of the values in X.")
    return outputs


def _entries(
    classes: AnyArray | None,
    y: AnyArray,
    predicted: AnyArray,
    scores: FloatArray,
    chances: FloatArray | None,
) -> HeldOut:
    _finite(scores)
    rows, nothing = np.arange(len(y)), np.empty((len(y), 0))
    if classes is None:
        return HeldOut(rows, 0 * rows, y, predicted, nothing, nothing)
    y, predicted = (pd.Index(classes).get_indexer(labels) for labels in (y, predicted))
    scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
    chances = nothing if chances is None else chances
    return HeldOut(rows, 0 * rows, y, predicted, scores, chances, tuple(classes.tolist()))
