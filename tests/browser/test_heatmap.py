import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

SETUP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import numpy as np, pandas as pd
from mistic_lab.widgets import AttributionHeatmap
from tests.explain.models import patient_classifier
from tests.plots.results import attributions, messy_attributions
"""
PIXEL = """(canvas, [x, y]) => [...canvas.getContext("2d").getImageData(x, y, 1, 1).data]"""


@pytest.fixture
def show(notebook):
    notebook.execute(SETUP)
    yield lambda arguments: notebook.show(f"w = AttributionHeatmap({arguments}); w")
    notebook.execute("w.close()")


class Cells:
    """The cells of a heatmap that shows ``rows`` by ``columns`` of them."""

    def __init__(self, output, rows, columns):
        self.canvas = output.locator(".mistic-heatmap-scroller canvas")
        self.rows, self.columns = rows, columns

    def at(self, place, column):
        box, left = self.canvas.bounding_box(), float(self.canvas.get_attribute("data-cells-from"))
        x = left + (column + 0.5) * (box["width"] - left) / self.columns
        return {"x": x, "y": (place + 0.5) * box["height"] / self.rows}

    def click(self, place, column):
        self.canvas.click(position=self.at(place, column))

    def hover(self, place, column):
        self.canvas.hover(position=self.at(place, column))

    def drag(self, first, last):
        self.hover(first, 0)
        self.canvas.page.mouse.down()
        self.hover(last, 0)
        self.canvas.page.mouse.up()

    def colour(self, place, column):
        return self.canvas.evaluate(PIXEL, list(self.at(place, column).values()))


SMALL = """attributions(
    3, ("age", "dose"), values=np.array([[1.0, -4], [0.5, 4], [-2, 0]]), target=["b", "a", "b"],
    inputs=np.array([[61, 1e-9], [np.nan, 2e-9], [45, 1e9]]), row_labels={labels},
)"""


@pytest.mark.parametrize("labels", [[2, 0, 1], ["x", "y", "z"], ["x", "x", "x"]])
def test_a_click_opens_the_row_under_it(notebook, show, labels):
    output = show(SMALL.format(labels=labels))
    Cells(output, 3, 2).click(2, 1)  # By target, then by falling output, the rows are 1, 2, 0.
    notebook.until("w.selected_sample, w.selected_feature", [0, "age"])
    waterfall = output.get_by_role("region", name="Waterfall")
    expect(waterfall.get_by_role("status")).to_contain_text(f"Row {labels[0]}")
    expect(waterfall.get_by_role("rowheader")).to_have_text(
        ["Reference", "dose= 1e−9", "age= 61", "Output"]
    )
    expect(waterfall.get_by_role("cell")).to_have_text(["0.5", "−4", "+1", "−2.5"])


def test_cells_are_coloured_by_sign_in_both_themes_and_described_on_hover(notebook, show):
    output = show(SMALL.format(labels=None))
    cells = Cells(output, 3, 2)
    up, zero, down = (cells.colour(place, 0) for place in range(3))
    assert up[0] > 2 * up[2] and down[2] > 2 * down[0] and min(zero) > 200
    cells.hover(0, 1)
    expect(output.get_by_role("tooltip")).to_have_text(
        "Row 1Target: aage = missing (imputed)Attribution +0.5"
    )
    notebook.set_theme("dark")
    dark = f"canvas => ({PIXEL})(canvas, {list(cells.at(1, 0).values())})[0] < 60"
    notebook.page.wait_for_function(dark, arg=cells.canvas.element_handle())
    notebook.set_theme("light")


def test_a_features_label_opens_its_dependence_plot_whose_points_are_rows(notebook, show):
    output = show("attributions(1, (7, 3))")
    output.get_by_role("button", name="7", exact=True).click()
    notebook.until("w.selected_feature, w.selected_sample", [7, None])
    plot = output.get_by_role("img", name="Attribution against 7")
    find_point = """canvas => {
        const {width, height} = canvas;
        const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
        const at = data.findIndex((red, i) => i % 4 === 0 && data[i + 2] > red + 100) / 4;
        return {x: at % width, y: Math.floor(at / width)};
    }"""
    plot.click(position=plot.evaluate(find_point))
    notebook.until("w.selected_sample", 0)


def test_dragging_selects_rows_as_a_table(notebook, show):
    output = show("attributions(20, row_labels=np.arange(20) * 10), order='input'")
    cells = Cells(output, 20, 4)
    cells.drag(7, 4)
    notebook.until("w.selection.index", [40, 50, 60, 70])
    assert notebook.evaluate("(w.selection.to_numpy() == w.result.inputs[4:8]).all()")
    notebook.page.keyboard.down("Shift")
    cells.drag(10, 11)
    notebook.page.keyboard.up("Shift")
    notebook.until("w.selected_rows, w.selected_sample", [[4, 5, 6, 7, 10, 11], None])
    expect(output).to_contain_text("6 selected")
    output.get_by_role("button", name="Clear").click()
    notebook.until("w.selection.shape", [0, 4])


def test_each_order_puts_its_own_row_on_top(notebook, show):
    output = show("attributions(30)")
    notebook.execute("from scipy.cluster.hierarchy import leaves_list, linkage")
    for order, top in {
        "output": "w.result.outputs.argmax()",
        "cluster": "leaves_list(linkage(w.result.values, 'ward'))[0]",
        "input": "0",
    }.items():
        output.get_by_label("Order by").select_option(order)
        notebook.until("w.order", order)
        Cells(output, 30, 4).click(0, 0)
        notebook.until("w.selected_sample", notebook.evaluate(top))


def test_the_keyboard_moves_selects_and_clears(notebook, show):
    grid = show("attributions(20), order='input'").get_by_role("application")
    for key in ["ArrowDown", "ArrowDown", "ArrowRight", "Shift+ArrowDown", "Shift+ArrowDown"]:
        grid.press(key)
    notebook.until("w.selected_sample, w.selected_feature, w.selected_rows", [3, "c", [1, 2, 3]])
    grid.press("Escape")
    notebook.until("w.selected_sample, w.selected_feature, w.selected_rows", [None, None, []])


def test_zoom_and_scroll_reach_the_last_cell_of_a_large_result(notebook, show):
    output = show("attributions(3000, tuple(f'g{i}' for i in range(200))), order='input'")
    grid, closer = output.get_by_role("application"), output.get_by_role("button", name="Zoom in")
    for _ in range(8):
        grid.press("+")
    expect(closer).to_be_disabled()
    grid.hover()
    notebook.page.mouse.wheel(1e5, 1e5)
    expect(output.get_by_role("button", name="g0", exact=True)).to_be_visible()
    Cells(output, 20, 30).click(19, 29)
    notebook.until("w.selected_sample, w.selected_feature", [2999, "g0"])
    output.get_by_role("button", name="Show all").click()
    expect(output.get_by_role("button", name="g199", exact=True)).to_be_visible()


def test_two_displays_follow_python_and_a_new_result(notebook, show):
    displays = show("attributions(), selected_sample=30, selected_feature='a'"), notebook.show("w")
    Cells(displays[1], 40, 4).click(0, 0)
    row = notebook.evaluate("np.where(w.result.target == 'sick', w.result.outputs, -99).argmax()")
    expect(displays[0].get_by_role("status")).to_contain_text(f"Row {row} ")
    notebook.execute("w.result = attributions(5, ('d', 'new'), target=None); w.selected_sample = 4")
    for output in displays:
        expect(output.get_by_role("status")).to_contain_text("Row 4 ")
        expect(output.get_by_role("img", name="Attribution against d")).to_be_visible()
        expect(output.get_by_label("Order by")).to_have_value("output")


def test_a_painted_pixel_opens_its_own_row_in_a_long_heatmap(notebook, show):
    notebook.execute("values = np.full((3600, 1), 0.01); values[[1001, 2008]] = 1")
    cells = Cells(show("attributions(3600, ('a',), values=values), order='input'"), 360, 1)
    for row in (1001, 2008):
        red, _, blue, _ = cells.colour(row // 10, 0)
        assert red > 2 * blue
        cells.click(row // 10, 0)
        notebook.until("w.selected_sample", row)


def test_a_minor_feature_gets_a_step_once_it_is_clicked(notebook, show):
    notebook.execute("values = np.arange(1.0, 13)[None]")
    output = show("attributions(1, tuple('abcdefghijkl'), values=values)")
    Cells(output, 1, 12).click(0, 11)
    waterfall = output.get_by_role("region", name="Waterfall")
    expect(waterfall.get_by_role("rowheader").nth(8)).to_contain_text("a=")
    steps = [f"+{size}" for size in (12, 11, 10, 9, 8, 7, 6, 1, 2 + 3 + 4 + 5)]
    expect(waterfall.get_by_role("cell")).to_have_text(["0.5", *steps, "78.5"])
    Cells(output, 1, 12).hover(0, 3)
    expect(output.get_by_role("tooltip")).to_be_visible()
    notebook.page.keyboard.press("ArrowLeft")
    expect(output.get_by_role("tooltip")).to_be_hidden()


def test_the_reference_is_named_and_switched_and_doubts_are_shown(notebook, show):
    notebook.execute("model, X = patient_classifier(); X = X[:9].copy(); X.loc['p0', 'age'] = 900")
    output = show("model, X, selected_sample=0")
    expect(output).to_contain_text("toward sick against the training population")
    waterfall = output.get_by_role("region", name="Waterfall")
    expect(waterfall).to_contain_text(re.compile("Not trusted .*age.* is 900.*Population"))
    expect(waterfall).to_contain_text(re.compile(r"bmi= 2\d.\d+ \(imputed\)"))
    output.get_by_label("Against", exact=True).select_option("median")
    expect(waterfall).to_contain_text("Training median")
    assert notebook.evaluate("w.result.reference, w.selected_sample") == ["median", 0]


def test_markup_stays_text_and_a_failed_row_says_so(notebook, show):
    output = show("messy_attributions(), order='input'")
    output.get_by_role("button", name="<img src=x onerror=alert(1)>").click()
    cells = Cells(output, 60, 5)
    cells.click(2, 0)
    expect(output.get_by_role("status")).to_have_text("Row <u>$p_$1</u> (#2) Target: $two_$")
    expect(output.get_by_role("table")).to_contain_text("pain= <b>sharp</b>")
    assert output.locator(".mistic-heatmap").locator("img, u, b, mjx-container").count() == 0
    assert output.locator(".mistic-heatmap").evaluate("root => root.scrollWidth") <= 700
    notebook.execute("w.selected_sample = 5")
    expect(output).to_contain_text(re.compile("1 of 60 rows not explained.*was not explained"))


def test_a_zoomed_heatmap_keeps_its_row_in_place_when_reordered(notebook, show):
    output = show("attributions(400, ('age', 'dose')), order='input', selected_sample=300")
    for _ in range(4):
        output.get_by_label("Zoom in").click()
    cells, middle = Cells(output, 1, 2), output.get_by_role("region", name="Waterfall")
    cells.click(0, 0)
    notebook.until("w.selected_sample != 300")
    row = notebook.evaluate("w.selected_sample")
    output.get_by_label("Order by").select_option("output")
    notebook.execute("w.selected_sample = None")
    expect(middle).to_be_hidden()
    cells.click(0, 0)
    notebook.until("w.selected_sample", row)
