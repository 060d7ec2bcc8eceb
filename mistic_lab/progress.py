"""A progress bar for scripts."""

from typing import Any

from mistic_lab.events import (
    Event,
    FoldCompleted,
    MoveProposed,
    Progress,
    RunFinished,
    RunStarted,
    StepCompleted,
)


class ProgressBar:
    """A subscriber that shows each run as a tqdm bar, with the latest panel's size and score.

    Parameters
    ----------
    **options
        Passed to `tqdm.auto.tqdm`, such as ``file`` or ``leave``.

    Examples
    --------
    >>> from mistic_lab import MisticClassifier, ProgressBar
    >>> handle = MisticClassifier().subscribe(ProgressBar(leave=False))
    """

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._bar: Any = None
        self._stage = ""

    def __call__(self, event: Event) -> None:
        if self._bar is None:
            # Imported late: in a notebook it loads ipywidgets.
            from tqdm.auto import tqdm

            kind = event.kind if isinstance(event, RunStarted) else None
            self._bar, self._stage = tqdm(**{"desc": kind, "unit": "step"} | self._options), ""
        if isinstance(event, Progress):
            self._advance(event)
        elif isinstance(event, StepCompleted | MoveProposed | FoldCompleted):
            name = (
                f"held-out {event.metric}"
                if isinstance(event, FoldCompleted)
                else "selection score"
            )
            note = f"panel of {event.num_features}, {name} {event.score:.3f}"
            self._bar.set_postfix_str(note, refresh=False)
        elif isinstance(event, RunFinished):
            if event.status != "done":
                self._bar.set_postfix_str(event.status, refresh=False)
            self._bar.close()
            self._bar = None

    def _advance(self, event: Progress) -> None:
        if event.stage != self._stage:
            if self._stage:
                self._bar.reset(event.total)
            self._stage = event.stage
            self._bar.set_description(self._options.get("desc", event.stage), refresh=False)
        self._bar.total = event.total
        self._bar.update(event.done - self._bar.n)
