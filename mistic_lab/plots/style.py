"""What all figures share: their axes, their look, and users' text kept as text."""

import re
import warnings
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.figure import Figure

from mistic_lab.views.palette import GREY

Options = Mapping[str, Any] | None

GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 0.5}
_DPI = 110


def plain(text: object) -> str:
    r"""Escape a user's text, so that matplotlib never reads it as mathematics.

    >>> print(plain("$a_$"))
    \$a_\$
    """
    return str(text).replace("$", r"\$")


def axes_or_new(ax: Axes | None, width: float = 6.0, height: float = 4.0) -> Axes:
    """Return ``ax``, or the axes of a new pyplot figure, which a notebook then shows."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def detached_axes(width: float = 6.0, height: float = 4.0) -> Axes:
    """Return axes that pyplot knows nothing of: safe in threads, and freed with their owner."""
    return Figure(figsize=(width, height), layout="constrained").add_subplot()


def tidy(ax: Axes) -> Axes:
    """Drop the top and right frame lines."""
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def render(ax: Axes, file_format: str = "png") -> bytes:
    """Return the whole figure around ``ax`` as a PNG or SVG file's content."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    content = BytesIO()
    if file_format != "svg":
        figure.savefig(content, format=file_format, dpi=_DPI, facecolor="white")
        return content.getvalue()
    # Text stays text, for the viewer to draw in any script that matplotlib's font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format="svg", dpi=_DPI, facecolor="white")
    svg = content.getvalue().replace(b"<text ", b'<text xml:space="preserve" ')
    return re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", svg)  # XML forbids them.


def merged(defaults: Mapping[str, Any], options: Options, artist: type[Artist]) -> dict[str, Any]:
    """Lay a user's keyword arguments over ours, knowing aliases such as ``lw``."""
    return {
        **normalize_kwargs(dict(defaults), artist),
        **normalize_kwargs(dict(options or {}), artist),
    }


def list_height(count: int) -> float:
    """Return the inches that a figure with ``count`` named lines wants."""
    return min(max(1.3 + 0.32 * count, 2.4), 12)
