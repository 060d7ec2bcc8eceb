"""A picture beside each live view, which is what a saved notebook shows without a kernel.

It is an output of its own, because JupyterLab shows an error, never the fallback, for a widget
that it cannot find. Its style hides it for as long as the live view is on the page.
"""

import textwrap
import threading
import time
import uuid
from base64 import b64encode
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

QUIET_SECONDS = 1.0
_OPTIONS: dict[str, Any] = {"raw": True, "metadata": {"mistic_picture": True}}
_HTML = """<style>
body:has(.{name}) :is(.{name}-picture, .jp-OutputArea-child:has(.{name}-picture)),
.jp-OutputArea-child:has(> .jupyter-widgets):has(+ * .{name}-picture):not(:has(.{name}))
{{ display: none }}
</style><div class="{name}-picture">{image}<p><small>{caption}</small></p></div>"""
_IMAGE = '<img src="data:image/png;base64,{}" alt="{}" style="max-width: 100%">'


def stacked(title: str, pictures: Mapping[str, bytes | None]) -> bytes:
    """Return PNGs as one, each under its caption."""
    images = {caption: Image.open(BytesIO(png)) for caption, png in pictures.items() if png}
    width = max([700, *(image.width for image in images.values())])
    sheet = Image.new(
        "RGB", (width, 90 + sum(each.height + 120 for each in images.values())), "white"
    )
    font, pen, top = ImageFont.truetype(findfont("DejaVu Sans:bold"), 15), ImageDraw.Draw(sheet), 0
    for caption, image in {title: Image.new("RGB", (0, 0)), **images}.items():
        text = textwrap.fill(caption, width // 9, max_lines=4)
        pen.text((8, top + 12), text, "black", font)
        top = int(pen.textbbox((8, top + 12), text, font)[3]) + 6
        sheet.paste(image, (0, top))
        top += image.height
    sheet.crop((0, 0, width, top)).save(content := BytesIO(), "png")
    return content.getvalue()


class Picture:
    """Keeps the output up to date: once a view has been quiet, and never during a run.

    A notebook that a script runs may end at any moment, so there each cell ends with a picture.

    Attributes
    ----------
    name : str
        The CSS class that the live view must have.
    watched : bool
        Whether a browser has drawn the view.
    """

    def __init__(
        self, title: str, take: Callable[[], bytes | None], busy: Callable[[], bool]
    ) -> None:
        self.name, self.watched = f"mistic-{uuid.uuid4().hex[:12]}", False
        self._title, self._take, self._busy = title, take, busy
        self._output = DisplayHandle(self.name)  # type: ignore[no-untyped-call]
        self._shell: Any = None
        self._due: float | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def display(self) -> None:
        """Add the output to the running cell. The picture follows, so the view need not wait."""
        if self._shell is None:
            self._shell = get_ipython()
            self._shell.events.register("post_run_cell", self._after_cell)
        self._output.display(self._content(None), **_OPTIONS)  # type: ignore[no-untyped-call]
        self.outdate()

    def outdate(self) -> None:
        if self._shell is not None:
            self._due = time.monotonic() + QUIET_SECONDS
            self._wait(QUIET_SECONDS)

    def close(self) -> None:
        """Stop following the view. The last picture stays in its place."""
        shell, self._shell, self._due = self._shell, None, None
        if shell is not None:
            shell.events.unregister("post_run_cell", self._after_cell)

    def _wait(self, seconds: float) -> None:
        if self._timer is None:
            self._timer = timer = threading.Timer(seconds, self._wake)
            timer.daemon = True
            timer.start()

    def _wake(self) -> None:
        self._timer = None
        if (due := self._due) is not None:
            if (left := QUIET_SECONDS if self._busy() else due - time.monotonic()) > 0:
                self._wait(left)
            else:
                self._update()

    def _after_cell(self, result: object) -> None:
        # A front end with a person at it takes input. It stays, so its picture can wait.
        request = getattr(self._shell, "parent_header", {}).get("content", {})
        if not (request.get("allow_stdin") or self._busy()):
            self._update()

    def _update(self) -> None:
        with self._lock:
            if self._due is not None:
                self._due = None
                self._output.update(self._content(self._take()), **_OPTIONS)  # type: ignore[no-untyped-call]

    def _content(self, png: bytes | None) -> dict[str, str]:
        caption = f"{self._title}: run this cell for the live view."
        if png is None:
            return {"text/html": _HTML.format(name=self.name, image="", caption=caption)}
        text = b64encode(png).decode()
        image = _IMAGE.format(text, f"The last state of this {self._title}")
        html = _HTML.format(name=self.name, image=image, caption=f"A picture of the {caption}")
        return {"text/html": html, "image/png": text}
