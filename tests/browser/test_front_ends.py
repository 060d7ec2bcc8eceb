"""The same short tour of a Lab, in each front end that the manual calls tested."""

import uuid

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.browser import harness
from tests.browser.charts import dots, settled_centres

CELL = """
import numpy as np, pandas as pd
from mistic_lab import MisticClassifier
from mistic_lab.widgets import Lab
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
X.index = [f"p{row}" for row in range(60)]
Lab(MisticClassifier(random_state=0), X, np.where(X.a + X.b > 0, "sick", "well"))
"""


def tour(page):
    """Fit with the button, then click a point and solve: both need a round trip to Python."""
    page.get_by_role("button", name="Fit", exact=True).click()
    for heading in ("Evidence", "Attributions", "Counterfactuals", "Support vectors"):
        page.locator(".mistic-heading").get_by_role("button", name=heading).click()
    vectors, explorer = page.locator(".mistic-support-frame"), page.locator(".mistic-explorer")
    expect(dots(vectors)).to_have_count(60)
    for view in ("trace", "evidence", "heatmap", "explorer", "support"):
        expect(page.locator(f".mistic-{view}[data-drawn]")).to_have_count(1)
    line = page.locator(".mistic-trace-frame .bqplot path.line").last
    assert line.evaluate("path => getComputedStyle(path).stroke") != "none"

    vectors.scroll_into_view_if_needed()
    page.mouse.click(*min(settled_centres(vectors), key=lambda place: place[1]))
    expect(chip := page.locator(".mistic-lab .chip")).to_contain_text("Row p")
    row = chip.inner_text().split("Row ")[1].split()[0]
    expect(explorer.get_by_label("Row", exact=True)).to_have_value(row)

    prediction = explorer.locator("[data-figure=prediction]")
    other = {"sick": "well", "well": "sick"}[prediction.inner_text()]
    explorer.get_by_role("button", name="Solve").click()
    expect(prediction).to_have_text(other)
    expect(page.locator(".mistic-error:visible")).to_have_count(0)


@pytest.fixture
def visit(lab):
    """Open a new notebook in another front end. JupyterLab's server serves them all."""
    with lab.browser.new_context(viewport={"width": 1200, "height": 1400}) as context:
        context.route(harness._is_outside, lambda route: route.abort())
        context.set_default_timeout(harness.PATIENCE * 1000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack))

        def visit(route):
            name, kernel = f"{uuid.uuid4().hex}.ipynb", {"name": "python3", "display_name": ""}
            document = new_notebook(cells=[new_code_cell(CELL)], metadata={"kernelspec": kernel})
            nbformat.write(document, lab.folder / name)
            page.goto(f"{lab._url}/{route}/{name}?token={lab._token}")
            return page

        yield visit
        # These front ends raise errors of their own. anywidget runs our bundles from blobs.
        assert not [error for error in errors if "blob:" in error]


@pytest.mark.floors
def test_jupyterlab(notebook):
    notebook.show(CELL)
    tour(notebook.page)


def test_notebook_7(visit):
    page = visit("notebooks")
    # The indicator also says "idle" while there is no kernel yet, and a run would then be dropped.
    expect(page.get_by_text("Python 3 (ipykernel)")).to_be_visible()
    expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_attached()
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    tour(page)


def test_voila(visit):
    tour(visit("voila/render"))
