"""The score against the number of rows."""

from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from mistic_lab.assessment.learning import LearningCurve
from mistic_lab.plots.style import axes_or_new, tidy
from mistic_lab.views import palette
from mistic_lab.views.chart import BAND_OPACITY
from mistic_lab.views.labels import metric_name
from mistic_lab.views.learning import stretches


def learning_curve_plot(curve: LearningCurve, ax: Axes | None = None) -> Axes:
    """Draw the measured scores and, dashed, their projection. Each has its interval as a band."""
    ax = tidy(axes_or_new(ax, 5.6, 3.6))
    looks = [("Measured", "o-", palette.BLUE), ("Projected", "--", palette.VERMILION)]
    for part, (label, style, colour) in zip(stretches(curve), looks, strict=True):
        if len(part):
            rows = part.index
            ax.fill_between(rows, part["low"], part["high"], color=colour, alpha=BAND_OPACITY, lw=0)
            ax.plot(rows, part["estimate"], style, color=colour, markersize=4, label=label)
    score = f"Nested {metric_name(curve.metric)}, with {100 * curve.confidence:g}% interval"
    ax.set(xlabel="Rows in the study", ylabel=score)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
    return ax
