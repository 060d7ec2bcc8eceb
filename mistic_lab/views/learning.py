"""A learning curve as a chart and a table, for the Lab and the report."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.assessment.learning import LearningCurve
from mistic_lab.views.assessment import score_text
from mistic_lab.views.labels import format_fixed, metric_name, sentence_case
from mistic_lab.views.small_chart import axis, band, chart, line

INVITATION = (
    "Would more samples help? Measure repeats the assessment on smaller parts of the model's "
    "table, and projects the score to three times its rows. It takes about 25 fits."
)
STABILITY = "Stability is the share of two folds' features that both of their panels hold."
_MARGIN = 0.04


def stretches(curve: LearningCurve) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the measured sizes, and the projected ones from the last measured one on, if any."""
    table = curve.table
    measured = table[~table["projected"]]
    return measured, table[len(measured) - 1 :] if table["projected"].any() else table[:0]


def scene(curve: LearningCurve | None) -> dict[str, Any]:
    if curve is None:
        return {"chart": None, "headings": [], "lines": [], "note": INVITATION}
    table, name, drawn = curve.table, sentence_case(metric_name(curve.metric)), []
    for colour, (part, kind) in enumerate(zip(stretches(curve), ("dotted", "line"), strict=True)):
        if len(part := part.dropna(subset=["low", "high"])):
            rows = part.index.to_numpy()
            drawn.append(band(rows, part["low"], part["high"].to_numpy(), colour))
            drawn.append(line(rows, part["estimate"], colour, kind))
    low, high = table["low"].min(), table["high"].max()
    room = _MARGIN * (high - low or 1)
    across = axis("Rows in the study", (0, (1 + _MARGIN) * table.index[-1]))
    upright = axis(name, (low - room, high + room)) if drawn else axis(name, (0, 1))
    intervals = f"Bands and brackets hold {100 * curve.confidence:g}% intervals."
    return {
        "chart": chart("Learning curve", across, upright, drawn),
        "headings": ["Rows", name, "Features", "Stability"],
        "lines": [_entry(table, size, curve.metric) for size in table.index],
        "note": f"{curve.description} {intervals} {STABILITY}",
    }


def at_rest(curve: LearningCurve) -> dict[str, Any]:
    """Return the view's state for a page that has no kernel."""
    return {"scene": scene(curve), "progress": "", "runnable": False}


def _entry(table: pd.DataFrame, size: int, metric: str) -> dict[str, Any]:
    own = table.loc[[size]].set_axis([metric])
    projected, features, stability = own.loc[metric, ["projected", "num_features", "stability"]]
    cells = [f"{size:,}", score_text(own, metric)]
    if not projected:
        cells += [format_fixed(features, 1), "" if np.isnan(stability) else f"{stability:.0%}"]
    return {"cells": cells, "projected": bool(projected)}
