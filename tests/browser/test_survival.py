from playwright.sync_api import expect

FIT = (
    "import mistic_lab as ml\n"
    "from tests.assessment.cohorts import followed\n"
    "X, y = followed(0)\n"
    "model = ml.MisticSurvival(horizon=4, max_features=2).fit(X, y)\n"
)


def test_the_sliders_move_the_groups_and_the_horizon(session):
    view = session.show(
        FIT + "w = PerformanceView(ml.assess(model, X, y, cv=3, baseline=False)); w"
    )
    stop = session.evaluate("w.scene['prognosis']['levels'].index(0.7)")
    view.get_by_role("slider", name="High risk above").fill(str(stop))
    session.until("w.threshold", 0.7)
    view.get_by_role("button", name="High risk").click()
    session.until("w.cell", "high")
    rows = view.locator(".mistic-groups tbody tr").first.locator("td").last
    expect(rows).to_have_text(str(session.evaluate("len(w.selected_rows)")))
    view.get_by_role("slider", name="Horizon").fill("0")
    session.until(
        "w.horizon", first := session.evaluate("w.scene['prognosis']['horizons'][0]['time']")
    )
    expect(view.get_by_text(f"Calibration by time {first:g}")).to_be_visible()
    view.get_by_role("button", name="Adopt").click()
    expect(view.get_by_text("The model’s threshold is 70% by time 4.")).to_be_visible()
    view.get_by_role("button", name="Reset").click()
    session.until("[w.threshold, w.horizon]", [None, None])


def test_the_explorers_curve_rises_to_a_typed_target(session):
    view = session.show(
        FIT + "row = int(abs(model.predict_risk(X) - 0.8).argmin())\n"
        "w = CounterfactualExplorer(model, X, selected_sample=row); w"
    )
    curve = view.locator(".mistic-outlook .mistic-curve-line path")
    before = curve.get_attribute("d")
    view.get_by_label("Target risk by time 4").fill("25")
    view.get_by_label("Target risk by time 4").press("Enter")
    session.until("w.target", 0.25)
    view.get_by_role("button", name="Solve").click()
    expect(view.locator("[data-figure=prediction]")).to_have_text("low risk")
    expect(view.locator("[data-figure=probability]")).to_contain_text("2")
    expect(curve).not_to_have_attribute("d", before)
