"""A report's predictions and scores, as numbers for a spreadsheet."""

from collections.abc import Sequence

import pandas as pd

from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.topic import Topic
from mistic_lab.views.labels import (
    format_label,
)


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
        if result.prevalence is not None:
            metrics[each.heading] = result.metrics.assign(prevalence=result.prevalence)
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
