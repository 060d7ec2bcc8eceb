"""One row's survival curve, as observed and as the explorer's sliders have it."""

import numpy as np

from mistic_lab.tasks.readout import Readout
from mistic_lab.views.prognosis import SURVIVAL
from mistic_lab.views.small_chart import Json, axis, chart, guide, line

# A curve is sent with every move of a slider, so it has no more points than a small chart shows.
_POINTS = 80


def survival_chart(
    readout: Readout, observed: float, now: float, target: float | None
) -> Json | None:
    """Chart the curves at two outputs, if they have any. ``target`` is a risk to aim for."""
    if (curves := readout.survival_curves(np.array([observed, now]), _POINTS)) is None:
        return None
    times, survival, horizon = curves
    before, after = survival.round(4)
    state = int(readout.votes(np.array([[now]]))[0])
    lines = [guide(times, before), line(times, after, state)]
    lines.append(line([horizon], after[times == horizon], state, "dotted"))
    across = axis(f"Time (horizon {horizon:g})", (0, times[-1]))
    drawn = chart("Survival curve", across, axis(SURVIVAL, (0, 1), percent=True), lines, "level")
    return drawn | {"horizon": horizon, "target": None if target is None else 1 - target}
