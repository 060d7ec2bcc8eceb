"""A tour of the Lab, and an offline report, in Firefox."""

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import mistic_lab as ml
from tests.browser import harness
from tests.browser.firefox import firefox
from tests.browser.test_front_ends import CELL
from tests.widgets.samples import classifier, table

PREDICTION = "[data-figure=prediction]"
OTHER = {"sick": "well", "well": "sick"}


@pytest.fixture(scope="module")
def window():
    with firefox() as window:
        yield window


def open_a_row(window):
    """Click the middle of the heatmap, and return the row whose waterfall opens."""
    window.point_at(window.find(".mistic-heatmap-scroller canvas")).click().perform()
    return window.find("[aria-label=Waterfall] .mistic-title", "Row ").text.removeprefix("Row ")


def test_the_lab_is_fitted_scored_clicked_and_solved(window):
    with harness.jupyterlab(None) as lab:
        kernel = {"kernelspec": {"name": "python3", "display_name": ""}}
        document = new_notebook(cells=[new_code_cell(CELL)], metadata=kernel)
        nbformat.write(document, lab.folder / "tour.ipynb")
        lab.write_settings()
        window.driver.get(lab.address("lab/tree/tour.ipynb"))
        window.until(lambda: window.driver.execute_script(f"return ({harness.IS_READY})()"))
        window.until(lambda: not window.all("#jupyterlab-splash"))
        window.driver.execute_script("jupyterapp.commands.execute('notebook:run-all-cells')")

        window.click(".mistic-trace button", "Fit")
        window.click(".overview button", "Score it in folds")
        window.find(".overview", "95% interval")
        window.find(".mistic-performance .mistic-plots path")
        for heading in ("Evidence", "Attributions", "Counterfactuals", "Support vectors"):
            window.click(".mistic-heading button", heading)
        window.until(lambda: len(window.all(".mistic-support-frame .object_grp")) == 60)

        row = open_a_row(window)
        window.find(".mistic-lab .chip", f"Row {row}")
        window.find(".mistic-support .summary", f"Row {row}")
        menu = Select(window.find(".mistic-explorer [aria-label=Row]"))
        window.until(lambda: menu.first_selected_option.text == row)
        before = window.until(lambda: OTHER.get(window.find(PREDICTION).text))
        window.click(".mistic-explorer button", "Solve")
        window.find(PREDICTION, before)

        slider = window.find(".mistic-feature input[type=range]")
        value = window.find(".mistic-feature input[type=number]")
        solved = value.get_property("value")
        window.point_at(slider).click_and_hold().move_by_offset(60, 0).release().perform()
        window.until(lambda: value.get_property("value") != solved)

        area = window.find(".mistic-support .mistic-area")
        window.point_at(area, -150, -80).click_and_hold().move_by_offset(
            300, 160
        ).release().perform()
        window.find(".mistic-support .summary", "rows selected")

        assert not window.overflowing(".mistic-lab-frame, .mistic-evidence th")
        assert not [own.text for own in window.all(".mistic-error") if own.is_displayed()]
        # JupyterLab raises errors of its own. anywidget runs our bundles from blobs.
        assert not [error for error in window.errors if "blob:" in str(vars(error))]
        window.driver.get("about:blank")


def test_a_report_works_offline(window, tmp_path):
    X, y = table()
    model = classifier(positive="sick").fit(X[20:], y[20:])
    path = ml.report(model, X[:20], y[:20], tmp_path / "report.html")
    window.errors.clear()
    window.driver.get(path.as_uri())

    row = int(open_a_row(window))
    output = window.all("[aria-label=Waterfall] [role=cell]")[-1].text.replace("−", "-")
    assert float(output) == pytest.approx(-model.decision_function(X)[row], rel=5e-3)
    own = model.predict(X)[row]
    window.find(PREDICTION, own)
    window.find("#counterfactuals input[type=range]").send_keys(Keys.END)
    window.find(PREDICTION, OTHER[own])

    window.find(".mistic-performance input[type=range]").send_keys(*[Keys.PAGE_DOWN] * 2)
    level = float(window.find(".mistic-performance output").text.rstrip("%")) / 100
    found = np.sum((model.predict_proba(X[:20])[:, 0] >= level) & (y[:20] == "sick"))
    assert level != 0.5 and window.find("[data-cell=hits] b").text == str(found)

    fetched = window.driver.execute_script("return performance.getEntriesByType('resource')")
    assert not [each for each in fetched if each["name"].startswith("http")]
    assert not window.errors and not window.overflowing("html")
