"""One panel in a Lab: a heading that folds it, and its widget or its error."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import traitlets

from mistic_lab.widgets.base import Widget, close_tree


class Card(Widget):
    """A titled place for a widget that may be replaced, or fail to build."""

    front_end = "card"
    folded = traitlets.Bool().tag(drawn=True)
    # A caution about the view, and whether it is so far from true that the view is greyed out.
    notice = traitlets.Unicode().tag(drawn=True)
    veiled = traitlets.Bool().tag(drawn=True)

    def __init__(self, title: str, note: str, folded: bool = False) -> None:
        self._heading = {"title": title, "note": note}
        self.view: Any = None
        super().__init__(folded=folded)
        self.layout.display = "none"

    @property
    def caption(self) -> str:
        return ". ".join(filter(None, [self._heading["title"], self.notice]))

    def fill(self, build: Callable[[], Any] | None) -> None:
        """Replace the widget with what ``build`` returns; with None, hide the card."""
        old, self.view = self.view, None
        with self.showing_errors():
            if build is not None and (view := build()) is not None:
                if not isinstance(view, ipywidgets.DOMWidget):
                    raise TypeError(f"A panel must return a widget, not {type(view).__name__}.")
                self.view = view
                if isinstance(view, Widget) and self._picture.watched:
                    view.prepare_to_show()
        self.children = (self.front,) if self.view is None else (self.front, self.view)
        self.layout.display = "none" if self.view is None and not self.error else None
        self.notice = getattr(self.view, "stale", "")
        if isinstance(self.view, Widget):
            self.view.observe(lambda change: setattr(self, "notice", change.new), "stale")
        if old is not self.view:
            close_tree(old)

    def _draw(self) -> dict[str, Any]:
        return self._heading | {"folded": self.folded, "notice": self.notice, "veiled": self.veiled}
