"""The evidence table as bars: each kind of evidence on its own scale, never averaged."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.model.significance import MEANING
from mistic_lab.views.labels import format_fixed, format_label, format_number

# Each column's heading, and what it measures.
MEASURES = {
    "p_value": ("p-value", MEANING),
    "selection_frequency": ("Selection frequency", "The share of members that chose the feature."),
    "importance": ("Importance", "How much the SVM's objective depends on the feature."),
    "contribution": ("Contribution", "How much the feature moves the output from row to row."),
    "mean_abs_attribution": ("Mean absolute attribution", "Its average share of a row's output."),
}
CHANCE = "With a shuffled target, the luckiest feature reaches {:.0%} in one table of ten."
# A p-value's bar counts its leading zeros, up to those of this one.
_FULL_BAR = 0.002
_PAGE_ROWS, _STRAGGLERS = 12, 4


@dataclass(frozen=True, eq=False)
class Bars:
    """One measure for some features. ``lengths`` and ``zero`` are shares of the column's width.

    ``note`` goes under the heading. A ``blank`` measure has no value for any feature.
    """

    heading: str
    meaning: str
    texts: list[str]
    lengths: FloatArray
    zero: float
    note: str = ""
    blank: bool = False


def group_names(table: pd.DataFrame) -> dict[Hashable, str]:
    """Return what a search calls each feature: its group's name, or else its own."""
    groups = table.get("group", pd.Series(None, table.index, object))
    return {name: group if isinstance(group, str) else str(name) for name, group in groups.items()}


def arrange(table: pd.DataFrame, sort_by: str, query: str, panel_only: bool) -> pd.DataFrame:
    """Filter the table by name and membership, and put the strongest evidence first."""
    if panel_only:
        table = table[table["selected"]]
    if needle := query.strip().casefold():
        table = table.loc[[needle in format_label(name).casefold() for name in table.index]]
    return table.sort_values(sort_by, ascending=sort_by in ("rank", "p_value"), kind="stable")


def with_every_measure(table: pd.DataFrame) -> pd.DataFrame:
    """Add blank columns for what an `svmSet`, a detector or an old file does not have."""
    return table.assign(**{k: np.nan for k in ("p_value", "chance_frequency") if k not in table})


def pages_of(count: int) -> list[range]:
    """Cut a list into pages. A few rows that are left over join the last one.

    >>> pages_of(13), pages_of(26)
    ([range(0, 13)], [range(0, 12), range(12, 26)])
    """
    starts = range(0, max(count - _STRAGGLERS, min(count, 1)), _PAGE_ROWS)
    return [range(*ends) for ends in pairwise([*starts, count])]


def evidence_bars(table: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Bars]:
    """Return the bars of the rows ``shown``, scaled by the whole table so that pages compare."""
    table, shown = with_every_measure(table), with_every_measure(shown)
    bars = {"p_value": _p_value_bars(table, shown)}
    for column, (heading, meaning) in list(MEASURES.items())[1:]:
        whole, values = (part[column].to_numpy(dtype=float) for part in (table, shown))
        known = whole[np.isfinite(whole)]
        share = column == "selection_frequency"
        low, high = known.min(initial=0), known.max(initial=float(share))
        span = float(high - low) or 1.0
        texts = [_text(value, float(max(high, -low)), share) for value in values]
        lengths = np.where(np.isfinite(values), values / span, 0)
        bars[column] = Bars(heading, meaning, texts, lengths, float(-low) / span)
    if not np.isnan(chance := table["chance_frequency"].max()):
        own = bars["selection_frequency"]
        meaning = f"{own.meaning} {CHANCE.format(chance)}"
        bars["selection_frequency"] = replace(
            own, meaning=meaning, note=f"(chance can reach\xa0{chance:.0%})"
        )
    return bars


def _p_value_text(value: float, in_panel: bool) -> str:
    if value > 0:
        return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"
    return "untested" if in_panel else "–"


def _p_value_bars(table: pd.DataFrame, shown: pd.DataFrame) -> Bars:
    values = shown["p_value"].to_numpy(dtype=float)
    texts = list(map(_p_value_text, values, shown["selected"]))
    lengths = np.nan_to_num(np.log(values) / np.log(_FULL_BAR)).clip(0, 1)
    blank = bool(table["p_value"].isna().all())
    return Bars(*MEASURES["p_value"], texts, lengths, 0.0, blank=blank)


def _text(value: float, largest: float, share: bool) -> str:
    """Write a column's numbers to one precision, so that they line up."""
    if not np.isfinite(value):
        return "–"
    if share:
        return f"{value:.0%}"
    if not 0.01 <= largest < 1e4:
        return format_number(value, 2)
    return format_fixed(value, min(3, max(0, 2 - int(np.floor(np.log10(largest))))))
