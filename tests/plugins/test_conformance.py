import itertools

import ipywidgets
import numpy as np
import pytest
import traitlets

import mistic_lab.widgets  # noqa: F401  (registers the built-in panels)
from mistic_lab import plugins, testing

KINDS = ["kernel", "scorer", "ranker", "search", "explainer", "panel"]
REGRESSION_SCORERS = {"pearson_r2", "explained_share"}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in KINDS for name in plugins.names(kind)]
)
def test_every_built_in_conforms(kind, name):
    options = {"task": "regression"} if name in REGRESSION_SCORERS else {}
    getattr(testing, f"check_{kind}")(name, **options)


@pytest.mark.parametrize("task", ["regression", "novelty"])
def test_the_checks_serve_the_other_tasks(task):
    testing.check_scorer("pearson_r2" if task == "regression" else "separation", task)
    testing.check_ranker("importance" if task == "regression" else "validation", task)
    testing.check_search("backward", task)
    testing.check_explainer("integrated_gradients", task)
    testing.check_panel("evidence", task)


def test_an_unknown_task_is_refused():
    with pytest.raises(ValueError, match="task must be one of"):
        testing.check_search("backward", "clustering")


def dot(X, Y):
    return X @ Y.T


def dot_gradient(X, Y):
    return np.tile(Y, (len(X), 1, 1))


def kernel(values=dot, gradient=dot_gradient, **more):
    methods = {"values": values, "gradient": gradient, **more}
    return type("Broken", (), {name: staticmethod(each) for name, each in methods.items()})()


def distance(X, Y):
    return np.linalg.norm(X[:, None] - Y, axis=2)


def margin(trial):
    return (trial.truth * trial.decision).mean(axis=(1, 2))


def needs_two_classes(trial):
    return margin(trial) * (1 / (len(np.unique(trial.truth)) - 1))


def forever(search):
    return itertools.repeat(search.tune([0]))


def unseeded():
    calls = itertools.count()
    return lambda search: [search.tune([next(calls) % 2])]


def gradients(output, X, references, starts):
    return plugins.get("explainer", "integrated_gradients")(output, X, references, starts)


class ByLabel(ipywidgets.Label):
    selected_sample = traitlets.Any()

    def __init__(self, model, X, y):
        super().__init__()
        self.observe(lambda change: X.loc[change.new], "selected_sample")


def subscribing(model, X, y):
    model.subscribe(print)
    return ipywidgets.Label()


def editing(model, X, y):
    X["note"] = 1
    return ipywidgets.Label()


def reusing():
    label = ipywidgets.Label()
    return lambda model, X, y: label


BROKEN = [
    ("kernel", object(), r"have a values\(\) method"),
    ("kernel", kernel(gradient=lambda X, Y: 2 * dot_gradient(X, Y)), "finite differences"),
    ("kernel", kernel(gradient=lambda X, Y: dot_gradient(Y, X)), r"returned shape \(4, 5, 3\)"),
    ("kernel", kernel(lambda X, Y: dot(X, Y) + X[:, :1]), "symmetric"),
    ("kernel", kernel(lambda X, Y: dot(X, Y) * len(X)), "each pair of rows alone"),
    ("kernel", kernel(lambda X, Y: np.log(distance(X, Y))), "NaN or infinity"),
    ("kernel", kernel(lambda X, Y: 1 / dot(X, Y)), "rows of zeros"),
    ("kernel", kernel(lambda X, Y: dot(np.abs(X, out=X), Y)), "wrote to its input"),
    ("kernel", kernel(factors=lambda X, Y: X[:, None] * Y), "multiply up"),
    ("kernel", kernel(path_integrals=lambda A, X, Y, coef: X * (coef @ Y)), "integrate gradient"),
    ("kernel", kernel(value_and_gradient=lambda X, Y, c: (X @ (c @ Y), X)), r"gradient\(\) second"),
    ("kernel", kernel(grid=lambda width: []), r"grid\(3\) is empty"),
    ("kernel", kernel(lambda X, Y: X @ np.eye(3) @ Y.T), r"tried on 1 column"),
    (
        "kernel",
        kernel(distance, lambda X, Y: (X[:, None] - Y) / distance(X, Y)[..., None]),
        "equal",
    ),
    ("scorer", lambda trial: -margin(trial), "Higher must be better"),
    ("scorer", lambda trial: margin(trial).mean(), "one number for each of 3 candidates"),
    ("scorer", lambda trial: {"margin": margin(trial)}, "must return a 'score'"),
    ("scorer", lambda trial: np.sqrt(margin(trial)), "must be finite"),
    ("scorer", lambda trial: margin(trial) - margin(trial).max(), "the other candidates"),
    ("scorer", lambda trial: trial.decision.squeeze(1) @ trial.truth[0], "three classes"),
    ("scorer", lambda trial: margin(trial) + np.random.default_rng().normal(), "Seed any"),
    ("ranker", lambda probe: -probe.importance(), "Larger must mean more useful"),
    ("ranker", lambda probe: probe.study.problem.X.std(axis=0), "each of the 4 probe.groups"),
    ("ranker", lambda probe: probe.importance() * np.nan, "each of the 4 probe.groups"),
    ("ranker", lambda p: p.importance() * (1 - 2 * p.adding), "tried in a forward search"),
    ("search", lambda search: [[0, 1]], r"Yield what search.tune\(panel\) returns, not list"),
    ("search", lambda search: None, "at least one"),
    ("search", lambda search: [search.tune([0, 1])], r"search.limit \(1\)"),
    ("search", lambda search: [search.tune([4])], "group numbers from 0 to 3"),
    ("search", forever, "has not ended"),
    ("search", unseeded(), "different panels"),
    ("explainer", lambda output, X, *rest: output.with_gradient(X)[1], "a column per feature"),
    ("explainer", lambda *given: 2 * gradients(*given), "Attributions sum up to"),
    ("explainer", lambda *given: -gradients(*given), "push the output up"),
    ("explainer", lambda *given: np.sqrt(gradients(*given)), "NaN or infinite"),
    ("explainer", lambda output, X, r, s: gradients(output, X, r[:1], s), "several references"),
    ("panel", lambda model, X, y: "text", "Return a widget, not str"),
    ("panel", lambda model, X, y: ipywidgets.Label(str(len(y))), "without y"),
    ("panel", lambda model, X, y: ipywidgets.Label(model.selected_features_[0]), "for svmSet"),
    ("panel", reusing(), "a new widget each time"),
    ("panel", editing, "changed X"),
    ("panel", subscribing, "still subscribed"),
    ("panel", ByLabel, "rows go by position"),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "plugin", "message"), BROKEN, ids=[f"{kind}: {text}" for kind, _, text in BROKEN]
)
def test_a_broken_plugin_fails_with_its_cause(kind, plugin, message):
    with pytest.raises(Exception, match=message):
        getattr(testing, f"check_{kind}")(plugin)


def test_a_scorer_must_survive_a_split_with_one_class():
    with pytest.raises(ZeroDivisionError, match="rows of one class"):
        testing.check_scorer(needs_two_classes, "novelty")


def test_the_sound_forms_of_those_plugins_pass():
    testing.check_kernel(kernel())
    testing.check_scorer(margin)
    testing.check_explainer(lambda *given: 2 * gradients(*given), tolerance=None)


def test_given_parameters_reach_the_kernel():
    forgetful = kernel(lambda X, Y, c=1: c * dot(X, Y), lambda X, Y, c=1: dot_gradient(X, Y))
    testing.check_kernel(forgetful)
    with pytest.raises(AssertionError, match="finite differences"):
        testing.check_kernel(forgetful, {"c": 3})
