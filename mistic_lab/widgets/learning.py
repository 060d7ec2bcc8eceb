"""Whether more rows would help."""

from functools import partial
from typing import Any

import traitlets
from matplotlib.figure import Figure

from mistic_lab import plots
from mistic_lab.assessment.learning import LearningCurve, learning_curve
from mistic_lab.events import Event, Progress
from mistic_lab.plots.style import detached_axes
from mistic_lab.views import learning
from mistic_lab.views.code import Script
from mistic_lab.views.trace.status import run_status
from mistic_lab.widgets.background import Job, Runner
from mistic_lab.widgets.base import Widget, require_model
from mistic_lab.widgets.fit_arguments import own_rows


class LearningCurveView(Widget):
    """A learning curve, and a button that measures one on the model's training table.

    Parameters
    ----------
    model : estimator
    **traits
        Starting values for the attributes below.

    Attributes
    ----------
    curve : LearningCurve or None
        The result of Measure, or one from `learning_curve` that you assign. It stays when the
        model changes, with a notice.
    """

    front_end = "learning"
    curve = traitlets.Instance(LearningCurve, allow_none=True).tag(drawn=True, coded=True)
    progress = traitlets.Unicode().tag(front=True)
    runnable = traitlets.Bool().tag(front=True)

    def __init__(self, model: Any, **traits: Any) -> None:
        require_model(model)
        self.model, self._runner = model, Runner(self._ended)
        self._measured: LearningCurve | None = None
        self._read_model()
        super().__init__(**traits)
        self.follow(model, self._read_model)
        self.vouch_for(model, lambda: self.curve)
        self.observe(lambda _: self.check_staleness(), "curve")
        self.on_close(model.subscribe(self._notice))
        self.on_close(self._runner.close)

    def measure(self) -> None:
        """Start on the curve in the background, as the button does."""
        call = partial(learning_curve, self.model, **vars(own_rows(self.model)))
        self.progress = "Starting…"
        try:
            self._runner.start(self.model, call)
        except RuntimeError:
            self.progress = ""
            raise

    def wait(self, timeout: float | None = None) -> LearningCurve | None:
        """Return the curve once the run in the background has ended, or raise its error."""
        self._runner.wait(timeout)
        return self.curve

    def figure(self) -> Figure | None:
        if self.curve is None:
            return None
        ax = plots.learning_curve_plot(self.curve, detached_axes(5.6, 3.4))
        return ax.get_figure(root=True)

    def offline(self) -> tuple[str, dict[str, Any]] | None:
        return (self.front_end, learning.at_rest(self.curve)) if self.curve else None

    def write_code(self, script: Script) -> None:
        if self.curve is not None and self.curve is self._measured and not self.stale:
            suffix = "_train" if "X_train" in script.needs else ""
            script.call("curve = ml.learning_curve", "model", f"X{suffix}", f"y{suffix}")

    def _draw(self) -> dict[str, Any]:
        return learning.scene(self.curve)

    def _read_model(self) -> None:
        self.runnable = can_measure(self.model)

    def _notice(self, event: Event) -> None:
        if isinstance(event, Progress) and self.progress:
            self.progress = run_status(self.model.history_).text

    def _ended(self, job: Job) -> None:
        with self._lock:
            self.progress = ""
            if job.error is not None:
                self.show_error(job.error)
            elif job.result is not None:
                self._measured = self.curve = job.result

    def _on_measure(self) -> None:
        self.measure()

    def _on_stop(self) -> None:
        self._runner.stop()


def can_measure(model: Any) -> bool:
    """Say whether a model holds a labelled table, and a recipe that can be repeated on it."""
    fitted = getattr(model, "fitted_", None)
    if fitted is None or fitted.training is None or not fitted.summary.recipe.settings:
        return False
    observed = fitted.training.observed
    return bool((observed != observed[0]).any())
