"""A kernel's live widgets as ordinary notebook outputs, which need no kernel."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from importlib import import_module
from numbers import Number
from pathlib import Path
from typing import Any

import ipywidgets
from markupsafe import Markup

from mistic_lab.export.notebook import DISPLAY, PLOTLY, CellOutput
from mistic_lab.reporting.embedding import WIDGET_VIEW, live_view
from mistic_lab.views.labels import sentence_case
from mistic_lab.widgets import Lab
from mistic_lab.widgets.base import Widget

# Plotly's own default in a notebook, in pixels.
_PLOTLY_HEIGHT = 450


def save(source: str) -> None:
    """Rewrite a JSON file of each cell's outputs, with no widget left in them."""
    path = Path(source)
    shown = json.loads(path.read_text("utf-8"))
    page = Page(shown["displays"])
    shown["cells"] = [list(page.unwrapped(outputs)) for outputs in shown["cells"]]
    path.write_text(json.dumps(shown, default=lambda raw: b64encode(raw).decode()), "utf-8")


class Page:
    """Turns one notebook's outputs, in order. ``displays`` holds each display's last content."""

    def __init__(self, displays: Mapping[str, CellOutput]) -> None:
        self._displays = displays
        self._has_plotly = False

    def unwrapped(self, outputs: Iterable[CellOutput]) -> Iterator[CellOutput]:
        """Replace each open widget, and the picture after it. A closed one keeps its picture."""
        replaced = False
        for output in outputs:
            output = output | self._displays.get(output.get("metadata", {}).get(DISPLAY), {})
            data = output.get("data", {})
            name = data.get(WIDGET_VIEW, {}).get("model_id")
            widget = ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{name}", None)
            is_open = not isinstance(widget, str)
            its_picture = replaced and output.get("metadata", {}).get("mistic_picture")
            closed = data.keys() == {WIDGET_VIEW, "text/plain"}
            if is_open:
                yield from self.outputs_of(widget)
            elif PLOTLY in data:
                yield self._plotly(data[PLOTLY])
            elif not (its_picture or closed):
                yield output
            replaced = is_open

    def outputs_of(self, widget: Any, group: str = "") -> Iterator[CellOutput]:
        """Show a widget live if it can do without Python, and else as a picture or as text.

        Live views of one ``group`` share their selected row.
        """
        if _is_hidden(widget):
            return
        if isinstance(widget, Lab):
            yield from self._cards(widget)
        elif isinstance(widget, Widget) and (view := widget.offline()) is not None:
            yield _shown("text/html", live_view(*view, group))
        elif isinstance(widget, Widget):
            if (picture := widget.snapshot()) is not None:
                yield _shown("image/png", picture)
        elif isinstance(widget, ipywidgets.Box):
            yield from self._children(widget, group)
        elif isinstance(widget, ipywidgets.Output):
            yield from self.unwrapped(widget.outputs)
        elif isinstance(widget, ipywidgets.HTML | ipywidgets.HTMLMath):
            yield _shown("text/html", widget.value)
        elif isinstance(widget, ipywidgets.Image) and widget.format != "url":
            tag = Markup('<img src="data:image/{};base64,{}" alt="Image">')
            yield _shown("text/html", tag.format(widget.format, b64encode(widget.value).decode()))
        elif hasattr(widget, "to_plotly_json"):
            yield self._plotly(widget.to_plotly_json())
        else:
            yield _shown("text/plain", _in_words(widget))

    def _cards(self, lab: Lab) -> Iterator[CellOutput]:
        """Show each view under its name. One that is only a button so far is left out."""
        for name in [*lab.views, *lab.errors.keys() - lab.views.keys()]:
            outputs = [_shown("text/plain", lab.errors[name])] if name in lab.errors else []
            if name in lab.views:
                outputs += self.outputs_of(lab.views[name], lab.model_id)
            if outputs:
                yield _heading(sentence_case(name.replace("_", " ")))
                yield from outputs

    def _children(self, box: Any, group: str) -> Iterator[CellOutput]:
        """Show every tab, since a reader could open each, but only the top of a stack."""
        titled = isinstance(box, ipywidgets.Tab | ipywidgets.Accordion)
        stacked = not titled and box.has_trait("selected_index")
        for position, child in enumerate(box.children):
            if titled and (title := box.get_title(position)):
                yield _heading(title)
            if not stacked or position == box.selected_index:
                yield from self.outputs_of(child, group)

    def _plotly(self, figure: dict[str, Any]) -> CellOutput:
        """Draw a Plotly figure. The first one brings the library along."""
        html = import_module("plotly.io").to_html(
            figure,
            config=figure.get("config"),
            include_plotlyjs=not self._has_plotly,
            full_html=False,
            default_height=_PLOTLY_HEIGHT,
            validate=False,
        )
        self._has_plotly = True
        return _shown("text/html", html)


def _is_hidden(widget: Any) -> bool:
    layout = getattr(widget, "layout", None)
    if not isinstance(layout, ipywidgets.Layout):
        return False
    return bool(layout.display == "none" or layout.visibility == "hidden")


def _in_words(control: Any) -> str:
    value = getattr(control, "label", getattr(control, "value", ""))
    private = isinstance(control, ipywidgets.Password | ipywidgets.FileUpload)
    plain = isinstance(value, str | Number | tuple | date) and not private
    text = f"{getattr(control, 'description', '')} {value}".strip() if plain else ""
    return text or f"{type(control).__name__} (needs a running notebook)"


def _heading(text: str) -> CellOutput:
    return _shown("text/html", Markup("<h4>{}</h4>").format(text))


def _shown(media_type: str, content: str | bytes) -> CellOutput:
    return {"output_type": "display_data", "data": {media_type: content}, "metadata": {}}
