import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import mistic_lab as ml
from tests.browser.test_heatmap import Cells
from tests.plots.results import HOSTILE

ROWS = [f"</script><u>{{{{ 7*7 }}}} {number}</u>" for number in range(80)]
CLASSES = ["<b>ill</b>", "<script>alert(2)</script>"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), ROWS, list(HOSTILE))
Y = np.array(CLASSES)[(X.sum(axis=1) > 0).astype(int)]


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(keep=list(HOSTILE), positive=CLASSES[1], random_state=0).fit(
        X[20:], Y[20:]
    )


@pytest.fixture(scope="module")
def address(model, tmp_path_factory):
    assessment = ml.assess(model, X[20:], Y[20:], cv=2, baseline=False)
    path = tmp_path_factory.mktemp("report") / "report.html"
    return ml.report(model, X[:20], Y[:20], path, assessment, title="<em>Study</em>").as_uri()


@pytest.fixture
def report(page, address):
    page.context.set_offline(True)
    page.goto(address)
    expect(page.locator("[data-drawn]")).to_have_count(5)
    return page


def test_a_click_opens_a_row_and_the_slider_flips_its_prediction(report, model):
    heatmap, paths = report.locator("#attributions"), report.locator("#counterfactuals")
    heatmap.get_by_label("Order by").select_option("input")
    Cells(heatmap, 20, 3).click(11, 2)
    expect(heatmap.get_by_role("status")).to_contain_text(ROWS[11])
    output = float(heatmap.get_by_role("cell").last.inner_text().replace("−", "-"))
    assert output == pytest.approx(model.decision_function(X[11:12])[0], rel=5e-3)
    expect(paths.get_by_label("Row", exact=True)).to_have_value(ROWS[11])

    before, prediction = model.predict(X[11:12])[0], paths.locator("[data-figure=prediction]")
    expect(prediction).to_have_text(before)
    paths.get_by_role("slider").press("End")
    expect(prediction).to_have_text(CLASSES[1 - CLASSES.index(before)])

    paths.get_by_label("Row", exact=True).select_option(index=3)
    expect(heatmap.get_by_role("status")).to_contain_text(ROWS[3])


def test_the_threshold_slider_counts_as_python_would(report, model):
    view = report.locator("#performance .mistic-performance").last
    view.get_by_role("slider").fill("100")
    level = float(view.locator("output").inner_text().rstrip("%")) / 100
    called, ill = model.predict_proba(X[:20])[:, 1] >= level, Y[:20] == CLASSES[1]
    assert level != 0.5
    expect(view).to_contain_text(re.compile(rf"(?<!\d){(called & ill).sum()}\s*found"))
    expect(view).to_contain_text(re.compile(rf"(?<!\d){(called & ~ill).sum()}\s*false alarm"))


def test_on_a_phone_names_stay_readable_and_the_page_does_not_scroll_sideways(report):
    report.set_viewport_size({"width": 390, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") == 390
    for name in report.locator("#panel tbody th").all():
        assert name.bounding_box()["width"] > 70
    # The view's header row is gone, so each rate must carry its own name.
    rates = report.locator(".mistic-models").first.locator("td:nth-child(n + 3)")
    names = rates.evaluate_all("all => all.map(own => getComputedStyle(own, '::before').content)")
    assert [name.strip('" ') for name in names] == ["Sensitivity", "Specificity", "PPV", "NPV"]
    assert len({rate.bounding_box()["y"] for rate in rates.all()}) == 1


def test_markup_stays_text(report):
    expect(report.get_by_role("heading", level=1)).to_have_text("<em>Study</em>")
    assert sorted(report.locator("#panel tbody th").all_inner_texts()) == sorted(HOSTILE)
    expect(report.locator("#methods")).to_contain_text(CLASSES[1])
    assert report.locator("u, em, img[onerror], b:text-is('ill')").count() == 0
    assert report.locator("script").count() == 1
    assert set(report.evaluate("[...document.images].map(own => own.naturalWidth > 0)")) == {True}


def test_a_table_downloads_and_printing_drops_the_controls(report, model):
    link = report.get_by_role("link", name="Attributions as CSV")
    with report.expect_download() as download:
        link.click()
    table = pd.read_csv(download.value.path(), index_col=0)
    assert table.columns[2] == "'=1+1"
    np.testing.assert_allclose(table.sum(axis=1), model.decision_function(X[:20]), atol=1e-6)
    report.emulate_media(media="print")
    expect(link).to_be_hidden()
    expect(report.get_by_role("button", name="Zoom in")).to_be_hidden()


def test_on_a_phone_a_counterfactuals_values_are_on_the_screen(report):
    report.set_viewport_size({"width": 390, "height": 800})
    values = report.locator("#counterfactuals td:visible").all()
    assert len(values) >= 3
    for value in values:
        box = value.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390
        assert value.evaluate("own => own.scrollWidth <= own.clientWidth")
