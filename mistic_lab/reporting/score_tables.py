"""A report's tables of scores: side by side, against other models, and by subgroup."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mistic_lab.assessment.result import Assessment
from mistic_lab.reporting.listing import Cell, Entry, Listing
from mistic_lab.reporting.scores import Scores
from mistic_lab.views.assessment import score_texts
from mistic_lab.views.labels import (
    format_label,
    metric_name,
    sentence_case,
)
from mistic_lab.views.performance import at_prevalence
from mistic_lab.views.prognosis import hazard_ratio_text
from mistic_lab.wording import count_of

_TITLES = {
    "roc_auc_ovr": "AUC, mean over classes",
    "precision": "Precision (PPV)",
    "f1_macro": "F1, mean over classes",
}
_HEADLINES = ("concordance", "roc_auc", "roc_auc_ovr", "r2")
_RATES = ("sensitivity", "specificity")
_PREDICTIVE_VALUES = ("precision", "npv")
_BY_SUBGROUP = (*_HEADLINES, *_RATES, "neg_mean_absolute_error")
_COMPARED = (*_BY_SUBGROUP, "neg_brier_score")


def metric_title(metric: str, by_horizon: str) -> str:
    """Name a metric in a table. A concordance is of all times, and the others of the horizon."""
    title = _TITLES.get(metric, sentence_case(metric_name(metric)))
    if metric.startswith("recall_"):
        title = f"Recall of {metric.removeprefix('recall_')}"
    return title if metric.startswith("concordance") else title + by_horizon


def headline(scores: Scores) -> dict[str, Cell]:
    """Return the main metric and, where a threshold was set, the two rates that it trades."""
    result = scores.result
    rates = _chosen(_RATES, result.metrics.index) if result.origin.thresholded else []
    shown = (result.metric, *rates)
    cells = {metric_title(k, result.by_horizon): estimate(result.metrics, k) for k in shown}
    return cells | _hazard_ratio(result)


def _hazard_ratio(result: Assessment) -> dict[str, Cell]:
    if "kaplan_meier" not in result.curves:
        return {}
    ratio, _, interval = hazard_ratio_text(result.risk_groups()).partition(" ")
    return {"Hazard ratio, high to low risk": Cell(ratio, interval)}


def performance(scores: Sequence[Scores]) -> Listing:
    """Set each metric's estimates side by side, under the number of rows or groups scored."""
    results = [each.result for each in scores]
    sizes = [_size(own.cohort.counts(own.held_out, own.positive_place)) for own in results]
    columns = [
        {_line_title(own, k): estimate(own.metrics, k) for k in own.metrics.index}
        | _hazard_ratio(own)
        for own in results
    ]
    lines = [
        Entry(title, [column.get(title, Cell()) for column in columns])
        for title in dict.fromkeys(title for column in columns for title in column)
    ]
    return Listing(["", *(each.heading for each in scores)], [Entry("Scored", sizes), *lines])


def _line_title(result: Assessment, metric: str) -> str:
    """Name a metric with its horizon or prevalence, so that unlike scores never share a line."""
    title = metric_title(metric, result.by_horizon)
    return f"{title} {at_prevalence(result)}".strip() if metric in _PREDICTIVE_VALUES else title


def comparisons(scores: Scores) -> Listing:
    """List each compared model's scores, and under them by how much this one's differ."""
    result = scores.result
    metrics = _chosen(_COMPARED, result.metrics.index)

    def cells(table: pd.DataFrame, signed: bool = False) -> list[Cell]:
        return [estimate(table, metric, signed) for metric in metrics]

    lines = []
    for name in result.rivals:
        theirs, lead = result.against(name)
        lines += [Entry(format_label(name), cells(theirs))]
        lines += [Entry("difference", cells(lead, signed=True), True)]
    if result.baseline is not None:
        lines.append(Entry("Without feature selection", cells(result.baseline)))
    ours = [Entry("This model", cells(result.metrics))] if lines else []
    titles = (metric_title(metric, result.by_horizon) for metric in metrics)
    return Listing(["Model", *titles], ours + lines)


def subgroups(table: pd.DataFrame, scores: Sequence[Scores]) -> Listing:
    """List the main metrics in each subgroup. ``table`` comes from `by_subgroup`."""
    metrics = _chosen(_BY_SUBGROUP, table.index.get_level_values("metric"))
    lines = []
    for (kind, column), part in table.groupby(level=["kind", "column"], sort=False):
        lines.append(Entry(f"{kind}, by {column}"))
        for name, own in part.groupby(level="subgroup", sort=False):
            own, size = own.droplevel([0, 1, 2]), _size(own.iloc[0].dropna().to_dict())
            lines.append(
                Entry(format_label(name), [size, *(estimate(own, m) for m in metrics)], True)
            )
    horizons = {each.result.by_horizon for each in scores}
    by_horizon = horizons.pop() if len(horizons) == 1 else ""
    titles = (metric_title(metric, by_horizon) for metric in metrics)
    return Listing(["Subgroup", "Scored", *titles], lines)


def _chosen(wanted: Sequence[str], known: pd.Index) -> list[str]:
    """Return the metrics for a table's columns. Two measures of order leave no room for rates."""
    crowded = _RATES if "concordance" in known else ()
    return [name for name in wanted if name in known and name not in crowded]


def _size(counts: Mapping[Any, float]) -> Cell:
    """Write what `Cohort.counts` returns, with its unit."""
    unit = "group" if "groups" in counts else "row"
    cases = f"({counts['positives']:,.0f} positive)" if "positives" in counts else ""
    if "events" in counts:
        cases = f"({count_of(int(counts['events']), 'event')})"
    return Cell(count_of(int(counts[f"{unit}s"]), unit), cases)


def estimate(table: pd.DataFrame, metric: str, signed: bool = False) -> Cell:
    return Cell(*score_texts(table, metric, signed)) if metric in table.index else Cell()
