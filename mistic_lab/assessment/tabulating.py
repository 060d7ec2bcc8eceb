"""From the outer folds' results to the tables of an `Assessment`."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment.held_out import HeldOut
from mistic_lab.assessment.intervals import metric_table
from mistic_lab.assessment.outer_folds import FoldResult
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.stability import stability_table
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.tables.notices import quote


def tabulate(
    data: Dataset,
    results: list[FoldResult],
    shuffled: FloatArray,
    metric: str,
    place: int | None,
    confidence: float,
    seed: int,
    settings: dict[str, Any],
) -> Assessment:
    """``place`` is the positive class's position, and ``shuffled`` the permutations' scores."""
    held_out, classes = HeldOut.joined([result.held_out for result in results]), data.target.classes
    full = [result.baseline for result in results if result.baseline is not None]
    units = held_out.rows if data.subjects is None else data.subjects[held_out.rows]
    positions = data.rows[held_out.rows]
    columns: dict[str, Any] = {"position": positions, "fold": held_out.folds}
    for name in ("observed", "predicted"):
        values = getattr(held_out, name)
        columns[name] = values if classes is None else classes[values]
    if place is not None:
        columns["score"] = held_out.scores[:, place]
    index, panels = data.index[positions], [result.panel for result in results]
    labels = None if classes is None else tuple(classes.tolist())
    positive = None if labels is None or place is None else labels[place]
    chances = held_out.probabilities
    folds = {
        "num_features": list(map(len, panels)),
        "score": [result.held_out.headline()[0] for result in results],
        "panel": panels,
    }
    num_groups = None if data.subjects is None else int(data.subjects.max()) + 1

    def table(entries: HeldOut) -> pd.DataFrame:
        return metric_table(entries, units, place, confidence, seed)

    return Assessment(
        task=data.task.name,
        classes=labels,
        positive=positive,
        metric=metric,
        metrics=table(held_out),
        baseline=table(HeldOut.joined(full)) if full else None,
        confidence=confidence,
        predictions=pd.DataFrame(columns, index),
        probabilities=pd.DataFrame(chances, index, list(labels or ())) if chances.size else None,
        folds=pd.DataFrame(folds).rename_axis("fold"),
        stability=stability_table(data, panels),
        permutation_scores=shuffled,
        num_rows=len(data.rows),
        num_groups=num_groups,
        description=_describe(held_out, len(data.rows), num_groups, positive),
        _held_out=held_out,
        _settings=settings,
    )


def _describe(held_out: HeldOut, rows: int, groups: int | None, positive: Hashable) -> str:
    grouped = "" if groups is None else f" in {groups:,} groups, each kept whole"
    sentences = [
        f"Nested cross-validation of {rows:,} rows{grouped}: preprocessing, selection and tuning "
        f"were repeated in each of {held_out.folds.max() + 1} outer folds.",
        f"Intervals resample {'rows' if groups is None else 'groups'}, and are widened because "
        "folds share training rows.",
    ]
    if positive is not None:
        sentences.append(f"The positive class is {quote(positive)}.")
    if held_out.scores.size and held_out.pooled:
        sentences.append("Folds lacked classes, so the AUC pools them, which understates it.")
    return " ".join(sentences)
