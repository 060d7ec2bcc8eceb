"""The evidence for each feature, as a report lists it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.reporting.listing import MOST_LISTED
from mistic_lab.reporting.topic import Topic
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import (
    format_label,
)

_RUNNERS_UP = 5


def evidence_table(topic: Topic) -> pd.DataFrame:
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
    shown = pd.concat([table[inside], misses]).head(MOST_LISTED)
    return {
        "names": list(map(format_label, shown.index)),
        "ranks": ["forced" if pd.isna(rank) else rank for rank in shown["rank"]],
        "selected": shown["selected"].tolist(),
        "columns": list(evidence_bars(table, shown).values()),
    }
