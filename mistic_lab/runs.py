"""Subscription, history and stopping: how a model's calls reach those who watch them."""

import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from mistic_lab.events import Event, Progress, RunFinished, RunStarted

Subscriber = Callable[[Event], object]


class Stopped(Exception):
    """Raised by a call that `stop()` ended early."""


class Run:
    """One call in progress: it stamps events, and carries the request to stop."""

    def __init__(self, publish: Subscriber = lambda event: None) -> None:
        self.id = uuid.uuid4().hex[:12]
        # An array, so that compiled loops can poll it without the GIL.
        self.stop_flag = np.zeros(1, dtype=np.uint8)
        self._publish = publish
        self.emitted = 0
        self._started = self._last_stamp = time.perf_counter()
        self._stage = ""
        self._stage_started = self._started
        self._inner: set[Observable] = set()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # In another process, there is nobody to hear from or to tell.
        return Run, ()

    def emit(self, event: Event) -> None:
        """Stamp and publish an event. Call it from the coordinating thread only."""
        elapsed = time.perf_counter() - self._started
        self.emitted += 1
        self._publish(replace(event, run_id=self.id, seq=self.emitted - 1, elapsed=elapsed))

    def progress(self, done: int, total: int, stage: str) -> None:
        """Emit `Progress`, with the time left at the stage's pace so far."""
        if stage != self._stage:
            self._stage, self._stage_started = stage, self._last_stamp
        self._last_stamp = time.perf_counter()
        spent = self._last_stamp - self._stage_started
        left = spent * (total - done) / done if done else float("nan")
        self.emit(Progress(done=done, total=total, stage=stage, seconds_left=left))

    def unheard(self) -> "Run":
        """Return a run whose events go nowhere, and which stops with this one."""
        inner = Run()
        inner.stop_flag = self.stop_flag
        return inner

    def stop(self) -> None:
        """Ask the work to end. Safe from any thread."""
        self.stop_flag[0] = 1
        for model in tuple(self._inner):
            model.stop()

    @contextmanager
    def reaching(self, model: "Observable") -> Iterator[None]:
        """Pass a stop on to another model's calls; to one that begins later, at its first event."""
        self._inner.add(model)
        try:
            with model.subscribe(lambda event: model.stop() if self.stop_flag[0] else None):
                yield
        finally:
            self._inner.discard(model)

    def check(self) -> None:
        """Raise `Stopped` if a stop was asked for."""
        if self.stop_flag[0]:
            raise Stopped("Stopped on request; the model is unchanged.")


class Channel:
    """A model's subscribers, log and current run. A copy keeps the log alone."""

    def __init__(self, history: Iterable[Event] = ()) -> None:
        self.history = list(history)
        self.subscriptions: list[Subscription] = []
        self.current: Run | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Channel, (tuple(self.history),)

    def publish(self, event: Event) -> None:
        self.history.append(event)
        for subscription in tuple(self.subscriptions):
            try:
                subscription.callback(event)
            except Exception as error:
                message = f"The subscriber {subscription.callback!r} raised {error!r}."
                warnings.warn(message, RuntimeWarning, stacklevel=2)

    @contextmanager
    def run(self, kind: str | None) -> Iterator[Run]:
        """Frame a call with `RunStarted` and `RunFinished`; refuse a second one meanwhile.

        Without a ``kind`` it can be stopped, but stays unheard until it emits `RunStarted` itself.
        """
        run = Run(self.publish)
        with self._lock:
            if self.current is not None:
                raise RuntimeError("This model is busy with another run; wait, or call stop().")
            self.current = run
        ending = RunFinished(status="done")
        try:
            if kind is not None:
                run.emit(RunStarted(kind=kind))
            yield run
        except (Stopped, KeyboardInterrupt):
            ending = RunFinished(status="stopped")
            raise
        except BaseException as error:
            ending = RunFinished(status="failed", message=f"{type(error).__name__}: {error}")
            raise
        finally:
            self.current = None
            if run.emitted:
                run.emit(ending)


class Subscription:
    """The handle that `subscribe` returns. Call it, or leave its ``with`` block, to end it."""

    def __init__(self, channel: Channel, callback: Subscriber) -> None:
        self.callback = callback
        self._channel = channel

    def unsubscribe(self) -> None:
        """Stop receiving events. Doing so twice is harmless."""
        if self in self._channel.subscriptions:
            self._channel.subscriptions.remove(self)

    __call__ = unsubscribe

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.unsubscribe()


class Observable:
    """What both interfaces offer to views and scripts."""

    @property
    def _channel(self) -> Channel:
        # Made on first use, because a scikit-learn constructor may only store its arguments.
        if "_events" not in vars(self):
            vars(self).setdefault("_events", Channel())
        channel: Channel = vars(self)["_events"]
        return channel

    def subscribe(self, callback: Subscriber) -> Subscription:
        """Call ``callback(event)`` for every later event, and return a handle that ends this."""
        if not callable(callback):
            raise TypeError(f"callback must be callable, not {type(callback).__name__}.")
        subscription = Subscription(self._channel, callback)
        self._channel.subscriptions.append(subscription)
        return subscription

    def running(self, kind: str | None) -> AbstractContextManager[Run]:
        """Open a run in this model's name: its subscribers hear it, and `stop` ends it."""
        return self._channel.run(kind)

    @property
    def history_(self) -> tuple[Event, ...]:
        """Every event so far, oldest first."""
        return tuple(self._channel.history) if "_events" in vars(self) else ()

    @property
    def busy(self) -> bool:
        """Whether a run is in progress."""
        return "_events" in vars(self) and self._channel.current is not None

    def stop(self) -> None:
        """End the current run, from any thread: its call raises `Stopped`."""
        if (run := self._channel.current) is not None:
            run.stop()
