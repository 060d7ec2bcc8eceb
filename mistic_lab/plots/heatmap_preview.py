"""The heatmap widget's picture for viewers without a kernel.

It is made before the widget can show, and matplotlib would take longer than all the rest.
"""

from io import BytesIO
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from mistic_lab.arrays import AnyArray
from mistic_lab.views.labels import format_number, shorten
from mistic_lab.views.palette import DIVERGING

_LEFT, _TOP, _WIDTH, _HEIGHT = 22, 44, 560, 320
_KEY = _LEFT + _WIDTH + 16
_LINE = 17
_INK = "#1f2328"


def heatmap_preview(payload: dict[str, Any], order: str) -> bytes:
    """Return a PNG of what `views.heatmap.heatmap_payload` holds, with the rows in ``order``."""
    names, strip, limit = payload["short_features"], payload["strip"], payload["limit"]
    font = ImageFont.truetype(findfont("DejaVu Sans"), 12)
    pitch = _WIDTH / len(names)
    named = range(0, len(names), ceil(_LINE / pitch))
    longest = ceil(max(font.getlength(names[column]) for column in named))
    upright = longest + 6 < pitch
    bottom = _TOP + _HEIGHT + 6
    page = Image.new("RGB", (_KEY + 120, bottom + 4 + (_LINE if upright else longest)), "white")
    pen = ImageDraw.Draw(page)

    def write(text: str, x: float, y: float, anchor: str = "lm") -> None:
        pen.text((x, y), text, _INK, font, anchor)

    def paste(colours: AnyArray, x: int, y: int, width: int, height: int) -> None:
        block = Image.fromarray((255 * colours).astype(np.uint8))
        block = block.resize((width, height), Image.Resampling.NEAREST)
        page.paste(block, (x, y), block)

    def bar(title: str, y: int, colours: AnyArray, ends: tuple[float, float]) -> None:
        write(title, _KEY, y)
        paste(colours[::-1, None], _KEY, y + 12, 12, 110)
        write(format_number(ends[1]), _KEY + 18, y + 17)
        write(format_number(ends[0]), _KEY + 18, y + 117)

    rows = _thinned(np.frombuffer(payload["orders"][order], "<i4"), _HEIGHT)
    values = np.frombuffer(payload["values"], "<f4").reshape(-1, len(names))
    shown = values[np.ix_(rows, _thinned(np.arange(len(names)), _WIDTH))]
    ramp, colours = colormaps[DIVERGING], to_rgba_array(strip["colours"])
    paste(ramp(0.5 + shown / (2 * limit)), _LEFT, _TOP, _WIDTH, _HEIGHT)
    paste(colours[np.frombuffer(strip["shades"], "<i4")[rows], None], 8, _TOP, 10, _HEIGHT)
    write(payload["output"], 8, 12)
    write(payload["note"], 8, 30)

    bar("Attribution", _TOP + 6, ramp(np.linspace(0, 1, 110)), (-limit, limit))
    if strip["categories"]:
        write(strip["title"], _KEY, _TOP + 156)
        for line, name in enumerate(strip["categories"][:9]):
            paste(colours[line][None, None], _KEY, _TOP + 170 + line * _LINE, 12, 12)
            write(shorten(name, 14), _KEY + 18, _TOP + 176 + line * _LINE)
    else:
        bar(strip["title"], _TOP + 156, colours[:-1], strip["limits"])

    turned = Image.new("RGB", (longest, page.width), "white")
    for column in named:
        x = _LEFT + (column + 0.5) * pitch
        if upright:
            write(names[column], x, bottom, "ma")
        else:
            ImageDraw.Draw(turned).text((longest, x), names[column], _INK, font, "rm")
    if not upright:
        page.paste(turned.rotate(90, expand=True), (0, bottom))
    page.convert("RGBA").save(content := BytesIO(), "png", compress_level=1)
    return content.getvalue()


def _thinned(positions: AnyArray, pixels: int) -> AnyArray:
    count = min(len(positions), pixels)
    return positions[np.arange(count) * len(positions) // count]
