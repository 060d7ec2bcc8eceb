from pathlib import Path

import nbformat
from playwright.sync_api import expect

from tests.browser.test_heatmap import Cells

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "01-quick-start.ipynb"


def test_the_quick_start_runs_in_jupyterlab(notebook, lab):
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    _, trace, score, nested, views, _ = [
        notebook.run(c.source) for c in cells if c.cell_type == "code"
    ]
    size = notebook.evaluate("len(model.selected_features_)")

    expect(trace).to_contain_text(f"{size} features")
    expect(score).to_contain_text(f"{size} of 30 features: held-out AUC 0.9")
    expect(nested).to_contain_text("Nested")
    expect(views.locator(".overview")).to_contain_text("AUC 0.9")
    Cells(views, 114, size).click(60, 0)
    notebook.until("lab.selected_sample is not None")
    notebook.until("lab.views['counterfactuals'].selected_sample == lab.selected_sample")
    assert (lab.folder / "tumours.html").exists()
