"""Conformance checks, to call from a plugin's own tests or from a notebook.

Each takes a plugin or its name, tries it on small seeded problems, and raises an AssertionError
that says what is wrong. Any other error passes through, with a note on what was being tried.

Examples
--------
>>> from mistic_lab.testing import check_kernel
>>> check_kernel("laplacian")
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import mistic_lab as ml
from mistic_lab import plugins
from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.estimators.models import estimator_for
from mistic_lab.kernels import Kernel, get_kernel
from mistic_lab.protocols import (
    Ensemble,
    Explainer,
    KernelPlugin,
    Panel,
    Probe,
    Ranker,
    Scorer,
    Search,
    Strategy,
    Trial,
)
from mistic_lab.selection.needs import needs_of
from mistic_lab.svm.scoring import evaluate
from mistic_lab.tables.outcomes import as_table
from mistic_lab.tasks import task_named

__all__ = [
    "check_explainer",
    "check_kernel",
    "check_panel",
    "check_ranker",
    "check_scorer",
    "check_search",
]

_MOST_STEPS = 500
# Finite differences take this step. They may miss by the second share of the largest slope.
_STEP, _SLOPE_TOLERANCE = 1e-6, 1e-5
# Two exact ways to one number differ by at most this share of it, plus the second.
_EXACT, _TINY = 1e-8, 1e-12
# A path is integrated at so many midpoints, which is right to this share.
_MIDPOINTS, _INTEGRAL_TOLERANCE = 4000, 2e-3
_PAIR = {"pair": ["a", "b"]}


def check_kernel(kernel: KernelPlugin | str, params: Mapping[str, Any] | None = None) -> None:
    """Check that values are finite, symmetric and pairwise, and that the gradient is theirs.

    Each optional method that the kernel has is compared with those two.

    Parameters
    ----------
    kernel : KernelPlugin or str
    params : mapping, optional
        The parameters to try. By default, each point of the kernel's ``grid``.
    """
    engine, rng = get_kernel(kernel), np.random.default_rng(0)
    for width in (3, 1, 12):
        grid = engine.grid(width) if params is None else [params]
        _require(len(grid), f"grid({width}) is empty; it must list one or more mappings.")
        for point in grid:
            with _trying(f"on {width} column(s), with the parameters {point}"):
                X, Y = np.split(rng.normal(size=(9, width)), [5])
                _check_kernel_at(engine, point, X, Y)
                _check_optional_methods(engine, engine.resolve(point, width), X, Y)


def _check_kernel_at(
    kernel: Kernel, params: Mapping[str, Any], X: FloatArray, Y: FloatArray
) -> None:
    values, gradient = (_guarded(partial(f, **params)) for f in (kernel.values, kernel.gradient))
    matrix = values(X, Y)
    _require(_finite(matrix, values(X, X)), "values() returned NaN or infinity.")
    _require(
        _finite(values(0 * X, 0 * Y)),
        "values() must be finite on rows of zeros, which stand for an empty panel.",
    )
    _require(
        np.allclose(values(X[:2], Y[:1]), matrix[:2, :1]),
        "values() must depend on each pair of rows alone, as tables arrive in blocks.",
    )
    _require(np.allclose(values(Y, X), matrix.T), "values() must be symmetric: k(x, y) = k(y, x).")
    steps = _STEP * np.eye(X.shape[1])
    slopes = np.dstack([values(X + step, Y) - values(X - step, Y) for step in steps]) / (2 * _STEP)
    gap = np.abs(gradient(X, Y) - slopes).max()
    _require(
        gap <= _SLOPE_TOLERANCE * np.abs(slopes).max() + _EXACT * np.abs(matrix).max(),
        f"gradient() is up to {gap:.3g} away from finite differences of values(). It must be the "
        "derivative by the first argument.",
    )
    _require(_finite(gradient(X, X)), "gradient() must be finite where two rows are equal.")


def _check_optional_methods(
    kernel: Kernel, params: Mapping[str, Any], X: FloatArray, Y: FloatArray
) -> None:
    coef, matrix = np.linspace(-1, 2, len(Y)), kernel.values(X, Y, **params)

    def agrees(
        found: FloatArray, expected: FloatArray, message: str, share: float = _EXACT
    ) -> None:
        _require(np.abs(found - expected).max() <= share * np.abs(expected).max() + _TINY, message)

    def slopes(points: FloatArray) -> FloatArray:
        return coef @ kernel.gradient(points, Y, **params)

    values, gradient = kernel.value_and_gradient(X, Y, coef, **params)
    agrees(values, matrix @ coef, "value_and_gradient() must give values() @ coef first.")
    agrees(gradient, slopes(X), "value_and_gradient() must give coef @ gradient() second.")
    if (factors := kernel.factors(X, Y, **params)) is not None:
        agrees(factors.prod(axis=2), matrix, "factors() must multiply up to values().")
        _require((factors >= 0).all(), "factors() must not be negative.")
        changed = kernel.factors(np.column_stack([X[:, 0], X[::-1, 1:]]), Y, **params)
        agrees(np.asarray(changed)[..., 0], factors[..., 0], "A factor must read one column alone.")
    starts = X[::-1]  # The middle path has no length.
    if (shares := kernel.path_integrals(starts, X, Y, coef, **params)) is not None:
        along = (np.arange(_MIDPOINTS) + 0.5) / _MIDPOINTS
        points = starts + along[:, None, None] * (X - starts)
        mean = slopes(np.concatenate(points)).reshape(points.shape).mean(axis=0)
        agrees(
            shares,
            (X - starts) * mean,
            "path_integrals() must integrate gradient().",
            _INTEGRAL_TOLERANCE,
        )
        change = (matrix - matrix[::-1]) @ coef
        agrees(shares.sum(axis=1), change, "path_integrals() must add up to the change in output.")


def check_scorer(scorer: Scorer | str, task: str = "classification") -> None:
    """Check that each candidate gets its own finite score, and that higher is better."""
    plugin, rng = plugins.get("scorer", scorer), np.random.default_rng(0)
    kind, y = task_named(task), _table(task)[1]
    target = kind.read_target(y, len(y))
    truths = {"one output": target.present(target.outputs)}
    if "predict_proba" in kind.responses:
        truths["three classes"] = np.tile(2 * np.eye(3) - 1, 20)

    def score(trial: Trial) -> FloatArray:
        def given(truth: FloatArray, decision: FloatArray) -> FloatArray:
            return evaluate(plugin, replace(trial, truth=truth, decision=decision))["score"]

        return _guarded(given)(trial.truth, trial.decision)

    for words, truth in truths.items():
        noise = rng.normal(size=truth.shape)
        decision = np.array([truth + noise / 4, noise, noise / 4 - truth])
        trial = Trial(truth, decision, None, np.arange(truth.shape[1]))
        with _trying(f"on {task} with {words}"):
            good, *others = scores = score(trial)
            _require(_finite(scores), f"The scores must be finite; they are {scores}.")
            _require(
                good > max(others),
                f"Higher must be better, but good, random and reversed predictions score {scores}.",
            )
            _require(
                np.allclose(score(replace(trial, decision=decision[1:2])), scores[1]),
                "A candidate's score must not depend on the other candidates.",
            )
        if "predict_proba" in kind.responses:
            with _trying("with probabilities"):
                score(replace(trial, probability=expit(decision)))
        if target.labels:
            with _trying("on validation rows of one class, for which NaN is a fine score"):
                rows = np.flatnonzero(truth[0] > 0)
                score(Trial(truth[:, rows], decision[..., rows], None, rows))


def check_ranker(ranker: Ranker | str, task: str = "classification") -> None:
    """Check that each group gets a number, in both directions, and that signal beats noise."""
    plugin, (X, y) = plugins.get("ranker", ranker), _table(task)
    leads = []

    @needs_of(plugin)
    def watched(probe: Probe) -> FloatArray:
        answer = _guarded(lambda: plugin(probe))()
        _require(
            answer.shape == probe.groups.shape and not np.isnan(answer).any(),
            f"Return a number for each of the {len(probe.groups)} probe.groups, not {answer}.",
        )
        signal = np.array(probe.study.groups.label(probe.groups)) == "signal"
        if signal.any():
            leads.append((answer[signal] - answer[~signal]).mean())
        return answer

    for search, keep in (("backward", None), ("forward", ["c"])):
        with _trying(f"in a {search} search, with two columns in one group"):
            model = _estimator(task, ranker=watched, search=search, feature_groups=_PAIR)
            model.set_params(keep=keep).fit(X, y)
            _require(
                np.mean(leads) > 0,
                "Larger must mean more useful, but noise outranks the one informative column.",
            )
        leads.clear()


def check_search(search: Strategy | str, task: str = "classification") -> None:
    """Check that a search yields tuned panels, ends, repeats itself and can meet a size limit."""
    plugin, (X, y) = plugins.get("search", search), _table(task)

    @needs_of(plugin)
    def watched(tools: Search) -> Iterator[Ensemble | IntArray]:
        steps, sizes = plugin(tools), []
        for step in () if steps is None else steps:
            _require(
                isinstance(step, Ensemble | np.ndarray),
                f"Yield what search.tune(panel) returns, not {type(step).__name__}.",
            )
            sizes.append(tools.study.groups.size(tools.panels(step)[0]))
            _require(len(sizes) < _MOST_STEPS, f"The search has not ended in {len(sizes)} steps.")
            yield step
        _require(sizes, "The search must yield at least one search.tune(panel).")
        _require(
            min(sizes) <= tools.limit,
            f"One panel must fit in search.limit ({tools.limit}), but the sizes are {sizes}.",
        )

    def panels(**options: Any) -> list[tuple[str, ...]]:
        events = _estimator(task, search=watched, **options).fit(X, y).history_
        return [event.panel for event in events if isinstance(event, ml.StepCompleted)]

    for options in ({}, {"max_features": 1}, {"keep": ["c"], "feature_groups": _PAIR}):
        with _trying(f"with the estimator's arguments {options}"):
            _require(
                panels(**options) == panels(**options),
                "Two equal fits visited different panels. Seed any random draws.",
            )


def check_explainer(
    explainer: Explainer | str, task: str = "classification", tolerance: float | None = 1e-6
) -> None:
    """Check that each feature gets a finite share, and that the shares add up to the output.

    Parameters
    ----------
    explainer : Explainer or str
    task : {"classification", "regression", "novelty"}
    tolerance : float or None
        How far a row's shares may sum from its output less the reference's. With None, for a
        method that makes no such promise, the two need only rise together.
    """
    plugin, (X, y) = plugins.get("explainer", explainer), _table(task)
    X["site"] = np.resize(["north", "south", "west", "west"], len(X))
    model = _estimator(task, search="none").fit(X, y)

    def watched(output: Any, *arrays: Any) -> FloatArray:
        return _guarded(partial(plugin, output))(*arrays)

    vars(watched)["background"] = getattr(plugin, "background", False)
    for words, reference in (("one reference", X[-1:]), ("several references", X[-12:])):
        with _trying(f"with {words}, and a category that spans three encoded columns"):
            result = model.explain(X[:12], reference, watched)
            _require(result.found.all(), "Some attributions are NaN or infinite.")
            sums, gaps = result.values.sum(axis=1), result.outputs - result.base_values
            _require(sums @ gaps > 0, "A positive attribution must push the output up.")
            worst = np.abs(sums - gaps).max()
            _require(
                tolerance is None or worst <= tolerance,
                f"Attributions sum up to {worst:.3g} away from output(X) - output(reference). "
                "Pass tolerance=None if the method does not promise that they match.",
            )


def check_panel(panel: Panel | str, task: str = "classification") -> None:
    """Check that a panel builds for both kinds of model, follows the selection and closes."""
    from ipywidgets import DOMWidget

    from mistic_lab.widgets.base import close_tree

    plugin, (X, y) = plugins.get("panel", panel), _table(task)
    kind, splits = task_named(task), ml.cvSet(X, y)
    splits.k_fold(2)
    ensemble = ml.svmSet(kind.prototype(kernel="precomputed"), splits, kind.published_scorer)
    ensemble.tune_models([ml.paramSet({}, {})])
    selection = {"selected_sample": 3, "selected_rows": [1, 2], "selected_feature": "signal"}
    # Other rows than the model's own, as some panels have nothing to say about those.
    shown = X + 0.01
    for model, labels in ((_estimator(task).fit(X, y), y), (ensemble, None)):
        given = "without y" if labels is None else "with y"
        with _trying(f"for {type(model).__name__}, {given}"):
            table = shown.copy()
            view, second = plugin(model, table, labels), plugin(model, table, labels)
            if view is None and model is ensemble:
                continue  # A panel may have nothing to show of an svmSet.
            _require(isinstance(view, DOMWidget), f"Return a widget, not {type(view).__name__}.")
            try:
                _require(view is not second, "Build a new widget each time: Lab closes the old.")
                _require(table.equals(shown), "The panel changed X, which all panels share.")
                for name in filter(view.has_trait, selection):
                    with _trying(f"by setting {name} to {selection[name]!r}; rows go by position"):
                        setattr(view, name, selection[name])
            finally:
                close_tree([view, second])
            _require(
                not model._channel.subscriptions,
                "The closed widget is still subscribed to the model. Unsubscribe in close().",
            )


def _table(task: str) -> tuple[pd.DataFrame, Any]:
    """Return rows with text labels, in which only the column "signal" says anything of y."""
    kind = task_named(task)
    rng, names = np.random.default_rng(0), ["a", "b", "signal", "c", "d"]
    X = pd.DataFrame(rng.normal(size=(60, 5)), [f"row {k}" for k in range(60)], names)
    X["signal"], y = kind.example(X["signal"].to_numpy(), rng)
    return X, as_table(y).set_axis(X.index)


def _estimator(task: str, **options: Any) -> Any:
    return estimator_for(task_named(task))(cv=2, n_jobs=1, **options)


def _guarded(function: Callable[..., Any]) -> Callable[..., FloatArray]:
    """Wrap a function so that it must leave its arrays alone, and answer alike twice."""

    def call(*arrays: Any) -> FloatArray:
        copies = [array.copy() for array in arrays]
        answer = np.array(function(*copies), dtype=np.float64)
        _require(all(map(np.array_equal, copies, arrays)), "The plugin wrote to its input arrays.")
        again = np.asarray(function(*copies), dtype=np.float64)
        _require(
            np.allclose(answer, again, equal_nan=True),
            "Two equal calls gave different answers. Seed any random draws.",
        )
        return answer

    return call


def _finite(*arrays: FloatArray) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _require(holds: object, message: str) -> None:
    # Not an assert statement, which python -O would skip.
    if not holds:
        raise AssertionError(message)


@contextmanager
def _trying(circumstances: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"The plugin was tried {circumstances}.")
        raise
