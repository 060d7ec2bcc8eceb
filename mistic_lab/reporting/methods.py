"""The methods in plain words, written from what the model really did."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from mistic_lab.assessment.provenance import changed_by_hand
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.interface import MisticModel
from mistic_lab.model.fitted import Fitted, Recipe
from mistic_lab.reporting import evaluation
from mistic_lab.reporting.explanations import about_explanations
from mistic_lab.reporting.preparation import about_preparation
from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.topic import Topic
from mistic_lab.views.labels import format_label, format_number, format_value, joined
from mistic_lab.views.trace.curves import read_curves, shaping_events
from mistic_lab.wording import count_of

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
        "Preparation": about_preparation(topic),
        "Selection": _selection(model),
        "Model": _model(topic),
        "Updating": _updating(fitted),
        **evaluation.stages(scores),
        "Explanations": about_explanations(topic.predictor, shares, limits),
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


def _selection(model: MisticModel) -> Iterator[str]:
    recipe, size = model.fitted_.summary.recipe, len(model.predictor_.panel)
    ranker = _words(recipe.ranker)
    paths = {name: text.format(ranker) for name, text in _PATHS.items()}
    if not recipe.search and (curves := read_curves(shaping_events(model.history_))):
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


def _words(name: str) -> str:
    """Write a setting's Python name as words."""
    return _WORDS.get(name, "“" + re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower() + "”")
