"""Browsing the evidence for each feature."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab.doors import Door
from mistic_lab.plots.style import plain, tidy
from mistic_lab.views.evidence import MEASURES, arrange, evidence_bars
from mistic_lab.views.labels import count_of, format_label, shorten_all
from mistic_lab.views.palette import BLUE, GREY
from mistic_lab.widgets.base import Widget, require_door

PAGE_ROWS = 12


class EvidenceView(Widget):
    """A model's ``feature_table_`` as bars that can be sorted and searched.

    Parameters
    ----------
    model : fitted estimator or svmSet, or its ``feature_table_``
        A model is followed: the view changes when it does.
    **traits
        Starting values for the attributes below.

    Attributes
    ----------
    selected_feature : name or None
        Setting it turns to that feature's page.
    sort_by : str
        ``"rank"``, or a column of evidence, which puts the largest first.
    query : str
        Only names that contain this are listed.
    panel_only : bool
    page : int
        From 0.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> model = MisticClassifier(random_state=0).fit(*load_wine(return_X_y=True, as_frame=True))
    >>> view = EvidenceView(model, query="prol")
    >>> view.table.index.tolist()
    ['proline']
    >>> view.close()
    """

    front_end = "evidence"
    selected_feature = traitlets.Any(None, allow_none=True).tag(drawn=True)
    sort_by = traitlets.Enum(["rank", *MEASURES], "rank").tag(drawn=True)
    query = traitlets.Unicode().tag(drawn=True)
    panel_only = traitlets.Bool().tag(drawn=True)
    page = traitlets.Int(0, min=0).tag(drawn=True)

    def __init__(self, model: Door | pd.DataFrame, **traits: Any) -> None:
        self.model = None if isinstance(model, pd.DataFrame) else require_door(model)
        self._table = model.copy() if isinstance(model, pd.DataFrame) else model.feature_table_
        if missing := [name for name in ("selected", "rank", *MEASURES) if name not in self._table]:
            raise ValueError(f"This is not a feature_table_: it lacks the columns {missing}.")
        super().__init__(**traits)
        if self.model is not None:
            self.follow(self.model, self.refresh)

    @property
    def table(self) -> pd.DataFrame:
        """The rows that the view lists, in its order, over all pages."""
        return arrange(self._table, self.sort_by, self.query, self.panel_only)

    def refresh(self) -> None:
        """Read the model again."""
        if self.model is not None:
            self._table = self.model.feature_table_
        if self.selected_feature not in self._table.index:
            self.selected_feature = None
        self._redraw()

    def figure(self) -> Figure:
        shown = self._page_of(self.table)[1]
        figure = Figure(figsize=(6.4, 0.7 + 0.22 * len(shown)), layout="constrained")
        axes = figure.subplots(1, len(MEASURES), sharey=True)
        rows, colours = np.arange(len(shown)), np.where(shown["selected"], BLUE, GREY).tolist()
        for ax, (column, (heading, _)) in zip(axes, MEASURES.items(), strict=True):
            tidy(ax).barh(rows, shown[column], color=colours or GREY)
            ax.set_title(heading, fontsize=8)
            ax.tick_params(labelsize=7)
        axes[0].set_yticks(rows, map(plain, shorten_all(shown.index)))
        axes[0].invert_yaxis()
        return figure

    @traitlets.validate("selected_feature")
    def _check_feature(self, proposal: Any) -> Hashable:
        name: Hashable = proposal.value
        if name is not None and name not in self._table.index:
            raise traitlets.TraitError(f"The model has no feature named {name!r}.")
        return name

    @traitlets.observe("selected_feature", "sort_by", "query", "panel_only")
    def _turn_page(self, change: Any) -> None:
        names = self.table.index.tolist()
        if change.name != "selected_feature":
            self.page = 0
        elif change.new in names:
            self.page = names.index(change.new) // PAGE_ROWS

    def _page_of(self, table: pd.DataFrame) -> tuple[int, pd.DataFrame]:
        page = min(self.page, max(0, len(table) - 1) // PAGE_ROWS)
        return page, table.iloc[page * PAGE_ROWS : (page + 1) * PAGE_ROWS]

    def _draw(self) -> dict[str, Any]:
        table = self.table
        page, shown = self._page_of(table)
        names, first = shown.index.tolist(), page * PAGE_ROWS
        in_panel = self._table["selected"].sum()
        return {
            "summary": f"{in_panel:,} of {count_of(len(self._table), 'feature')} in the panel",
            "names": [format_label(name) for name in names],
            "ranks": [format_label(rank) for rank in shown["rank"]],
            "inPanel": shown["selected"].tolist(),
            "columns": [
                vars(bars) | {"key": key} for key, bars in evidence_bars(self._table, shown).items()
            ],
            "selected": names.index(self.selected_feature)
            if self.selected_feature in names
            else None,
            "range": f"{first + 1:,}–{first + len(shown):,} of {len(table):,}",
            "page": page,
            "pages": -(-len(table) // PAGE_ROWS),
            "sortBy": self.sort_by,
            "query": self.query,
            "panelOnly": self.panel_only,
        }

    def _on_pick(self, row: int) -> None:
        name = self._page_of(self.table)[1].index.tolist()[row]
        self.selected_feature = None if name == self.selected_feature else name

    def _on_move(self, by: int) -> None:
        names = self.table.index.tolist()
        first = self._page_of(self.table)[0] * PAGE_ROWS
        visible = self.selected_feature in names[first : first + PAGE_ROWS]
        target = names.index(self.selected_feature) + by if visible else first
        if 0 <= target < len(names):
            self.selected_feature = names[target]
