import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from mistic_lab.reporting.embedding import built
from mistic_lab.views.counterfactual.path import path_payload
from mistic_lab.views.labels import format_percent
from tests.explain import models

MARKUP = "<img src=x onerror=alert(1)>"
SET_UP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import numpy as np, pandas as pd
import mistic_lab as ml
from mistic_lab.widgets import CounterfactualExplorer
from tests.explain import models
model, X = models.patient_classifier()
"""


@pytest.fixture(scope="module", autouse=True)
def fitted(notebook):
    notebook.run(SET_UP)


def show(notebook, arguments="model, X, selected_sample=2"):
    return notebook.show(f"explorer = CounterfactualExplorer({arguments})\nexplorer")


def control(output, role, name):
    return output.get_by_role(role, name=name, exact=True)


def figure(output, name):
    return output.locator(f"[data-figure={name}]")


def type_in(box, text):
    box.fill(text)
    box.press("Enter")


def press_at(notebook, slider, share):
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    notebook.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)


def drag(notebook, slider, start, end):
    press_at(notebook, slider, start)
    notebook.page.mouse.down()
    for step in range(1, 7):
        press_at(notebook, slider, start + step / 6 * (end - start))
    notebook.page.mouse.up()


def test_a_drag_moves_the_point_and_the_readout(notebook):
    output = show(notebook)
    expect(figure(output, "distance")).to_have_text("0.00")
    drag(notebook, control(output, "slider", "age"), 0.5, 1.0)
    notebook.until("explorer.point.age == X.age.max()")
    control(output, "combobox", "pain").select_option("severe")
    notebook.until("explorer.point.pain, explorer.selected_feature", ["severe", "pain"])
    type_in(control(output, "spinbutton", "bmi value"), "19.5")
    notebook.until("explorer.point.bmi", 19.5)
    probability = notebook.evaluate("model.predict_proba(explorer.point)[0, 1]")
    expect(figure(output, "probability")).to_have_text(f"{probability:.1%}")
    expect(figure(output, "prediction")).to_have_text(notebook.evaluate("explorer.prediction"))
    expect(figure(output, "distance")).not_to_have_text("0.00")
    expect(figure(output, "members")).to_contain_text(" of ")
    control(output, "button", "Reset").click()
    notebook.until("explorer.point.tolist() == X.iloc[2].tolist()")


def test_a_busy_kernel_gets_no_made_up_answer(notebook):
    output = show(notebook)
    one, both = (
        format_percent(notebook.evaluate(f"model.predict_proba(X[2:3].assign({cells}))[0, 1]"))
        for cells in ("age=30", "age=30, pain='mild', vessels=3")
    )
    notebook.start("import time; time.sleep(5)")
    control(output, "slider", "age").press("Home")
    expect(figure(output, "probability")).to_have_text(one, timeout=3000)
    control(output, "slider", "vessels").press("End")
    control(output, "combobox", "pain").select_option("mild")
    for name in ("prediction", "probability", "distance", "members"):
        expect(figure(output, name)).to_have_text("…", timeout=2000)
    expect(output.get_by_text("Waiting for Python")).to_be_visible()
    notebook.finish()
    expect(figure(output, "probability")).to_have_text(both)
    expect(output.locator("[aria-busy=true]")).to_have_count(0)


def test_the_shown_values_flip_the_prediction_for_each_alternative(notebook):
    output = show(notebook, "model, X, selected_sample=3")
    control(output, "combobox", "Answers").select_option("up to 3")
    choices = output.locator(".mistic-answers button")
    expect(choices).to_have_count(3)
    control(output, "button", "Solve").click()
    for choice in choices.all():
        choice.click()
        expect(choice).to_have_attribute("aria-pressed", "true")
        cells = {
            name: float(control(output, "spinbutton", f"{name} value").input_value())
            for name in ("age", "bmi", "vessels")
        }
        assert notebook.evaluate(
            f"model.predict(explorer.point.to_frame().T.assign(**{cells}))[0]"
        ) != notebook.evaluate("model.predict(X[3:4])[0]")


def test_arrow_keys_step_an_integer(notebook):
    output = show(notebook)
    for _ in range(3):
        control(output, "slider", "age").press("ArrowLeft")
        notebook.page.evaluate("new Promise(requestAnimationFrame)")
    notebook.until("int(X.age.iloc[2] - explorer.point.age)", 3)


def test_the_path_and_solve_reach_the_counterfactual(notebook):
    output = show(notebook)
    before = notebook.evaluate("explorer.prediction")
    assert output.locator(".mistic-mark-goal").count() > 0
    path = control(output, "slider", "Path from observation to counterfactual")
    path.fill("20")
    notebook.until("explorer.path_position", 0.5)
    halfway = notebook.evaluate("model.predict_proba(explorer.point)[0, 1]")
    expect(figure(output, "probability")).to_have_text(format_percent(halfway))
    control(output, "button", "Solve").click()
    notebook.until(f"model.predict(explorer.point)[0] != {before!r}")
    expect(figure(output, "prediction")).not_to_have_text(before)
    expect(path).to_have_value("40")


def test_locks_bounds_and_the_change_limit(notebook):
    output = show(notebook, "model, X, selected_sample=3")
    control(output, "button", "Lock age").click()
    expect(control(output, "slider", "age")).to_be_disabled()
    control(output, "button", "Bounds").click()
    type_in(control(output, "spinbutton", "bmi upper bound"), "21")
    notebook.until("explorer.bounds", {"bmi": [None, 21]})
    control(output, "checkbox", "Allow mild for pain").uncheck()
    notebook.until("sorted(explorer.bounds.get('pain', []))", ["none", "severe"])
    control(output, "combobox", "Changes").select_option("at most 3")
    notebook.until("explorer.immutable, explorer.max_changes", [["age"], 3])
    changes = notebook.evaluate("dict(explorer.result.changes().iloc[:, [0, 2]].to_numpy())")
    assert "age" not in changes and changes["bmi"] <= 21 and len(changes) <= 3
    expect(output.locator(".mistic-changed")).to_have_count(len(changes))

    type_in(control(output, "spinbutton", "bmi lower bound"), "30")
    type_in(control(output, "spinbutton", "bmi upper bound"), "35")
    notebook.until("explorer.bounds['bmi']", [30, 35])
    control(output, "combobox", "bmi may go").select_option("only down")
    notebook.until("explorer.bounds['bmi']", [30, 35, "decrease"])
    expect(control(output, "spinbutton", "bmi lower bound")).to_have_value("30")
    control(output, "checkbox", "Stay among the data").uncheck()
    notebook.until("explorer.plausible", False)
    control(output, "button", "Lock age").click()
    notebook.until("explorer.immutable", [])


def test_it_says_when_there_is_no_counterfactual(notebook):
    output = show(notebook, "model, X, immutable=list(X)")
    expect(output.get_by_role("status")).to_contain_text("No counterfactual was found")
    expect(control(output, "button", "Solve")).to_be_disabled()


@pytest.mark.parametrize("labels", ["[30, 20, 10]", "list('cab')", "['same'] * 3"])
def test_the_picker_opens_the_intended_row(notebook, labels):
    output = show(notebook, f"model, X[:3].set_axis({labels})")
    control(output, "combobox", "Row").select_option(index=2)
    notebook.until("explorer.selected_sample, explorer.point.age == X.age.iloc[2]", [2, True])
    expect(control(output, "button", "Next row")).to_be_disabled()
    control(output, "button", "Previous row").click()
    age = notebook.evaluate("X.age.iloc[1]")
    expect(control(output, "spinbutton", "age value")).to_have_value(str(age))


def test_tiny_huge_and_constant_columns(notebook):
    notebook.run(
        "B, y = models.table_b()\n"
        "odd = pd.DataFrame({'tiny': B.a * 1e-9, 'huge': B.b + 1e9, 'flat': 7.0})\n"
        "svm_set = models.tune(odd, y)"
    )
    output = show(notebook, "svm_set, odd")
    expect(control(output, "slider", "flat")).to_be_disabled()
    assert notebook.evaluate("explorer.point.equals(odd.iloc[0])")
    for name in ("tiny", "huge"):
        box = control(output, "spinbutton", f"{name} value")
        shown = box.input_value()
        control(output, "slider", name).press("ArrowRight")
        step = f"(explorer.point.{name} - odd.{name}[0]) / np.ptp(odd.{name})"
        notebook.until(f"0 < {step} < 0.025")
        expect(box).not_to_have_value(shown)


def test_targets_for_several_classes_and_regression(notebook):
    output = show(notebook, "*models.three_classes()")
    control(output, "combobox", "Aim for").select_option("virginica")
    type_in(control(output, "spinbutton", "with probability"), "75")
    notebook.until("explorer.target", {"virginica": 0.75})
    control(output, "button", "Solve").click()
    expect(figure(output, "prediction")).to_have_text("virginica")

    output = show(notebook, "*models.patient_regressor(), selected_sample=2")
    type_in(control(output, "spinbutton", "Target"), "52500")
    notebook.until("explorer.target", 52500)
    control(output, "button", "Solve").click()
    notebook.until("abs(explorer.prediction - 52500) < 100")


def test_two_displays_and_python_stay_in_step(notebook):
    first, second = show(notebook), notebook.show("explorer")
    type_in(control(first, "spinbutton", "age value"), "44")
    expect(control(second, "spinbutton", "age value")).to_have_value("44")
    notebook.execute("explorer.point = {'age': 66, 'bmi': None}")
    for output in (first, second):
        expect(control(output, "spinbutton", "age value")).to_have_value("66")
        expect(control(output, "slider", "bmi")).to_have_attribute("aria-valuetext", "missing")


def test_markup_stays_text(notebook):
    notebook.run(
        f"text = {MARKUP!r}\n"
        "B, y = models.table_b()\n"
        "B = B.assign(d=np.where(B.d > 0, text, '$a_$')).rename(columns={'a': text})\n"
        "hostile = ml.MisticClassifier(search='none').fit(B, np.where(y, text, '=1+1'))"
    )
    output = show(notebook, "hostile, B[:2].set_axis([text, 'other'])")
    expect(output.locator(".mistic-name", has_text=MARKUP)).to_have_count(1)
    expect(control(output, "combobox", "Row")).to_contain_text(MARKUP)
    assert output.locator(".mistic img").count() == 0


def test_the_path_slider_needs_no_kernel(page):
    model, X = models.patient_classifier()
    paths = path_payload(model.predictor_, model.counterfactuals(X[2:4]))
    script, style = built("counterfactual-path.js"), built("counterfactual-path.css")
    page.add_style_tag(content=style)
    page.evaluate(
        """async ([script, state]) => {
            const url = URL.createObjectURL(new Blob([script], {type: "text/javascript"}));
            const model = {get: (name) => JSON.parse(state)[name], on() {}, send() {}};
            (await import(url)).default.render({model, el: document.body});
        }""",
        [script, json.dumps({"_data": paths, "selected_sample": 1})],
    )
    before = model.predict(X[3:4])[0]
    expect(figure(page, "prediction")).to_have_text(before)
    page.get_by_role("slider").press("End")
    expect(figure(page, "prediction")).not_to_have_text(before)
    now, goal = page.locator("tbody tr").first.locator("td").all_inner_texts()[1:3]
    assert now == goal


def test_category_names_are_whole_and_on_one_line(notebook):
    notebook.execute(
        "names = ['asymptomatic', 'atypical', 'non_anginal', 'typical']\n"
        "pain = pd.DataFrame({'pain': names * 20, 'age': np.arange(80) % 7})\n"
        "by_pain = ml.MisticClassifier(search='none').fit(pain, pain.pain == names[0])"
    )
    labels = show(notebook, "by_pain, pain").locator(".mistic-option-name")
    expect(labels).to_have_text(notebook.evaluate("names"))
    fits = "all => all.every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight < 20)"
    assert labels.evaluate_all(fits)
