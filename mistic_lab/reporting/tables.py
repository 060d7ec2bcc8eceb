"""A report's tables: their text for the page, and their numbers for a spreadsheet."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.assessment.result import Assessment
from mistic_lab.model.training_cells import training_cells
from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.tables.notices import count_of
from mistic_lab.tasks.readout import Readout
from mistic_lab.views.assessment import bracket, score_texts
from mistic_lab.views.attribution.order import fill_text
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import (
    format_label,
    format_number,
    metric_name,
    sentence_case,
)
from mistic_lab.views.prognosis import hazard_ratio_text

_RUNNERS_UP = 5
_MOST_LISTED = 60
_MOST_CATEGORIES = 8
_NEARLY = {"0%": "< 1%", "100%": "> 99%"}
_TITLES = {
    "roc_auc_ovr": "AUC, mean over classes",
    "precision": "Precision (PPV)",
    "f1_macro": "F1, mean over classes",
}
_HEADLINES = ("concordance", "roc_auc", "roc_auc_ovr", "r2")
_RATES = ("sensitivity", "specificity")
_BY_SUBGROUP = (*_HEADLINES, *_RATES, "neg_mean_absolute_error")
_COMPARED = (*_BY_SUBGROUP, "neg_brier_score")


class Cell(NamedTuple):
    text: str = "–"
    aside: str = ""


class Entry(NamedTuple):
    """A row of text. One without cells heads those below it, which are ``inner``."""

    name: str
    cells: Sequence[Cell] = ()
    inner: bool = False


@dataclass(frozen=True)
class Listing:
    headings: Sequence[str]
    lines: Sequence[Entry]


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
    return {
        "Hazard ratio, high to low risk": Cell(
            *hazard_ratio_text(result.risk_groups()).split(" ", 1)
        )
    }


def performance(scores: Sequence[Scores]) -> Listing:
    """Set each metric's estimates side by side, under the number of rows or groups scored."""
    results = [each.result for each in scores]
    sizes = [_size(own.cohort.counts(own.held_out, own.positive_place)) for own in results]
    # Scores at different horizons get different titles, and so never share a line.
    columns = [
        {metric_title(k, own.by_horizon): estimate(own.metrics, k) for k in own.metrics.index}
        | _hazard_ratio(own)
        for own in results
    ]
    lines = [
        Entry(title, [column.get(title, Cell()) for column in columns])
        for title in dict.fromkeys(title for column in columns for title in column)
    ]
    return Listing(["", *(each.heading for each in scores)], [Entry("Scored", sizes), *lines])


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


def characteristics(topic: Topic) -> Listing:
    """Describe the training rows beside the report's: their outcomes, panel values and gaps."""
    fitted, spoken = topic.model.fitted_, topic.spoken
    recipe, training, space = fitted.summary.recipe, fitted.training, spoken.space
    own = len(pd.unique(topic.groups)) if isinstance(topic.groups, np.ndarray) else None
    lines = [Entry("Rows", [_count(recipe.rows), _count(len(topic.frame))])]
    if recipe.groups or own:
        lines.append(Entry("Groups", [_count(recipe.groups), _count(own)]))

    learned = None if training is None else training.observed
    if not (labels := topic.predictor.readout.labels):
        lines += _outcome_lines(spoken.readout, [learned, topic.observed])
    elif spoken.task.needs_target or topic.observed is not None or all(recipe.class_rows):
        lines.append(Entry("Outcome"))
        for place, (label, name) in enumerate(zip(labels, spoken.readout.labels, strict=True)):
            first = _share(learned, label)
            if recipe.class_rows:
                first = _count(recipe.class_rows[place], recipe.rows)
            lines.append(Entry(format_label(name), [first, _share(topic.observed, name)], True))

    old = None if training is None else training_cells(training, space)
    gaps = [None if t is None else t.isna().any(axis=1).to_numpy() for t in (old, topic.cells)]
    lines.append(Entry("Any panel value missing", [_share(own, True) for own in gaps]))
    for name in fitted.summary.panel[:_MOST_LISTED]:
        at = space.names.index(name)
        columns = [None if t is None else t.iloc[:, at].to_numpy() for t in (old, topic.cells)]
        lines += _feature_lines(space.features[at], columns)
    if (rest := len(fitted.summary.panel) - _MOST_LISTED) > 0:
        lines.append(Entry(f"{count_of(rest, 'more feature')}, not listed"))
    return Listing(["", "Training", "This report"], lines)


def _outcome_lines(readout: Readout, truths: list[AnyArray | None]) -> Iterator[Entry]:
    for name, title in readout.truth_titles.items():
        columns = (None if own is None else readout.truth_parts(own)[name] for own in truths)
        yield Entry(title, list(map(_summary, columns)))


def _summary(values: AnyArray | None) -> Cell:
    is_yes_no = values is not None and values.dtype == bool
    return _share(values, True) if is_yes_no else _quartiles(values)


def _feature_lines(feature: Feature, columns: list[AnyArray | None]) -> Iterator[Entry]:
    if isinstance(feature, Numeric) and not feature.two_valued:
        yield Entry(format_label(feature.name), list(map(_quartiles, columns)))
    else:
        yield Entry(format_label(feature.name))
        labels = (feature.low, feature.high) if isinstance(feature, Numeric) else feature.categories
        yield from _category_lines(labels, columns)
    gaps = [None if own is None else pd.isna(own) for own in columns]
    if any(own is not None and own.any() for own in gaps):
        yield Entry("missing", [_share(own, True) for own in gaps], True)
        fills = [Cell() if own is None else Cell(fill_text(feature)) for own in gaps]
        yield Entry("a missing value is taken as", fills, True)


def _category_lines(labels: Sequence[Hashable], columns: list[AnyArray | None]) -> Iterator[Entry]:
    """Count the commonest categories, and then all other values, unseen ones included."""
    known = pd.concat([pd.Series(own, dtype=object) for own in columns if own is not None])
    commonest = sorted(labels, key=lambda label: -known.isin([label]).sum())[:_MOST_CATEGORIES]
    for label in (label for label in labels if label in commonest):
        yield Entry(format_label(label), [_share(own, label) for own in columns], True)
    if kinds := known[~known.isin(commonest)].nunique():
        others = [
            None if own is None else pd.notna(own) & ~pd.Series(own).isin(commonest).to_numpy()
            for own in columns
        ]
        yield Entry(count_of(kinds, "other value"), [_share(own, True) for own in others], True)


def _count(count: int | None, total: int = 0) -> Cell:
    if count is None or not total:
        return Cell() if count is None else Cell(f"{count:,}")
    # Rounding must not turn a few into none, or most into all.
    some, share = 0 < count < total, f"{count / total:.0%}"
    return Cell(f"{count:,}", f"({_NEARLY.get(share, share) if some else share})")


def _share(values: AnyArray | None, label: Hashable) -> Cell:
    return Cell() if values is None else _count(pd.Series(values).isin([label]).sum(), len(values))


def _quartiles(values: AnyArray | None) -> Cell:
    if values is None or pd.isna(values).all():
        return Cell()
    low, middle, high = map(format_number, np.nanquantile(values.astype(float), [0.25, 0.5, 0.75]))
    return Cell(middle, bracket(low, high))


def evidence(topic: Topic) -> pd.DataFrame:
    """Return the evidence for each column. A ``forced`` one was never ranked or chosen."""
    table, keep = topic.model.feature_table_, topic.model.fitted_.summary.recipe.keep
    table["forced"] = forced = np.array([name in keep for name in table.index])
    table["rank"] = table["rank"].where(~forced).rank(method="dense").astype("Int64")
    table.loc[forced, "selection_frequency"] = np.nan
    return table


def evidence_rows(table: pd.DataFrame, ignored: Sequence[Hashable]) -> dict[str, Any]:
    """Return the panel's lines of the evidence table, and those of the nearest misses."""
    inside = table["selected"]
    misses = table[~(inside | table.index.isin(ignored))].head(_RUNNERS_UP)
    shown = pd.concat([table[inside], misses]).head(_MOST_LISTED)
    return {
        "names": list(map(format_label, shown.index)),
        "ranks": ["forced" if pd.isna(rank) else rank for rank in shown["rank"]],
        "selected": shown["selected"].tolist(),
        "columns": list(evidence_bars(table, shown).values()),
    }


def predictions(topic: Topic, trust: pd.DataFrame) -> pd.DataFrame:
    """Return each row's label, prediction and probabilities, and any reason to doubt them."""
    spoken = topic.spoken
    decision = spoken.decision(spoken.space.encode(topic.cells))
    columns = {} if topic.observed is None else spoken.readout.truth_parts(topic.observed)
    if topic.y is not None and topic.model.fitted_.summary.recipe.class_names:
        columns["observed"] = topic.y.to_numpy()  # Outliers may be of several kinds.
    columns["predicted"] = spoken.labels(decision)
    columns |= spoken.readout.risk_columns(decision)
    if spoken.has_probability:
        names = (spoken.readout.chance_of(format_label(label)) for label in spoken.readout.labels)
        columns.update(zip(names, spoken.probabilities(decision).T, strict=True))
    columns |= {name: trust[name].to_numpy() for name in trust}
    return pd.DataFrame(columns, topic.frame.index)


def score_sheets(scores: Sequence[Scores]) -> dict[str, pd.DataFrame]:
    """Return every metric of every model, and the paired differences."""
    metrics, differences, groups = {}, {}, {}
    for each in scores:
        result = each.result
        metrics[each.heading] = result.metrics
        if result.baseline is not None:
            metrics[f"{each.heading}, all features"] = result.baseline
        if "kaplan_meier" in result.curves:
            groups[each.heading] = result.risk_groups().table
            ratio = result.risk_groups().hazard_ratio[["estimate", "low", "high"]]
            table = pd.concat([result.metrics, ratio.to_frame("hazard_ratio").T])
            metrics[each.heading] = table.assign(horizon=result.horizon)
        if (leads := result.comparison) is not None:
            differences[each.heading] = pd.concat(
                [result.compared, leads.add_suffix(" of lead")], axis=1
            )
    sheets = {
        "performance": (metrics, ["kind", "metric"]),
        "comparison": (differences, ["kind"]),
        "risk_groups": (groups, ["kind"]),
    }
    return {
        name: pd.concat(parts, names=levels) for name, (parts, levels) in sheets.items() if parts
    }
