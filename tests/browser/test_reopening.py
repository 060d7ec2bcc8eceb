"""A saved notebook shows the last state of each view, with or without its kernel."""

from base64 import b64decode

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import expect

from tests.browser.charts import dots

SET_UP = """
from base64 import b64encode
from mistic_lab.widgets import *
from sklearn.datasets import load_wine
import mistic_lab as ml
X, y = load_wine(return_X_y=True, as_frame=True)
model = ml.MisticClassifier()
"""


def stored_picture(notebook, cell):
    return notebook.saved_outputs(cell)[-1]["data"].get("image/png")


def wait_for_picture(notebook, cell, widget):
    for _ in range(150):
        expected = notebook.evaluate(f"b64encode({widget}.current_snapshot()).decode()")
        if stored_picture(notebook, cell) == expected:
            return expected
        notebook.page.wait_for_timeout(200)
    raise AssertionError(f"The picture of {widget} was not brought up to date.")


def test_after_a_restart_each_view_is_a_picture_of_its_last_state(lab):
    with lab.notebook() as notebook:
        notebook.execute(SET_UP)
        whole = notebook.show("w = Lab(model, X, y); w")
        whole.get_by_role("button", name="Fit", exact=True).click()
        expect(whole.locator(".mistic-support")).to_be_attached(timeout=90_000)
        alone = notebook.show("e = EvidenceView(model); e")
        before = wait_for_picture(notebook, -1, "e")
        alone.get_by_label("Find a feature").fill("prol")
        notebook.until("e.query", "prol")
        pictures = [wait_for_picture(notebook, -2, "w"), wait_for_picture(notebook, -1, "e")]
        assert pictures[1] != before
        images = notebook.page.locator(".jp-OutputArea img:visible")
        expect(images).to_have_count(0)

        notebook.restart()
        expect(alone.locator(".mistic-frame.jupyter-widgets-disconnected")).to_be_visible()
        notebook.reopen()
        expect(images).to_have_count(2)
        for image, picture in zip(images.all(), pictures, strict=True):
            expect(image).to_have_attribute("src", f"data:image/png;base64,{picture}")
        expect(notebook.page.get_by_text("model not found").first).to_be_hidden()


def test_the_picture_follows_the_model_after_a_reload_and_under_capture(lab):
    with lab.notebook() as notebook:
        notebook.execute(SET_UP)
        notebook.show("w = Lab(model, X, y, panels='evidence'); w")
        cell = notebook.page.locator(".jp-Notebook .jp-Cell").count() - 1
        pictures = [wait_for_picture(notebook, cell, "w")]
        notebook.run("%%capture\nmodel.fit(X, y); import time; time.sleep(2)")
        pictures.append(wait_for_picture(notebook, cell, "w"))
        notebook.reopen()
        notebook.execute("model.set_panel(['hue'])")
        pictures.append(wait_for_picture(notebook, cell, "w"))
        assert len(set(pictures)) == 3

        notebook.restart()
        notebook.reopen()
        image = notebook.page.locator(".jp-OutputArea img:visible")
        expect(image).to_have_attribute("src", f"data:image/png;base64,{pictures[-1]}")
        expect(notebook.page.get_by_text("A picture of the Lab, taken")).to_be_visible()


def test_where_the_notebook_is_out_of_reach_the_view_says_that_its_picture_is_old(lab):
    with lab.notebook() as notebook:
        notebook.execute(SET_UP + "model.fit(X, y)")
        # Other front ends give a widget no way to the document.
        notebook.execute(
            "from mistic_lab.widgets import front; built = front.built\n"
            "front.built = lambda name: built(name).replace('widget_manager', 'nothing')"
        )
        notebook.show("w = EvidenceView(model); w")
        wait_for_picture(notebook, -1, "w")
        warning = notebook.page.get_by_text("is out of date")
        notebook.page.wait_for_timeout(1200)
        expect(warning).to_be_hidden()
        notebook.reopen()
        notebook.execute("model.set_panel(['hue'])")
        expect(warning).to_be_visible()


def test_a_view_is_drawn_where_any_widget_would_be(session):
    session.execute("from ipywidgets import Output; w = EvidenceView(classifier().fit(X, y))")
    for place, action in (
        ("box = Output(); box", "box.append_display_data(w)"),
        ("handle = display('soon', display_id=True)", "handle.update(w)"),
    ):
        output = session.run(place)
        session.run(action)
        expect(output.locator(".mistic-evidence")).to_be_visible()
        assert session.saved_outputs() == []
    session.show("display(w); print('after')")
    _, picture, text = session.saved_outputs()
    assert "mistic_picture" in picture["metadata"] and text["output_type"] == "stream"


def test_a_notebook_run_without_a_browser_stores_the_final_state(tmp_path):
    cells = [
        SET_UP + "w = SelectionTrace(model); w",
        "model.fit(X, y);",
        f"open({str(tmp_path / 'last.png')!r}, 'wb').write(w.snapshot());",
    ]
    document = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(document).execute()
    stored = document.cells[0].outputs[-1].data["image/png"]
    assert b64decode(stored) == (tmp_path / "last.png").read_bytes()


def test_a_click_that_python_has_not_answered_says_so(session, lab):
    output = session.show("w = EvidenceView(classifier().fit(X, y)); first = w.front; w")
    session.start("while not Path('answer').exists(): time.sleep(0.05)")
    output.get_by_label("Panel only").check()
    expect(output.get_by_text("Waiting for Python")).to_be_visible()
    (lab.folder / "answer").touch()
    expect(output.get_by_text("Waiting for Python")).to_be_hidden()
    assert session.evaluate("w.panel_only and w.front is first")


def test_a_view_that_starts_too_late_for_anywidget_recovers(session):
    session.page.evaluate(
        """() => {
            const timeout = AbortSignal.timeout, report = console.error, late = /Failed to init/;
            AbortSignal.timeout = () => {
                AbortSignal.timeout = timeout;
                const clock = new AbortController();
                queueMicrotask(() => clock.abort());
                window.missed = true;
                return clock.signal;
            };
            addEventListener("unhandledrejection", e => late.test(e.reason) && e.preventDefault());
            console.error = (...parts) => late.test(parts) || report(...parts);
        }"""
    )
    output = session.show("w = SupportVectorView(classifier().fit(X, y), X, y); w")
    assert session.page.evaluate("window.missed")
    for row in (3, 4):
        session.execute(f"w.selected_sample = {row}")
        expect(output.locator(".summary")).to_contain_text(f"Row {row}")
    expect(dots(output)).to_have_count(80)
