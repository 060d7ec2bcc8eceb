"""Watching a selection."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import traitlets
from matplotlib.figure import Figure

from mistic_lab.doors import Door
from mistic_lab.events import Event, RunFinished, StepCompleted
from mistic_lab.plots.selection import draw_curve
from mistic_lab.plots.style import detached_axes
from mistic_lab.runs import Observable, Stopped
from mistic_lab.views.chart import Chart
from mistic_lab.views.palette import BLUE
from mistic_lab.views.trace.curves import Curve, Point, curve_names, read_curves
from mistic_lab.views.trace.drawing import comparable, trace_chart
from mistic_lab.views.trace.scene import curve_scene, run_status
from mistic_lab.widgets.background import Job, Throttle, default_actions
from mistic_lab.widgets.base import Widget, checked_position
from mistic_lab.widgets.chart import LiveChart

Source = Observable | Iterable[Event]


class SelectionTrace(Widget):
    """A model's searches and assessments, drawn as they run.

    Parameters
    ----------
    model : estimator, svmSet or iterable of Event
        What to follow. Finished runs are replayed from its ``history_``.
    X, y, groups : optional
        With these an estimator gets buttons that fit and assess it in the background.
    parameter_grid : list of paramSet, optional
        With this an `svmSet` gets buttons for its greedy searches. An unfitted one that is given
        ``X`` instead tries C from 0.25 to 16 with the kernel's defaults.
    actions : mapping of str to callable, optional
        Buttons of your own instead: each label's function runs in the background.
    compare : iterable of models or histories
        Others whose runs are drawn over this one's.
    **traits
        Starting values for the attributes below.

    Attributes
    ----------
    metric : str
        ``"score"``, or one of the scorer's metrics.
    run : int or None
        The position of the curve in front, oldest first. None follows the latest.
    overlay : bool
        Whether other runs of the same kind are drawn too.
    selected_step : int or None
        The position of the clicked point in that curve; `step` is its event.
    selected_feature : str or None
        The highlighted row of the membership map.
    status : str
        Of the model's last run: idle, running, done, stopped or failed. Read-only.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(random_state=0)
    >>> trace = SelectionTrace(model)
    >>> trace.start(model.fit, X, y)
    >>> trace.wait() is model
    True
    >>> trace.selected_step = -2
    >>> trace.adopt()
    >>> len(model.selected_features_) == trace.step.num_features
    True
    >>> trace.close()
    """

    front_end = "trace"
    metric = traitlets.Unicode("score").tag(drawn=True)
    run = traitlets.CInt(None, allow_none=True).tag(drawn=True)
    overlay = traitlets.Bool().tag(drawn=True)
    selected_step = traitlets.CInt(None, allow_none=True).tag(drawn=True)
    selected_feature = traitlets.Any(None, allow_none=True).tag(drawn=True)
    status = traitlets.Unicode("idle", read_only=True)

    def __init__(
        self,
        model: Source,
        X: Any = None,
        y: Any = None,
        *,
        groups: Any = None,
        parameter_grid: Any = None,
        actions: Mapping[str, Callable[[], object]] | None = None,
        compare: Iterable[Source] = (),
        **traits: Any,
    ) -> None:
        self._sources = [s if isinstance(s, Observable) else _Replay(s) for s in (*compare, model)]
        self.model = self._sources[-1]
        self._actions = dict(actions or default_actions(self.model, X, y, groups, parameter_grid))
        self._job: Job | None = None
        self._shown = ("", "")
        # The palette's blue is too dim for a thin line on a dark page.
        self._chart = LiveChart({BLUE: "var(--mistic-accent)"})
        self._throttle = Throttle(self._catch_up)
        self.set_trait("status", run_status(self.model.history_).state)
        super().__init__(self._chart.figure, **{"overlay": len(self._sources) > 1} | traits)
        self.on_close(self._throttle.cancel)
        self.on_close(self._stop_job)
        for source in self._sources:
            self.on_close(source.subscribe(self._notice))

    @property
    def step(self) -> Point | None:
        """The event behind the selected point, with its ``panel`` and scores."""
        with self._lock:
            focus = self._focus(self._curves())
            index = self.selected_step
        return None if focus is None or index is None else focus.points[index]

    def adopt(self) -> None:
        """Make the selected step's panel the model's, without a new search."""
        if not isinstance(step := self.step, StepCompleted):
            raise ValueError("Select a step of a greedy search first.")
        if not isinstance(self.model, Door):
            raise ValueError("This trace replays a history, so it has no model to change.")
        self.model.adopt(step)

    def start(self, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
        """Run ``function(*args, **kwargs)``, such as ``model.fit``, in the background."""
        if self.model.busy or self._working:
            raise RuntimeError("This model is busy with another run; wait, or call stop().")
        self.error = ""
        self._job = Job(self.model, partial(function, *args, **kwargs), self._job_ended)
        self.run = None
        self._redraw()

    def stop(self) -> None:
        """End the run. The model stays as it was, and the finished steps can be adopted."""
        self._stop_job()
        self.model.stop()

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the last background run, and return its result or raise its error."""
        if self._job is None:
            raise RuntimeError("Nothing has been started from this trace.")
        try:
            return self._job.future.result(timeout)
        except KeyboardInterrupt:
            self.stop()
            raise
        finally:
            self._redraw()

    def figure(self) -> Figure:
        ax = detached_axes(6.4, 3.2)
        curves = self._curves()
        if (focus := self._focus(curves)) is None:
            ax.text(0.5, 0.5, "No search had run when this picture was taken.", ha="center")
            ax.set_axis_off()
        else:
            draw_curve(focus, self._metric_of(focus), self._overlaid(curves, focus), ax)
        return ax.get_figure(root=True)  # type: ignore[return-value]

    @property
    def _working(self) -> bool:
        return self._job is not None and self._job.running

    def _stop_job(self) -> None:
        if self._job is not None:
            self._job.stop()

    def _curves(self) -> list[Curve]:
        return read_curves(chain.from_iterable(source.history_ for source in self._sources))

    def _focus(self, curves: list[Curve]) -> Curve | None:
        """Return the curve in front. A step selected on another one means nothing here."""
        if not curves:
            return None
        focus = curves[-1 if self.run is None else self.run]
        if self._shown != (shown := (focus.run_id, focus.family)):
            self._shown = shown
            self.selected_step = None
        return focus

    def _metric_of(self, focus: Curve) -> str:
        return self.metric if self.metric in focus.metrics else "score"

    def _overlaid(self, curves: list[Curve], focus: Curve) -> dict[str, Curve]:
        return comparable(curves, focus) if self.overlay else {}

    @traitlets.validate("metric")
    def _check_metric(self, proposal: Any) -> Any:
        known = dict.fromkeys(name for curve in self._curves() for name in curve.metrics)
        if known and proposal.value not in known:
            raise traitlets.TraitError(f"metric must be one of {list(known)}.")
        return proposal.value

    @traitlets.validate("run", "selected_step")
    def _check_position(self, proposal: Any) -> int | None:
        if proposal.value is None:
            return None
        curves = self._curves()
        focus = self._focus(curves)
        count = len(curves if proposal.trait.name == "run" or focus is None else focus.points)
        return checked_position(proposal.trait.name, proposal.value, count)

    def _notice(self, event: Event) -> None:
        # This runs inside the fit, so it leaves the drawing to another thread.
        finished = isinstance(event, RunFinished)
        if (status := getattr(event, "status", "running")) != self.status:
            self.set_trait("status", status)
        self._throttle.ask(soon=finished)

    def _catch_up(self) -> None:
        try:
            self._redraw()
        except Exception as error:
            self.show_error(error)

    def _job_ended(self, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, Stopped):
            self.show_error(error)
        self._throttle.ask(soon=True)

    def _draw(self) -> dict[str, Any]:
        curves = self._curves()
        focus = self._focus(curves)
        status = run_status(self.model.history_)
        busy = self.model.busy or self._working
        scene = {
            "status": vars(status),
            "busy": busy,
            # A click cannot reach the kernel while a cell runs, so only a job can be stopped.
            "stoppable": self._working,
            "actions": list(self._actions),
            "runs": curve_names(curves),
            "overlay": self.overlay,
            "selected": self.selected_step,
            "curve": None,
        }
        if focus is None:
            return scene | {"chart": self._chart.show(Chart())}
        metric = self._metric_of(focus)
        chart = trace_chart(focus, metric, self._overlaid(curves, focus))
        return scene | {
            "chart": self._chart.show(chart),
            "curve": curve_scene(focus, metric, chart, self.selected_step, self.selected_feature),
            "run": curves.index(focus),
            "comparable": len(comparable(curves, focus)) > 1,
            "adoptable": not busy and self._adoptable(focus),
        }

    def _adoptable(self, focus: Curve) -> bool:
        """A model keeps the steps of its latest greedy search, and of the one that it came from."""
        own = [curve for curve in read_curves(self.model.history_) if curve.family == "greedy"]
        kept = own[-1:] + [curve for curve in own if curve.status == "done"][-1:]
        among = (focus.run_id, focus.family) in [(curve.run_id, curve.family) for curve in kept]
        return among and isinstance(self.model, Door)

    def _on_act(self, label: str) -> None:
        self.start(self._actions[label])

    def _on_run(self, index: int) -> None:
        self.run = None if index == len(self._curves()) - 1 else index

    def _on_stop(self) -> None:
        self.stop()

    def _on_adopt(self) -> None:
        self.adopt()


class _Replay(Observable):
    """A saved history, in the place of a model."""

    def __init__(self, events: object) -> None:
        if not isinstance(events, list | tuple) or not all(isinstance(e, Event) for e in events):
            kind = type(events).__name__
            raise TypeError(f"Expected an estimator, an svmSet or a history_, not {kind}.")
        self._channel.history.extend(events)
