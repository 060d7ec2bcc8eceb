"""Widgets whose state stays in Python, drawn from a scene by a thin front end."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import ipywidgets
import traitlets

from mistic_lab.events import jsonable
from mistic_lab.widgets.base import BundledWidget, Widget, bundle


class Front(BundledWidget):
    """Draws ``scene`` in the browser, and passes the user's actions on."""

    scene = traitlets.Dict().tag(sync=True)
    # For what is large and changes seldom, so that a click does not send it again.
    bulk = traitlets.Dict().tag(sync=True)

    def __init__(self, act: Callable[[dict[str, Any], object], None]) -> None:
        self._act = act
        super().__init__()

    def _handle_custom_msg(self, content: dict[str, Any], buffers: object) -> None:
        self._act(content, buffers)


@cache
def _front_class(name: str) -> type[Front]:
    """Make a class for each bundle, because anywidget keeps one style sheet for each class."""
    script, style = bundle(name)
    return type(f"{name.title()}Front", (Front,), {"_esm": script, "_css": style})


class Frame(Widget, ipywidgets.VBox):  # type: ignore[misc]
    """A box of a `Front` and other widgets, such as a bqplot figure.

    Subclasses draw in `_draw`, which follows any change to a trait tagged ``drawn``.
    """

    # Background runs draw from their own threads. Linked frames change each other in both
    # directions, so a lock for each could deadlock.
    _lock = threading.RLock()

    def __init__(self, name: str, *parts: Any) -> None:
        self._front = _front_class(name)(self._handle_custom_msg)
        super().__init__(children=(self._front, *parts))
        self._dom_classes = ("mistic", "mistic-frame", f"mistic-{name}-frame")
        traitlets.dlink((self, "error"), (self._front, "error"))

    def _begin(self, **traits: Any) -> None:
        """Take the caller's starting values and draw; a refused one leaves nothing open."""
        try:
            for name, value in traits.items():
                if not self.has_trait(name):
                    raise TypeError(f"{type(self).__name__} has no argument {name!r}.")
                setattr(self, name, value)
            self._redraw()
        except Exception:
            self.close()
            raise
        self.observe(self._redraw, self.trait_names(drawn=True))

    def _redraw(self, change: object = None) -> None:
        with self._lock:
            if self.comm is not None:
                self._front.scene = jsonable(self._draw())

    def _draw(self) -> dict[str, Any]:
        """Update the other parts, and return the front's scene."""
        raise NotImplementedError

    def _handle_custom_msg(self, content: dict[str, Any], buffers: object) -> None:
        with self._lock:
            super()._handle_custom_msg(content, buffers)

    def _on_set(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def close(self) -> None:
        with self._lock:
            super().close()
