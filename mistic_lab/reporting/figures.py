"""A report's figures, as SVG files by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mistic_lab import plots
from mistic_lab.assessment.learning import LearningCurve
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.plots.style import detached_axes, list_height, render
from mistic_lab.reporting.scores import Scores
from mistic_lab.reporting.topic import Topic
from mistic_lab.views.trace.curves import read_curves, shaping_events

_PLOTTED_FEATURES, _STABLEST = 15, 12
# A curve with a corner at every row would spell out the assessed rows' labels, in rank order.
_ROC_STEPS = 21
# In inches: narrow enough to be read when a phone shrinks it.
_WIDTH = 6.4
_SQUARE = (3.9, 3.7)
# The inches of a bar chart's legend and axis, and of each bar.
_MARGINS, _BAR = 0.75, 0.24

Drawing = tuple[str, Callable[..., object], tuple[float, float]]


def figures(
    topic: Topic,
    shares: IntegratedGradientsResult,
    scores: Sequence[Scores],
    curve: LearningCurve | None,
) -> dict[str, bytes]:
    sets = [("", _of_model(topic, shares)), *((s.prefix, _of_scores(topic, s)) for s in scores)]
    if curve is not None:
        sets.append(("", iter([("learning_curve", curve.plot, (_WIDTH, 3.6))])))
    files = {}
    for prefix, drawings in sets:
        for name, draw, size in drawings:
            draw(ax=(ax := detached_axes(*size)))
            files[f"{prefix}{name}.svg"] = render(ax, "svg")
    return files


def _of_model(topic: Topic, shares: IntegratedGradientsResult) -> Iterator[Drawing]:
    lines = min(len(shares.feature_names), _PLOTTED_FEATURES)
    yield "heatmap", partial(plots.heatmap, shares), (8, 5.5)
    yield "summary", lambda ax: plots.summary_plot(shares, ax, lines), (_WIDTH, list_height(lines))
    history = shaping_events(topic.model.history_)
    searches = [curve for curve in read_curves(history) if len(curve.points) > 1]
    # An estimator's earlier fits are in its log too, and say nothing of a later one.
    if searches and topic.model.fitted_.summary.recipe.search != "none":
        yield "selection", partial(plots.selection_curve, history), (_WIDTH, 3)


def _of_scores(topic: Topic, scores: Scores) -> Iterator[Drawing]:
    result, keep = scores.result, topic.model.fitted_.summary.recipe.keep
    if (stability := result.stability) is not None:
        chosen = stability[~stability.index.isin(keep)].query("selection_frequency > 0")
        if len(chosen):
            unforced = replace(result, stability=chosen)
            draw = partial(plots.stability_plot, unforced, max_features=_STABLEST)
            yield "stability", draw, (_WIDTH, _MARGINS + _BAR * min(len(chosen), _STABLEST))
    if "residuals" in result.curves and scores.own:
        yield "residuals", partial(plots.residual_plot, result), (_WIDTH, 3.4)
    if "kaplan_meier" in result.curves:
        draw = partial(plots.kaplan_meier_plot, result, private=not scores.own)
        yield "kaplan_meier", draw, (_WIDTH, 4.6)
    if "roc" not in result.curves or len(np.unique(result.held_out.as_classes().observed)) < 2:
        return
    yield "roc", partial(plots.roc_plot, result, steps=None if scores.own else _ROC_STEPS), _SQUARE
    if result.held_out.probabilities.size:
        yield "calibration", partial(plots.calibration_plot, result), _SQUARE
        if result.held_out.case_column(result.positive_place) is not None:
            yield "decision_curve", partial(plots.decision_curve_plot, result), _SQUARE
