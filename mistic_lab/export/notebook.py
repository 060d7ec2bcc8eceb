"""Running a notebook, and swapping each widget in it for HTML that needs no kernel."""

import json
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

import nbformat
from jinja2 import DictLoader
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from mistic_lab.files import check_destination, replacing
from mistic_lab.reporting.embedding import view_loader

WIDGET = "application/vnd.jupyter.widget-view+json"

# nbconvert's own page, without the blocks that fetch scripts.
_TEMPLATE = """{% extends "lab/index.html.j2" %}
{% block html_head_js %}{{ resources.view_loader | safe }}{% endblock %}
{% block jupyter_widgets %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
"""


def export_notebook(
    notebook: str | PathLike[str], path: str | PathLike[str] | None = None, *, code: bool = True
) -> Path:
    """Run a notebook in its own folder, and save it as one HTML file.

    Each widget is shown as it stands after the last cell. Heatmaps stay clickable; views that
    need Python become pictures. If a cell fails, nothing is written.

    Parameters
    ----------
    notebook : path
    path : path, optional
        The HTML file; by default the notebook's name with ``.html``.
    code : bool
        Whether to show the code cells' source.
    """
    source = Path(notebook)
    document = nbformat.read(source, as_version=4)  # type: ignore[no-untyped-call]
    path = check_destination(source.with_suffix(".html") if path is None else path)
    if path.resolve() == source.resolve():
        raise ValueError("The HTML file would replace the notebook; give it another name.")
    _run(document, source.parent)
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


def _run(document: Any, folder: Path) -> None:
    """Execute in place. A last, temporary cell asks the kernel for its widgets' HTML."""
    client = NotebookClient(
        document, resources={"metadata": {"path": folder}}, store_widget_state=False
    )
    document.metadata.pop("widgets", None)
    with client.setup_kernel(), tempfile.TemporaryDirectory() as temporary:
        for index, cell in enumerate(document.cells):
            client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
        outputs = [output for cell in document.cells for output in cell.get("outputs", ())]
        shown = [output.data for output in outputs if WIDGET in output.get("data", ())]
        if not shown:
            return
        answer, wanted = Path(temporary, "views.json"), [data[WIDGET]["model_id"] for data in shown]
        request = f"from mistic_lab.export.views import save; save({wanted!r}, {str(answer)!r})"
        document.cells.append(nbformat.v4.new_code_cell(request))  # type: ignore[no-untyped-call]
        client.execute_cell(document.cells[-1], len(document.cells) - 1)
        document.cells.pop()
        views = json.loads(answer.read_text("utf-8"))
    for data in shown:
        # A widget that was closed keeps the picture from when it was displayed.
        if (html := views.get(data.pop(WIDGET)["model_id"])) is not None:
            data.clear()
            data["text/html"] = html
