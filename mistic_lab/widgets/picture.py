"""A picture beside each live view, which is what a saved notebook shows without a kernel.

It is an output of its own, because JupyterLab shows an error, never the fallback, for a widget
that it cannot find. Its style hides it for as long as the live view is on the page.
"""

import threading
import time
import uuid
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from IPython.core.displaypub import CapturingDisplayPublisher
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

from mistic_lab.reporting.embedding import WIDGET_VIEW

QUIET_SECONDS = 1.0
_HTML = """<style>
body:has(.{name}) :is(.{name}-picture, .jp-OutputArea-child:has(.{name}-picture)),
.jp-OutputArea-child:has(> .jupyter-widgets):has(+ * .{name}-picture):not(:has(.{name}))
{{ display: none }}
</style><div class="{name}-picture" data-edition="{edition}">{image}
<p><small>{caption}: run this cell for the live view.</small></p></div>"""
_IMAGE = '<img src="data:image/png;base64,{}" alt="{}" style="max-width: 100%">'


class Picture:
    """Keeps the output up to date: once a view has been quiet, and never during a run.

    A notebook that a script runs may end at any moment, so there each cell ends with a picture.
    A reloaded page has forgotten which output an update is for. So ``announce`` tells the view's
    front of each new edition, and the front fetches `output` if the notebook has an older one.

    Attributes
    ----------
    name : str
        The CSS class that the live view must have.
    watched : bool
        Whether a browser has drawn the view.
    output : dict
        The latest ``data`` and ``metadata``.
    """

    def __init__(
        self,
        title: str,
        take: Callable[[], bytes | None],
        busy: Callable[[], bool],
        announce: Callable[[dict[str, Any]], object],
    ) -> None:
        self.name, self.watched = f"mistic-{uuid.uuid4().hex[:12]}", False
        self._title, self._take, self._busy, self._announce = title, take, busy, announce
        self._edition = 0
        self.output = self._output_of(None)
        self._shell: Any = None
        self._shown, self._view_id = False, ""
        self._due: float | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def accompany(self, view_id: str) -> bool:
        """Add the output after each display of this widget in a cell. Say whether that can be.

        Being formatted is not yet being displayed: the view may be bound for an ``Output``
        widget, or replace another display, and then the cell is no place for its picture.
        """
        shell: Any = get_ipython()
        if not hasattr(getattr(shell, "display_pub", None), "register_hook"):
            return False
        if self._shell is None:
            self._shell, self._view_id = shell, view_id
            _ACCOMPANIED[view_id] = self
            shell.events.register("post_run_cell", self._after_cell)
        shell.display_pub.unregister_hook(_add_picture)
        shell.display_pub.register_hook(_add_picture)
        return True

    def display(self) -> None:
        """Add the output to the running cell. The picture follows, so the view need not wait."""
        self._shown = True
        self._shell.display_pub.publish(**self.output, transient={"display_id": self.name})
        self.outdate()

    def outdate(self) -> None:
        if self._shell is not None and self._shown:
            self._due = time.monotonic() + QUIET_SECONDS
            self._wait(QUIET_SECONDS)

    def close(self) -> None:
        """Stop following the view. The last picture stays in its place."""
        shell, self._shell, self._due = self._shell, None, None
        if shell is not None:
            del _ACCOMPANIED[self._view_id]
            shell.events.unregister("post_run_cell", self._after_cell)

    def _wait(self, seconds: float) -> None:
        if self._timer is None:
            self._timer = timer = threading.Timer(seconds, self._wake)
            timer.daemon = True
            timer.start()

    def _wake(self) -> None:
        self._timer = None
        if (due := self._due) is not None:
            if (left := due - time.monotonic()) > 0:
                self._wait(left)
            elif not self._update():
                self._wait(QUIET_SECONDS)

    def _after_cell(self, cell: Any) -> None:
        if getattr(getattr(cell, "result", None), "_picture", None) is self:
            self.display()
        # A front end with a person at it takes input. It stays, so its picture can wait.
        if not getattr(self._shell, "parent_header", {}).get("content", {}).get("allow_stdin"):
            self._update()

    def _update(self) -> bool:
        """Send a picture if one is due. Return False if it must wait for a run or a capture."""
        publisher = getattr(self._shell, "display_pub", None)
        if self._busy() or isinstance(publisher, CapturingDisplayPublisher):
            return False
        with self._lock:
            if self._due is not None and publisher is not None:
                self._due, self._edition = None, self._edition + 1
                self.output = self._output_of(self._take())
                publisher.publish(**self.output, transient={"display_id": self.name}, update=True)
                self._announce(self.output["metadata"]["mistic_picture"])
        return True

    def _output_of(self, png: bytes | None) -> dict[str, Any]:
        data, image, caption = {}, "", self._title
        if png is not None:
            data["image/png"] = b64encode(png).decode()
            image = _IMAGE.format(data["image/png"], f"The last state of this {self._title}")
            caption = f"A picture of the {self._title}, taken {time.strftime('%Y-%m-%d %H:%M %Z')}"
        mark = {"name": self.name, "edition": self._edition}
        data["text/html"] = _HTML.format(**mark, image=image, caption=caption)
        return {"data": data, "metadata": {"mistic_picture": mark}}


_ACCOMPANIED: dict[str, Picture] = {}


def _add_picture(message: dict[str, Any]) -> dict[str, Any] | None:
    """Pass on what a cell displays. A view is published again, marked, and then its picture."""
    content = message["content"]
    if message["msg_type"] != "display_data" or content["transient"].get("display_id"):
        return message
    picture = _ACCOMPANIED.get(content["data"].get(WIDGET_VIEW, {}).get("model_id"))
    if picture is None or "mistic_view" in content["metadata"]:
        return message
    publish_display_data(content["data"], content["metadata"] | {"mistic_view": True})  # type: ignore[no-untyped-call]
    picture.display()
    return None
