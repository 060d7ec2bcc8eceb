"""A report's tables."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.assessment.result import Assessment
from mistic_lab.model.predictor import Predictor
from mistic_lab.reporting.performance import Scores, positive_position
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import format_label, format_number, sentence_case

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


def positive_name(predictor: Predictor, assessment: Assessment | None) -> str:
    """Name the class that sensitivity refers to, if there is one."""
    position = positive_position(predictor, assessment)
    if position is None or predictor.classes is None:
        return ""
    return format_label(predictor.task.class_name(predictor.classes[position]))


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
