import re
import subprocess
import sys
from base64 import b64encode

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from mistic_lab.export import export_notebook
from tests.browser.test_heatmap import Cells

FIT = """
import ipywidgets, numpy as np, pandas as pd
from mistic_lab import MisticClassifier
from mistic_lab.widgets import AttributionHeatmap, Lab, SelectionTrace
names = ["</script><img src=x onerror=alert(1)>", "b", "c"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=names)
y = X.iloc[:, 0] + X.b > 0
model = MisticClassifier(random_state=0)
"""


def export(folder, cells, *options, **metadata):
    notebook = new_notebook(
        cells=[new_markdown_cell("# A study"), *map(new_code_cell, cells)], metadata=metadata
    )
    nbformat.write(notebook, folder / "study.ipynb")
    command = [sys.executable, "-m", "mistic_lab.export", folder / "study.ipynb", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def test_every_view_shows_offline_in_its_final_state(page, tmp_path):
    cells = [
        FIT,
        "display(trace := SelectionTrace(model)); model.fit(X, y);",
        "lab = Lab(model, X, y); lab",
        """heatmap = AttributionHeatmap(model, X, order="input")
ipywidgets.VBox([ipywidgets.Label("<b>mine</b>"), heatmap])""",
        "closed = AttributionHeatmap(model, X); display(closed)",
        "closed.close(); assert not lab.errors\n"
        "open('trace.png', 'wb').write(trace.snapshot())\n"
        "len(lab.views.keys() - {'learning_curve'})",
    ]
    done = export(tmp_path, cells, "--no-code")
    assert done.returncode == 0, done.stderr
    page.goto((tmp_path / "study.html").as_uri())

    _, trace, lab, box, closed, count = page.locator(".jp-CodeCell").all()
    last_picture = b64encode((tmp_path / "trace.png").read_bytes()).decode()
    assert trace.locator("img").get_attribute("src").endswith(last_picture)
    expect(lab.locator("img, [data-drawn]")).to_have_count(int(count.inner_text()))
    expect(lab).not_to_contain_text("needs a running notebook")
    expect(closed.locator("img")).to_be_visible()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
    expect(box).to_contain_text("<b>mine</b>")
    Cells(box, 40, 2).click(7, 0)
    expect(box.get_by_role("status")).to_contain_text("Row 7 ")
    expect(box.get_by_role("table")).to_contain_text("</script><img src=x onerror=alert(1)>")
    assert "MisticClassifier" not in page.locator("body").inner_text()


def test_the_counterfactual_path_and_the_threshold_slider_stay_live(page, tmp_path):
    cells = [
        FIT + "from mistic_lab import assess, widgets\nmodel.fit(X, y);",
        "widgets.CounterfactualExplorer(model, X, selected_sample=5)",
        "widgets.PerformanceView(assess(model, X, y, cv=2, baseline=False))",
        "print(model.predict(X)[5], y.sum())",
    ]
    done = export(tmp_path, cells, "--no-code")
    assert done.returncode == 0, done.stderr
    page.goto((tmp_path / "study.html").as_uri())
    *_, path, performance, printed = page.locator(".jp-CodeCell").all()
    before, cases = printed.inner_text().split()

    prediction = path.locator("[data-figure=prediction]")
    expect(prediction).to_have_text(before)
    path.get_by_role("slider").press("End")
    expect(prediction).to_have_text(str(before == "False"))
    performance.get_by_role("slider").press("Home")
    expect(performance).to_contain_text(re.compile(rf"(?<!\d){cases}\s*found"))
    expect(page.locator("img")).to_have_count(0)


def test_a_failing_cell_fails_the_command_and_keeps_the_old_page(tmp_path):
    (tmp_path / "study.html").write_text("old")
    done = export(tmp_path, ["1 / 0"])
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr
    assert (tmp_path / "study.html").read_text() == "old"


@pytest.mark.floors
def test_outputs_interact_and_titles_come_through(page, tmp_path):
    cells = [
        """import ipywidgets as w
from IPython.display import Markdown
out = w.Output()
with out:
    print("printed")
    display(Markdown("**bold**"), w.IntSlider(7, description="inner"))
out""",
        "w.interact(lambda dose: f'twice is {2 * dose}', dose=21);",
        """tab = w.Tab([w.Label("one"), w.Accordion([w.Password("hunter2")])])
tab.set_title(0, "<i>First</i>"); tab.set_title(1, "Second"); tab.children[1].set_title(0, "Inside")
tab""",
    ]
    done = export(tmp_path, cells, "--no-code")
    assert done.returncode == 0, done.stderr
    page.goto((tmp_path / "study.html").as_uri())
    out, interact, tab = page.locator(".jp-CodeCell").all()
    assert out.inner_text().split() == ["printed", "bold", "inner", "7"]
    expect(out.locator("strong")).to_have_text("bold")
    expect(interact).to_contain_text("dose 21")
    expect(interact).to_contain_text("twice is 42")
    expect(tab.locator("h4")).to_have_text(["<i>First</i>", "Second", "Inside"])
    assert "hunter2" not in page.content()


def test_a_page_that_the_notebook_wrote_is_kept_beside_the_export(tmp_path):
    done = export(tmp_path, ["open('study.html', 'w').write('the report')"])
    assert (tmp_path / "study.html").read_text() == "the report"
    assert done.stdout.strip() == str(tmp_path / "study-notebook.html")
    assert "A study" in (tmp_path / "study-notebook.html").read_text("utf-8")


def test_a_missing_kernel_is_named_and_another_can_be(tmp_path):
    kernel = {"name": "conda-old", "display_name": "Old"}
    done = export(tmp_path, ["6 * 7"], kernelspec=kernel)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert all(word in done.stderr for word in ["conda-old", "python3", "--kernel"])
    assert export(tmp_path, ["6 * 7"], "--kernel", "python3", kernelspec=kernel).returncode == 0


def test_many_output_widgets_do_not_stall_the_export(tmp_path):
    cell = "with (out := w.Output()):\n    print('printed')\n    display('shown', w.IntSlider(7))"
    done = export(tmp_path, ["import ipywidgets as w", *[cell] * 200], "--no-code")
    assert done.returncode == 0, done.stderr


def test_the_page_shows_what_the_notebook_shows(page, tmp_path):
    cells = [
        "import ipywidgets as w, plotly.graph_objects as go\ngo.Figure(go.Bar(y=[1, 2, 3]))",
        "w.VBox([go.FigureWidget(go.Bar(y=[1, 2]))])",
        "w.Stack([w.Label('under'), w.Label('on top')], selected_index=1)",
        "hidden = w.Label('hidden', layout={'display': 'none'}); closed = w.Label('closed')\n"
        "display(hidden, w.HBox([w.Label('unseen', layout={'visibility': 'hidden'})]), closed)",
        "display(out := w.Output())\nwith out:\n    inner = display('old', display_id=True)\n"
        "outer = display('old', display_id=True)",
        "inner.update('new'); outer.update(w.Label('newer')); closed.close()",
    ]
    failing = new_code_cell("secret_source = 1 / 0", metadata={"tags": ["raises-exception"]})
    nbformat.write(new_notebook(cells=[*map(new_code_cell, cells), failing]), tmp_path / "a.ipynb")
    page.context.set_offline(True)
    page.goto(export_notebook(tmp_path / "a.ipynb", code=False).as_uri())
    expect(page.locator(".bars .point")).to_have_count(5)
    texts = page.locator(".jp-RenderedText").all_inner_texts()
    shown = ["on top", "'new'", "newer", "ZeroDivisionError: division by zero"]
    assert [text.strip() for text in texts] == shown
    assert "secret_source" not in page.content()
