from playwright.sync_api import expect


def test_measure_can_be_stopped_and_then_draws_the_curve_with_its_projection(session):
    view = session.show(
        "import threading\n"
        "import mistic_lab as ml\n"
        "from mistic_lab.widgets import LearningCurveView\n"
        "model, go = classifier().fit(X, y), threading.Event()\n"
        "model.subscribe(lambda e: isinstance(e, ml.Progress) and e.done and go.wait(60))\n"
        "w = LearningCurveView(model); w"
    )
    measure, stop = (view.get_by_role("button", name=name) for name in ("Measure", "Stop"))
    expect(stop).to_be_disabled()
    measure.click()
    expect(view.get_by_text("Learning curve: ")).to_be_visible(timeout=30_000)
    stop.click()
    session.until("bool(model._channel.current.stop_flag[0])", True)
    session.evaluate("go.set()")
    expect(measure).to_be_enabled(timeout=30_000)
    assert session.evaluate("w.curve is None and not w.error")
    measure.click()
    expect(view.locator(".mistic-projected")).to_have_count(3, timeout=90_000)
    expect(view.locator(".mistic-curve-dotted circle")).to_have_count(5)
