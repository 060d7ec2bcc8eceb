"""The performance view as a still picture."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from mistic_lab.assessment.result import Assessment
from mistic_lab.plots.assessment import (
    calibration_plot,
    decision_curve_plot,
    residual_plot,
    roc_plot,
)
from mistic_lab.plots.kaplan_meier import kaplan_meier_plot
from mistic_lab.plots.style import plain
from mistic_lab.views.labels import format_percent, shorten
from mistic_lab.views.performance import focus_classes, in_cell
from mistic_lab.views.small_chart import Json


def performance_figure(
    result: Assessment, scene: Json, focus: int, threshold: float | None, private: bool
) -> Figure:
    """Draw a scene of `mistic_lab.views.performance`, with the slider at ``threshold``."""
    figure = Figure(figsize=(9.6, 3.3 if scene["charts"] else 4.2), layout="constrained")
    figure.suptitle(scene["title"], x=0.01, ha="left", size="medium", weight="bold")
    if scene["prognosis"]:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        kaplan_meier_plot(result, left, threshold=threshold, private=private)
        _draw_or_hide(calibration_plot, result, right)
    elif scene["charts"]:
        scores = zip(scene["metrics"][1:], scene["scores"][0]["values"][1:], strict=True)
        errors = "; ".join(f"{name} {text}" for name, text in scores)
        residual_plot(result, figure.add_subplot()).set_title(errors, size="small")
    else:
        _draw_classes(figure, result, scene["cuts"][focus], focus_classes(result)[focus], threshold)
    return figure


def _draw_or_hide(draw: Callable[[Assessment, Axes], Axes], result: Assessment, ax: Axes) -> None:
    try:
        draw(result, ax)
    except ValueError:  # Each plot says when it does not apply.
        ax.set_axis_off()


def _draw_classes(
    figure: Figure, result: Assessment, cut: Json, place: int, threshold: float | None
) -> None:
    grid = figure.add_gridspec(2, 3, height_ratios=(3.3, 1))
    axes = [figure.add_subplot(grid[0, column]) for column in range(3)]
    for ax, draw in zip(axes, (roc_plot, calibration_plot, decision_curve_plot), strict=True):
        _draw_or_hide(draw, result, ax)
    level = cut["levels"][cut["start"]] if threshold is None else threshold
    for ax in axes[1:]:
        if ax.axison and (cut["thresholded"] or threshold is not None):
            ax.axvline(level, color="black", linewidth=0.8)
    below = figure.add_subplot(grid[1, :], xticks=[], yticks=[], frame_on=False)
    cells = [list(map(plain, line)) for line in _counts(result, cut, place, threshold)]
    table = below.table(cells, cellLoc="center", edges="horizontal", bbox=Bbox.unit())
    table.auto_set_font_size(False)
    for cell in table.get_children():
        cell.set(edgecolor="0.8")


def _counts(result: Assessment, cut: Json, place: int, level: float | None) -> list[list[str]]:
    """Return the confusion table at the slider, with the share of each class called right."""
    held, names = result.held_out, [shorten(cut[key], 20) for key in ("name", "other")]
    rule = "As assessed" if level is None else f"From {cut['texts'][cut['levels'].index(level)]}"
    lines = [[rule, *(f"Called {name}" for name in names), cut["bases"][0].capitalize()]]
    for k, cells in enumerate([("hits", "misses"), ("alarms", "cleared")]):
        members = [in_cell(held, place, level, cell) for cell in cells]
        shares = [float(held.shares(place) @ own) for own in members]
        share = format_percent(shares[k] / sum(shares)) if any(shares) else "undefined"
        rate = f"{shorten(cut['rates'][k], 24)} {share}"
        lines.append([f"Is {names[k]}", *(f"{own.sum():,}" for own in members), rate])
    return lines
