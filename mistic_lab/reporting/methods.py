"""The methods in plain words, written from what the model really did."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np

from mistic_lab.assessment.provenance import changed_by_hand
from mistic_lab.checks import listed
from mistic_lab.events import Event, shaping_runs
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.explain.counterfactual.limits import DIRECTIONS
from mistic_lab.interface import MisticModel
from mistic_lab.model.fitted import Fitted, Recipe
from mistic_lab.model.predictor import Predictor
from mistic_lab.reporting import evaluation
from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.tables.notices import count_of
from mistic_lab.views.labels import format_label, format_number, format_value, joined
from mistic_lab.views.trace.curves import read_curves

_PACKAGES = ("mistic-lab", "scikit-learn", "numpy", "scipy", "pandas", "numba")
# By the name that a recipe gives. Any other, such as a plugin's, is quoted.
_WORDS = {
    "linear+rbf": "the sum of a linear and a Gaussian kernel",
    "rbf": "a Gaussian kernel",
    "soft_margin": "the objective of a soft-margin machine",
    "importance": "the machine's objective",
    "validation": "the validation score",
    "Separation": "three parts AUC to one part binormal AUC",
    "Margin": "how far rows lay on their own side of the boundary",
    "ExplainedShare": "R²",
    "concordance": "Harrell's concordance",
    "WorthItsSize": "the lowest validation error, with a small penalty for each feature and a "
    "lean toward up to twelve features, which is stronger the fewer the rows",
    "best_point": "the best validation score",
    "best": "the best validation score",
    "knee": "the knee of the curve of validation scores",
}
_PATHS = {
    "ridge": "a ridge path, which adds the feature that most lowers a ridge regression's loss",
    "backward": "a backward search, which drops the features that matter least to {}",
    "forward": "a forward search, which adds the features that matter most to {}",
}
_FOR_THE_OTHER_CLASS = {"sensitivity": "specificity", "specificity": "sensitivity"}
_WEIGHTS = {
    "auto": "The classes were weighed equally in training but not in calibration, so "
    "probabilities keep the class shares of the population that the training rows stand for.",
    "balanced": "The classes were weighed equally in training and in calibration, so "
    "probabilities are those of equally common classes.",
    "None": "The classes were not weighted.",
}


def finished_history(model: MisticModel) -> list[Event]:
    """Return the events of the runs that shaped the model: not stopped, failed or assessing."""
    return [event for _, run in shaping_runs(model.history_) for event in run]


def paragraphs(
    topic: Topic,
    scores: Sequence[Scores],
    shares: IntegratedGradientsResult,
    limits: Mapping[str, Any],
) -> dict[str, str]:
    """Describe each stage, by its title."""
    model, fitted = topic.model, topic.model.fitted_
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    stages: dict[str, Iterable[str]] = {
        "Preparation": [*_steps(topic), *_data(fitted)],
        "Selection": _selection(model),
        "Model": _model(topic),
        "Updating": _updating(fitted),
        **evaluation.stages(scores),
        "Explanations": _explanations(topic.predictor, shares, limits),
        "Software": [
            f"This report was made with {packages} and Python {platform.python_version()}."
        ],
    }
    return {
        title: text for title, parts in stages.items() if (text := " ".join(filter(None, parts)))
    }


def settings(recipe: Recipe) -> dict[str, str]:
    """Return the estimator's parameters as they stood at the fit, and the present threshold."""
    moved = {"threshold": repr(recipe.threshold)} if "threshold" in recipe.settings else {}
    return recipe.settings | moved


def aim_in_words(predictor: Predictor, target: Any) -> str:
    """Say what the counterfactuals had to reach."""
    if target is None:
        return "another prediction"
    if isinstance(target, Mapping):
        [(label, probability)] = target.items()
        return f"a probability of {format_label(label)} of at least {format_value(probability)}"
    return predictor.readout.target_in_words(target, format_value)


def _steps(topic: Topic) -> Iterator[str]:
    if topic.steps:
        yield (
            f"Every row first passes through {joined(topic.steps)}. The features and values in "
            "this report are as they leave that pipeline."
        )


def _data(fitted: Fitted) -> Iterator[str]:
    recipe, predictor = fitted.summary.recipe, fitted.predictor
    grouped = (
        f" in {count_of(recipe.groups, 'group')}, which no split parted," if recipe.groups else ""
    )
    yield (
        f"The model was developed on {count_of(recipe.rows, 'row')}{grouped} with "
        f"{count_of(recipe.features, 'candidate feature')}."
    )
    if ignored := fitted.summary.ignored:
        yield f"It left out {count_of(len(ignored), 'other column')}, named under Data."
    if fitted.training is not None and (empty := len(fitted.training.index) - recipe.rows):
        yield f"It skipped {count_of(empty, 'row')} with no values or a weight of 0."
    rows = None if fitted.training is None else fitted.training.rows
    if rows and rows.batches is not None:
        yield f"Selection and training compared rows within {len(set(rows.batches)):,} batches."
    if rows and rows.weights is not None:
        yield "Rows counted by their sampling weights."
    if recipe.scaling == "none":
        yield "The values were used as given."
        return
    features = [predictor.space.features[k] for k in predictor.panel]
    numbers = [each for each in features if isinstance(each, Numeric)]
    if recipe.scaling == "standard":
        yield "Each number was standardised to mean 0 and variance 1."
    else:
        if bent := [each.name for each in numbers if each.knee]:
            which = joined(bent) if len(bent) <= 12 else f"{len(bent)} features"
            yield (
                "Skewed numbers were put on a log-like scale, the inverse hyperbolic sine; in the "
                f"panel, that applied to {which}."
            )
        softened = any(each.softness for each in numbers)
        pulled = ", and far values were pulled in smoothly" if softened else ""
        yield f"Each number was standardised without regard to its extremes{pulled}."
    yield from _gap_filling(numbers)
    if any(isinstance(each, Categorical) for each in features):
        yield "Categories were one-hot encoded, and a missing one was filled with the commonest."
    yield "All of this was learned from the training rows alone."


def _gap_filling(numbers: list[Numeric]) -> Iterator[str]:
    low = [each for each in numbers if each.gaps == "low"]
    if low:
        where = f" in {joined([each.name for each in low])}" if len(low) < len(numbers) else ""
        yield (
            f"A missing number{where} was taken to lie below the detection limit, and filled with "
            "half the least measured value, or with a step below it if that was not positive."
        )
    if len(low) < len(numbers):
        yield f"{'Any other' if low else 'A'} missing number was filled with the median."
    if any(each.gap_share and each.gaps != "low" for each in numbers):
        yield (
            "Where a column's gaps followed the outcome, they were filled for training with random "
            "values of that column, so that being missing predicts nothing."
        )
    if any(each.stand_ins and each.gaps != "low" for each in numbers):
        yield "A value given as below a limit was read as half that limit, or half the least value."


def _selection(model: MisticModel) -> Iterator[str]:
    recipe, size = model.fitted_.summary.recipe, len(model.predictor_.panel)
    ranker = _words(recipe.ranker)
    paths = {name: text.format(ranker) for name, text in _PATHS.items()}
    if not recipe.search and (curves := read_curves(finished_history(model))):
        yield f"Searches run: {', then '.join(curve.title.lower() for curve in curves)}."
    elif recipe.search == "auto":
        yield f"Two searches were run: {paths['ridge']}; and {paths['backward']}."
        yield "The ridge path was preferred unless the other scored clearly better."
        yield f"The panel is from the {recipe.path} path." if recipe.path else ""
    elif recipe.search not in ("", "none"):
        yield f"The panel came from {paths.get(recipe.search, f'the search “{recipe.search}”')}."
    elif recipe.refined or size < recipe.features:
        yield f"The panel came from a single ranking of the features, by their effect on {ranker}."
    else:
        yield "No features were selected: the model uses them all."
    if recipe.keep:
        yield f"Every panel was forced to hold {joined(recipe.keep)}."
    if recipe.settings.get("feature_groups", "None") != "None":
        yield "The features of each listed group joined and left together."
    if recipe.size_rule and recipe.search != "none":
        if recipe.per_fold:
            yield "Each size was scored by repeating the search within every split's training rows."
        bounds = [
            f"at {word} {limit}"
            for word, name in (("least", "min_features"), ("most", "max_features"))
            if (limit := recipe.settings.get(name, "None")) != "None"
        ]
        among = f", among panels of {joined(bounds)} features" if bounds else ""
        yield f"The size was chosen by {_words(recipe.size_rule)}{among}."
    if recipe.search_rows:
        yield f"The search ran on a sample of {count_of(recipe.search_rows, 'row')}."
    if recipe.refined:
        yield "The panel was then refined by simulated annealing."
    if changed_by_hand(model.history_):
        yield "The panel was then set by hand."


def _model(topic: Topic) -> Iterator[str]:
    summary, predictor = topic.model.fitted_.summary, topic.model.predictor_
    recipe, task = summary.recipe, predictor.task
    fixed = {"nu": recipe.machine["nu"]} if "nu" in recipe.machine else {}
    values = ", ".join(f"{k} = {format_value(v)}" for k, v in (fixed | summary.parameters).items())
    yield (
        f"The model is a {task.machine_name} with "
        f"{_WORDS.get(recipe.kernel, f'a {recipe.kernel} kernel')}, built by the MISTIC method on "
        f"{count_of(len(predictor.panel), 'feature')}{f' ({values})' if values else ''}."
    )
    if summary.parameters.get("rounding", recipe.machine.get("rounding")):
        yield "Its hinge loss was rounded, so that its outputs follow the size of an effect."
    yield (
        f"Tuning compared {count_of(recipe.candidates, 'parameter setting')} on "
        f"{count_of(recipe.splits, 'validation split')}, scored by {_words(recipe.scoring)}."
    )
    if recipe.search_rows:
        yield (
            "The parameters were then tuned again on a larger sample, and the model was trained on "
            "all rows by a reduced-set solver with a smoothed loss."
        )
    if 2 * recipe.rows_per_split < recipe.rows and not recipe.search_rows:
        yield f"Each split trained on at most {count_of(recipe.rows_per_split, 'row')}."
    yield from task.method_notes(fixed | summary.parameters, bool(recipe.synthetic_outliers))
    if len(predictor.machines) > 1:
        yield "Each class was set against the rest, on one panel, and the likeliest is predicted."
    if isinstance(weights := recipe.machine.get("class_weight", ""), Mapping):
        each = (f"{format_value(weight)} for {format_label(k)}" for k, weight in weights.items())
        yield f"The class weights were {joined(each)}."
    else:
        yield _WEIGHTS.get(str(weights), "")
    if predictor.has_centres and not predictor.machines[0].kernel.linear:
        centres = count_of(len(predictor.machines[0].coef), "centre")
        yield f"It rests on {centres}, each the mean of five training rows or more."
    if summary.deviation is not None:
        most = format_number(summary.deviation, 2)
        output = "probabilities" if predictor.has_probability else "outputs"
        yield f"It is a compact copy, whose {output} differ from its original's by up to {most}."
    if predictor.has_probability:
        yield "Its probabilities were calibrated on out-of-fold decision values."
    yield boundary_in_words(topic)


def _updating(fitted: Fitted) -> list[str]:
    steps = [each.description for each in fitted.summary.adaptations]
    if not steps:
        return ["The model was not updated on any evaluation rows."]
    return ["The model was then adapted, with its panel and machine kept.", *steps]


def boundary_in_words(topic: Topic) -> str:
    """Say from which probability the report's positive class is called, and how that was chosen."""
    predictor, recipe = topic.spoken, topic.model.fitted_.summary.recipe
    if predictor.threshold is None:
        return ""
    readout, rule = predictor.readout, recipe.threshold
    level = readout.threshold_in_words(predictor.threshold, format_number)
    text = f"The model calls a row {format_label(readout.states[predictor.toward])} {level}"
    recalibrated = any(each.recalibration for each in topic.model.fitted_.summary.adaptations)
    if rule is None and readout.default_rule and not recalibrated:
        return f"{text}, which {readout.default_rule}."
    basis = "the rows that recalibrated it" if recalibrated else "out-of-fold predictions"
    chosen = f"{text}, which was chosen on {basis} to"
    if isinstance(rule, Mapping):
        [(aim, share)] = rule.items()
        if predictor.toward != topic.model.predictor_.toward:
            aim = _FOR_THE_OTHER_CLASS[aim]
        return f"{chosen} reach a {aim} of {100 * share:g}%."
    return f"{chosen} maximise Youden's index." if rule == "youden" else f"{text}."


def _explanations(
    predictor: Predictor, shares: IntegratedGradientsResult, limits: Mapping[str, Any]
) -> Iterator[str]:
    yield (
        f"Attributions are {shares.method_words} of the {shares.description}, against "
        f"{shares.reference_words}."
    )
    yield shares.note
    text = f"A counterfactual is a row with {aim_in_words(predictor, limits['target'])}"
    text += ", found by making the fewest and then the smallest changes"
    text += (
        ", among rows like the training ones"
        if limits["plausible"]
        else ", however unusual the row"
    )
    if names := listed(limits["immutable"]):
        text += f", leaving {joined(names)} unchanged"
    for name, allowed in (limits["bounds"] or {}).items():
        text += f", with {format_label(name)} {_allowed(allowed)}"
    if limits["max_changes"] is not None:
        text += f", changing at most {count_of(limits['max_changes'], 'feature')}"
    yield f"{text}."


def _allowed(allowed: Any) -> str:
    if isinstance(allowed, str):
        return f"allowed only to {allowed}" if allowed in DIRECTIONS else f"limited to {allowed}"
    ends = list(allowed)
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        return f"limited to {joined(ends, 'or')}"
    sides = zip(("at least", "at most"), ends, strict=True)
    known = [
        f"{word} {format_value(end, 6)}"
        for word, end in sides
        if end is not None and np.isfinite(end)
    ]
    return joined(known or ["unbounded"])


def _words(name: str) -> str:
    """Write a setting's Python name as words."""
    return _WORDS.get(name, "“" + re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower() + "”")
