"""A kernel's live widgets as ordinary notebook outputs, which need no kernel."""

import json
from base64 import b64encode
from collections.abc import Iterator
from datetime import date
from numbers import Number
from pathlib import Path
from typing import Any

import ipywidgets
from markupsafe import Markup

from mistic_lab.export.notebook import WIDGET, CellOutput
from mistic_lab.reporting.embedding import live_view
from mistic_lab.views.labels import sentence_case
from mistic_lab.widgets import Lab
from mistic_lab.widgets.base import Widget


def save(source: str) -> None:
    """Rewrite a JSON file of each cell's outputs, with no widget left in them."""
    path = Path(source)
    cells = [list(_unwrapped(outputs)) for outputs in json.loads(path.read_text("utf-8"))]
    path.write_text(json.dumps(cells, default=lambda raw: b64encode(raw).decode()), "utf-8")


def outputs_of(widget: Any, group: str = "") -> Iterator[CellOutput]:
    """Show a widget live if it can do without Python, and else as a picture or as text.

    Live views of one ``group`` share their selected row.
    """
    if isinstance(widget, Lab):
        for name in [*widget.views, *widget.errors.keys() - widget.views.keys()]:
            yield _heading(sentence_case(name.replace("_", " ")))
            if name in widget.errors:
                yield _shown("text/plain", widget.errors[name])
            if name in widget.views:
                yield from outputs_of(widget.views[name], widget.model_id)
    elif isinstance(widget, Widget) and (view := widget.offline()) is not None:
        yield _shown("text/html", live_view(*view, group))
    elif isinstance(widget, Widget) and (picture := widget.snapshot()) is not None:
        yield _shown("image/png", picture)
    elif isinstance(widget, ipywidgets.Box):
        titled = isinstance(widget, ipywidgets.Tab | ipywidgets.Accordion)
        for position, child in enumerate(widget.children):
            if titled and (title := widget.get_title(position)):
                yield _heading(title)
            if getattr(getattr(child, "layout", None), "display", None) != "none":
                yield from outputs_of(child, group)
    elif isinstance(widget, ipywidgets.Output):
        yield from _unwrapped(widget.outputs)
    elif isinstance(widget, ipywidgets.HTML | ipywidgets.HTMLMath):
        yield _shown("text/html", widget.value)
    elif isinstance(widget, ipywidgets.Image) and widget.format != "url":
        tag = Markup('<img src="data:image/{};base64,{}" alt="Image">')
        yield _shown("text/html", tag.format(widget.format, b64encode(widget.value).decode()))
    else:
        yield _shown("text/plain", _in_words(widget))


def _unwrapped(outputs: list[CellOutput]) -> Iterator[CellOutput]:
    """Replace each open widget, and the picture that follows it. A closed one keeps its picture."""
    replaced = False
    for output in outputs:
        name = output.get("data", {}).get(WIDGET, {}).get("model_id")
        found = ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{name}", None)
        if not isinstance(found, str):
            yield from outputs_of(found)
        elif not (replaced and output.get("metadata", {}).get("mistic_picture")):
            yield output
        replaced = not isinstance(found, str)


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
