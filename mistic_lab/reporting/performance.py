"""Scores, each under the name of how it was earned: nested, held-out or training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray
from mistic_lab.assessment.outer_folds import predict_rows
from mistic_lab.assessment.result import Assessment
from mistic_lab.explain.counterfactual.aims import class_positions
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.frames import as_frame, locate
from mistic_lab.tables.targets import as_column, read_quantity
from mistic_lab.tasks.novelty import read_inliers
from mistic_lab.views.labels import count_of


@dataclass(frozen=True, eq=False)
class Scores:
    """A column of the performance table: ``estimate``, and perhaps ``low`` and ``high``."""

    name: str
    meaning: str
    table: pd.DataFrame


def read_observed(model: Any, y: Any, index: pd.Index) -> AnyArray:
    """Return the rows' true labels or values, as ``predict`` would give them."""
    predictor, column = model.predictor_, as_column("y", y, index)
    if predictor.classes is None:
        return read_quantity(column)
    if getattr(model, "inlier_label", None) is not None:
        return np.where(read_inliers(column, model.inlier_label, training=False), 1, -1)
    return np.asarray(predictor.classes[class_positions(predictor, column, len(column), "y")])


def positive_position(predictor: Predictor, assessment: Assessment | None) -> int | None:
    """Find the class that sensitivity refers to: the assessment's, or as `assess` would choose."""
    classes = [] if predictor.classes is None else predictor.classes.tolist()
    if assessment is not None and assessment.positive is not None:
        return classes.index(assessment.positive)
    return predictor.task.default_positive(classes)


def all_scores(
    model: Any, X: Any, observed: AnyArray | None, assessment: Assessment | None
) -> list[Scores]:
    """Return the columns that there is evidence for, the most honest first."""
    scores = [] if assessment is None else _nested_scores(assessment)
    if observed is not None:
        scores += _row_scores(model, X, observed, positive_position(model.predictor_, assessment))
    return scores


def _nested_scores(assessment: Assessment) -> list[Scores]:
    """Return the assessment's metrics, and its baseline's."""
    meaning = f"{assessment.description} Brackets hold {assessment.confidence:.0%} intervals."
    if assessment.p_value is not None:
        shuffles = count_of(len(assessment.permutation_scores), "shuffle")
        meaning += f" Against {shuffles} of the target, p = {assessment.p_value:.2g}."
    scores = [Scores("Nested", meaning, assessment.metrics)]
    if assessment.baseline is not None:
        meaning = "The same folds, without feature selection."
        scores.append(Scores("Nested, all features", meaning, assessment.baseline))
    return scores


def _row_scores(model: Any, X: Any, observed: AnyArray, positive: int | None) -> list[Scores]:
    """Score the rows of the report, those that the model was fitted on apart from the others."""
    predictor, seen = narrowed(model.predictor_), _fitted_on(model, X)
    new = "match no row that the model was fitted on"
    old = "match rows that the model was fitted on"
    if model.fitted_.training is None:
        new = "match no support vector (a saved model knows no other training row)"
        old = "include rows that the model was fitted on"
    scores = []
    for name, rows, fact, caution in (
        ("Held-out", ~seen, new, "Other samples of a training subject would go unnoticed."),
        ("Training", seen, old, "These scores are optimistic."),
    ):
        if rows.any():
            entries = predict_rows(predictor, X[rows], observed[rows])
            values = predictor.task.metrics.measure(entries, np.ones((1, rows.sum())), positive)
            meaning = f"This report's rows that {fact}: {rows.sum():,} of {len(rows):,}. {caution}"
            scores.append(Scores(name, meaning, pd.DataFrame(values, ["estimate"]).T))
    return scores


def _fitted_on(model: Any, X: Any) -> BoolArray:
    """Find the rows that equal a training row, in every column that both tables have."""
    training, predictor = model.fitted_.training, model.predictor_
    if training is None:
        support = np.vstack([machine.support for machine in predictor.machines])
        return np.full(len(rows := predictor.encode(X)), _among(rows, support).any())
    space, known, (frame, named) = training.space, training.encoded, as_frame(X)
    shared = np.arange(len(space.features))
    if named and space.named:
        shared = np.flatnonzero(locate(space.names, frame.columns.tolist()) >= 0)
    part = space.subset(shared)
    return _among(part.encode(part.read(X)), known[:, np.isin(space.owner, shared)])


def _among(rows: AnyArray, known: AnyArray) -> BoolArray:
    """Compare in single precision, so that a trip through a CSV file changes nothing."""
    keys = {row.tobytes() for row in known.astype(np.float32) + 0}
    return np.array([row.tobytes() in keys for row in rows.astype(np.float32) + 0])
