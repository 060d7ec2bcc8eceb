"""After any sequence of steps, each view of a Lab equals the model or says that it is stale."""

import ast
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from mistic_lab.views.labels import format_value
from mistic_lab.widgets import Lab
from tests.widgets.samples import click

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(_rng.normal(size=(130, 5)), [f"p{n}" for n in range(130)], list("abcde"))
TABLE["like a"] = TABLE.a + 0.4 * _rng.normal(size=130)
SIGNAL = TABLE.a + TABLE.b + 0.5 * _rng.normal(size=130)
YEARS = _rng.exponential(np.exp(-SIGNAL))
QUICK = {"cv": 3, "search": "backward", "max_features": 4, "n_jobs": 1}
TASKS = {
    "two classes": (
        lambda: ml.MisticClassifier(positive="ill", **QUICK),
        (SIGNAL > 0).map({True: "ill", False: "well"}),
    ),
    "three classes": (
        lambda: ml.MisticClassifier(**QUICK),
        pd.Series(np.digitize(SIGNAL, [-0.6, 0.6]), TABLE.index),
    ),
    "regression": (lambda: ml.MisticRegressor(**QUICK), 50 + 10 * SIGNAL),
    "novelty": (lambda: ml.MisticNoveltyDetector(**QUICK), 1 - 2 * (SIGNAL > 1.2)),
    "survival": (
        lambda: ml.MisticSurvival(horizon=1, **QUICK),
        pd.DataFrame({"time": np.minimum(YEARS, 3), "event": YEARS < 3}, TABLE.index),
    ),
}
TRAINING, NEW = slice(90), slice(90, None)


@dataclass
class User:
    """Takes steps in a Lab. ``scored`` is what the model answered when it was last scored."""

    lab: Lab
    y: object
    rng: np.random.Generator
    scored: tuple = ()

    @property
    def model(self):
        return self.lab.model

    def pick(self, options):
        return list(options)[self.rng.integers(len(options))]

    def press(self, *labels):
        trace = self.lab.views["selection"]
        for label in labels:
            click(trace, "act", label=label)
        trace.wait(120)

    def fit(self):
        self.model.set_params(max_features=self.pick([3, 4, 5]))
        self.press("Fit", *self.lab.views["selection"].buttons.offer.answers.keys() & {OWN_ROWS})

    def assess(self):
        self.press("Assess")
        self.scored = answers(self.model)

    def assign(self):
        rows = TABLE[TRAINING], self.y[TRAINING]
        self.lab.assessment = ml.assess(self.model, *rows, cv=2, baseline=False)
        self.scored = answers(self.model)

    def validate(self):
        if "Validate" in self.lab.views["selection"].scene["actions"]:
            self.press("Validate")
        else:
            self.lab.assessment = ml.validate(self.model, TABLE[NEW], self.y[NEW])
        self.scored = answers(self.model)

    def swap(self):
        model, evidence = self.model, self.lab.views["evidence"]
        inside = [name for name in model.selected_features_ if name not in (model.keep or ())]
        outside = TABLE.columns.difference([*model.selected_features_, *model.ignored_features_])
        if inside and len(outside):
            click(evidence, "swap", name=self.pick(inside), substitute=self.pick(outside))
            evidence.wait(120)

    def ban(self):
        evidence = self.lab.views["evidence"]
        evidence.keep, evidence.exclude = [], []
        click(evidence, "constrain", name=self.pick(TABLE.columns), kind="exclude", on=True)

    def refit(self):
        evidence = self.lab.views["evidence"]
        click(evidence, "refit")
        evidence.wait(120)

    def adopt(self):
        trace = self.lab.views["selection"]
        trace._redraw()
        steps = len(trace.scene["curve"]["notes"])
        for trace.selected_step in self.rng.permutation(steps):
            if trace.step.eligible:
                break
        trace.adopt()

    def threshold(self):
        level, view = self.pick([0.2, 0.3, 0.6]), self.lab.views.get("performance")
        if view is not None and view.adoptable:
            click(view, "adopt", threshold=level)
        elif self.model.predictor_.threshold is not None:
            self.model.set_threshold(level)

    def adapt(self):
        if (shift := self.lab.views.get("shift")) is not None:
            shift.adapt()

    def select(self):
        self.lab.selected_sample = int(self.rng.integers(len(self.lab.X)))
        self.lab.selected_feature = self.pick(TABLE.columns)


OWN_ROWS = "Refit on its own rows"
STEPS = [
    "fit",
    "assess",
    "assign",
    "validate",
    "swap",
    "ban",
    "refit",
    "adopt",
    "threshold",
    "adapt",
    "select",
]


def answers(model):
    """Return what a model says of every row, found without any of the views' own bookkeeping."""
    predictor = model.predictor_
    outputs = predictor.decision(predictor.encode(TABLE))
    return outputs.round(7).tobytes(), predictor.threshold and round(predictor.threshold, 7)


def check_views(user):
    lab, model, views = user.lab, user.model, user.lab.views
    panel, row, X = model.selected_features_, lab.selected_sample or 0, lab.X
    assert not (lab.error or lab.errors or any(view.error for view in views.values()))
    lead = lab.scene["overview"]
    assert lead["panel"]["names"] == panel

    views["selection"]._redraw()
    card = views["selection"].scene["curve"]["detail"]
    if views["selection"].selected_step is None:
        assert f"{len(panel)} feature" in card["lines"][0]
        assert all(
            format_value(value, 3) in card["parameters"] for value in model.best_params_.values()
        )
    evidence = model.feature_table_
    pd.testing.assert_frame_equal(views["evidence"].table[evidence.columns], evidence)

    explained = model.explain(X).to_frame()
    pd.testing.assert_frame_equal(views["attributions"].result.to_frame(), explained)
    assert lead["row"]["reasons"][0]["name"] == explained.iloc[row].abs().idxmax()
    explorer = views["counterfactuals"]
    expected = model.counterfactuals(X.iloc[[row]], **explorer.constraints)
    pd.testing.assert_frame_equal(explorer.result.to_frame(), expected.to_frame())
    vectors = views["support_vectors"]._points.table
    assert set(vectors.index) <= set(model.support_vectors_.index)
    assert views["support_vectors"]._points.features.keys() == set(panel)

    if (view := views.get("performance")) is not None:
        current = user.scored == answers(model)
        assert view.stale or current, "The model has changed since it was scored."
        assert lab._cards["performance"].notice == lead["score"]["caution"] == view.stale
        assert lead["score"]["value"] in view.scene["title"]
    if (shift := views.get("shift")) is not None and shift.adapted is not None:
        assert shift.stale or answers(shift.adapted) == answers(model.adapt(X))


def check_code(user, with_result):
    lab, y = user.lab, user.y
    skipped = ("Lab(", "answers =") if with_result else ("Lab(", "answers =", "result =")
    lines = [ast.unparse(each) for each in ast.parse(lab.code).body]
    given = {"X": lab.X, "y": lab.y, "X_train": TABLE[TRAINING], "y_train": y[TRAINING]}
    exec("\n".join(line for line in lines if not line.startswith(skipped)), given)
    assert answers(given["model"]) == answers(user.model), lab.code
    assert lab.scene["code"] == lab.code
    assert ("assessment=result" in lab.code) == (lab.assessment is not None)
    if "result" in given:
        pd.testing.assert_frame_equal(given["result"].metrics, lab.assessment.metrics)
    if (shift := lab.views.get("shift")) is not None and shift.adapted and not shift.stale:
        assert answers(given["local"]) == answers(shift.adapted)


def run_session(task, seed, rounds=1):
    make, y = TASKS[task]
    shown, rng = (NEW, TRAINING)[seed % 2], np.random.default_rng(seed)
    model = make().fit(TABLE[TRAINING], y[TRAINING])
    user = User(Lab(model, TABLE[shown], y[shown]), y, rng)
    steps = rng.permutation(STEPS * rounds).tolist()
    for count, step in enumerate(steps, 1):
        print(step)  # A failure shows the way to it.
        getattr(user, step)()
        check_views(user)
        check_code(user, with_result=count == len(steps))
        if step in ("assess", "assign", "validate"):
            assert not user.lab.views["performance"].stale
    user.lab.close()


@pytest.mark.parametrize(("seed", "task"), [*enumerate(TASKS), (7, "two classes")])
def test_a_random_session(seed, task):
    run_session(task, seed)
