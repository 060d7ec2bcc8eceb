"""What an assessment found. Every point comes from rows that their model never saw."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mistic_lab.assessment.result import Assessment
from mistic_lab.checks import check_count
from mistic_lab.plots.colours import points
from mistic_lab.plots.layout import Layout
from mistic_lab.plots.style import GUIDE, axes_or_new, list_height, plain, tidy
from mistic_lab.views import assessment as curves
from mistic_lab.views import palette
from mistic_lab.views.labels import format_label, metric_name
from mistic_lab.wording import count_of

_SQUARE = (4.4, 4.2)
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small"}


def roc_plot(assessment: Assessment, ax: Axes | None = None, *, steps: int | None = None) -> Axes:
    """Draw the folds' mean ROC curve; with three or more classes, one for each against the rest.

    ``steps`` reads the curve at that many even points, instead of at every row.
    """
    if steps:
        steps = check_count("steps", steps, 2)
    lines = curves.roc_curves(assessment, steps)
    labels = "False positive rate", f"True positive rate{assessment.by_horizon}"
    ax = _unit_square(lines, ax, *labels, "lower right")
    ax.plot([0, 1], [0, 1], "--", **GUIDE)
    return ax


def precision_recall_plot(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Draw precision against recall. The dashed level is what guessing would reach."""
    lines = curves.precision_recall_curves(assessment)
    labels = "Recall", f"Precision{assessment.by_horizon}"
    ax = _unit_square(lines, ax, *labels, "lower left", drawstyle="steps-post")
    if len(lines) == 1:
        ax.axhline(lines[0].y[0], linestyle="--", **GUIDE)
    return ax


def calibration_plot(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Draw how often a class occurred against its probability. The diagonal is perfect."""
    lines = curves.calibration_curves(assessment)
    labels = f"Predicted probability{assessment.by_horizon}", "Observed frequency"
    ax = _unit_square(lines, ax, *labels, "upper left", marker="o", markersize=4)
    ax.plot([0, 1], [0, 1], "--", **GUIDE)
    return ax


def decision_curve_plot(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Draw the net benefit at each threshold. A useful model lies above both grey lines."""
    table, ax = assessment.decision_curve(), tidy(axes_or_new(ax, *_SQUARE))
    models = curves.models_of(assessment)
    colours = dict(zip(models, palette.category_colours(len(models)), strict=True))
    names = [name for name, held in models.items() if held.probabilities.size]
    drawn = [ax.plot(table.iloc[:, k], color=colours[name])[0] for k, name in enumerate(names)]
    drawn[0].set_zorder(3)
    drawn += [*ax.plot(table["treat all"], "--", **GUIDE), *ax.plot(table["treat none"], **GUIDE)]
    ax.legend(drawn, [*map(plain, names), "Treat all", "Treat none"], loc="best", **_LEGEND)
    ax.set_xlabel(f"Threshold probability{assessment.by_horizon}")
    ax.set(ylabel="Net benefit", xlim=(0, 1))
    ax.set_ylim(curves.benefit_range(table))
    return ax


def residual_plot(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Draw a regression's errors against its predictions."""
    if "residuals" not in assessment.curves:
        raise ValueError(f"A {assessment.task} model has no residuals; plot its ROC curve instead.")
    observed, predicted = assessment.predictions[["observed", "predicted"]].to_numpy().T
    ax = tidy(axes_or_new(ax, 5, 4))
    points(ax, predicted, observed - predicted, {"c": palette.BLUE}, None)
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Predicted", ylabel="Observed − predicted")
    return ax


def stability_plot(assessment: Assessment, ax: Axes | None = None, max_features: int = 20) -> Axes:
    """Draw the share of folds that chose each feature, and that chose it or a stand-in."""
    if assessment.stability is None:
        raise ValueError("A validation refits nothing, so it has no stability; assess has.")
    chosen = assessment.stability.query("selection_frequency > 0")
    shown = chosen.head(check_count("max_features", max_features, 1))
    ax = tidy(axes_or_new(ax, 6, list_height(len(shown))))
    lines, own = np.arange(len(shown)), shown["selection_frequency"]
    ax.barh(lines, own, 0.66, color=palette.BLUE, label="Itself")
    if (extra := shown["with_stand_ins"] - own).any():
        ax.barh(lines, extra, 0.66, own, color=palette.SKY, label="A correlated stand-in")
    chance = chosen["chance_frequency"].max()
    ax.axvline(chance, color=palette.VERMILION, clip_on=False, label="Luckiest by chance")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, **_LEGEND)
    layout = Layout(ax)
    layout.name_ticks("y", list(map(format_label, shown.index)), 0.85 * layout.height)
    cut = f" (top {len(shown)})" if len(shown) < len(chosen) else ""
    ax.set(xlim=(0, 1), xlabel=layout.wrapped(f"Share of folds{cut}"))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return layout.fit()


def permutation_plot(assessment: Assessment, ax: Axes | None = None) -> Axes:
    """Draw the headline score among those that shuffled targets reached."""
    if assessment.p_value is None:
        raise ValueError("This assessment shuffled nothing; call assess with permutations=.")
    scores = assessment.permutation_scores
    ax = tidy(axes_or_new(ax, 5, 3.5))
    label = count_of(len(scores), "shuffle")
    ax.hist(scores[np.isfinite(scores)], "sturges", color=palette.GREY, ec="white", label=label)
    real = assessment.metrics.loc[assessment.metric, "estimate"]
    ax.axvline(real, color=palette.VERMILION, label=f"Real target, p = {assessment.p_value:.2g}")
    ax.set(xlabel=f"Nested {metric_name(assessment.metric)}", ylabel="Shuffles")
    ax.locator_params(axis="y", integer=True)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0, **_LEGEND)
    return ax


def _unit_square(
    lines: list[curves.ClassCurve], ax: Axes | None, x: str, y: str, corner: Any, **look: Any
) -> Axes:
    ax = tidy(axes_or_new(ax, *_SQUARE))
    colours = palette.category_colours(len(lines))
    drawn = [ax.plot(line.x, line.y, color=colours[k], **look)[0] for k, line in enumerate(lines)]
    drawn[0].set_zorder(3)
    ax.legend(drawn, [plain(line.label) for line in lines], loc=corner, **_LEGEND)
    ax.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax
