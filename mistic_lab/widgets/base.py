"""What every widget shares: its bundle, a static picture, visible errors and a full close."""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import anywidget
import ipywidgets
import traitlets
from matplotlib.figure import Figure

from mistic_lab.plots.style import render

if TYPE_CHECKING:
    # ipywidgets has no annotations; traitlets' cover nearly all that subclasses use.
    class _Base(traitlets.HasTraits):
        def __getattr__(self, name: str) -> Any: ...
else:
    _Base = ipywidgets.DOMWidget


def bundle(name: str) -> tuple[str, str]:
    """Return the script and the style built from ``js/src/<name>``.

    They are text because anywidget never frees a widget whose script is a path.
    """
    static = files("mistic_lab.widgets") / "static"
    return (static / f"{name}.js").read_text("utf-8"), (static / f"{name}.css").read_text("utf-8")


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def checked_position(name: str, position: int | None, count: int) -> int | None:
    """Validate a trait that points into ``count`` things. Negative counts from the end."""
    if position is not None and not -count <= position < count:
        limit = f"from 0 to {count - 1}" if count else "None, as there is nothing to choose"
        raise traitlets.TraitError(f"{name} must be {limit}; got {position}.")
    return None if position is None else operator.index(position) % count


def close_tree(widget: Any) -> None:
    """Close a widget and all that its synced traits hold: layout, children, marks and scales."""
    if isinstance(widget, Mapping):
        widget = list(widget.values())
    if isinstance(widget, list | tuple):
        for item in widget:
            close_tree(item)
    elif isinstance(widget, ipywidgets.Widget) and widget.comm is not None:
        parts = _parts(widget)
        widget.close()
        close_tree(parts)


def _parts(widget: Any) -> list[Any]:
    return [getattr(widget, name) for name in widget.keys]


class Widget(_Base):
    """The behaviour common to our anywidgets and to our boxes of widgets.

    Attributes
    ----------
    error : str
        What went wrong in the last action taken in the browser, or "".
    """

    error = traitlets.Unicode().tag(sync=True)
    _cleanups = traitlets.Instance(ExitStack, args=())

    def figure(self) -> Figure | None:
        """Draw the present state with matplotlib. Viewers without a kernel see this picture."""
        return None

    def snapshot(self) -> bytes | None:
        """Return `figure` as a PNG."""
        figure = self.figure()
        return None if figure is None else render(figure.axes[0])

    def on_close(self, cleanup: Callable[[], object]) -> None:
        """Call ``cleanup()``, such as a subscription's handle, when the widget closes."""
        self._cleanups.callback(cleanup)

    def close(self) -> None:
        """Remove every display, stop listening to the model and free the parts."""
        if self.comm is not None:
            parts = _parts(self)
            self._cleanups.close()
            super().close()  # type: ignore[misc]
            close_tree(parts)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Show a failure in the widget: raised in a handler, it would reach nobody."""
        self.error = ""
        try:
            yield
        except Exception as error:
            self.error = describe_error(error)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        with self.showing_errors():
            super().set_state(sync_data)  # type: ignore[misc]
        if self.error:
            self.send_state(list(sync_data))  # The browser still shows the refused values.

    def _handle_custom_msg(self, content: dict[str, Any], buffers: object) -> None:
        arguments = dict(content)
        with self.showing_errors():
            getattr(self, f"_on_{arguments.pop('action')}")(**arguments)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        shown = super()._repr_mimebundle_(**kwargs)  # type: ignore[misc]
        data, metadata = shown if isinstance(shown, tuple) else (shown, {})
        try:
            if (picture := self.snapshot()) is not None:
                data["image/png"] = picture
        except Exception as error:  # The live widget is worth showing without it.
            self.error = f"The static picture failed. {describe_error(error)}"
        return data, metadata

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class BundledWidget(Widget, anywidget.AnyWidget):  # type: ignore[misc]
    """A widget drawn by our TypeScript. Subclasses set ``_esm, _css = bundle(name)``.

    The browser's ``view.send("solve", {row: 3})`` calls the method ``_on_solve(row=3)``.
    """
