"""Running a notebook, and swapping each widget in it for HTML that needs no kernel."""

import json
import tempfile
from contextlib import suppress
from os import PathLike
from pathlib import Path
from queue import Empty
from typing import Any

import nbformat
from jinja2 import DictLoader
from jupyter_client.kernelspec import NoSuchKernel, find_kernel_specs
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from mistic_lab.files import check_destination, replacing
from mistic_lab.reporting.embedding import WIDGET_VIEW, view_loader
from mistic_lab.wording import listing

PLOTLY = "application/vnd.plotly.v1+json"
# The key in an output's metadata that names the display which it belongs to.
DISPLAY = "mistic_display_id"
CellOutput = dict[str, Any]

# nbconvert's own page, without the blocks that fetch scripts.
_TEMPLATE = """{% extends "lab/index.html.j2" %}
{% block html_head_js %}{{ resources.view_loader | safe }}{% endblock %}
{% block jupyter_widgets %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
"""
# In a kernel without this package, widgets keep the text that they were displayed with.
_REQUEST = """if __import__("importlib.util").util.find_spec("mistic_lab"):
    from mistic_lab.export.views import save; save({!r})
"""


def export_notebook(
    notebook: str | PathLike[str],
    path: str | PathLike[str] | None = None,
    *,
    code: bool = True,
    kernel: str | None = None,
) -> Path:
    """Run a notebook in its own folder, and save it as one HTML file.

    Each widget is shown as it stands after the last cell. Heatmaps, counterfactual paths and
    threshold sliders stay live; views that need Python become pictures.
    If a cell fails, nothing is written.

    Parameters
    ----------
    notebook : path
    path : path, optional
        The HTML file; by default the notebook's name with ``.html``. If the notebook itself
        writes that file, as one that makes a report may, the page's name gains ``-notebook``.
    code : bool
        Whether to show the code cells' source.
    kernel : str, optional
        The Jupyter kernel to run it in, in place of the one that it names.

    Returns
    -------
    pathlib.Path
        Where the page is.
    """
    source = Path(notebook)
    document = nbformat.read(source, as_version=4)  # type: ignore[no-untyped-call]
    path = check_destination(source.with_suffix(".html") if path is None else path)
    if path.resolve() == source.resolve():
        raise ValueError("The HTML file would replace the notebook; give it another name.")
    before = _last_written(path)
    try:
        _run(document, source.parent, kernel)
    except NoSuchKernel as error:
        raise ValueError(
            f"The kernel {error.name!r} is not installed. Name one of "
            f"{listing(sorted(find_kernel_specs()))} with --kernel, or kernel= in Python."
        ) from None
    if not code:
        _drop_tracebacks(document)
    if _last_written(path) != before:
        path = path.with_stem(f"{path.stem}-notebook")
    exporter = HTMLExporter(  # type: ignore[no-untyped-call]
        extra_loaders=[DictLoader({"offline.html.j2": _TEMPLATE})],
        template_file="offline.html.j2",
        embed_images=True,
        exclude_input=not code,
        exclude_input_prompt=not code,
        exclude_output_prompt=not code,
    )
    about = {"name": source.stem, "path": str(source.parent)}
    page, _ = exporter.from_notebook_node(
        document, {"metadata": about, "view_loader": view_loader()}
    )
    with replacing(path) as file:
        file.write(page.encode())
    return path


def _last_written(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _drop_tracebacks(document: Any) -> None:
    """Keep each error's message alone, since a traceback quotes the source."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                output.traceback = [f"{output.ename}: {output.evalue}"]


class _Client(NotebookClient):
    """Notes each display's last content, since nbclient updates none inside an Output widget."""

    def __init__(self, document: Any, **options: Any) -> None:
        super().__init__(document, **options)
        self.displays: dict[str, CellOutput] = {}

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        content = msg["content"]
        if name := (content.get("transient") or {}).get("display_id"):
            content["metadata"] = {**content["metadata"], DISPLAY: name}
            self.displays[name] = {"data": content["data"], "metadata": content["metadata"]}
        return super().process_message(msg, cell, cell_index)


def _keep_polling(kernel: Any) -> None:
    """Look for a cell's reply again and again, where nbclient would wait to be woken.

    It updates an Output widget over the socket that it waits on, and that can swallow the signal.
    """
    receive = kernel.shell_channel.get_msg

    async def patiently(timeout: float | None = None) -> Any:
        while timeout is None:
            with suppress(Empty):
                return await receive(timeout=0.25)
        return await receive(timeout=timeout)

    kernel.shell_channel.get_msg = patiently


def _run(document: Any, folder: Path, kernel: str | None) -> None:
    """Execute in place, and have the kernel turn its widgets into ordinary outputs."""
    client = _Client(document, kernel_name=kernel or "", resources={"metadata": {"path": folder}})
    document.metadata.pop("widgets", None)
    cells = [cell for cell in document.cells if cell.cell_type == "code"]
    with client.setup_kernel(), tempfile.TemporaryDirectory() as temporary:
        _keep_polling(client.kc)
        for index, cell in enumerate(document.cells):
            client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
        exchange = Path(temporary, "outputs.json")
        shown = {"cells": [cell.outputs for cell in cells], "displays": client.displays}
        exchange.write_text(text := json.dumps(shown), "utf-8")
        if WIDGET_VIEW in text or PLOTLY in text:
            request = _REQUEST.format(str(exchange))
            document.cells.append(nbformat.v4.new_code_cell(request))  # type: ignore[no-untyped-call]
            client.execute_cell(document.cells[-1], len(document.cells) - 1)
            document.cells.pop()
        shown = json.loads(exchange.read_text("utf-8"))
        for cell, outputs in zip(cells, shown["cells"], strict=True):
            cell.outputs = nbformat.from_dict(outputs)  # type: ignore[no-untyped-call]
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET_VIEW, None)
