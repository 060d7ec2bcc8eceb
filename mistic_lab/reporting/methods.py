"""A methods paragraph, written from what the model really did."""

import platform
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from mistic_lab.assessment.result import Assessment
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import comparable_settings
from mistic_lab.events import Event, RunFinished, by_run
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.model.portable import in_words
from mistic_lab.tables.features import Categorical
from mistic_lab.views.labels import count_of, format_label, format_value
from mistic_lab.views.trace.curves import read_curves

_PACKAGES = ("mistic-lab", "scikit-learn", "numpy", "scipy", "pandas", "numba")


def finished_history(model: Any) -> list[Event]:
    """Return the events of the runs that shaped the model: not stopped, failed or assessing."""
    return [
        event
        for run in by_run(model.history_).values()
        if isinstance(end := run[-1], RunFinished) and end.status == "done"
        if getattr(run[0], "kind", "") != "assess"
        for event in run
    ]


def methods_paragraph(
    model: Any,
    attributions: IntegratedGradientsResult,
    assessment: Assessment | None,
    limits: Mapping[str, Any],
) -> str:
    """Describe the fit, the assessment, the explanations and the software."""
    fitting = _estimator(model) if isinstance(model, MisticEstimator) else _svm_set(model)
    regression = not model.predictor_.task.has_classes
    start = "the training medians" if regression else "each row's nearest point on the boundary"
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    sentences = [
        *fitting,
        "" if assessment is None else assessment.description,
        f"Attributions are integrated gradients of the {attributions.description}, from {start}.",
        _counterfactuals(limits),
        f"This report was made with {packages} and Python {platform.python_version()}.",
    ]
    return " ".join(filter(None, sentences))


def _estimator(model: Any) -> Iterator[str]:
    recipe, predictor = model.recipe_, model.predictor_
    yield _opening(model, recipe["rows"], recipe["features"], recipe["groups"])
    yield (
        "Numbers were scaled, and gaps filled with the median, using the training rows alone."
        + " Categories were one-hot encoded, with the commonest filling gaps."
        * any(isinstance(feature, Categorical) for feature in predictor.space.features)
    )
    if ignored := model.ignored_features_:
        yield f"It left out {count_of(len(ignored), 'column')} as unfit to be features."
    ranker = _quoted(recipe["ranker"])
    refined = ", and was then refined by simulated annealing" * recipe["refined"]
    if recipe["search"] != "none":
        yield (
            f"The panel came from a {recipe['search']} search that ranked features by {ranker}, "
            f"with the size rule {_quoted(recipe['size_rule'])}{refined}."
        )
        if recipe["per_fold"]:
            yield "Each size was scored by repeating the search within every split's training rows."
    elif refined or len(predictor.panel) < recipe["features"]:
        yield f"The panel came from a single ranking of the features by {ranker}{refined}."
    else:
        yield "No features were selected."
    if _resized(model):
        yield "Its size was then set by hand."
    yield (
        f"Tuning compared {count_of(recipe['candidates'], 'parameter setting')} on "
        f"{count_of(recipe['splits'], 'validation split')}, "
        f"by the score {_quoted(recipe['scoring'])}."
    )
    if 2 * recipe["rows_per_split"] < recipe["rows"]:
        yield f"Each split trained on at most {count_of(recipe['rows_per_split'], 'row')}."
    if recipe["synthetic_outliers"]:
        yield "No outliers were known, so validation used synthetic ones."
    elif predictor.task.one_class:
        yield "The known outliers among the rows were used to validate, and never to train."
    weights = {name: recipe[name] for name in ("class_weight", "nu") if recipe.get(name)}
    yield _closing(model, model.best_params_ | weights)
    if len(predictor.machines) > 1:
        yield "Each class was set against the rest, on the same panel."


def with_caveat(assessment: Assessment, model: Any) -> Assessment:
    """Have an assessment's description say so if it is not of what made this model."""
    if not isinstance(model, MisticEstimator):
        difference = "it is an svmSet"
    else:
        own = comparable_settings(model.get_params(deep=False), model.recipe_["kernel"])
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


def _svm_set(model: Any) -> Iterator[str]:
    summary = model.fitted_.summary
    yield _opening(model, summary.recipe.rows, summary.recipe.features, None)
    searches = [curve.title.lower() for curve in read_curves(finished_history(model))]
    scorer = getattr(model.score_method, "__self__", model.score_method)
    yield (
        f"An ensemble of {count_of(summary.recipe.splits, 'member')}, one for each validation "
        f"split, was tuned on the values as given, by the score “{in_words(scorer)}”."
    )
    yield f"Searches run: {', then '.join(searches)}." if searches else "No features were selected."
    if _resized(model):
        yield "The panel's size was then set by hand."
    yield _closing(model, summary.parameters)


def _opening(model: Any, rows: int, features: int, groups: int | None) -> str:
    predictor = model.predictor_
    grouped = "" if groups is None else f" in {count_of(groups, 'group')}, which no split parted,"
    return (
        f"A {predictor.task.machine_name} with the {predictor.machines[0].kernel.name} kernel was "
        f"built by the MISTIC method from {count_of(rows, 'row')}{grouped} and "
        f"{count_of(features, 'feature')}."
    )


def _resized(model: Any) -> bool:
    kinds = [getattr(run[0], "kind", "") for run in by_run(finished_history(model)).values()]
    return kinds[-1:] == ["resize"]


def _closing(model: Any, parameters: Mapping[str, Any]) -> str:
    predictor = model.predictor_
    values = ", ".join(f"{name} = {format_value(value)}" for name, value in parameters.items())
    calibrated = " Its probabilities are a sigmoid fitted to out-of-fold decision values."
    return (
        f"The final model uses {count_of(len(predictor.panel), 'feature')}"
        f"{f' ({values})' * bool(values)}.{calibrated * predictor.has_probability}"
    )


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
        f"A counterfactual is the nearest row found with {aim_in_words(limits['target'])}, within "
        "the training ranges widened to round numbers"
    )
    fixed = limits["immutable"]
    if (
        names := [fixed]
        if isinstance(fixed, str | int)
        else list(fixed if fixed is not None else ())
    ):
        text += f", leaving {', '.join(map(format_label, names))} unchanged"
    for name, allowed in (limits["bounds"] or {}).items():
        text += f", with {format_label(name)} limited to {allowed}"
    if limits["max_changes"] is not None:
        text += f", changing at most {count_of(limits['max_changes'], 'feature')}"
    return text + "."
