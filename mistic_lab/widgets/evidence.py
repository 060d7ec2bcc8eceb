"""Browsing the evidence for each feature."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.plots.evidence import evidence_figure
from mistic_lab.views.evidence import (
    MEASURES,
    arrange,
    evidence_bars,
    group_names,
    pages_of,
    with_every_measure,
)
from mistic_lab.views.labels import format_label
from mistic_lab.views.steering import Steering, substitute_lines
from mistic_lab.widgets.background import Job, Runner
from mistic_lab.widgets.base import Refusal, Widget, require_model
from mistic_lab.widgets.fit_arguments import own_rows
from mistic_lab.wording import count_of


class EvidenceView(Widget):
    """A model's ``feature_table_`` as bars that can be sorted and searched.

    With an estimator, a selected feature can be forced in, banned, or swapped for a substitute.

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
    keep, exclude : list of names
        The features to force in and to ban at the next `refit`. They start as the model's.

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
    keep: Any = traitlets.TraitType(()).tag(drawn=True)
    exclude: Any = traitlets.TraitType(()).tag(drawn=True)

    def __init__(self, model: MisticModel | pd.DataFrame, **traits: Any) -> None:
        self.model = None if isinstance(model, pd.DataFrame) else require_model(model)
        table = model if isinstance(model, pd.DataFrame) else model.feature_table_
        self._table = with_every_measure(table)
        if missing := [name for name in ("selected", "rank", *MEASURES) if name not in self._table]:
            raise ValueError(f"This is not a feature_table_: it lacks the columns {missing}.")
        self._runner = Runner(self._job_ended)
        self._steering = Steering()
        self._read()
        with self._lock:  # Or substitutes that are found before the view opens would go undrawn.
            super().__init__(**traits)
        if self.model is not None:
            self.follow(self.model, self.refresh)

    @property
    def table(self) -> pd.DataFrame:
        """The rows that the view lists, in its order, over all pages."""
        return arrange(self._table, self.sort_by, self.query, self.panel_only)

    def refresh(self) -> None:
        """Read the model again."""
        before = self._table["selected"]
        self._read()
        if self.selected_feature not in self._table.index:
            self.selected_feature = None
        # The page turns to the panel, and not to a feature that has just left it.
        if self.selected_feature in self._table.index[self._table["selected"]]:
            self._turn_to(self.selected_feature)
        elif not self._table["selected"].equals(before):
            self.page = 0
        self._redraw()

    def refit(self) -> None:
        """Search the model's own rows again, with ``keep`` and ``exclude``, in the background.

        Swaps hold: what was swapped in is forced in too, and what was swapped out is banned.
        """
        model, wanted = self._estimator(), self._steering.holding_swaps(self.keep, self.exclude)
        rows, before = own_rows(model), {name: getattr(model, name) for name in wanted}

        def fit() -> object:
            try:
                model.set_params(**{name: names or None for name, names in wanted.items()})
                return model.fit(**vars(rows))
            except BaseException:
                model.set_params(**before)
                raise

        self._start(fit)

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the last refit or swap, and raise its error."""
        self._runner.wait(timeout)

    def figure(self) -> Figure:
        return evidence_figure(self._table, self.table.iloc[self._page_of(self.table)[1]])

    def _read(self) -> None:
        """Take in the model. Constraints that await a refit outlive a change of its panel."""
        self._search: Job | None = None
        if self.model is not None:
            before, self._steering = self._steering, Steering.of(self.model)
            self._table = with_every_measure(self.model.feature_table_)
            if self._steering.constraints != before.constraints:
                self.keep, self.exclude = self._steering.constraints

    def _estimator(self) -> MisticEstimator:
        estimator = None if self.model is None else self.model.as_estimator()
        if estimator is None or not self._steering.possible:
            raise ValueError("Only an estimator that holds its training table can be steered.")
        return estimator

    def _start(self, call: Callable[[], object]) -> None:
        self._runner.start(self._estimator(), call)
        self._redraw()

    def _job_ended(self, job: Job) -> None:
        if job.error is not None:
            self.show_error(job.error)
        self._redraw()

    def _substitutes(self) -> pd.DataFrame | None:
        """Return the model's substitutes once a thread has found them, so that no click waits."""
        if self._search is None:
            self._search = Job(None, self._estimator().substitutes, self._job_ended)
        return pd.DataFrame(columns=["feature"]) if self._search.error else self._search.result

    @traitlets.validate("keep", "exclude")
    def _check_constraints(self, proposal: Any) -> list[Hashable]:
        names = [proposal.value] if isinstance(proposal.value, str) else list(proposal.value)
        return list(map(self._known, names))

    @traitlets.validate("selected_feature")
    def _check_feature(self, proposal: Any) -> Hashable:
        return None if proposal.value is None else self._known(proposal.value)

    def _known(self, name: Hashable) -> Hashable:
        if name not in self._table.index:
            raise traitlets.TraitError(f"The model has no feature named {name!r}.")
        return name

    @traitlets.observe("selected_feature", "sort_by", "query", "panel_only")
    def _turn_page(self, change: Any) -> None:
        if change.name == "selected_feature":
            self._turn_to(change.new)
        else:
            self.page = 0

    def _turn_to(self, name: Hashable) -> None:
        if name in (names := self.table.index.tolist()):
            at = names.index(name)
            self.page = next(n for n, rows in enumerate(pages_of(len(names))) if at in rows)

    def _page_of(self, table: pd.DataFrame) -> tuple[int, range]:
        pages = pages_of(len(table)) or [range(0)]
        page = min(self.page, len(pages) - 1)
        return page, pages[page]

    def _draw(self) -> dict[str, Any]:
        table, steering = self.table, self._steering
        page, rows = self._page_of(table)
        shown = table.iloc[rows]
        names = shown.index.tolist()
        features = count_of(len(self._table) - len(steering.ignored), "feature")
        in_panel = self._table["selected"].sum()
        summary = f"{in_panel:,} of {features} in the panel"
        if steering.ignored:
            summary += f"; {count_of(len(steering.ignored), 'more column')} left out"
        return {
            "summary": summary,
            "names": [format_label(name) for name in names],
            "ranks": [steering.rank(name, rank) for name, rank in shown["rank"].items()],
            "tags": [steering.tags(name, group) for name, group in group_names(shown).items()],
            "reasons": [steering.reason(name) for name in names],
            "inPanel": shown["selected"].tolist(),
            "columns": [
                vars(bars) | {"key": key} for key, bars in evidence_bars(self._table, shown).items()
            ],
            "selected": names.index(self.selected_feature)
            if self.selected_feature in names
            else None,
            "range": f"{rows.start + 1:,}–{rows.stop:,} of {len(table):,}",
            "page": page,
            "pages": len(pages_of(len(table))),
            "sortBy": self.sort_by,
            "query": self.query,
            "panelOnly": self.panel_only,
            "steerable": steering.possible,
            "working": self._runner.working,
            "detail": self._detail() if steering.possible else None,
            "pending": steering.describe_changes(self.keep, self.exclude),
            "warnings": self._runner.warnings if self._parent is None else [],
        }

    def _detail(self) -> dict[str, Any] | None:
        if (name := self.selected_feature) is None:
            return None
        row = self._table.iloc[[self._table.index.get_loc(name)]]
        inside, group = bool(row["selected"].iloc[0]), group_names(row)[name]
        replaceable = inside and name not in self._steering.keep
        found = self._substitutes() if replaceable else None
        return {
            "name": format_label(name),
            "state": self._steering.describe(name, inside, group),
            "forced": name in self.keep,
            "banned": name in self.exclude,
            "searching": replaceable and found is None,
            "substitutes": None if found is None else substitute_lines(found, name, group),
        }

    # The browser names features, since a position may change while a click waits for the kernel.
    def _named(self, text: str) -> Hashable:
        return next((name for name in self._table.index if format_label(name) == text), text)

    def _on_constrain(self, name: str, kind: str, on: bool) -> None:
        """Add a feature to ``kind``, which is "keep" or "exclude", or free it."""
        feature = self._named(name)
        lists = {
            trait: [each for each in getattr(self, trait) if each != feature]
            for trait in ("keep", "exclude")
        }
        if on:
            lists[kind].append(feature)
        if on and kind == "keep" and (reason := self._steering.overfull(**lists)):
            raise Refusal(reason)
        self.keep, self.exclude = lists["keep"], lists["exclude"]

    def _on_discard(self) -> None:
        self.keep, self.exclude = self._steering.constraints

    def _on_refit(self) -> None:
        if reason := self._steering.overfull(self.keep, self.exclude):
            raise Refusal(reason)
        self.refit()

    def _on_turn(self, by: int) -> None:
        last = max(len(pages_of(len(self.table))) - 1, 0)
        self.page = int(np.clip(self._page_of(self.table)[0] + by, 0, last))

    def _on_swap(self, name: str, substitute: str) -> None:
        model, joining = self._estimator(), self._named(substitute)
        self._start(partial(model.swap, self._named(name), joining))
        if joining in self._table.index:
            self.selected_feature = joining

    def _on_pick(self, name: str | None) -> None:
        self.selected_feature = None if name is None else self._named(name)

    def _on_move(self, by: int) -> None:
        names = self.table.index.tolist()
        rows = self._page_of(self.table)[1]
        visible = self.selected_feature in names[rows.start : rows.stop]
        target = names.index(self.selected_feature) + by if visible else rows.start
        if 0 <= target < len(names):
            self.selected_feature = names[target]
