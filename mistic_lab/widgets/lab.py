"""Every view of a model, on one shared selection."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import accumulate
from typing import Any

import pandas as pd
import traitlets
from PIL import Image

from mistic_lab import plugins
from mistic_lab.doors import Door
from mistic_lab.protocols import Panel
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.targets import require_same_order
from mistic_lab.views.labels import count_of, shorten
from mistic_lab.views.overview import describe_model, describe_row
from mistic_lab.widgets.base import Widget, checked_position, require_door
from mistic_lab.widgets.card import Card
from mistic_lab.widgets.trace import SelectionTrace

SHARED = ("selected_sample", "selected_rows", "selected_feature")


class Lab(Widget):
    """A model's trace, evidence, attributions, counterfactuals and support vectors, linked.

    A row or feature chosen in one view is chosen in all. The views follow the model through
    refits and adopted panels; an unfitted model starts with a button that runs it.

    Parameters
    ----------
    model : estimator or svmSet
    X : table
        The rows to explain, and to fit on if a button is pressed.
    y : array-like, optional
    panels : iterable of names or `Panel` objects, or a mapping of titles to them, optional
        The views under the trace. The default is every registered panel.
    trace : bool
        Whether to start with a `SelectionTrace`.
    groups, parameter_grid, actions : optional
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

    def __init__(
        self,
        model: Door,
        X: Any,
        y: Any = None,
        *,
        panels: Iterable[str | Panel] | Mapping[str, str | Panel] | None = None,
        trace: bool = True,
        groups: Any = None,
        parameter_grid: Any = None,
        actions: Mapping[str, Callable[[], object]] | None = None,
        **traits: Any,
    ) -> None:
        self.model, self.X, self.y = require_door(model), X, y
        self._rows = as_frame(X)[0]
        if y is not None and len(y) != len(self._rows):
            raise ValueError(f"X has {len(self._rows):,} rows, but y has {len(y):,}.")
        require_same_order("y", y, self._rows.index)
        self._panels = _resolve(plugins.names("panel") if panels is None else panels)
        self._predictor = getattr(model, "predictor_", None)
        self._sharing = False
        self._cards: dict[str, Card] = {}
        self.selected_rows = []
        if trace:
            options = {"groups": groups, "parameter_grid": parameter_grid, "actions": actions}
            self._cards["selection"] = Card("Selection", "How the panel was found.")
            self._fill("selection", partial(SelectionTrace, model, X, y, **options))
        for name, panel in self._panels.items():
            title = name.replace("_", " ")
            self._cards[name] = Card(title[:1].upper() + title[1:], _first_line(panel))
        super().__init__(*self._cards.values(), **traits)
        self.follow(model, self.refresh)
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
        return self._rows.iloc[self.selected_rows]

    def refresh(self) -> None:
        """Build the panels again, for the model as it is now."""
        with self._lock:
            self._predictor = getattr(self.model, "predictor_", None)
            for name, panel in self._panels.items():
                build = partial(panel, self.model, self.X, self.y)
                self._fill(name, None if self._predictor is None else build)
            for name in SHARED:
                self._share(name)
            self._redraw()

    def snapshot(self) -> bytes | None:
        """Return the views' pictures, one above the other, as a PNG."""
        shots = [
            view.current_snapshot() for view in self.views.values() if isinstance(view, Widget)
        ]
        pictures = [Image.open(BytesIO(shot)) for shot in shots if shot is not None]
        if not pictures:
            return None
        tops = [0, *accumulate(picture.height + 20 for picture in pictures)]
        sheet = Image.new("RGB", (max(picture.width for picture in pictures), tops.pop()), "white")
        for picture, top in zip(pictures, tops, strict=True):
            sheet.paste(picture, (0, top))
        sheet.save(png := BytesIO(), "png")
        return png.getvalue()

    def _fill(self, name: str, build: Callable[[], Any] | None) -> None:
        card = self._cards[name]
        card.fill(build)
        if card.view is not None:
            card.view.observe(self._take, [trait for trait in SHARED if card.view.has_trait(trait)])

    def _take(self, change: Any) -> None:
        if not self._sharing and change.name in SHARED:
            setattr(self, change.name, change.new)

    @traitlets.observe(*SHARED)
    def _spread(self, change: Any) -> None:
        self._share(change.name)

    def _share(self, name: str) -> None:
        self._sharing = True
        try:
            for card in self._cards.values():
                if card.view is not None and card.view.has_trait(name):
                    with card.showing_errors():
                        _offer(card.view, name, getattr(self, name))
        finally:
            self._sharing = False

    @traitlets.validate("selected_sample")
    def _check_sample(self, proposal: Any) -> int | None:
        return checked_position("selected_sample", proposal.value, len(self._rows))

    @traitlets.validate("selected_rows")
    def _check_rows(self, proposal: Any) -> list[int | None]:
        return [checked_position("selected_rows", row, len(self._rows)) for row in proposal.value]

    def _draw(self) -> dict[str, Any]:
        chips = {}
        if self.selected_sample is not None:
            chips["selected_sample"] = describe_row(
                self._predictor, self._rows, self.y, self.selected_sample
            )
        if self.selected_rows:
            chips["selected_rows"] = count_of(len(self.selected_rows), "row")
        if self.selected_feature is not None:
            chips["selected_feature"] = shorten(self.selected_feature)
        return {
            "title": type(self.model).__name__,
            "summary": describe_model(self._predictor, self._rows),
            "chips": chips,
            "fitted": self._predictor is not None,
        }

    def _on_clear(self, name: str) -> None:
        setattr(self, name, [] if name == "selected_rows" else None)


def _resolve(panels: Iterable[str | Panel] | Mapping[str, str | Panel]) -> dict[str, Panel]:
    if isinstance(panels, str) or callable(panels):
        panels = [panels]
    resolved: dict[str, Panel] = {}
    for key in panels:
        panel = panels[str(key)] if isinstance(panels, Mapping) else key
        name = key if isinstance(key, str) else getattr(key, "__name__", type(key).__name__)
        if name in resolved or name == "selection":
            name = f"{name} {len(resolved) + 1}"
        resolved[name] = plugins.get("panel", panel)
    return resolved


def _first_line(panel: Panel) -> str:
    documented = inspect.isfunction(panel) or inspect.isclass(panel)
    return ((documented and panel.__doc__) or "").strip().partition("\n")[0]


def _offer(view: Any, name: str, value: object) -> None:
    """Set a view's trait. One that refuses, say a feature outside its panel, selects nothing."""
    for candidate in (value, None):
        with suppress(traitlets.TraitError, ValueError, LookupError):
            setattr(view, name, candidate)
            break
