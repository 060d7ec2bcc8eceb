"""The survival of an assessment's risk groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mistic_lab.assessment.result import Assessment
from mistic_lab.plots.style import GUIDE, axes_or_new, tidy
from mistic_lab.tasks.survival.proportionality import hazards_warning
from mistic_lab.views import prognosis
from mistic_lab.views.chart import BAND_OPACITY

# In points below the axis: the heading of the numbers at risk, and each line after it.
_BELOW_AXIS, _LINE = 44, 13
_MOST_TICKS, _MOST_STEPS = 300, 2000


def kaplan_meier_plot(
    assessment: Assessment,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    private: bool = False,
) -> Axes:
    """Draw each risk group's survival with its interval, the numbers at risk and the hazard ratio.

    ``threshold`` is as for `Assessment.risk_groups`. ``private`` reads the curves at even times,
    instead of at every row's, and leaves out the ticks that mark censored rows.
    """
    groups = assessment.risk_groups(threshold)
    held, ax = groups.held_out, tidy(axes_or_new(ax, 6.4, 4.6))
    times, across = prognosis.curve_times(held, _MOST_STEPS, private), prognosis.time_axis(held)
    censored = ~held.observed["event"] & (held.observed["time"] <= times[-1])
    for k, (curve, low, high) in enumerate(groups.curves(times).transpose(1, 0, 2)):
        colour = prognosis.GROUP_COLOURS[k]
        ax.fill_between(times, low, high, step="post", color=colour, alpha=BAND_OPACITY, lw=0)
        ax.step(times, curve, where="post", color=colour, label=prognosis.GROUP_NAMES[k])
        if not private and censored.sum() <= _MOST_TICKS:
            lost = held.observed["time"][censored & groups.members[k]]
            heights = curve[np.searchsorted(times, lost, side="right") - 1]
            ax.plot(lost, heights, "|", color=colour, markersize=5, markeredgewidth=0.8)
    ax.axvline(held.horizon, linestyle="--", **GUIDE)
    ticks, names = zip(*across["ticks"], strict=True)
    ax.set_xticks(ticks, names)
    ax.set(xlabel="Time", ylabel=prognosis.SURVIVAL, ylim=(0, 1.02))
    ax.set_xlim(-0.04 * across["high"], 1.02 * across["high"])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="best", frameon=False, fontsize="small")

    cut_off = f"{100 * (held.threshold if threshold is None else threshold):.3g}%"
    if threshold is None and np.ptp(held.thresholds):  # Each fold set its own.
        cut_off = f"about {100 * held.threshold:.2g}%"
    meaning = f"High risk: the predicted chance of the event\n{held.by_horizon.strip()} exceeds"
    title = f"Hazard ratio {prognosis.hazard_ratio_text(groups)}"
    if hazards_warning(assessment.proportional_hazards):
        title += ", which changes with time"
    ax.set_title(f"{title}\n{meaning} {cut_off}", loc="left", fontsize="medium")
    _numbers_at_risk(ax, ticks, groups.at_risk(ticks).to_numpy().T.tolist())
    return ax


def _numbers_at_risk(ax: Axes, ticks: tuple[float, ...], counts: list[list[int]]) -> None:
    def write(text: str, at: float | None, row: int, colour: str) -> None:
        """Write under a time, or else to the left of the axes."""
        ax.annotate(
            text,
            (at or 0, 0),
            (-6 if at is None else 0, -_BELOW_AXIS - row * _LINE),
            xycoords="axes fraction" if at is None else ax.get_xaxis_transform(),
            textcoords="offset points",
            ha="right" if at is None else "center",
            color=colour,
            fontsize="small",
        )

    write("At risk", None, 0, "black")
    for k, own in enumerate(counts):
        write(prognosis.GROUP_NAMES[k], None, k + 1, prognosis.GROUP_COLOURS[k])
        for at, count in zip(ticks, own, strict=True):
            write(f"{count:,}", at, k + 1, prognosis.GROUP_COLOURS[k])
