"""Validation: scoring a fitted model, as it is, on new rows."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from mistic_lab.arrays import AnyArray
from mistic_lab.assessment.cohort import Cohort
from mistic_lab.assessment.predicting import predict_any, split_pipeline
from mistic_lab.assessment.provenance import Fingerprint, Frozen
from mistic_lab.assessment.result import Assessment, Source
from mistic_lab.assessment.rivals import check_compare
from mistic_lab.checks import check_number
from mistic_lab.doors import Door
from mistic_lab.estimators.planning import draw_seed
from mistic_lab.tables.notices import Finding, announce, listing, quote
from mistic_lab.tables.reading import read_training
from mistic_lab.tables.targets import describe, read_codes, read_quantity
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.novelty import read_inliers
from mistic_lab.tasks.threshold import positive_position


def validate(
    model: Door | Pipeline,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    positive: Hashable = None,
    compare: Mapping[Hashable, Any] | None = None,
    unit: str = "row",
    confidence: float = 0.95,
    random_state: Any = 0,
) -> Assessment:
    """Score a fitted or loaded model on new rows. Nothing is refitted, not even its threshold.

    Parameters
    ----------
    model : fitted estimator or svmSet, or a fitted Pipeline that ends in an estimator
    X, y, groups
        As for ``fit``; only the panel's columns are needed. Intervals resample groups.
    compare : mapping, optional
        Other fitted models by name. Each gets ``X``, or the columns that it was fitted on.
    positive, unit, confidence, random_state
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
    if not isinstance(door := split_pipeline(model)[1], Door):
        raise TypeError(
            "validate takes a fitted MISTIC model, or a Pipeline that ends in one, not "
            f"{type(door).__name__}. Other models go in compare=."
        )
    check_number("confidence", confidence, 0.5, 0.999)
    predictor = door.predictor_
    classes, place = predictor.classes, predictor.positive
    if positive is not None:
        place = positive_position(predictor.task, classes, positive)
    if y is None:
        raise ValueError("validate needs y, the rows' true labels or values.")
    # Only the panel's columns have to be fit for use, and the model reads those itself.
    read = read_training(X, y, groups, tell=_about_groups)
    assert read.y is not None
    rows, observed, table = read.rows, _observed(door, read.y), read.table.frame
    cohort = Cohort(read.index, rows, read.subjects, read.groups, unit)
    cohort = cohort.checked(None if classes is None else observed)
    X = table if read.table.named else table.to_numpy()
    own = Fingerprint.of_model(door) if len(rows) == door.fitted_.summary.recipe.rows else None
    others = {k: _rival(k, v, X, observed, classes) for k, v in check_compare(compare).items()}
    return Assessment(
        task=predictor.task.name,
        classes=None if classes is None else tuple(classes.tolist()),
        positive=None if classes is None or place is None else classes.tolist()[place],
        confidence=confidence,
        stability=None,
        permutation_scores=np.empty(0),
        held_out=cohort.in_units(predict_any(model, X, observed, classes)),
        rivals={name: cohort.in_units(held) for name, held in others.items()},
        cohort=cohort,
        origin=Frozen.of(predictor, bool(own and own.same_rows(Fingerprint.of(table, observed)))),
        _panels=(door.fitted_.summary.panel,),
        _seed=draw_seed(random_state),
        _model=Source(door),
    )


def _observed(model: Door, y: pd.Series) -> AnyArray:
    """Return the rows' true labels or values, as ``predict`` would give them."""
    if (classes := model.predictor_.classes) is None:
        return read_quantity(y)
    if (inlier := getattr(model, "inlier_label", None)) is not None:
        return np.where(read_inliers(y, inlier, training=False), 1, -1)
    codes, found = read_codes("y", y)
    known = [label.strip() if isinstance(label, str) else label for label in classes.tolist()]
    if unknown := [label for label in found if label not in known]:
        raise ValueError(
            f"{describe('y', y)} has {listing(unknown)}, but the model knows only "
            f"{listing(classes)}."
        )
    return np.asarray(classes[[known.index(label) for label in found]][codes])


def _about_groups(finding: Finding) -> None:
    if finding.kind == "groups":
        announce(finding)


def _rival(name: Hashable, model: Any, X: Any, y: AnyArray, classes: AnyArray | None) -> HeldOut:
    if not hasattr(model, "predict"):
        raise ValueError(
            f"compare[{quote(name)}] must be a fitted model, as validate fits nothing. For a list "
            "of columns, fit a model on those columns of the training table."
        )
    try:
        if not isinstance(model, Door) and isinstance(X, pd.DataFrame):
            X = X[list(getattr(model, "feature_names_in_", X.columns))]
        return predict_any(model, X, y, classes)
    except (KeyError, ValueError) as error:
        raise ValueError(f"compare[{quote(name)}] could not score these rows. {error}") from error
