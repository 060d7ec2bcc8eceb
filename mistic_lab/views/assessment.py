"""An assessment's curves: one for the positive class, or one for each of several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment.curves import mean_roc, net_benefits
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks import task_named
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.views.labels import format_fixed, format_number, shorten, shorten_all
from mistic_lab.views.small_chart import Json, axis, guide, line

_ROWS_PER_BIN, _MOST_BINS = 15, 10
_CLOSEST_BINS = 0.03
# Equal rows' probabilities can differ by rounding error, and must still share a bin.
_TIED_DIGITS = 9
# Past this, one false alarm outweighs twenty finds, and a decision curve is noise.
LAST_SANE_THRESHOLD = 0.95
UNIT = (0, 1)


@dataclass(frozen=True, eq=False)
class ClassCurve:
    label: str
    x: FloatArray
    y: FloatArray


def roc_curves(assessment: Assessment, points: int | None = None) -> list[ClassCurve]:
    """Return the ROC curves, read at ``points`` even steps if that is given."""
    curves = []
    for name, held, place in _shown(assessment, "ROC curve"):
        x, y = mean_roc(held.as_classes(), place)
        name = f"{name}, AUC {np.trapezoid(y, x):.3f}"
        if points is not None:
            x, y = at_even_steps(x, y, points)
        curves.append(ClassCurve(name, x, y))
    return curves


def at_even_steps(x: FloatArray, y: FloatArray, points: int) -> tuple[FloatArray, FloatArray]:
    """Read a ROC curve at so many even steps. It still starts from the origin."""
    steps = np.linspace(0, 1, points)
    return np.append(0, steps), np.append(0, np.interp(steps, x, y))


def precision_recall_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return precision against recall, over all folds together. Each starts at its prevalence."""
    curves = []
    for name, entries, place in _shown(assessment, "precision-recall curve"):
        held = entries.as_classes()
        shares = held.shares(place)
        truth, scores = held.observed[shares > 0] == place, held.scores[shares > 0, place]
        precision, recall, _ = precision_recall_curve(
            truth, scores, sample_weight=shares[shares > 0]
        )
        name = f"{name}, AP {-np.diff(recall) @ precision[:-1]:.3f}"
        curves.append(ClassCurve(name, recall, precision))
    return curves


def calibration_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return each class's frequency against its probability."""
    if not assessment.held_out.probabilities.size:
        raise ValueError(f"A {assessment.task} model has no probabilities to calibrate.")
    return [
        ClassCurve(name, *reliability(held, place))
        for name, held, place in _shown(assessment, "calibration curve")
        if held.probabilities.size
    ]


def reliability(held: HeldOut, place: int) -> tuple[FloatArray, FloatArray]:
    """Return a class's mean probability and its frequency, in bins with equally many rows.

    Ties are never parted, and bins that would be drawn on top of each other are joined.
    """
    said = held.probabilities[:, place].round(_TIED_DIGITS)
    bins = int(np.clip(len(held.as_classes().rows) // _ROWS_PER_BIN, 2, _MOST_BINS))
    edges = np.quantile(said, np.arange(1, bins) / bins)
    own = np.unique(np.searchsorted(edges, said), return_inverse=True)[1]
    while True:
        rows = np.bincount(own, held.weights)
        means = np.bincount(own, said * held.weights) / rows
        if not (gaps := np.diff(means)).size or gaps.min() > _CLOSEST_BINS * means[-1]:
            return means, held.frequencies(place, own)
        own -= own > gaps.argmin()


def benefit_range(benefits: pd.DataFrame) -> tuple[float, float]:
    """Return a decision curve's axis. Far below treating nobody, the details do not matter."""
    top = max(float(benefits.to_numpy().max()), 0.01)
    return -0.15 * top, 1.05 * top


def calibration_lines(models: Sequence[HeldOut], place: int) -> list[Json]:
    """Return a small chart's diagonal, and a line for each model that has probabilities."""
    return [guide(UNIT, UNIT)] + [
        line(*reliability(held, place), number, "dotted")
        for number, held in enumerate(models)
        if held.probabilities.size
    ]


def benefit_lines(
    models: Sequence[HeldOut], place: int, levels: FloatArray, prevalence: float | None = None
) -> tuple[Json, list[Json]]:
    """Return a decision chart's upright axis, and its guides with a line for each such model."""
    benefits = net_benefits(dict(enumerate(models)), place, levels, prevalence).round(5)
    lines = [guide(levels, benefits["treat all"], "Treat all"), guide(UNIT, (0, 0), "Treat none")]
    lines += [line(levels, benefits[k], k) for k in range(len(models)) if k in benefits]
    return axis("Net benefit", benefit_range(benefits)), lines


def score_texts(table: pd.DataFrame, metric: str, signed: bool = False) -> tuple[str, str]:
    """Write a metric, and its interval. Losses are shown as positive."""
    values = table.loc[metric, ["estimate", "low", "high"]].to_numpy(float)
    value, *ends = -values if metric.startswith("neg_") else values
    if np.isnan(value):
        return "undefined", ""
    size = max(abs(each) for each in [0, *values[np.isfinite(values)]])
    plain = size < 1e3 and not 0 < size < 0.01
    middle, low, high = (
        format_fixed(each, 3 if abs(value) < 10 else 1, signed=signed)
        if plain and np.isfinite(each)
        else format_number(each, signed=signed)
        for each in (value, *sorted(ends))
    )
    return middle, "" if np.isnan(ends).any() else bracket(low, high)


def score_text(table: pd.DataFrame, metric: str, signed: bool = False) -> str:
    """Write a metric with its interval, as one text."""
    return " ".join(score_texts(table, metric, signed)).strip()


def bracket(low: str, high: str) -> str:
    """Write a range, so that no comma within a number is taken for the one between them.

    >>> bracket("1", "2"), bracket("900", "1,200")
    ('[1, 2]', '[900 to 1,200]')
    """
    return f"[{low} to {high}]" if "," in low + high else f"[{low}, {high}]"


def models_of(assessment: Assessment) -> dict[str, HeldOut]:
    """Return the predictions of the model and of each compared one, under a short name."""
    names = shorten_all(["Model", *assessment.rivals], 22)
    return dict(zip(names, [assessment.held_out, *assessment.rivals.values()], strict=True))


def class_name(assessment: Assessment, place: int) -> str:
    return shorten(task_named(assessment.task).class_name((assessment.classes or ())[place]), 20)


def _shown(assessment: Assessment, figure: str) -> list[tuple[str, HeldOut, int]]:
    """List the curves: each model's for one of two classes, or the model's for each of more."""
    if "roc" not in assessment.curves:
        raise ValueError(f"A regression has no {figure}; plot its residuals instead.")
    held = assessment.held_out.as_classes()
    if len(present := np.unique(held.observed).tolist()) < 2:
        kind = assessment.by_horizon
        raise ValueError(f"These rows are all of one class{kind}, so they have no {figure}.")
    if len(held.classes) > 2:
        return [(class_name(assessment, k), held, k) for k in present]
    place = 1 if assessment.positive_place is None else assessment.positive_place
    models = models_of(assessment)
    if assessment.classes and not assessment.rivals:
        models = {class_name(assessment, place): held}
    return [(name, own, place) for name, own in models.items()]
