"""Work that leaves the notebook free: a button's run, and drawing that waits its turn."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any

from mistic_lab.events import Event
from mistic_lab.runs import Observable, Stopped

# Bounded, because a user's function may do other work before it touches the model.
CLAIM_SECONDS = 2


class Job(threading.Thread):
    """A call on a model, in a thread. It has claimed the model, or ended, once this returns.

    A call that opens no run has no ``model`` to claim, and is not waited for.

    Attributes
    ----------
    listeners : list of callable
        Each is given the job when the call has ended, before ``future`` is done.
    warnings : list of str
        What the call warned of, which no cell would show.
    """

    def __init__(
        self, model: Observable | None, call: Callable[[], Any], ended: Callable[["Job"], None]
    ) -> None:
        # A daemon, so that a forgotten run cannot keep the kernel from shutting down.
        super().__init__(daemon=True)
        self.future: Future[Any] = Future()
        self.running, self.listeners = True, [ended]
        self.result: Any = None
        self.failure: BaseException | None = None
        self.warnings: list[str] = []
        self._model, self._call, self._stopping = model, call, False
        self._begun = threading.Event()
        self.start()
        self._begun.wait(0 if model is None else CLAIM_SECONDS)

    @property
    def error(self) -> BaseException | None:
        """What went wrong; being stopped is no error."""
        return None if isinstance(self.failure, Stopped) else self.failure

    def stop(self) -> None:
        """End the job's current run, or its next one."""
        if self.running and self._model is not None:
            self._stopping = True
            self._model.stop()

    def run(self) -> None:
        try:
            heard = nullcontext() if self._model is None else self._model.subscribe(self._notice)
            with heard, self._keeping_warnings():
                self.result = self._call()
        except BaseException as error:
            self.failure = error
        self.running = False
        self._begun.set()
        try:
            for listener in self.listeners:
                listener(self)
        finally:
            if self.failure is None:
                self.future.set_result(self.result)
            else:
                self.future.set_exception(self.failure)

    @contextmanager
    def _keeping_warnings(self) -> Iterator[None]:
        """Unlike ``catch_warnings``, leave other threads' warnings and filters alone."""
        show = warnings.showwarning

        def sort(message: Warning | str, *details: Any, **options: Any) -> None:
            if threading.current_thread() is not self:
                show(message, *details, **options)
            elif str(message) not in self.warnings:
                self.warnings.append(str(message))

        with warnings.catch_warnings():
            pass  # Python now forgets which warnings it has shown, so a repeated run has its own.
        warnings.showwarning = sort
        try:
            yield
        finally:
            if warnings.showwarning is sort:
                warnings.showwarning = show

    def _notice(self, event: Event) -> None:
        self._begun.set()
        if self._stopping:
            self.stop()


class Runner:
    """A view's runs in the background, one at a time. ``ended`` is given each job.

    Attributes
    ----------
    job : Job or None
        The last one that was started or joined.
    warnings : list of str
        That job's, once it has ended and until the model runs again.
    """

    def __init__(self, ended: Callable[[Job], None]) -> None:
        self.job: Job | None = None
        self.warnings: list[str] = []
        self._own: Job | None = None
        self._ended = ended

    @property
    def working(self) -> bool:
        return self.job is not None and self.job.running

    def start(self, model: Observable, call: Callable[[], Any]) -> None:
        if model.busy or self.working:
            raise RuntimeError("This model is busy with another run; wait, or call stop().")
        self.warnings = []
        self.job = self._own = Job(model, call, self._end)

    def join(self) -> None:
        """From inside a run: follow its job, which another view may have started."""
        if not isinstance(job := threading.current_thread(), Job):
            self.warnings = []
        elif self._end not in job.listeners:
            self.job, self.warnings = job, []
            job.listeners.append(self._end)

    def stop(self) -> None:
        if self.job is not None:
            self.job.stop()

    def close(self) -> None:
        """Stop a job that was started here, but not one that was joined."""
        if self._own is not None:
            self._own.stop()

    def wait(self, timeout: float | None) -> Any:
        """Return the last job's result, or raise its error. An interrupt stops the job."""
        try:
            return None if self.job is None else self.job.future.result(timeout)
        except KeyboardInterrupt:
            self.stop()
            raise

    def _end(self, job: Job) -> None:
        self.warnings = job.warnings
        self._ended(job)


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
