import re

from playwright.sync_api import expect

from tests.browser.charts import dots, settled_centres, ticks
from tests.widgets.samples import MARKUP


def test_the_trace_gains_points_while_the_cell_runs(session, lab):
    output = session.start(
        "model = classifier(search='backward')\n"
        "hold(model, 0, Path('first').exists), hold(model, 3, Path('second').exists)\n"
        "display(w := SelectionTrace(model))\n"
        "model.fit(X, y);"
    )
    prompt = session.page.locator(".jp-InputPrompt").last
    expect(dots(output)).to_have_count(1, timeout=90_000)
    (lab.folder / "first").touch()
    expect(dots(output)).to_have_count(4)
    expect(output.get_by_role("status")).to_contain_text("left")
    expect(output.locator(".detail")).to_contain_text(re.compile("Step 3: 3 features.*Removed"))
    session.page.mouse.move(*settled_centres(output)[1])
    expect(output.get_by_role("tooltip")).to_contain_text("Step 1: 5 features")
    expect(prompt).to_have_text("[*]:")

    (lab.folder / "second").touch()
    session.finish()
    expect(dots(output)).to_have_count(6)
    settled_centres(output)
    expect(ticks(output, "x")).to_have_text(list("123456"))
    assert all(0.4 < float(text) < 1.1 for text in ticks(output, "y").all_text_contents())
    size = session.evaluate("len(model.selected_features_)")
    expect(output.locator(".flag")).to_have_text(f"Chosen: {size} features")
    expect(output.locator(".mistic-axis-title")).to_have_text("Selection score")


def test_stop_keeps_the_finished_steps_and_one_can_be_adopted(session):
    output = session.show(
        "model = classifier(search='backward'); hold(model, 2, lambda: False)\n"
        "w = SelectionTrace(model, X, y); w"
    )
    fit = output.get_by_role("button", name="Fit")
    fit.click()
    expect(dots(output)).to_have_count(3)
    expect(fit).to_be_disabled()
    assert session.evaluate("model.busy, w.status") == [True, "running"]  # The notebook is free.

    output.get_by_role("button", name="Stop").click()
    expect(output.get_by_role("status")).to_contain_text("stopped")
    assert session.evaluate("model.busy, hasattr(model, 'selected_features_')") == [False, False]
    expect(fit).to_be_enabled()
    session.page.mouse.click(*settled_centres(output)[2])
    output.get_by_role("button", name="Adopt this panel").click()
    expect(output.locator(".flag")).to_have_text("Chosen: 4 features")
    assert session.evaluate("set(model.selected_features_) == set(steps_of(model)[2].panel)")


def test_a_replayed_search_answers_pointer_and_keyboard_in_two_displays(session):
    output = session.show(
        "model = ensemble(X, y); model.greedy_backward_selection(GRID)\n"
        "w = SelectionTrace(model); w"
    )
    twin = session.show("w")
    expect(dots(output)).to_have_count(6)
    panel = session.evaluate("steps_of(model)[3].panel")
    session.page.mouse.move(*settled_centres(output)[3])
    tooltip = output.get_by_role("tooltip")
    expect(tooltip).to_contain_text("Step 3")
    assert sorted(tooltip.inner_text().rpartition("Panel: ")[2].split(", ")) == sorted(panel)

    session.page.mouse.down()
    session.page.mouse.up()
    session.until("w.selected_step", 3)
    expect(twin.locator(".detail")).to_contain_text("Step 3: 3 features")
    expect(twin.locator(".cells rect.current")).to_have_count(3)
    expect(twin.locator(".cells rect")).to_have_count(6 + 5 + 4 + 3 + 2 + 1)

    session.page.keyboard.press("ArrowRight")
    expect(output.locator(".detail")).to_contain_text("Step 2: 4 features")
    session.page.keyboard.press("Enter")
    session.until("len(model.unified_prediction_features_)", 4)

    output.get_by_role("button", name="b", exact=True).click()
    session.until("w.selected_feature", "b")
    output.get_by_label("Metric").select_option("AUC")
    expect(twin.locator(".mistic-axis-title")).to_have_text("Selection AUC")
    auc = session.evaluate("w.metric == 'auc' and np.mean(w.step.metrics['auc'])")
    expect(output.locator(".detail")).to_contain_text(f"Selection AUC {auc:.3f}")


def test_runs_can_be_overlaid_and_annealing_shows_its_moves(session):
    output = session.show(
        "model = ensemble(X, y); model.greedy_backward_selection(GRID)\n"
        "w = SelectionTrace(model, parameter_grid=GRID); w"
    )
    output.get_by_role("button", name="Select forward").click()
    expect(output.get_by_role("status")).to_contain_text("Took")
    output.get_by_label("Overlay runs").check()
    expect(output.locator(".mistic-entry")).to_have_text(
        ["1. Backward selection", "2. Forward selection"]
    )
    expect(dots(output)).to_have_count(session.evaluate("len(steps_of(model))"))
    output.get_by_label("Run", exact=True).select_option(index=0)
    session.until("w.run, w.overlay", [0, True])

    session.execute(
        "w.start(model.stochastic_feature_selection, GRID, 12, random_seed=0); w.wait()"
    )
    expect(output.locator(".mistic-entry")).to_have_text(["Accepted", "Rejected", "Best"])
    expect(dots(output)).to_have_count(12)
    last = session.evaluate(
        "[e for e in model.history_ if type(e) is ml.MoveProposed][-1].to_dict()"
    )
    expect(output.locator(".temperature")).to_contain_text(f"{last['temperature']:.3g}")
    expect(output.locator(".detail")).to_contain_text(f"best {last['best_score']:.3f}")


def test_an_assessment_draws_its_folds(session):
    output = session.show("model = classifier(); w = SelectionTrace(model, X, y); w")
    output.get_by_role("button", name="Assess").click()
    expect(output.get_by_role("status")).to_contain_text("Took", timeout=90_000)
    expect(output.locator(".mistic-axis-title")).to_have_text("Held-out AUC")
    folds = session.evaluate("w.wait().folds.to_dict('list')")
    expect(dots(output)).to_have_count(len(folds["score"]))
    expect(output.locator(".cells rect")).to_have_count(sum(folds["num_features"]))
    estimate = session.evaluate("w.assessment.metrics.iloc[0, 0]")
    expect(output.locator(".detail")).to_contain_text(f"Held-out AUC {estimate:.3f} (95% interval")


def test_a_double_click_fits_once_keeps_the_focus_and_draws_both_paths(session):
    output = session.show("model = classifier(); w = SelectionTrace(model, X, y); w")
    fit = output.get_by_role("button", name="Fit")
    fit.dblclick()
    expect(output.get_by_role("status")).to_contain_text("Took", timeout=90_000)
    expect(fit).to_be_focused()
    assert session.evaluate("len(ml.events.by_run(model.history_)), w.error") == [1, ""]
    expect(dots(output)).to_have_count(session.evaluate("len(steps_of(model))"))

    session.page.mouse.click(*settled_centres(output)[3])
    session.until("w.step and w.step.num_features", 3)
    path = session.evaluate("w.step.path")
    session.page.mouse.move(*settled_centres(output)[0])
    session.page.keyboard.press("ArrowUp")
    session.until(f"w.step.path != {path!r}, w.step.num_features", [True, 3])
    expect(output.get_by_role("tooltip")).to_be_hidden()


def test_a_failed_background_run_shows_its_error(session):
    output = session.show("w = SelectionTrace(classifier(), X, ['sick'] * 80); w")
    output.get_by_role("button", name="Fit").click()
    expect(output.get_by_role("alert")).to_contain_text("ValueError")
    expect(output.get_by_role("button", name="Fit")).to_be_enabled()


def test_gaps_break_the_line_and_markup_stays_text(session):
    output = session.show(
        "events = log([0.9, 0.8, np.nan, 0.7, 0.6, np.inf], kind=MARKUP)\n"
        "events[1] = replace(events[1], panel=(MARKUP,), removed=(MARKUP,))\n"
        "w = SelectionTrace(events, selected_step=0); w"
    )
    expect(dots(output)).to_have_count(4)
    expect(output.locator(".bqplot .curve")).to_have_count(4)  # Two stretches, each with a band.
    session.page.mouse.move(*settled_centres(output)[0])
    for part in (".mistic-title", ".detail", ".labels", ".mistic-tooltip"):
        expect(output.locator(part)).to_contain_text(MARKUP)
    expect(output.locator(".mistic img")).to_have_count(0)
    session.execute("w.selected_step = 2")
    expect(output.locator(".detail")).to_contain_text("Selection score undefined")
