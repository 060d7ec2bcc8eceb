"""A report's content, put together."""

import math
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
from mistic_lab.doors import Door
from mistic_lab.explain import IntegratedGradientsResult, counterfactuals, explain
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.plots.style import detached_axes, list_height, render
from mistic_lab.reporting import methods, tables
from mistic_lab.reporting.embedding import data_url, live_view, view_loader
from mistic_lab.reporting.spreadsheets import csv_bytes
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.notices import quietly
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
    model: Door,
    X: Any,
    y: Any,
    assessment: Assessment | None,
    title: str,
    limits: Mapping[str, Any],
) -> tuple[str, Files]:
    """Return the HTML, and its figures and tables by file name."""
    predictor = _checked_predictor(model, assessment)
    assessment = None if assessment is None else methods.with_caveat(assessment, model)
    frame, named = as_frame(X.to_frame().T if isinstance(X, pd.Series) else X)
    X = frame if named else frame.to_numpy()
    rows = predictor.space.read(X)
    if rows.size > MAX_CELLS:
        raise ValueError(f"A report takes {MAX_CELLS:,} cells, not {rows.size:,}; pass a sample.")
    observed = None if y is None else tables.read_observed(model, y, rows.index)
    first = X.take(range(len(X))[:COUNTERFACTUAL_ROWS], axis=0)
    two_classes = predictor.task.calibrated and len(predictor.machines) == 1
    toward = assessment.positive if assessment is not None and two_classes else None
    at, task = tables.positive_position(predictor, assessment), predictor.task
    classes = [] if predictor.classes is None else predictor.classes.tolist()
    scores = [] if assessment is None else tables.nested_scores(assessment)
    with quietly():
        shares = explain(predictor, X, target=observed, toward=toward)
        if observed is not None:
            scores += tables.row_scores(model, X, observed, at)
        if observed is not None and task.one_class:
            shares = replace(shares, target=np.array(list(map(task.class_name, observed))))
        target = limits["target"]
        if target is None and not task.has_classes:
            target = float(shares.base_values[0])
        target = np.asarray(target)[:COUNTERFACTUAL_ROWS] if np.ndim(target) else target
        limits = {**limits, "target": target}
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
        positive="" if at is None else format_label(task.class_name(classes[at])),
        heatmap=live_view("heatmap", heatmap_state, "rows"),
        paths=live_view("counterfactual-path", {"_data": paths, "selected_sample": 0}, "rows"),
        found=moves.found,
        aim=methods.aim_in_words(limits["target"]),
        methods=methods.paragraph(model, shares, assessment, limits),
        urls={name: data_url(data, _MEDIA_TYPES[name[-3:]]) for name, data in files.items()},
        loader=view_loader(),
    )
    return page, files


def _checked_predictor(model: Door, assessment: Assessment | None) -> Predictor:
    if not isinstance(model, Door):
        raise TypeError(f"model must be an estimator or an svmSet, not {type(model).__name__}.")
    predictor = narrowed(model.predictor_)
    if assessment is not None:
        if not isinstance(assessment, Assessment):
            raise TypeError(
                f"assessment must come from assess, not be a {type(assessment).__name__}."
            )
        classes = None if predictor.classes is None else tuple(predictor.classes.tolist())
        if (assessment.task, assessment.classes) != (predictor.task.name, classes):
            raise ValueError("assessment is of another model: its task or its classes differ.")
    features = tuple(map(_widened, predictor.space.features))
    return replace(predictor, space=replace(predictor.space, features=features))


def _widened(feature: Feature) -> Feature:
    """Round a range outward: counterfactuals often stop at its end, which is a patient's value."""
    if not isinstance(feature, Numeric):
        return feature
    spread = feature.high - feature.low or abs(feature.high) or 1.0
    power = math.floor(math.log10(spread / 2))
    low = round(math.floor(feature.low / 10.0**power) * 10.0**power, -power)
    high = round(math.ceil(feature.high / 10.0**power) * 10.0**power, -power)
    return replace(feature, low=low, high=high)


def _figures(
    model: Door, shares: IntegratedGradientsResult, assessment: Assessment | None
) -> Files:
    def svg(draw: Callable[[Axes], object], width: float, height: float) -> bytes:
        draw(ax := detached_axes(width, height))
        return render(ax, "svg")

    lines = min(len(shares.feature_names), _PLOTTED_FEATURES)
    files = {
        "heatmap.svg": svg(lambda ax: plots.heatmap(shares, ax), 8, 5.5),
        "summary.svg": svg(lambda ax: plots.summary_plot(shares, ax, lines), 8, list_height(lines)),
    }
    history = methods.finished_history(model)
    searches = [curve for curve in read_curves(history) if len(curve.points) > 1]
    # An estimator's earlier fits are in its log too, and say nothing of a later one.
    if searches and model.fitted_.summary.recipe.search != "none":
        files["selection.svg"] = svg(lambda ax: plots.selection_curve(history, ax=ax), 8, 3)
    if assessment is not None:
        files["stability.svg"] = svg(lambda ax: plots.stability_plot(assessment, ax, 12), 4.4, 3.6)
    if assessment is not None and assessment.classes is not None:
        files["roc.svg"] = svg(
            lambda ax: plots.roc_plot(assessment, ax, steps=_ROC_STEPS), 3.8, 3.6
        )
    return files
