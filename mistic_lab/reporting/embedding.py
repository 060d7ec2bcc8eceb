"""Widgets and files, as HTML that needs no kernel and no network."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_VIEW = Markup(
    '<div data-mistic-view="{}"><script type="application/json">{}</script>'
    "<noscript>This view needs JavaScript.</noscript></div>"
)


def live_view(name: str, state: Mapping[str, Any], group: str = "") -> Markup:
    """Embed a widget's bundle with its state. Views of one ``group`` share their selected row."""
    view = {"script": built(f"{name}.js"), "style": built(f"{name}.css"), "state": state}
    text = htmlsafe_json_dumps(
        view, default=lambda raw: {"__base64__": _base64(raw)}, allow_nan=False
    )
    return _VIEW.format(group, text)


def view_loader() -> Markup:
    """Return the script that starts a page's `live_view` elements."""
    return Markup(f'<script type="module">{built("page.js")}</script>')


def data_url(content: bytes, media_type: str) -> str:
    """Return an address that holds a file's whole content."""
    return f"data:{media_type};base64,{_base64(content)}"


def built(name: str) -> str:
    """Return the text of a file that ``js/build.mjs`` made."""
    return (files("mistic_lab") / "widgets" / "static" / name).read_text("utf-8")


def _base64(content: bytes) -> str:
    return b64encode(content).decode("ascii")
