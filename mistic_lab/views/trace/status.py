"""Where a model's latest run stands, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import isfinite

from mistic_lab.events import (
    Event,
    Progress,
    RunFinished,
    RunStarted,
)
from mistic_lab.views.labels import (
    format_number,
)
from mistic_lab.views.trace.curves import Curve, run_title

_ENDINGS = {"done": "took", "stopped": "was stopped after", "failed": "failed after"}
# These are over at once, so their time says nothing.
_EDITS = {"resize": "Panel changed", "threshold": "Threshold changed"}


@dataclass(frozen=True)
class Status:
    """Where the latest run stands: idle, running, done, stopped or failed."""

    state: str = "idle"
    text: str = ""
    fraction: float | None = None
    failure: str = ""


def run_status(history: Sequence[Event]) -> Status:
    """Describe the last run in a log."""
    progress = None
    for event in reversed(history):
        if isinstance(event, Progress):
            progress = progress or event
        elif isinstance(event, RunStarted):
            title = run_title(event.kind)
            break
    else:
        return Status()
    if isinstance(last := history[-1], RunFinished):
        text = f"{title} {_ENDINGS[last.status]} {_duration(last.elapsed)}"
        if last.status == "done":
            text = _EDITS.get(event.kind, text)
        return Status(last.status, text, failure=last.message if last.status == "failed" else "")
    if progress is None or not progress.total:
        return Status("running", f"{title}…")
    text = f"{progress.stage.capitalize() or title}: {progress.done:,} of {progress.total:,}"
    if isfinite(progress.seconds_left):
        text += f", about {_duration(max(1, round(progress.seconds_left)))} left"
    return Status("running", text, progress.done / progress.total)


def shown_status(
    histories: Sequence[Sequence[Event]], focus: Curve | None, following: bool
) -> Status:
    """Describe the run of the curve in front, unless a later one is under way or broke off."""
    latest = run_status(histories[-1])
    if focus is None or latest.state == "running" or (following and latest.state != "done"):
        return latest
    own = run_status([event for event in chain(*histories) if event.run_id == focus.run_id])
    return replace(own, text=own.text.replace(f"{focus.title} took", "Took"))


def _duration(seconds: float) -> str:
    return f"{format_number(seconds, 2)} s" if seconds < 90 else f"{seconds / 60:.0f} min"
