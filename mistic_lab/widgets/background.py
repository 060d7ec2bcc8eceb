"""Work that leaves the notebook free: a button's run, and drawing that waits its turn."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import mistic_lab
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.events import Event
from mistic_lab.runs import Observable

# Bounded, because a user's function may do other work before it touches the model.
CLAIM_SECONDS = 2


def default_actions(
    model: Observable, X: Any, y: Any, groups: Any, parameter_grid: Any
) -> dict[str, Callable[[], object]]:
    """Return, by button label, what can be run with the arguments at hand."""
    if isinstance(model, mistic_lab.svmSet):
        if parameter_grid is not None:
            grid = list(parameter_grid)
        elif X is not None and not hasattr(model, "fitted_"):
            costs = [{"C": C} for C in (0.25, 1, 4, 16)] if hasattr(model.SVM, "C") else [{}]
            grid = [mistic_lab.paramSet(each, {}) for each in costs]
        else:
            return {}
        return {
            "Select backward": partial(model.greedy_backward_selection, grid),
            "Select forward": partial(model.greedy_forward_selection, grid),
        }
    if not isinstance(model, MisticEstimator) or X is None:
        return {}
    actions: dict[str, Callable[[], object]] = {"Fit": partial(model.fit, X, y, groups=groups)}
    if y is not None:
        actions["Assess"] = lambda: mistic_lab.assess(model, X, y, groups=groups)
    return actions


class Job:
    """A call on a model, in a thread. It has claimed the model, or ended, once this returns."""

    def __init__(
        self,
        model: Observable,
        call: Callable[[], Any],
        ended: Callable[[BaseException | None], None],
    ) -> None:
        self.future: Future[Any] = Future()
        self.running = True
        self._ended = ended
        self._model = model
        self._stopping = False
        self._begun = threading.Event()
        # A daemon, so that a forgotten run cannot keep the kernel from shutting down.
        threading.Thread(target=self._work, args=(call,), daemon=True).start()
        self._begun.wait(CLAIM_SECONDS)

    def stop(self) -> None:
        """End the job's current run, or its next one."""
        if self.running:
            self._stopping = True
            self._model.stop()

    def _work(self, call: Callable[[], Any]) -> None:
        result, failure = None, None
        try:
            with self._model.subscribe(self._notice):
                result = call()
        except BaseException as error:
            failure = error
        self.running = False
        self._begun.set()
        # Before the future, so that whoever waits for that finds the widget up to date.
        try:
            self._ended(failure)
        finally:
            if failure is None:
                self.future.set_result(result)
            else:
                self.future.set_exception(failure)

    def _notice(self, event: Event) -> None:
        self._begun.set()
        if self._stopping:
            self._model.stop()


class Throttle:
    """Runs ``action`` in a timer thread, after being asked, and seldom enough to cost little."""

    # The browser spends some 50 ms on an update, usually on the cores that the fit is using.
    FIRST_WAIT, LATER_WAIT = 0.3, 0.6
    # A wait is also at least this many times what the action last cost.
    REST = 50

    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action
        self._wait = self.FIRST_WAIT
        self._timer: threading.Timer | None = None

    def ask(self, *, soon: bool = False) -> None:
        """Schedule the action, unless it already is. ``soon`` ends a series of requests."""
        if soon:
            self.cancel()
            self._wait = self.FIRST_WAIT
        if self._timer is None:
            self._timer = timer = threading.Timer(0.03 if soon else self._wait, self._run, [soon])
            timer.daemon = True
            timer.start()

    def cancel(self) -> None:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()

    def _run(self, last: bool) -> None:
        self._timer = None
        started = time.thread_time()
        self._action()
        if not last:
            self._wait = max(self.LATER_WAIT, self.REST * (time.thread_time() - started))
