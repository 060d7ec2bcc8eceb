"""The selection curve."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mistic_lab.events import Event
from mistic_lab.plots.chart import draw_chart, legend_handles
from mistic_lab.plots.style import axes_or_new, plain, tidy
from mistic_lab.views.palette import GREY, VERMILION
from mistic_lab.views.trace.curves import Curve, read_curves
from mistic_lab.views.trace.drawing import comparable, held_caption, trace_chart


def selection_curve(
    history: Iterable[Event],
    metric: str = "score",
    ax: Axes | None = None,
    *,
    run: int | None = None,
    overlay: bool = False,
) -> Axes:
    """Plot a search's selection score against the panel's size.

    Parameters
    ----------
    history : iterable of Event
        A model's ``history_``.
    metric : str
        ``"score"``, or one of the scorer's metrics.
    ax : Axes, optional
    run : int, optional
        Which of the log's searches and assessments to plot, from 0; negative counts from the
        end. The default is the latest greedy search, or else the latest run.
    overlay : bool
        Whether to add the log's other runs of the same kind.

    Examples
    --------
    >>> from mistic_lab.events import StepCompleted
    >>> from mistic_lab.plots.style import detached_axes
    >>> steps = [StepCompleted(step=n, num_features=3 - n, score=0.9, scores=()) for n in range(3)]
    >>> selection_curve(steps, ax=detached_axes()).get_ylabel()
    'Selection score'
    """
    curves = read_curves(history)
    if not curves:
        raise ValueError("This history holds no search; fit the model or run a selection first.")
    if run is None:
        focus = ([curve for curve in curves if curve.family == "greedy"] or curves)[-1]
    elif -len(curves) <= run < len(curves):
        focus = curves[run]
    else:
        raise ValueError(f"run must be from {-len(curves)} to {len(curves) - 1}, not {run}.")
    if metric not in focus.metrics:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {focus.metrics}.")
    return draw_curve(focus, metric, comparable(curves, focus) if overlay else {}, axes_or_new(ax))


def draw_curve(focus: Curve, metric: str, overlay: Mapping[str, Curve], ax: Axes) -> Axes:
    """Draw a curve with its choices, and an annealed search's temperature."""
    chart = trace_chart(focus, metric, overlay)
    handles = legend_handles(chart)
    draw_chart(replace(chart, guides=()), ax)
    if focus.held:
        ax.axvline(focus.held.num_features, color=VERMILION, linewidth=1)
        handles.append(Line2D([], [], color=VERMILION, linewidth=1, label=held_caption(focus)))
    if focus.family == "annealed":
        side = ax.twinx()
        handles += side.plot(focus.x, focus.track("temperature"), ":", c=GREY, label="Temperature")
        side.set(ylabel="Temperature", ylim=(0, None))
        side.spines["top"].set_visible(False)
    ax.legend(
        handles=handles,
        frameon=False,
        fontsize="small",
        ncols=2 if len(overlay) > 1 else 3 if len(handles) > 4 else 4,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        columnspacing=1.2,
    )
    return ax


def performance_line(sizes: Sequence[int], values: Sequence[float], metric: str) -> None:
    """Add a line to pyplot's current axes."""
    from matplotlib import pyplot

    ax = tidy(pyplot.gca())
    ax.plot(sizes, values, marker="o", markersize=3.5)
    label = "Selection score" if metric == "score" else f"Selection {plain(metric)}"
    ax.set(xlabel="Features in the panel", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
