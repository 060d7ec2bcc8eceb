"""The anywidget that carries a view's traits to its script in the browser, and actions back."""

from functools import cache
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from mistic_lab.reporting.embedding import built

if TYPE_CHECKING:
    from mistic_lab.widgets.base import Widget


class Front(anywidget.AnyWidget):  # type: ignore[misc]
    """A widget's end of the wire: it holds what the browser holds, and passes actions on."""

    # Counts the actions answered, so that the browser can show when it is waiting.
    _answered = traitlets.Int().tag(sync=True)
    # Counts the displays that have opened, so that each can tell whether it hears Python.
    _greeted = traitlets.Int().tag(sync=True)
    # The name and edition of the picture that the notebook should hold.
    _picture = traitlets.Dict().tag(sync=True)

    def __init__(self, owner: "Widget", state: dict[str, Any]) -> None:
        self._owner = owner
        super().__init__(**state)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        super().set_state(sync_data)
        self._handle_custom_msg({"action": "set", **sync_data}, ())
        for name in sync_data:  # The browser may still show a refused value.
            self._owner._mirror(name)

    def _handle_custom_msg(self, content: dict[str, Any], buffers: object) -> None:
        arguments, owner = dict(content), self._owner
        if (action := arguments.pop("action")) == "watch":
            owner._picture.watched = True
            self._greeted += 1
            return
        if action == "picture":
            self.send(owner._picture.output)
            return
        with owner._lock, owner.showing_errors():
            getattr(owner, f"_on_{action}")(**arguments)
        self._answered += 1


@cache
def front_class(name: str, sent: tuple[str, ...]) -> type[Front]:
    """Make a class for each bundle, because anywidget keeps one style sheet for each class."""
    # As text, because anywidget never frees a widget whose script is a path.
    script, style = built(f"{name}.js"), built(f"{name}.css")
    traits = {trait: traitlets.Any().tag(sync=True) for trait in sent}
    return type(f"{name.title()}Front", (Front,), {"_esm": script, "_css": style, **traits})
