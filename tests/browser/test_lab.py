import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.charts import centre, dots, drag, settled_centres, ticks
from tests.browser.conftest import IMPORTS
from tests.browser.test_heatmap import Cells
from tests.widgets.samples import MARKUP

LABELS = {
    "integer": "range(79, -1, -1)",
    "text": "[f'p{row}' for row in range(80)]",
    "duplicate": "['twin'] * 80",
}


@pytest.mark.parametrize("labels", LABELS)
def test_a_click_on_a_point_marks_the_row_that_it_stands_for(session, labels):
    output = session.show(
        f"X, y = table(index={LABELS[labels]}); model = classifier().fit(X, y)\n"
        "w = SupportVectorView(model, X, y, y_axis='b'); w"
    )
    expect(dots(output)).to_have_count(80)
    highest = session.evaluate("X['b'].argmax()")
    session.page.mouse.click(*min(settled_centres(output), key=lambda place: place[1]))
    session.until("w.selected_sample", highest)
    label, value = session.evaluate(f"X.index[{highest}], X['b'].max()")
    session.page.mouse.move(*np.add(min(settled_centres(output), key=lambda place: place[1]), 1))
    for part in (".summary", ".mistic-tooltip"):
        expect(output.locator(part)).to_contain_text(f"Row {label}")
        expect(output.locator(part)).to_contain_text(f"b: {value:.4g}")


def test_brushing_and_keys_select_support_vectors(session):
    output = session.show("model = classifier().fit(X, y); w = SupportVectorView(model, X, y); w")
    output.get_by_label("Across").select_option("a")
    expect(output.locator(".bqplot .axislabel").first).to_have_text("a")
    expect(ticks(output, "x")).to_have_text(["−2", "−1", "0", "1", "2", "3"])
    across = sorted(x for x, _ in settled_centres(output))
    cut = 20 + int(np.diff(across[19:60]).argmax())
    box = output.locator(".mistic-area").bounding_box()
    corner = (across[cut - 1] + across[cut]) / 2, box["y"] + box["height"] + 9
    drag(session.page, (box["x"] + 1, box["y"] + 1), corner)
    session.until(
        "w.selected_rows", session.evaluate(f"sorted(np.argsort(X['a'].to_numpy())[:{cut}])")
    )
    assert session.evaluate(
        "w.selection.equals(model.support_vectors_.query('position in @w.selected_rows'))"
    )
    expect(output.locator(".summary")).to_contain_text(f"{cut} rows selected")
    faded = output.locator(".bqplot .object_grp .dot[style*='opacity: 0.3']")
    expect(faded).to_have_count(80 - cut)

    order = session.evaluate("X['a'][model.support_vectors_.index].sort_values().index")
    for key in ("Escape", "ArrowRight", "ArrowRight", "Shift+ArrowRight"):
        session.page.keyboard.press(key)
    session.until("w.selected_sample, w.selected_rows", [order[2], sorted(order[1:3])])
    output.get_by_role("button", name="Clear").click()
    session.until("w.selected_sample, w.selected_rows", [None, []])
    expect(output.locator(".mistic-area")).to_be_focused()


def test_the_first_click_does_not_move_the_chart(session):
    output = session.show("w = SupportVectorView(classifier().fit(X, y), X, y); w")
    expect(dots(output)).to_have_count(80)
    before, size = settled_centres(output), output.bounding_box()
    session.page.mouse.click(*before[0])
    expect(output.locator(".mistic-ring.selected")).to_be_visible()
    assert (settled_centres(output), output.bounding_box()) == (before, size)


def test_a_ban_and_a_swap_by_clicking_are_in_the_copied_code(session):
    output = session.show(
        "X['like a'] = X['a'] + 0.4 * X['f'][::-1].to_numpy()\n"
        "model = classifier().fit(X, y); w = Lab(model, X, y, panels='evidence'); w"
    )
    evidence = output.locator(".mistic-evidence")
    evidence.get_by_role("rowheader", name="b", exact=True).click()
    evidence.get_by_role("button", name="Ban").click()
    evidence.get_by_role("button", name="Refit").click()
    expect(evidence.locator("td", has_text="Banned")).to_be_visible()
    session.execute("w.views['evidence'].wait(); model.set_panel(['a', 'c'])")
    evidence.get_by_role("rowheader", name="a", exact=True).click()
    evidence.get_by_role("button", name="Swap in like a").click()
    session.until("sorted(model.selected_features_)", ["c", "like a"])

    session.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(output.locator(".listing pre")).to_contain_text("like a")
    output.get_by_role("button", name="Copy as code").click()
    expect(output.get_by_text("Copied.")).to_be_visible()
    expect(output.locator(".listing pre")).to_have_css("word-break", "normal")
    code = session.page.evaluate("navigator.clipboard.readText()")
    session.execute(f"clicked = model\n{code}")
    assert session.evaluate("np.allclose(clicked.predict_proba(X), model.predict_proba(X))")
    assert session.evaluate("model is not clicked, model.exclude") == [True, ["b"]]


def test_evidence_is_sorted_searched_and_paged(session):
    output = session.show(
        "X, y = table([MARKUP[:22], '$a_$', *(f'g{n}' for n in range(18))])\n"
        "model = classifier().fit(X, y).set_num_features(5); w = EvidenceView(model); w"
    )
    names = output.locator("tbody th")
    ranked = session.evaluate("model.feature_table_.index")
    expect(names).to_have_text(ranked[:12])
    assert MARKUP[:22] in ranked[:12]
    output.get_by_role("button", name="Next").click()
    expect(names).to_have_text(ranked[12:])

    names.first.click()
    session.until("w.selected_feature", ranked[12])
    session.page.keyboard.press("ArrowUp")
    expect(output.locator("[aria-selected=true] th")).to_have_text(ranked[11])

    output.get_by_label("Panel only").check()
    output.get_by_role("button", name="Contribution").click()
    expect(names).to_have_text(
        session.evaluate("model.feature_table_['contribution'].nlargest(5).index")
    )
    output.get_by_label("Find a feature").press_sequentially("$A_")
    expect(names).to_have_text(["$a_$"])
    assert session.evaluate("w.table.index, w.sort_by") == [["$a_$"], "contribution"]


def test_a_lab_runs_its_model_and_links_every_view(session):
    output = session.show("model = classifier(search='backward'); w = Lab(model, X, y); w")
    session.execute("w.unfold()")
    expect(output.locator(".mistic-lab")).to_contain_text("Not fitted yet")
    output.get_by_role("button", name="Fit", exact=True).click()
    vectors = output.locator(".mistic-support-frame")
    expect(dots(vectors)).to_have_count(80)
    size = session.evaluate("len(model.selected_features_)")
    session.execute("w.views['attributions'].order = 'input'")
    expect(output.get_by_label("Order by")).to_have_value("input")

    Cells(output, 80, size).click(17, 0)
    session.until("w.selected_sample", 17)
    feature = session.evaluate("w.selected_feature")
    assert session.evaluate("w.views['counterfactuals'].point['a'] == X['a'][17]")
    expect(vectors.locator(".summary")).to_contain_text("Row 17")
    expect(vectors.locator(".mistic-axis-title")).to_have_text(feature)
    expect(output.locator(".mistic-evidence [aria-selected=true] th")).to_have_text(feature)
    expect(output.locator(".mistic-lab .chip").first).to_contain_text("Row 17")
    places = settled_centres(vectors)
    ring = centre(vectors.locator(".mistic-ring.selected"))
    assert np.hypot(*(np.array(places) - ring).T).min() < 1

    Cells(output, 80, size).drag(3, 6)
    expect(vectors.locator(".summary")).to_contain_text("4 rows selected")
    assert session.evaluate("w.selection.index") == [3, 4, 5, 6]
    output.get_by_role("button", name="Clear 4 rows").click()
    session.until("w.views['attributions'].selected_rows", [])

    # A folded panel is rebuilt with the rest.
    heading = output.get_by_role("button", name="Support vectors")
    heading.click()
    expect(vectors).to_be_hidden()
    trace = output.locator(".mistic-trace-frame")
    session.page.mouse.click(*settled_centres(trace)[1])
    trace.get_by_role("button", name="Adopt this panel").click()
    expect(output.locator(".mistic-lab")).to_contain_text("5 of 6 features")
    expect(output.locator(".mistic-evidence .in-panel")).to_have_count(5)
    heading.click()
    expect(vectors.locator(".summary")).to_contain_text("Row 17")
    across = [x for x, _ in settled_centres(vectors)]
    assert len(across) == 80 and np.ptp(across) > 300


@pytest.mark.parametrize("window", [1366, 800])
def test_a_lab_leads_with_the_panel_its_score_and_one_row_on_the_first_screen(lab, window):
    with lab.notebook(column=window - 400) as notebook:
        notebook.execute(IMPORTS)
        output = notebook.show("X, y = table(); w = Lab(classifier().fit(X, y), X, y); w")
        lead, frame = output.locator(".overview"), output.locator(".mistic-lab-frame")
        assert lead.bounding_box()["height"] < 500
        assert frame.evaluate("frame => frame.scrollWidth <= frame.clientWidth")
        expect(output.locator(".mistic-heading > [aria-expanded=true]:visible")).to_have_count(0)

        # Quick clicks add up, and a button that switches itself off keeps the focus.
        after, before = (lead.get_by_label(f"Explain the row {own}") for own in ("after", "before"))
        after.evaluate("button => { for (const _ of [1, 2, 3]) button.click() }")
        expect(lead).to_contain_text("Row 3")
        before.focus()
        for _ in range(3):
            notebook.page.keyboard.press("Enter")
        expect(before).to_be_disabled()
        expect(before).to_be_focused()

        lead.get_by_role("button", name="Score it in folds").click()
        expect(lead).to_contain_text("95% interval")
        expect(lead).to_contain_text(
            f"AUC {notebook.evaluate('w.assessment.metrics.iat[0, 0]'):.3f}"
        )
        lead.get_by_role("button", name="a", exact=True).click()
        expect(output.locator(".mistic-evidence [aria-selected=true]")).to_be_visible()
        headings = output.locator(".mistic-evidence thead th")
        assert all(headings.evaluate_all("all => all.map(th => th.scrollWidth <= th.clientWidth)"))


def test_a_lab_fits_its_column_in_both_themes_and_shows_a_panels_error(session):
    output = session.show(
        "def broken(model, X, y): raise ValueError(MARKUP)\n"
        "X, y = table([MARKUP, 'a very long name for a measurement ' * 4, 'c'])\n"
        "w = Lab(classifier().fit(X, y), X, y, panels=[broken, *ml.plugins.names('panel')],"
        " selected_sample=0, selected_feature=X.columns[1]); w"
    )
    expect(output.get_by_role("alert")).to_have_text(f"ValueError: {MARKUP}")
    expect(dots(output.locator(".mistic-support-frame"))).to_have_count(80)
    expect(output.locator(".mistic img")).to_have_count(0)
    frame = output.locator(".mistic-lab-frame")
    assert frame.evaluate("frame => frame.scrollWidth") <= 700

    label = output.locator(".bqplot .axislabel").first
    brightness = {}
    for theme in ("dark", "light"):
        session.set_theme(theme)
        marks = output.locator(".bqplot g[clip-path]").first
        assert marks.evaluate("g => getComputedStyle(g).filter != 'none'") == (theme == "dark")
        fill = label.evaluate("label => getComputedStyle(label).fill")
        brightness[theme] = int(fill.partition("(")[2].partition(",")[0])
    assert brightness["light"] < 80 and brightness["dark"] > 180

    session.execute("w.close()")
    expect(frame).to_have_count(0)


def test_a_clicked_view_stays_put_and_long_paths_show_their_ends(session):
    output = session.show(
        "X, y = table([f'k__Bacteria; p__Firmicutes; c__Clostridia; g__{n}' for n in 'abcdef'])\n"
        "model = classifier(keep=[X.columns[2]]).fit(X, y).set_num_features(3)\n"
        "w = Lab(model, X, y); w.unfold(); w"
    )
    evidence, cells = output.locator(".mistic-evidence"), Cells(output, 80, 3)
    assert evidence.locator(".tag").evaluate("tag => tag.scrollWidth <= tag.clientWidth")
    name = evidence.locator(".mistic-clipped-name").first
    room, text = name.bounding_box(), name.locator("bdi").bounding_box()
    assert text["x"] < room["x"]
    assert text["x"] + text["width"] == pytest.approx(room["x"] + room["width"], abs=1)

    # With the evidence in sight, the browser's own anchoring holds that, and not the heatmap.
    evidence.evaluate("view => view.scrollIntoView()")
    session.page.wait_for_timeout(300)
    top, height = cells.canvas.bounding_box()["y"], evidence.bounding_box()["height"]
    cells.click(17, 0)
    expect(evidence.get_by_role("button", name="Ban")).to_be_visible()
    session.page.wait_for_timeout(300)
    assert evidence.bounding_box()["height"] > height + 20
    assert cells.canvas.bounding_box()["y"] == pytest.approx(top, abs=2)
