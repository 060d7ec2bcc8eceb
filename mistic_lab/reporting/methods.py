"""A methods paragraph, written from what the model really did."""

import platform
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from mistic_lab.assessment.result import Assessment
from mistic_lab.doors import Door
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import comparable_settings
from mistic_lab.events import Event, RunFinished, by_run
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.explain.counterfactual.limits import DIRECTIONS
from mistic_lab.tables.features import Categorical
from mistic_lab.views.labels import count_of, format_label, format_value
from mistic_lab.views.trace.curves import read_curves

_PACKAGES = ("mistic-lab", "scikit-learn", "numpy", "scipy", "pandas", "numba")


def finished_history(model: Door) -> list[Event]:
    """Return the events of the runs that shaped the model: not stopped, failed or assessing."""
    return [
        event
        for run in by_run(model.history_).values()
        if isinstance(end := run[-1], RunFinished) and end.status == "done"
        if getattr(run[0], "kind", "") != "assess"
        for event in run
    ]


def paragraph(
    model: Door,
    attributions: IntegratedGradientsResult,
    assessment: Assessment | None,
    limits: Mapping[str, Any],
) -> str:
    """Describe the fit, the assessment, the explanations and the software."""
    regression = not model.predictor_.task.has_classes
    start = "the training medians" if regression else "each row's nearest point on the boundary"
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    sentences = [
        *_fitting(model),
        "" if assessment is None else assessment.description,
        f"Attributions are integrated gradients of the {attributions.description}, from {start}.",
        _counterfactuals(limits),
        f"This report was made with {packages} and Python {platform.python_version()}.",
    ]
    return " ".join(filter(None, sentences))


def _fitting(model: Door) -> Iterator[str]:
    summary, predictor = model.fitted_.summary, model.predictor_
    recipe, panel = summary.recipe, len(predictor.panel)
    grouped = recipe.groups and f" in {count_of(recipe.groups, 'group')}, which no split parted,"
    yield (
        f"A {predictor.task.machine_name} with the {recipe.kernel} kernel was built by the MISTIC "
        f"method from {count_of(recipe.rows, 'row')}{grouped or ''} and "
        f"{count_of(recipe.features, 'feature')}."
    )
    if recipe.search:  # An svmSet names none, and takes its values as given.
        yield "Numbers were scaled, and gaps filled with the median, using the training rows alone."
    if any(isinstance(feature, Categorical) for feature in predictor.space.features):
        yield "Categories were one-hot encoded, with the commonest filling gaps."
    if summary.ignored:
        yield f"It left out {count_of(len(summary.ignored), 'column')} as unfit to be features."
    ranker, refined = _quoted(recipe.ranker), ", and was then refined by simulated annealing"
    if not recipe.search and (curves := read_curves(finished_history(model))):
        yield f"Searches run: {', then '.join(curve.title.lower() for curve in curves)}."
    elif recipe.search not in ("", "none"):
        yield (
            f"The panel came from a {recipe.search} search that ranked features by {ranker}, "
            f"with the size rule {_quoted(recipe.size_rule)}{refined * recipe.refined}."
        )
        if recipe.per_fold:
            yield "Each size was scored by repeating the search within every split's training rows."
    elif recipe.refined or panel < recipe.features:
        yield f"The panel came from a single ranking by {ranker}{refined * recipe.refined}."
    else:
        yield "No features were selected."
    if _resized(model):
        yield "The panel's size was then set by hand."
    yield (
        f"Tuning compared {count_of(recipe.candidates, 'parameter setting')} on "
        f"{count_of(recipe.splits, 'validation split')}, by the score {_quoted(recipe.scoring)}."
    )
    if 2 * recipe.rows_per_split < recipe.rows:
        yield f"Each split trained on at most {count_of(recipe.rows_per_split, 'row')}."
    if recipe.synthetic_outliers:
        yield "No outliers were known, so validation used synthetic ones."
    elif predictor.task.one_class:
        yield "The known outliers among the rows were used to validate, and never to train."
    fixed = {name: value for name in ("class_weight", "nu") if (value := recipe.machine.get(name))}
    values = ", ".join(f"{k} = {format_value(v)}" for k, v in (summary.parameters | fixed).items())
    yield f"The final model uses {count_of(panel, 'feature')}{f' ({values})' * bool(values)}."
    if predictor.has_probability:
        yield "Its probabilities are a sigmoid fitted to out-of-fold decision values."
    if len(predictor.machines) > 1:
        yield "Each class was set against the rest, on the same panel."


def with_caveat(assessment: Assessment, model: Door) -> Assessment:
    """Have an assessment's description say so if it is not of what made this model."""
    if not isinstance(model, MisticEstimator):
        difference = "it is an svmSet"
    else:
        own = comparable_settings(model.get_params(deep=False), model.fitted_.summary.recipe.kernel)
        if names := [name for name, value in assessment.settings.items() if own[name] != value]:
            difference = f"it differs in {', '.join(names)}"
        elif _resized(model):
            difference = "its panel was set by hand afterwards"
        else:
            return assessment
    caveat = f"These scores are not those of the model in this report: {difference}."
    return replace(assessment, caveat=caveat)


def _quoted(name: str) -> str:
    """Write a setting's Python name as words."""
    return "“" + re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower() + "”"


def _resized(model: Door) -> bool:
    kinds = [getattr(run[0], "kind", "") for run in by_run(finished_history(model)).values()]
    return kinds[-1:] == ["resize"]


def aim_in_words(target: Any) -> str:
    """Say what the counterfactuals had to reach."""
    if target is None:
        return "another prediction"
    if isinstance(target, Mapping):
        [(label, probability)] = target.items()
        return f"a probability of {format_label(label)} of at least {format_value(probability)}"
    return "its own target" if np.ndim(target) else f"the target {format_value(target)}"


def _counterfactuals(limits: Mapping[str, Any]) -> str:
    text = (
        f"A counterfactual is the row found with {aim_in_words(limits['target'])} that makes the "
        "fewest and then the smallest changes, among the training data and within their ranges "
        "widened to round numbers"
    )
    fixed = () if limits["immutable"] is None else limits["immutable"]
    if names := [fixed] if isinstance(fixed, str | int) else list(fixed):
        text += f", leaving {', '.join(map(format_label, names))} unchanged"
    for name, allowed in (limits["bounds"] or {}).items():
        verb = "only allowed" if isinstance(allowed, str) and allowed in DIRECTIONS else "limited"
        text += f", with {format_label(name)} {verb} to {allowed}"
    if limits["max_changes"] is not None:
        text += f", changing at most {count_of(limits['max_changes'], 'feature')}"
    return text + "."
