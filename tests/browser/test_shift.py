import re

import pytest
from playwright.sync_api import expect

import mistic_lab as ml
from tests.model.test_adapting import QUICK, SITE, X, Y

NAME = "</script><img src=x onerror=alert(1)>"
SET_UP = """
import mistic_lab as ml
from tests.model.test_adapting import QUICK, SITE, SITE_Y, X, Y
model, new = ml.MisticClassifier(positive="ill", **QUICK).fit(X, Y), SITE.assign(ldl=SITE.ldl / 2)
w = ShiftView(model, new, SITE_Y); w
"""


def test_the_adapt_button_shows_before_and_after_and_can_be_undone(session):
    view = session.show(SET_UP)
    totals, first = view.locator(".mistic-totals"), view.locator("tbody tr").first
    expect(first).to_contain_text("ldldiffers sharply")
    view.get_by_role("button", name="Adapt").click()
    expect(totals).to_contain_text("1 of 5 → 0 of 5")
    expect(first.get_by_role("img")).to_have_count(3)
    view.get_by_label("Also recalibrate").check()
    expect(view).to_contain_text("On 600 labelled rows")
    first.click()
    expect(first).to_have_class(re.compile("marked"))
    session.execute(
        "assert w.selected_feature == 'ldl' and w.adapted.adaptations_[0].recalibration"
    )
    view.get_by_role("button", name="Undo").click()
    expect(first.get_by_role("img")).to_have_count(2)


@pytest.mark.parametrize("width", [390, 1000])
def test_a_report_draws_the_shift_without_a_button(page, tmp_path, width):
    old, new = (own.rename(columns={"ldl": NAME}) for own in (X, SITE[:30]))
    model = ml.MisticClassifier(**QUICK).fit(old, Y)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(ml.report(model, new.assign(**{NAME: 9.0}), path=tmp_path / "a.html").as_uri())
    section = page.locator("#shift")
    expect(section.locator("tbody th").first).to_contain_text(NAME)
    expect(section.get_by_role("button")).to_have_count(0)
    for cell in section.locator("td").all():
        assert cell.bounding_box()["x"] + cell.bounding_box()["width"] <= width
