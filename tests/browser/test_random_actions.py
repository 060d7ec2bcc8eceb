"""Whatever a user does in a Lab, in any order, the screen says what Python says."""

import random
import time

import pytest
from playwright.sync_api import expect

from tests.browser.charts import drag

SCENARIOS = {
    "tied rows in groups": "X = X.round(); groups = np.arange(80) // 2\n"
    "model = classifier(positive='sick').fit(X, y, groups); shown = X, y",
    "three classes, held out": "y = np.array(list('pqr'))[np.digitize(X.a + X.b, [-0.6, 0.6])]\n"
    "model = classifier().fit(X[:55], y[:55]); shown = X[55:].reset_index(drop=True), y[55:]",
    "regression, partly held out": "y = 10 * X.a + 5 * X.b + np.sin(np.arange(80))\n"
    "model = ml.MisticRegressor().fit(X[:60], y[:60]); shown = X[40:], y[40:]",
    "novelty": "y = np.where(abs(X.a) > 1.5, -1, 1)\n"
    "model = ml.MisticNoveltyDetector().fit(X, y); shown = X, y",
}

# What the model itself says. No view's scene is consulted.
TRUTH = """
from mistic_lab.views.labels import format_number, format_value
recipe, rows = model.recipe_, shown[0]
def truth():
    explorer, vectors = w.views["counterfactuals"], w.views["support_vectors"]
    at = w.selected_sample
    said = model.predict(explorer.point.to_frame().T.astype(float))[0]
    own = model.support_vectors_
    own = own[own["machine"] == model.classes_[vectors.machine]] if "machine" in own else own
    name = lambda label: format_value(model.task.class_name(label))
    label = None if at is None else rows.index[at]
    trained = label if rows.index[0] or len(rows) == 80 else None
    return {
        "busy": w.views["selection"].busy,
        "errors": [w.error, *w.errors.values(), *(view.error for view in w.views.values())],
        "unchanged": all(model.recipe_[key] == recipe[key] for key in ("rows", "groups")),
        "panel": model.selected_features_,
        "locked": explorer.immutable,
        "prediction": name(said) if model.task.has_classes else float(said),
        "row": None if at is None else f"Row {label}",
        "predicted": None if at is None else name(model.predict(rows.iloc[[at]])[0]),
        "linked": at in (None, explorer.selected_sample),
        "vector": trained in own.index,
        "vectors": len(own),
        "score": w.assessment and f"{w.assessment.metrics.iloc[0, 0]:.3f}".replace("-", "−"),
        "nested": bool(w.assessment and w.assessment.nested),
    }
"""
SCREEN = """root => {
    const all = selector => [...root.querySelectorAll(selector)].filter(e => e.checkVisibility());
    const texts = selector => all(selector).map(element => element.textContent);
    const names = selector => all(selector).map(element => element.ariaLabel).sort();
    return {
        waiting: all(".mistic-waiting, [aria-busy=true], .mistic-trace progress").length,
        title: texts(".mistic-lab .mistic-toolbar")[0],
        chip: texts(".mistic-lab .chip").find(text => text.startsWith("Row")) ?? "",
        flags: texts(".mistic-trace .flag"),
        holds: texts(".mistic-trace .holds").join(""),
        assessed: texts(".mistic-trace .assessed").join(""),
        performance: texts(".mistic-performance").join(""),
        evidence: texts(".mistic-evidence .in-panel .mistic-clipped-name").sort(),
        sliders: names(".mistic-feature"),
        locked: names(".mistic-feature:has(.mistic-lock[aria-pressed=true])"),
        prediction: texts("[data-figure=prediction]")[0],
        vectors: texts(".mistic-support .summary")[0],
    };
}"""


def compare(screen, truth):
    assert not truth["busy"] and not screen["waiting"] and not any(truth["errors"])
    assert truth["unchanged"] and truth["linked"]
    panel, size = sorted(truth["panel"]), len(truth["panel"])
    assert screen["evidence"] == screen["sliders"] == panel and f"{size} of 6" in screen["title"]
    (mark,) = [*screen["flags"], *filter(None, [screen["holds"]])]
    assert f" {size} feature" in mark
    assert screen["locked"] == [name for name in panel if name in truth["locked"]]
    if isinstance(said := truth["prediction"], str):
        assert screen["prediction"] == said
    else:
        assert float(screen["prediction"].replace("−", "-")) == pytest.approx(said, 6e-3, 1e-3)
    assert screen["vectors"].startswith(f"{truth['vectors']} support vector")
    if truth["row"] is None:
        assert not screen["chip"]
    else:
        assert screen["chip"].startswith(f"{truth['row']} ·") and truth["row"] in screen["vectors"]
        assert f"predicted {truth['predicted']}" in screen["chip"]
        assert ("Not a support vector" in screen["vectors"]) != truth["vector"]
    if truth["score"]:
        assert truth["score"].rstrip("0") in screen["performance"]
        assert not truth["nested"] or truth["score"] in screen["assessed"]


class Player:
    """A user of the Lab. Each action returns once the kernel has taken it in."""

    def __init__(self, notebook, output, folder, seed):
        self.notebook, self.output, self.folder = notebook, output, folder
        self.random, self.locks = random.Random(seed), set()

    def button(self, name, within=".mistic-trace"):
        return self.output.locator(within).get_by_role("button", name=name, exact=True)

    def any_of(self, selector):
        found = self.output.locator(selector)
        return found.nth(self.random.randrange(found.count()))

    def point_in(self, element):
        element.scroll_into_view_if_needed()
        box, (x, y) = element.bounding_box(), (self.random.uniform(0.05, 0.95) for _ in "xy")
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def start_fit(self):
        self.button("Fit").click()
        if self.notebook.evaluate("len(rows) < 80"):
            self.button("Refit on its own rows").click()

    def runs(self, start):
        count = "sum(isinstance(event, ml.RunFinished) for event in model.history_)"
        before = self.notebook.evaluate(count)
        start()
        self.notebook.until(count, before + 1)

    def fit(self):
        self.runs(self.start_fit)

    def stop(self):
        self.notebook.execute("held = hold(model, 1, lambda: False)")
        self.runs(lambda: (self.start_fit(), self.button("Stop").click()))
        self.notebook.execute("held()")

    def assess(self):
        self.runs(self.button("Assess").click)

    def validate(self):
        if self.button("Validate").count():
            self.button("Validate").click()
            self.notebook.until("w.assessment and w.assessment.nested", False)

    def adopt(self):
        self.notebook.page.mouse.click(*self.point_in(self.any_of(".mistic-trace .mistic-area")))
        self.check()
        if self.button("Adopt this panel").is_visible():
            self.runs(self.button("Adopt this panel").click)

    def select(self):
        dot = self.any_of(".mistic-support-frame .object_grp")
        for _ in range(self.random.randint(1, 3)):
            self.notebook.page.mouse.click(*self.point_in(dot))

    def select_cell(self):
        self.notebook.page.mouse.click(*self.point_in(self.output.locator("canvas").first))

    def select_feature(self):
        self.any_of(".mistic-evidence tbody tr").click()

    def drag(self):
        slider = self.any_of(".mistic-feature input[type=range]")
        drag(self.notebook.page, self.point_in(slider), self.point_in(slider))

    def lock(self):
        row = self.any_of(".mistic-feature")
        self.locks ^= {row.get_attribute("aria-label")}
        row.locator(".mistic-lock").click()

    def solve(self):
        if (solve := self.button("Solve", ".mistic-explorer")).is_enabled():
            solve.click()

    def busy(self):
        flag = self.folder / f"free{self.random.random()}"
        self.notebook.start(f"while not Path({flag.name!r}).exists(): time.sleep(0.05)")
        for action in (self.drag, self.select_feature, self.drag, self.select):
            action()
        expect(self.output.locator(".mistic-waiting:visible").first).to_be_visible()
        flag.touch()
        self.notebook.finish()

    def check(self):
        """The screen must agree with Python once all is answered; it is given time for that."""
        deadline = time.monotonic() + 30
        while True:
            truth = self.notebook.evaluate("truth()")
            self.notebook.page.wait_for_timeout(150)
            try:
                assert set(truth["locked"]) == self.locks
                return compare(self.output.evaluate(SCREEN), truth)
            except (AssertionError, ValueError):
                if time.monotonic() > deadline:
                    raise


ACTIONS = ["fit", "stop", "assess", "validate", "select_cell", "select_feature", "solve", "busy"]
ACTIONS += 2 * ["adopt", "select", "drag", "lock"]


@pytest.mark.parametrize(("seed", "scenario"), list(enumerate(SCENARIOS)))
def test_the_screen_agrees_with_python_after_every_action(session, lab, seed, scenario):
    session.execute(SCENARIOS[scenario] + TRUTH)
    output = session.show("w = Lab(model, *shown); w.unfold(); w")
    expect(output.locator(".mistic-support-frame .object_grp").first).to_be_attached()
    player = Player(session, output, lab.folder, seed)
    player.check()
    for action in player.random.sample(ACTIONS, len(ACTIONS)):
        print(action)
        getattr(player, action)()
        player.check()
