"""A kernel's live widgets as HTML that stands alone."""

import json
from pathlib import Path
from typing import Any

import ipywidgets
from markupsafe import Markup

from mistic_lab.export.notebook import WIDGET
from mistic_lab.reporting.embedding import data_url, live_view
from mistic_lab.widgets import AttributionHeatmap, Lab
from mistic_lab.widgets.base import Widget

_PICTURE = Markup('<img src="{}" alt="{}" style="display: block; max-width: 100%; margin: 0">')
_TEXT = Markup("<pre>{}</pre>")


def save(model_ids: list[str], path: str) -> None:
    """Write the HTML of each widget that is still open, by its id, as JSON."""
    views = {name: _by_id(name) for name in model_ids}
    Path(path).write_text(json.dumps(views), "utf-8")


def standalone(widget: Any) -> Markup:
    """Return a widget as a live view if it needs no Python, and else as a picture or as text."""
    if isinstance(widget, AttributionHeatmap):
        traits = ["_data", "order", "selected_sample", "selected_feature", "selected_rows"]
        return live_view("heatmap", widget.front.get_state(traits))
    if isinstance(widget, Lab):
        parts = {name: standalone(view) for name, view in widget.views.items()}
        parts |= {name: _TEXT.format(error) for name, error in widget.errors.items()}
        return Markup().join(
            Markup("<h4>{}</h4>{}").format(name.replace("_", " ").capitalize(), part)
            for name, part in parts.items()
        )
    if isinstance(widget, Widget) and (picture := widget.snapshot()) is not None:
        return _PICTURE.format(data_url(picture, "image/png"), type(widget).__name__)
    if isinstance(widget, ipywidgets.Box):
        return Markup().join(map(standalone, widget.children))
    if isinstance(widget, ipywidgets.Output):
        return Markup().join(map(_captured, widget.outputs))
    if isinstance(widget, ipywidgets.HTML | ipywidgets.HTMLMath):
        return Markup(f"<div>{widget.value}</div>")
    if isinstance(widget, ipywidgets.Image):
        return _PICTURE.format(data_url(widget.value, f"image/{widget.format}"), "Image")
    described = [getattr(widget, "description", ""), str(getattr(widget, "value", ""))]
    if isinstance(widget, ipywidgets.Password) or not any(described):
        return _TEXT.format(f"{type(widget).__name__} (needs a running notebook)")
    return _TEXT.format(" ".join(described).strip())


def _by_id(model_id: str) -> Markup | None:
    found = ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{model_id}", None)
    return None if isinstance(found, str) else standalone(found)


def _captured(output: dict[str, Any]) -> Markup:
    data = output.get("data", {})
    if WIDGET in data and (view := _by_id(data[WIDGET]["model_id"])) is not None:
        return view
    if "text/html" in data:
        return Markup(data["text/html"])
    if "image/png" in data:
        return _PICTURE.format(f"data:image/png;base64,{data['image/png']}", "Figure")
    return _TEXT.format(output.get("text", data.get("text/plain", "")))
