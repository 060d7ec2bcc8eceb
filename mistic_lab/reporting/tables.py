"""A report's tables. Each score stands under the name of how it was earned."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray
from mistic_lab.assessment.outer_folds import predict_rows
from mistic_lab.assessment.result import Assessment
from mistic_lab.doors import Door
from mistic_lab.explain.counterfactual.aims import class_positions
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.frames import as_frame, locate
from mistic_lab.tables.targets import as_column, read_quantity
from mistic_lab.tasks.novelty import read_inliers
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import count_of, format_label, format_number, sentence_case

_RUNNERS_UP = 5
_MOST_LISTED = 60
_METRICS = {
    "roc_auc": "AUC",
    "roc_auc_ovr": "AUC, mean over classes",
    "f1": "F1",
    "f1_macro": "F1, mean over classes",
    "matthews_corrcoef": "Matthews correlation",
    "neg_brier_score": "Brier score",
    "r2": "R²",
}


@dataclass(frozen=True, eq=False)
class Scores:
    """A column of the performance table: ``estimate``, and perhaps ``low`` and ``high``."""

    name: str
    meaning: str
    table: pd.DataFrame


def read_observed(model: Door, y: Any, index: pd.Index) -> AnyArray:
    """Return the rows' true labels or values, as ``predict`` would give them."""
    predictor, column = model.predictor_, as_column("y", y, index)
    if predictor.classes is None:
        return read_quantity(column)
    if (inlier := getattr(model, "inlier_label", None)) is not None:
        return np.where(read_inliers(column, inlier, training=False), 1, -1)
    return np.asarray(predictor.classes[class_positions(predictor, column, len(column), "y")])


def positive_position(predictor: Predictor, assessment: Assessment | None) -> int | None:
    """Find the class that sensitivity refers to: the assessment's, or as `assess` would choose."""
    classes = [] if predictor.classes is None else predictor.classes.tolist()
    if assessment is not None and assessment.positive is not None:
        return classes.index(assessment.positive)
    return predictor.task.default_positive(classes)


def nested_scores(assessment: Assessment) -> list[Scores]:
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


def row_scores(model: Door, X: Any, observed: AnyArray, positive: int | None) -> list[Scores]:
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


def _fitted_on(model: Door, X: Any) -> BoolArray:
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


def evidence_rows(table: pd.DataFrame) -> dict[str, Any]:
    """Return the panel's lines of the evidence table, and those of the nearest misses."""
    inside = table["selected"]
    shown = pd.concat([table[inside], table[~inside].head(_RUNNERS_UP)]).head(_MOST_LISTED)
    return {
        "names": list(map(format_label, shown.index)),
        "ranks": shown["rank"].tolist(),
        "selected": shown["selected"].tolist(),
        "columns": list(evidence_bars(table, shown).values()),
    }


def metric_rows(scores: list[Scores]) -> dict[str, list[tuple[str, str]]]:
    """Return each metric's estimate and interval in each column. Losses are shown as positive."""
    rows = {}
    for metric in dict.fromkeys(name for column in scores for name in column.table.index):
        loss = metric.startswith("neg_")
        name = _METRICS.get(metric, sentence_case(metric.removeprefix("neg_").replace("_", " ")))
        found = (column.table.reindex([metric]).to_numpy()[0] for column in scores)
        rows[name + " (lower is better)" * loss] = [_cell(-v if loss else v) for v in found]
    return rows


def _cell(values: AnyArray) -> tuple[str, str]:
    def text(value: float) -> str:
        if not 0.01 <= abs(value) < 100:
            return format_number(value)
        return f"{value:.{3 if abs(value) < 10 else 1}f}".replace("-", "−")

    estimate, *ends = values
    if np.isnan(estimate):
        return "–", ""
    known = len(ends) > 0 and np.isfinite(ends).all()
    return text(estimate), f"[{text(min(ends))}, {text(max(ends))}]" if known else ""


def predictions(
    predictor: Predictor, rows: pd.DataFrame, observed: AnyArray | None
) -> pd.DataFrame:
    """Return each row's label, prediction and probabilities."""
    decision = predictor.decision(predictor.space.encode(rows))
    columns = {} if observed is None else {"observed": observed}
    columns["predicted"] = predictor.labels(decision)
    if predictor.has_probability and predictor.classes is not None:
        names = (f"probability of {format_label(label)}" for label in predictor.classes)
        columns.update(zip(names, predictor.probabilities(decision).T, strict=True))
    return pd.DataFrame(columns, rows.index)
