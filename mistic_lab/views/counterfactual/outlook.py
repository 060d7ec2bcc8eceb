"""One row's survival curve, as observed and as the explorer's sliders have it."""

import numpy as np

from mistic_lab.tasks.survival.risks import Risks
from mistic_lab.views.labels import format_time
from mistic_lab.views.prognosis import SURVIVAL
from mistic_lab.views.small_chart import Json, axis, chart, guide, line

# A curve is sent with every move of a slider, so it has no more points than a small chart shows.
_POINTS = 80
# The last events fall among so few rows that each sends the curve far down, so it ends before them.
_LAST_EVENTS = 5


def survival_chart(risks: Risks, observed: float, now: float, target: float | None) -> Json:
    """Chart the curves at two outputs. ``target`` is a risk by the horizon to aim for."""
    end = max(risks.horizon, float(risks.times[-_LAST_EVENTS:][0]))
    times = np.union1d(np.linspace(0, end, _POINTS), risks.horizon)
    before, after = risks.survival(np.array([observed, now]), times).round(4)
    state = int(risks.is_high(np.array(now)))
    at_horizon = after[times == risks.horizon]
    lines = [guide(times, before), line(times, after, state)]
    lines.append(line([risks.horizon], at_horizon, state, "dotted"))
    across = axis(f"Time (horizon {format_time(risks.horizon)})", (0, end))
    drawn = chart("Survival curve", across, axis(SURVIVAL, (0, 1), percent=True), lines, "level")
    return drawn | {"horizon": risks.horizon, "target": None if target is None else 1 - target}
