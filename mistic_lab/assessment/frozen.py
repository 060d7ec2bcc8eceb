"""Validation: scoring a fitted model, as it is, on new rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from mistic_lab.arrays import AnyArray
from mistic_lab.assessment.cohort import Cohort, check_prevalence
from mistic_lab.assessment.inheriting import inherited, require_subjects
from mistic_lab.assessment.intervals import check_confidence
from mistic_lab.assessment.predicting import predict_any
from mistic_lab.assessment.provenance import Frozen, Source
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.rivals import (
    Rival,
    check_compare,
    predict_foreign,
    read_rival,
    self_contained,
    spelled,
)
from mistic_lab.assessment.wrappers import is_fitted, models_within
from mistic_lab.estimators.planning import draw_seed
from mistic_lab.interface import MisticModel, as_ours
from mistic_lab.model.drift import drift_warning
from mistic_lab.model.fitted import Training
from mistic_lab.model.identity import recognise
from mistic_lab.model.stamp import Stamp
from mistic_lab.pipelines import split_pipeline
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.notices import Finding, announce, notify, quietly
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.threshold import positive_position
from mistic_lab.wording import count_of, quote


def validate(
    model: MisticModel | BaseEstimator,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    batches: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    positive: Hashable = None,
    compare: Mapping[Hashable, Any] | None = None,
    unit: str = "row",
    confidence: float = 0.95,
    random_state: Any = 0,
) -> Assessment:
    """Score a fitted or loaded model on new rows. Nothing is refitted, not even its threshold.

    Parameters
    ----------
    model : fitted estimator or svmSet
        Or a fitted Pipeline or wrapper around one, such as ``CalibratedClassifierCV``.
    X, y
        As for ``fit``; only the panel's columns are needed. If the model was trained on any of
        these rows, the result is headed "Training" or "Partly training".
    groups, batches, sample_weight
        As for `assess`. Each defaults to the column that the model took it from, if ``X`` has
        that. A model of repeated subjects needs their groups here too, or ``groups=False``.
    compare : mapping, optional
        Other models by name. A fitted one is scored as it is. Columns and unfitted estimators mean
        what they do for `assess`, and are fitted on the model's training table.
    prevalence, positive, unit, confidence, random_state
        As for `assess`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(max_features=3, positive=0).fit(X[::4], y[::4])
    >>> bool(validate(model, X[1::4], y[1::4]).metrics.loc["roc_auc", "low"] > 0.9)
    True
    """
    arguments = dict(locals())
    if not (within := list(models_within(model, X))):
        raise TypeError(
            "validate takes a fitted MISTIC model, or a Pipeline or wrapper around one, not "
            f"{type(split_pipeline(model)[1]).__name__}. Other models go in compare=."
        )
    ours, as_read = within[0]
    check_confidence(confidence)
    predictor = ours.predictor_
    classes, place = predictor.classes, predictor.positive
    if positive is not None:
        place = positive_position(predictor.task, classes, positive)
    if y is None:
        raise ValueError("validate needs y, the rows' true labels or values.")
    prevalence = check_prevalence(prevalence, place)
    given = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    design = inherited(ours.fitted_, X, given, as_read)
    read = predictor.read_rows(X, y, _about_groups, **design)
    require_subjects(ours.fitted_, design, read)
    X, observed = read.table.as_given, ours.read_truth(read.rows.truth)
    cohort = Cohort.of(read, unit).checked(predictor.task, observed)
    held_out = cohort.in_units(predict_any(model, X, observed, predictor))
    _warn_if_undefined(*predictor.task.metrics.score(held_out), read.weightless)
    if drift := drift_warning(predictor, as_read):
        notify(drift)
    seed = draw_seed(random_state)
    others = {k: _rival(k, v, model, X, observed, seed) for k, v in check_compare(compare).items()}
    return Assessment(
        task=predictor.task.name,
        classes=predictor.readout.labels or None,
        positive_place=place,
        confidence=confidence,
        prevalence=prevalence,
        stability=None,
        permutation_scores=np.empty(0),
        held_out=held_out,
        rivals={name: cohort.in_units(held) for name, (held, _) in others.items()},
        rival_words={name: words for name, (_, words) in others.items()},
        cohort=cohort,
        origin=_origin(model, X, cohort.rows.groups, drift),
        _panels=(ours.fitted_.summary.panel,),
        _seed=seed,
        _model=Source(ours if ours is split_pipeline(model)[1] else None, arguments),
    )


def _warn_if_undefined(metric: str, score: float, weightless: int) -> None:
    """Such rows are not refused, since controls alone still show the specificity."""
    if np.isnan(score):
        rows = "these rows"
        if weightless:
            rows += f", without {count_of(weightless, 'row')} whose sample_weight is 0,"
        notify(
            f"{metric} is NaN, because {rows} have no different outcomes to compare, as with one "
            "class or no event. Only the metrics that need none are given."
        )


def _origin(model: Any, X: Any, groups: AnyArray | None, drift: str) -> Frozen:
    """Say which model is scored, and what it knows of the rows."""
    within = list(models_within(model, X))
    found = [recognise(each.fitted_, rows, groups) for each, rows in within]
    learned = np.any([each.learned for each in found], axis=0)
    ours, doubt = within[0][0], found[0].doubt
    stamp = ours.predictor_.stamp
    if ours is not split_pipeline(model)[1]:
        # Its answers are not those of any one model inside it.
        stamp = Stamp(joblib.hash([each.predictor_.stamp.key for each, _ in within]), None)
        doubt = doubt or "Rows that only the wrapper around the model learned from go unnoticed"
    return Frozen(stamp, len(learned), int(learned.sum()), doubt, drift)


def _about_groups(finding: Finding) -> None:
    if finding.kind in ("groups", "target code"):
        announce(finding)


def _rival(
    name: Hashable, given: Any, ours: Any, X: Any, y: AnyArray, seed: int
) -> tuple[HeldOut, str]:
    """Score one value of ``compare``, and say what it is. If need be, fit it on our table first."""
    fitted = next(models_within(ours, X))[0].fitted_
    try:
        with quietly():
            if not is_fitted(given):
                return _fitted_beside(name, given, ours, X, y, seed)
            if as_ours(given) is None and isinstance(X, pd.DataFrame):
                X = X[list(getattr(given, "feature_names_in_", X.columns))]
            words = f"{spelled(given)}, fitted beforehand"
            return predict_any(given, X, y, fitted.predictor), words
    except (KeyError, ValueError) as error:
        raise ValueError(f"compare[{quote(name)}] could not score these rows. {error}") from error


def _fitted_beside(
    name: Hashable, given: Any, ours: Any, X: Any, y: AnyArray, seed: int
) -> tuple[HeldOut, str]:
    """Fit a rival on our model's training table, and then score it."""
    estimator = None if as_ours(ours) is None else ours.as_estimator()
    if estimator is None or (training := estimator.fitted_.training) is None:
        raise ValueError(
            "It must be a fitted model here, as a loaded model, a wrapped one or an svmSet "
            "has no raw training table to fit it on."
        )
    if (fitted := estimator.fitted_).summary.adaptations:
        raise ValueError(
            "It must be a fitted model here: ours was adapted, and one that learned from "
            "the training table alone would be no fair rival."
        )
    rival = read_rival(name, given, estimator, training.table.columns.tolist())
    rival = replace(rival, model=self_contained(rival.model, seed))
    raw, X = _tables_for(rival, training, X)
    words = rival.described(training.rows.weights is not None)
    if rival.foreign:
        return predict_foreign(rival, fitted, raw, X, y), words
    steps, model = split_pipeline(rival.model)
    if steps is not None:
        raw = steps.fit_transform(raw, fitted.predictor.task.for_others(training.observed))
    model.fit(raw, training.observed, **training.rows.design)
    return predict_any(rival.model, X, y, fitted.predictor), words


def _tables_for(rival: Rival, training: Training, X: Any) -> tuple[Any, Any]:
    """Return the training rows and the new ones, in the columns that a rival gets."""
    table, (frame, named) = training.table, as_frame(X)
    if not (named and training.space.named):
        frame = frame.set_axis(table.columns, axis=1)
    if rival.columns:
        table = table.iloc[:, rival.columns]
    elif not rival.encoded:
        table = table.loc[:, table.columns.isin(frame.columns)]
    frame = frame if rival.encoded else frame[table.columns]
    return (table, frame) if training.space.named else (table.to_numpy(), frame.to_numpy())
