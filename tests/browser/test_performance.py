from playwright.sync_api import expect


def test_the_slider_moves_the_counts_which_select_rows_and_adopt_sets_the_model(session):
    view = session.show(
        "import mistic_lab as ml\n"
        "model = classifier().fit(X, y)\n"
        "model.set_params(positive=model.classes_[0]).fit(X, y)\n"
        "w = PerformanceView(ml.assess(model, X, y, cv=3, compare={'a': ['a']})); w"
    )
    expect(view.get_by_role("button", name="Adopt")).to_be_disabled()
    view.get_by_role("slider").fill("219")
    expect(view.locator("output")).to_have_text("90%")
    session.until("w.threshold", 0.9)
    view.locator("[data-cell=misses]").click()
    session.until("w.cell", "misses")
    missed = session.evaluate("len(w.selected_rows)")
    assert missed > 0
    expect(view.locator("[data-cell=misses] b")).to_have_text(str(missed))
    expect(view.locator(".mistic-named")).to_contain_text(
        str(session.evaluate("w.selected_rows[0]"))
    )
    view.get_by_role("button", name="Adopt").click()
    expect(view.get_by_role("button", name="Adopted")).to_be_visible()
    assert session.evaluate("round(model.threshold_, 9)") == 0.9
    view.get_by_role("button", name="Reset").click()
    session.until("w.threshold", None)
    expect(view.get_by_text("The model’s threshold is 90%.")).to_be_visible()
    expect(view.locator("output")).to_have_text("50%")
    view.get_by_role("button", name="Adopt").click()
    expect(view.get_by_text("The model’s threshold is 50%.")).to_be_visible()
    assert session.evaluate("round(model.threshold_, 9)") == 0.5
