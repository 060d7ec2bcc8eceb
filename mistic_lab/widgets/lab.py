"""Every view of a model, on one shared selection."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import traitlets

from mistic_lab import plugins
from mistic_lab.assessment.result import Assessment
from mistic_lab.events import Assessed, Event
from mistic_lab.interface import MisticModel
from mistic_lab.plots.stacking import stacked
from mistic_lab.protocols import Panel
from mistic_lab.tables.containers import annotation
from mistic_lab.views.labels import sentence_case, shorten
from mistic_lab.views.trace.scene import describe_model_panel
from mistic_lab.widgets.base import Widget, checked_position, require_model
from mistic_lab.widgets.card import Card
from mistic_lab.widgets.fit_arguments import FitArguments
from mistic_lab.widgets.links import REFUSALS, SHARED, Links
from mistic_lab.widgets.overview import Overview, scoring_button
from mistic_lab.widgets.panels import by_name, note_of
from mistic_lab.widgets.performance import PerformanceView
from mistic_lab.widgets.session import Session
from mistic_lab.widgets.session_code import SessionCode
from mistic_lab.widgets.trace import SelectionTrace
from mistic_lab.wording import count_of

_RENEW = "To see that one, make a new Lab with it."


class Lab(Widget):
    """A model's panel, honest score and one row's explanation, above all its views, linked.

    A row or feature chosen in one view is chosen in all. The views follow the model through
    refits and adopted panels, and keep their settings. An unfitted model starts with a button that
    runs it.

    Parameters
    ----------
    model : estimator or svmSet
    X : table
        The rows to explain. An unfitted model's buttons fit on them.
    y : array-like, optional
    panels : iterable of names or `Panel` objects, or a mapping of titles to them, optional
        The views under the trace, which start open. The default is every registered panel, with
        the built-in ones folded.
    trace : bool
        Whether to start with a `SelectionTrace`.
    groups, batches, sample_weight, parameter_grid, actions : optional
        For the trace's buttons; see `SelectionTrace`.
    **traits
        Starting values for the attributes below.

    Attributes
    ----------
    selected_sample : int or None
        A position in ``X``.
    selected_rows : list of int
        The positions of the dragged or brushed rows; `selection` has them as a table.
    selected_feature : name or None
    assessment : Assessment or None
        The result of Assess or Validate, or one that you assign. A `PerformanceView` shows it.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> lab = Lab(MisticClassifier(random_state=0).fit(X, y), X, y)
    >>> lab.views["attributions"].selected_sample = 7
    >>> lab.views["support_vectors"].selected_sample
    7
    >>> lab.close()
    """

    front_end = "lab"
    selected_sample = traitlets.CInt(None, allow_none=True).tag(drawn=True)
    selected_rows = traitlets.Any(()).tag(drawn=True)  # Not a List, which would refuse an array.
    selected_feature = traitlets.Any(None, allow_none=True).tag(drawn=True)
    assessment = traitlets.Instance(Assessment, allow_none=True).tag(drawn=True)

    def __init__(
        self,
        model: MisticModel,
        X: Any,
        y: Any = None,
        *,
        panels: Iterable[str | Panel] | Mapping[str, str | Panel] | None = None,
        trace: bool = True,
        groups: Any = None,
        batches: Any = None,
        sample_weight: Any = None,
        parameter_grid: Any = None,
        actions: Mapping[str, Callable[[], object]] | None = None,
        **traits: Any,
    ) -> None:
        y = annotation(X, y)
        self.model, self.X, self.y = require_model(model), X, y
        self._session = Session(model, FitArguments(X, y, groups, batches, sample_weight))
        self._panels = by_name(plugins.names("panel") if panels is None else panels)
        self._cards: dict[str, Card] = {}
        self._links, self._code = Links(self, self._cards), SessionCode(self._session)
        self.selected_rows = []
        self._overview = Overview(self._session)
        self._cards["performance"] = Card("Performance", "How it does on rows that it never saw.")
        if trace:
            options = {"parameter_grid": parameter_grid, "actions": actions}
            options |= self._session.shown.design
            folded = panels is None and self._session.fitted is not None
            self._cards["selection"] = Card("Selection", "How the panel was found.", folded)
            self._fill("selection", partial(SelectionTrace, model, X, y, **options))
        for name, panel in self._panels.items():
            folded = panels is None and getattr(panel, "__module__", "").startswith("mistic_lab.")
            title = sentence_case(name.replace("_", " "))
            self._cards[name] = Card(title, note_of(panel), folded)
        super().__init__(*self._cards.values(), **traits)
        self.follow(model, self.refresh)
        self.on_close(model.subscribe(self._hear_score))
        self.observe(lambda _: self._show_assessment(), "assessment")
        self.refresh()

    @property
    def views(self) -> dict[str, Any]:
        """The present widgets by panel name, the trace under ``"selection"``."""
        return {name: card.view for name, card in self._cards.items() if card.view is not None}

    @property
    def errors(self) -> dict[str, str]:
        """What went wrong in each panel that failed."""
        return {name: card.error for name, card in self._cards.items() if card.error}

    @property
    def selection(self) -> pd.DataFrame:
        """The rows of ``X`` at ``selected_rows``."""
        return self._session.frame.iloc[self.selected_rows]

    @property
    def code(self) -> str:
        """The Python that reproduces the model, its assessment and counterfactual, and the Lab."""
        script = self._code.script(self.assessment)
        for view in self.views.values():
            if isinstance(view, Widget):
                view.write_code(script)
        registered = list(plugins.names("panel"))
        panels = [name for name in self._panels if name in registered]
        options = {
            "panels": None if panels == registered else panels,
            "selected_sample": self.selected_sample,
        }
        given = {name: value for name, value in options.items() if value is not None}
        script.lines += ["", "from mistic_lab.widgets import Lab"]
        script.call("Lab", *self._code.lab_arguments(script, self.assessment), **given)
        return str(script)

    def unfold(self, *names: str) -> None:
        """Open the views of these names, or all."""
        for name in names or self._cards:
            self._cards[name].folded = False

    def refresh(self) -> None:
        """Bring the panels up to date. A view that follows the model by itself stays in place."""
        with self._lock:
            self._session.read_model()
            self._overview.read_history()
            for name, panel in self._panels.items():
                if getattr(self._cards[name].view, "followed", None) is not self.model:
                    build = partial(panel, self.model, self.X, self.y)
                    self._fill(name, None if self._session.fitted is None else build)
            self._show_assessment()

    def snapshot(self) -> bytes | None:
        """Return the views' pictures, one above the other, as a PNG."""
        cards = [card for card in self._cards.values() if isinstance(card.view, Widget)]
        pictures = {card.caption: card.view.current_snapshot() for card in cards}
        title = f"{self.scene['title']}: {self.scene['summary']}"
        if self._session.fitted is not None:
            title += f". {describe_model_panel(self._session.fitted.summary.panel)}"
        return stacked(title, pictures)

    def _hear_score(self, event: Event) -> None:
        if isinstance(event, Assessed):
            with self._lock:
                self._overview.read_history()
                self._redraw()

    def _show_assessment(self) -> None:
        with self._lock:
            card, result = self._cards["performance"], self.assessment
            replaced = getattr(card.view, "result", None) is not result
            if replaced and card.view is not None:
                card.view.release()
            if result is not None:
                self._code.note(result)
                self._links.places["performance"] = self._session.positions_of(result)
            if replaced:
                build = partial(PerformanceView, result, self.model) if result else None
                self._fill("performance", build)
            for name in SHARED:
                self._links.share(name)
            self._redraw()

    def _fill(self, name: str, build: Callable[[], Any] | None) -> None:
        card = self._cards[name]
        card.fill(build)
        if (view := card.view) is None:
            return
        # A setting that this view refuses, say of a feature that has left, waits for a later one.
        for trait, value in self._session.settings.get(name, {}).items():
            with suppress(*REFUSALS):
                setattr(view, trait, value)
        for trait in view.trait_names(kept=True):
            view.observe(partial(self._keep, name), trait)
        for trait in filter(view.has_trait, SHARED):
            view.observe(partial(self._links.take, name), trait)
        for trait in view.trait_names(coded=True):
            view.observe(self._redraw, trait)
        if isinstance(view, PerformanceView):
            view.observe(self._redraw, "stale")
        if isinstance(view, SelectionTrace):
            view.observe(self._take_assessment, "assessment")
        if view.has_trait("outside"):
            view.observe(self._veil, "outside")

    def _take_assessment(self, change: Any) -> None:
        self.assessment = change.new

    def _keep(self, name: str, change: Any) -> None:
        self._session.settings.setdefault(name, {})[change.name] = change.new
        self._redraw()

    def _veil(self, change: Any) -> None:
        """Grey out a view that must show some row, while the marked point is none of ours."""
        for name, card in self._cards.items():
            if name in self._panels and not getattr(card.view, "stale", ""):
                stays = getattr(card.view, "selected_sample", None) is not None
                card.veiled = stays and bool(change.new)
                notice = f"{change.new} is not among the rows shown. This is still another row."
                card.notice = notice if card.veiled else ""

    @traitlets.observe(*SHARED)
    def _spread(self, change: Any) -> None:
        self._links.share(change.name)

    @traitlets.validate("selected_sample")
    def _check_sample(self, proposal: Any) -> int | None:
        return checked_position("selected_sample", proposal.value, len(self._session.frame))

    @traitlets.validate("selected_rows")
    def _check_rows(self, proposal: Any) -> list[int | None]:
        count = len(self._session.frame)
        return [checked_position("selected_rows", row, count) for row in proposal.value]

    def _draw(self) -> dict[str, Any]:
        relabelling, table, chips = self._session.relabelling, None, {}
        if (found := self._session.screening) is not None:
            findings = found.findings[["level", "message"]].to_dict("records")
            table = {"summary": found.summary, "findings": findings}
        if self.selected_sample is not None:
            chips["selected_sample"] = self._session.describe_row(self.selected_sample)
        if self.selected_rows:
            chips["selected_rows"] = count_of(len(self.selected_rows), "row")
        if self.selected_feature is not None:
            chips["selected_feature"] = shorten(self.selected_feature)
        return {
            "title": type(self.model).__name__,
            "summary": self._session.describe(),
            "chips": chips,
            "notice": f"{relabelling} {_RENEW}" if relabelling else "",
            "overview": self._overview.scene(
                self.views, self.selected_sample, self.selected_feature
            ),
            "fitted": self._session.fitted is not None,
            "code": self.code,
            "table": table,
        }

    def _on_score(self) -> None:
        self.unfold("selection")  # It shows the progress, and has the Stop button.
        self.views["selection"].press(scoring_button(self.views))

    def _on_step(self, by: int) -> None:
        last = len(self._session.frame) - 1
        self.selected_sample = int(np.clip((self.selected_sample or 0) + by, 0, last))

    def _on_feature(self, place: int) -> None:
        name = self.model.fitted_.summary.panel[place]
        self.selected_feature = None if name == self.selected_feature else name
        if self.selected_feature is not None and "evidence" in self._cards:
            self.unfold("evidence")

    def _on_clear(self, name: str) -> None:
        setattr(self, name, [] if name == "selected_rows" else None)
