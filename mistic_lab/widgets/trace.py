"""Watching a selection."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any

import traitlets
from matplotlib.figure import Figure

from mistic_lab.assessment.provenance import key_of
from mistic_lab.assessment.result import Assessment
from mistic_lab.events import Event, RunFinished, StepCompleted
from mistic_lab.interface import as_ours
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.significance import last_beyond_chance
from mistic_lab.plots.selection import draw_curve
from mistic_lab.plots.style import detached_axes
from mistic_lab.runs import Observable
from mistic_lab.views.chart import Chart
from mistic_lab.views.evidence import group_names
from mistic_lab.views.labels import metric_name
from mistic_lab.views.trace.curves import (
    Curve,
    Point,
    curve_names,
    keeps_steps,
    latest_search,
    measured,
    read_curves,
)
from mistic_lab.views.trace.drawing import comparable, trace_chart
from mistic_lab.views.trace.scene import (
    NOT_ALLOWED,
    assessment_scene,
    curve_scene,
    describe_model_panel,
)
from mistic_lab.views.trace.status import run_status, shown_status
from mistic_lab.widgets.actions import Buttons
from mistic_lab.widgets.background import Job, Runner, Throttle
from mistic_lab.widgets.base import Refusal, Widget, checked_position
from mistic_lab.widgets.chart import LiveChart
from mistic_lab.widgets.fit_arguments import FitArguments

Traced = Observable | Iterable[Event]


class SelectionTrace(Widget):
    """A model's searches and assessments, drawn as they run.

    Parameters
    ----------
    model : estimator, svmSet or iterable of Event
        What to follow. Finished runs are replayed from its ``history_``.
    X, y, groups, batches, sample_weight : optional
        With these an estimator gets buttons that fit and assess it in the background. A fitted
        one keeps its own groups, batches and weights, and asks before it learns from other rows.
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
        The position of the curve in front, oldest first. None follows the latest search.
    overlay : bool
        Whether other runs of the same kind are drawn too.
    selected_step : int or None
        The position of the clicked point in that curve; `step` is its event.
    selected_feature : name or None
        The highlighted row of the membership map.
    assessment : Assessment or None
        The result of the last assessment that ran in the background.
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
    assessment = traitlets.Instance(Assessment, allow_none=True)
    status = traitlets.Unicode("idle", read_only=True)
    _asking = traitlets.Bool().tag(drawn=True)

    def __init__(
        self,
        model: Traced,
        X: Any = None,
        y: Any = None,
        *,
        groups: Any = None,
        batches: Any = None,
        sample_weight: Any = None,
        parameter_grid: Any = None,
        actions: Mapping[str, Callable[[], object]] | None = None,
        compare: Iterable[Traced] = (),
        **traits: Any,
    ) -> None:
        self._sources = [s if isinstance(s, Observable) else _Replay(s) for s in (*compare, model)]
        self.model = self._sources[-1]
        self._ours = as_ours(self.model)  # A replayed history has no model behind it.
        shown = FitArguments(X, y, groups, batches, sample_weight)
        self.buttons = Buttons(self._ours, shown, parameter_grid, actions)
        self._runner = Runner(self._job_ended)
        self._shown = ""
        self._keyed: tuple[object, str] = None, ""
        self._chart = LiveChart()
        self._throttle = Throttle(self._catch_up)
        self.set_trait("status", run_status(self.model.history_).state)
        super().__init__(self._chart.figure, **{"overlay": len(self._sources) > 1} | traits)
        self.on_close(self._throttle.cancel)
        self.on_close(self._runner.close)
        for source in self._sources:
            self.on_close(source.subscribe(self._notice))

    @property
    def busy(self) -> bool:
        """Whether the model, or a call that was started in the background, is at work."""
        return self.model.busy or self._runner.working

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
        if self._ours is None:
            raise ValueError("This trace replays a history, so it has no model to change.")
        if not step.eligible:
            raise Refusal(NOT_ALLOWED)
        self._ours.adopt(step)

    def show_chance(self) -> None:
        """Repeat the search on shuffled targets, in the background, and draw what they score."""
        if (repeat := getattr(self.model, "chance_scores", None)) is None:
            raise ValueError("Only an estimator's search can be repeated on shuffled targets.")
        self.start(repeat)

    def start(self, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
        """Run ``function(*args, **kwargs)``, such as ``model.fit``, in the background."""
        if not self.busy:
            self.error, self._asking = "", False
        self._runner.start(self.model, partial(function, *args, **kwargs))
        self.run = None
        self._redraw()

    def press(self, label: str) -> None:
        """Do what the button with this label does."""
        if self.buttons.asks(label):
            self._asking = True
        elif not self._runner.working and (call := self.buttons.call(label)):
            self.start(call)

    def stop(self) -> None:
        """End the run. The model stays as it was, and the finished steps can be adopted."""
        self._runner.stop()
        self.model.stop()

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the last background run, and return its result or raise its error."""
        if self._runner.job is None:
            raise RuntimeError("Nothing has been started from this trace.")
        try:
            return self._runner.wait(timeout)
        finally:
            self._redraw()

    def figure(self) -> Figure:
        ax = detached_axes(6.4, 3.6)
        curves = self._curves()
        if (focus := self._focus(curves)) is None:
            words = "No search had run when this picture was taken.\n"
            words += "An export repeats no clicks, so fit the model in a cell."
            ax.text(0.5, 0.5, words, ha="center")
            ax.set_axis_off()
        else:
            draw_curve(focus, self._metric_of(focus), self._overlaid(curves, focus), ax)
            if assessed := self._assessed():
                ax.figure.supxlabel(" ".join(assessed.values()), fontsize="small", wrap=True)
        return ax.get_figure(root=True)  # type: ignore[return-value]

    @property
    def _fitted(self) -> Fitted | None:
        return getattr(self.model, "fitted_", None)

    def _curves(self) -> list[Curve]:
        return [curve for source in self._sources for curve in read_curves(source.history_)]

    def _focus(self, curves: list[Curve]) -> Curve | None:
        """Return the curve in front. A step selected on another one means nothing here."""
        if not curves:
            return None
        focus = latest_search(curves) if self.run is None else curves[self.run]
        if self._shown != focus.key:
            self._shown = focus.key
            self.selected_step = None
        return focus

    def _assessed(self) -> dict[str, str] | None:
        return assessment_scene(self.model.history_, self._key)

    def _key(self) -> str:
        """Return the key of an assessment that is about the model as it is; it hashes the table."""
        if self._ours is None or (fitted := self._fitted) is None:
            return ""
        if self._keyed[0] is not fitted:
            self._keyed = fitted, key_of(self._ours)
        return self._keyed[1]

    def _map_names(self) -> dict[Hashable, str]:
        """Return the row of the membership map that stands for each feature, best first."""
        fitted = self._fitted
        return {} if fitted is None else group_names(fitted.ranking)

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
        self._runner.join()
        if (status := getattr(event, "status", "running")) != self.status:
            self.set_trait("status", status)
        if finished := isinstance(event, RunFinished):
            # A script may end before the drawing does, and must still store the final picture.
            self._outdate()
        self._throttle.ask(soon=finished)

    def _catch_up(self) -> None:
        try:
            self._redraw()
        except Exception as error:
            self.show_error(error)

    def _job_ended(self, job: Job) -> None:
        if job.error is not None:
            self.show_error(job.error)
        elif isinstance(job.result, Assessment):
            self.assessment = job.result
        self._throttle.ask(soon=True)

    def _draw(self) -> dict[str, Any]:
        # Read first, so that a run which ends meanwhile is drawn once more.
        busy, curves, offer = self.busy, self._curves(), self.buttons.offer
        focus, fitted = self._focus(curves), self._fitted
        histories = [source.history_ for source in self._sources]
        unmarked = fitted is not None and focus is not None and focus.held is None
        question = {"text": offer.question, "answers": list(offer.answers)}
        scene = {
            "status": vars(shown_status(histories, focus, following=self.run is None)),
            "busy": busy,
            # A click cannot reach the kernel while a cell runs, so only a job can be stopped.
            "stoppable": self._runner.working,
            "actions": list(offer.calls),
            "question": question if self._asking and offer.question else None,
            "warnings": self._warnings(),
            "assessed": self._assessed(),
            "holds": describe_model_panel(fitted.summary.panel) if fitted and unmarked else "",
            "runs": curve_names(curves),
            "overlay": self.overlay,
            "selected": self.selected_step,
            "curve": None,
        }
        if focus is None:
            return scene | {"chart": self._chart.show(Chart())}
        return scene | self._draw_curve(curves, focus, busy)

    def _draw_curve(self, curves: list[Curve], focus: Curve, busy: bool) -> dict[str, Any]:
        fitted = self._fitted
        metric, feature = self._metric_of(focus), self.selected_feature
        row = None if feature is None else self._map_names().get(feature, str(feature))
        metrics = measured(curves, focus).metrics
        own = any(event.run_id == focus.run_id for event in self.model.history_)
        summary = beyond = None
        if fitted is not None and own and focus.held:
            summary, beyond = fitted.summary, last_beyond_chance(fitted)
        chart = trace_chart(focus, metric, self._overlaid(curves, focus), beyond)
        return {
            "chart": self._chart.show(chart),
            "curve": curve_scene(focus, metric, chart, self.selected_step, row, summary),
            "metrics": {"keys": metrics, "names": list(map(metric_name, metrics)), "shown": metric},
            "run": curves.index(focus),
            "comparable": len(comparable(curves, focus)) > 1,
            "shuffleable": beyond is not None and not focus.chance and self._adoptable(focus),
            "adoptable": not busy and self._adoptable(focus),
        }

    def _warnings(self) -> list[str]:
        """Return the last run's warnings, but for one that a Lab shows beside its score."""
        result = None if self._parent is None else self.assessment
        drift = "" if result is None else result.origin.drift
        return [text for text in self._runner.warnings if text != drift]

    def _adoptable(self, focus: Curve) -> bool:
        fitted = self._fitted
        changeable = self._ours is not None and (fitted is None or fitted.retrainable)
        return changeable and keeps_steps(self.model.history_, focus)

    def _on_act(self, label: str) -> None:
        self.press(label)

    def _on_run(self, index: int) -> None:
        curves = self._curves()
        self.run = None if curves[index] is latest_search(curves) else index

    def _on_metric(self, metric: str) -> None:
        curves = self._curves()
        if (focus := self._focus(curves)) is not None and measured(curves, focus) is not focus:
            self._on_run(curves.index(measured(curves, focus)))
        self.metric = metric

    def _on_select(self, curve: str, index: int | None) -> None:
        # A click that waited for the kernel may be on a curve that is no longer in front.
        if (focus := self._focus(self._curves())) is not None and focus.key == curve:
            self.selected_step = index

    def _on_feature(self, name: str | None) -> None:
        named = (feature for feature, row in self._map_names().items() if row == name)
        self.selected_feature = next(named, name)

    def _on_chance(self) -> None:
        if not self.busy:
            self.show_chance()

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
