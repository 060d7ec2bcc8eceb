"""A report's content, put together."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mistic_lab import plots
from mistic_lab.assessment.result import Assessment
from mistic_lab.explain import IntegratedGradientsResult, counterfactuals, explain
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.plots.style import detached_axes, list_height, render
from mistic_lab.reporting import performance, tables
from mistic_lab.reporting.embedding import data_url, live_view, view_loader
from mistic_lab.reporting.methods import (
    aim_in_words,
    finished_history,
    methods_paragraph,
    with_caveat,
)
from mistic_lab.reporting.privacy import with_round_ranges
from mistic_lab.reporting.spreadsheets import csv_bytes
from mistic_lab.runs import Observable
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.notices import quietly
from mistic_lab.tasks import Task
from mistic_lab.views.attribution.heatmap import MAX_CELLS, heatmap_payload
from mistic_lab.views.counterfactual.path import path_payload
from mistic_lab.views.labels import count_of, format_label
from mistic_lab.views.trace.curves import read_curves

COUNTERFACTUAL_ROWS = 200
_PLOTTED_FEATURES = 15
# A curve with a corner at every row would spell out the assessed rows' labels, in rank order.
_ROC_STEPS = 21
_MEDIA_TYPES = {"svg": "image/svg+xml", "csv": "text/csv"}

Files = dict[str, bytes]


def build_page(
    model: Any, X: Any, y: Any, assessment: Assessment | None, title: str, limits: Mapping[str, Any]
) -> tuple[str, Files]:
    """Return the HTML, and its figures and tables by file name."""
    predictor = _checked_predictor(model, assessment)
    assessment = None if assessment is None else with_caveat(assessment, model)
    frame, named = as_frame(X.to_frame().T if isinstance(X, pd.Series) else X)
    X = frame if named else frame.to_numpy()
    rows = predictor.space.read(X)
    if rows.size > MAX_CELLS:
        raise ValueError(f"A report takes {MAX_CELLS:,} cells, not {rows.size:,}; pass a sample.")
    observed = None if y is None else performance.read_observed(model, y, rows.index)
    first = X.take(range(len(X))[:COUNTERFACTUAL_ROWS], axis=0)
    two_classes = predictor.task.calibrated and len(predictor.machines) == 1
    toward = assessment.positive if assessment is not None and two_classes else None
    with quietly():
        scores = performance.all_scores(model, X, observed, assessment)
        shares = _in_words(predictor.task, explain(predictor, X, target=observed, toward=toward))
        limits = _aimed(limits, predictor, shares)
        moves = counterfactuals(predictor, first, **limits)
        paths = path_payload(predictor, moves)

    evidence = model.feature_table_
    sheets = {
        "evidence": evidence,
        "predictions": tables.predictions(predictor, rows, observed),
        "attributions": shares.to_frame(),
        "counterfactuals": moves.changes(),
    }
    if scores:
        sheets["performance"] = pd.concat(
            {s.name: s.table for s in scores}, names=["kind", "metric"]
        )
    files = _figures(model, shares, assessment)
    files |= {f"{name}.csv": csv_bytes(table) for name, table in sheets.items()}

    heatmap = heatmap_payload(shares)
    chosen = {"selected_sample": 0, "selected_feature": 0, "selected_rows": []}
    heatmap_state = {"_data": heatmap, "order": next(iter(heatmap["orders"])), **chosen}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mistic_lab.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals["count_of"] = count_of
    page = environment.get_template("report.html").render(
        title=title,
        today=date.today(),
        machine=predictor.task.machine_name,
        num_rows=len(rows),
        panel=list(map(format_label, evidence.index[evidence["selected"]])),
        num_features=len(evidence),
        evidence=tables.evidence_rows(evidence),
        scores=scores,
        metrics=tables.metric_rows(scores),
        positive=tables.positive_name(predictor, assessment),
        heatmap=live_view("heatmap", heatmap_state, "rows"),
        paths=live_view("counterfactual-path", {"_data": paths, "selected_sample": 0}, "rows"),
        found=moves.found,
        aim=aim_in_words(limits["target"]),
        methods=methods_paragraph(model, shares, assessment, limits),
        urls={name: data_url(data, _MEDIA_TYPES[name[-3:]]) for name, data in files.items()},
        loader=view_loader(),
    )
    return page, files


def _checked_predictor(model: Any, assessment: Assessment | None) -> Predictor:
    if not isinstance(model, Observable):
        raise TypeError(f"model must be an estimator or an svmSet, not {type(model).__name__}.")
    predictor: Predictor = model.predictor_  # type: ignore[attr-defined]
    if assessment is not None:
        if not isinstance(assessment, Assessment):
            raise TypeError(
                f"assessment must come from assess, not be a {type(assessment).__name__}."
            )
        classes = None if predictor.classes is None else tuple(predictor.classes.tolist())
        if (assessment.task, assessment.classes) != (predictor.task.name, classes):
            raise ValueError("assessment is of another model: its task or its classes differ.")
    return with_round_ranges(narrowed(predictor))


def _aimed(
    limits: Mapping[str, Any], predictor: Predictor, shares: IntegratedGradientsResult
) -> dict[str, Any]:
    target = limits["target"]
    if target is None and predictor.classes is None:
        target = float(shares.base_values[0])
    return {
        **limits,
        "target": np.asarray(target)[:COUNTERFACTUAL_ROWS] if np.ndim(target) else target,
    }


def _in_words(task: Task, shares: IntegratedGradientsResult) -> IntegratedGradientsResult:
    if not task.one_class or shares.target is None:
        return shares
    return replace(shares, target=np.array([task.class_name(label) for label in shares.target]))


def _figures(model: Any, shares: IntegratedGradientsResult, assessment: Assessment | None) -> Files:
    def svg(draw: Callable[[Axes], object], width: float, height: float) -> bytes:
        draw(ax := detached_axes(width, height))
        return render(ax, "svg")

    lines = min(len(shares.feature_names), _PLOTTED_FEATURES)
    files = {
        "heatmap.svg": svg(lambda ax: plots.heatmap(shares, ax), 8, 5.5),
        "summary.svg": svg(lambda ax: plots.summary_plot(shares, ax, lines), 8, list_height(lines)),
    }
    history = finished_history(model)
    searches = [curve for curve in read_curves(history) if len(curve.points) > 1]
    # An estimator's earlier fits are in its log too, and say nothing of a later one.
    if searches and getattr(model, "recipe_", {}).get("search") != "none":
        files["selection.svg"] = svg(lambda ax: plots.selection_curve(history, ax=ax), 8, 3)
    if assessment is not None:
        files["stability.svg"] = svg(lambda ax: plots.stability_plot(assessment, ax, 12), 4.4, 3.6)
    if assessment is not None and assessment.classes is not None:
        files["roc.svg"] = svg(
            lambda ax: plots.roc_plot(assessment, ax, steps=_ROC_STEPS), 3.8, 3.6
        )
    return files
