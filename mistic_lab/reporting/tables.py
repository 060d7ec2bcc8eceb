"""A report's tables: their text for the page, and their numbers for a spreadsheet."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.subject import Subject
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import format_label, format_number, sentence_case

_RUNNERS_UP = 5
_MOST_LISTED = 60
_MOST_CATEGORIES = 8
_NEARLY = {"0%": "< 1%", "100%": "> 99%"}
_METRICS = {
    "roc_auc": "AUC",
    "roc_auc_ovr": "AUC, mean over classes",
    "precision": "Precision (PPV)",
    "npv": "NPV",
    "f1": "F1",
    "f1_macro": "F1, mean over classes",
    "matthews_corrcoef": "Matthews correlation",
    "neg_brier_score": "Brier score",
    "r2": "R²",
}
_HEADLINES = ("roc_auc", "roc_auc_ovr", "r2")
# A compared model has its own threshold, so only what needs none is set side by side.
_COMPARED = (*_HEADLINES, "neg_brier_score", "neg_mean_absolute_error")
_BY_SUBGROUP = (*_HEADLINES, "sensitivity", "specificity", "neg_mean_absolute_error")


class Cell(NamedTuple):
    text: str = "–"
    aside: str = ""


class Line(NamedTuple):
    """A row of text. One without cells heads those below it, which are ``inner``."""

    name: str
    cells: Sequence[Cell] = ()
    inner: bool = False


@dataclass(frozen=True)
class Listing:
    headings: Sequence[str]
    lines: Sequence[Line]


def metric_title(metric: str) -> str:
    if metric.startswith("recall_"):
        return f"Recall of {metric.removeprefix('recall_')}"
    return _METRICS.get(metric, sentence_case(metric.removeprefix("neg_").replace("_", " ")))


def performance(scores: Sequence[Scores]) -> Listing:
    """Set each metric's estimates side by side."""
    tables = [each.result.metrics for each in scores]
    lines = [
        Line(metric_title(metric), [estimate(table, metric) for table in tables])
        for metric in dict.fromkeys(name for table in tables for name in table.index)
    ]
    return Listing(["Metric", *(each.heading for each in scores)], lines)


def comparisons(scores: Scores) -> Listing:
    """List each compared model's scores, and by how much this one's differ."""
    result, lines = scores.result, []
    theirs, ahead, full = result.compared, result.comparison, result.baseline
    for metric in (name for name in _COMPARED if name in result.metrics.index):
        lines += [Line(metric_title(metric))]
        lines += [Line("This model", [estimate(result.metrics, metric), Cell("")], True)]
        if theirs is not None and ahead is not None:
            for name, own in theirs.groupby(level=0, sort=False):
                lead = ahead[ahead.index.isin(own.index)]
                cells = [estimate(table.droplevel(0), metric) for table in (own, lead)]
                lines.append(Line(format_label(name), cells, True))
        if full is not None:
            lines.append(Line("Without feature selection", [estimate(full, metric), Cell()], True))
    wanted = theirs is not None or full is not None
    return Listing(["Model", scores.heading, "This model minus it"], lines if wanted else [])


def subgroups(table: pd.DataFrame) -> Listing:
    """List the main metrics in each subgroup. ``table`` comes from `by_subgroup`."""
    metrics = [name for name in _BY_SUBGROUP if name in table.index.get_level_values("metric")]
    lines = []
    for (kind, column), part in table.groupby(level=["kind", "column"], sort=False):
        lines.append(Line(f"{kind}, by {column}"))
        for name, own in part.groupby(level="subgroup", sort=False):
            own, first = own.droplevel([0, 1, 2]), own.iloc[0]
            cases = f"({first['positives']:,.0f} positive)" if "positives" in first else ""
            cells = [Cell(f"{first['rows']:,.0f}", cases), *(estimate(own, m) for m in metrics)]
            lines.append(Line(format_label(name), cells, True))
    return Listing(["Subgroup", "Rows", *map(metric_title, metrics)], lines)


def estimate(table: pd.DataFrame, metric: str) -> Cell:
    """Write a metric with its interval. Losses are shown as positive."""
    if metric not in table.index:
        return Cell()
    values = table.loc[metric, ["estimate", "low", "high"]].to_numpy(float)
    value, *ends = -values if metric.startswith("neg_") else values
    if np.isnan(value):
        return Cell("undefined")
    size = max(abs(each) for each in [0, *values[np.isfinite(values)]])
    plain = size < 1e3 and not (0 < size < 0.01)
    middle, low, high = (
        f"{each:z.{3 if abs(value) < 10 else 1}f}".replace("-", "−")
        if plain and np.isfinite(each)
        else format_number(each)
        for each in (value, *sorted(ends))
    )
    return Cell(middle, "" if np.isnan(ends).any() else f"[{low}, {high}]")


def characteristics(subject: Subject) -> Listing:
    """Describe the training rows beside the report's: their outcomes, panel values and gaps."""
    fitted, spoken = subject.model.fitted_, subject.spoken
    recipe, training, space = fitted.summary.recipe, fitted.training, spoken.space
    own = len(pd.unique(subject.groups)) if isinstance(subject.groups, np.ndarray) else None
    lines = [Line("Rows", [_count(recipe.rows), _count(len(subject.frame))])]
    if recipe.groups or own:
        lines.append(Line("Groups", [_count(recipe.groups), _count(own)]))

    learned = None if training is None else training.observed
    if (labels := subject.predictor.classes) is None or spoken.classes is None:
        lines.append(Line("Outcome", [_quartiles(learned), _quartiles(subject.observed)]))
    elif spoken.task.calibrated or subject.observed is not None or all(recipe.class_rows):
        lines.append(Line("Outcome"))
        for place, (label, name) in enumerate(zip(labels, spoken.classes, strict=True)):
            first = _share(learned, label)
            if recipe.class_rows:
                first = _count(recipe.class_rows[place], recipe.rows)
            lines.append(Line(format_label(name), [first, _share(subject.observed, name)], True))

    old = (
        None
        if training is None
        else space.read(training.table if space.named else training.table.to_numpy())
    )
    gaps = [None if t is None else t.isna().any(axis=1).to_numpy() for t in (old, subject.cells)]
    lines.append(Line("Any panel value missing", [_share(own, True) for own in gaps]))
    for name in fitted.summary.panel[:_MOST_LISTED]:
        at = space.names.index(name)
        columns = [None if t is None else t.iloc[:, at].to_numpy() for t in (old, subject.cells)]
        lines += _feature_lines(space.features[at], columns)
    return Listing(["", "Training", "This report"], lines)


def _feature_lines(feature: Feature, columns: list[AnyArray | None]) -> Iterator[Line]:
    if isinstance(feature, Numeric) and not feature.two_valued:
        yield Line(format_label(feature.name), list(map(_quartiles, columns)))
    else:
        yield Line(format_label(feature.name))
        labels = (feature.low, feature.high) if isinstance(feature, Numeric) else feature.categories
        for label in labels[:_MOST_CATEGORIES]:
            yield Line(format_label(label), [_share(own, label) for own in columns], True)
    gaps = [None if own is None else pd.isna(own) for own in columns]
    if any(own is not None and own.any() for own in gaps):
        yield Line("missing", [_share(own, True) for own in gaps], True)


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
    return Cell(middle, f"[{low}, {high}]")


def evidence(subject: Subject) -> pd.DataFrame:
    """Return the evidence for each column. A ``forced`` one was never ranked or chosen."""
    table, keep = subject.model.feature_table_, subject.model.fitted_.summary.recipe.keep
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


def predictions(subject: Subject, trust: pd.DataFrame) -> pd.DataFrame:
    """Return each row's label, prediction and probabilities, and any reason to doubt them."""
    spoken = subject.spoken
    decision = spoken.decision(spoken.space.encode(subject.cells))
    columns = {} if subject.observed is None else {"observed": subject.observed}
    if subject.y is not None and subject.model.fitted_.summary.recipe.class_names:
        columns["observed"] = subject.y.to_numpy()  # Outliers may be of several kinds.
    columns["predicted"] = spoken.labels(decision)
    if spoken.has_probability and spoken.classes is not None:
        names = (f"probability of {format_label(label)}" for label in spoken.classes)
        columns.update(zip(names, spoken.probabilities(decision).T, strict=True))
    columns |= {name: trust[name].to_numpy() for name in trust}
    return pd.DataFrame(columns, subject.frame.index)


def score_sheets(scores: Sequence[Scores]) -> dict[str, pd.DataFrame]:
    """Return every metric of every model, and the paired differences."""
    metrics, differences = {}, {}
    for each in scores:
        result = each.result
        metrics[each.heading] = result.metrics
        if result.baseline is not None:
            metrics[f"{each.heading}, all features"] = result.baseline
        if result.compared is not None:
            differences[each.heading] = result.compared.join(result.comparison, rsuffix=" of lead")
    sheets = {"performance": (metrics, ["kind", "metric"]), "comparison": (differences, ["kind"])}
    return {
        name: pd.concat(parts, names=levels) for name, (parts, levels) in sheets.items() if parts
    }
