"""Passing an assessment's stop on to the fits inside it."""

from collections.abc import Iterator
from contextlib import contextmanager

from mistic_lab.runs import Observable, Run


class StopRelay:
    """Reaches the fits in its own process. A copy, as another process gets, reaches nothing."""

    def __init__(self, run: Run | None = None) -> None:
        self._run = run or Run()
        self._models: set[Observable] = set()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return StopRelay, ()

    @contextmanager
    def reaching(self, model: Observable) -> Iterator[None]:
        self._run.check()
        self._models.add(model)
        try:
            # A stop that comes before the model's run has begun is passed on at its first event.
            with model.subscribe(lambda event: self.pass_on()):
                yield
        finally:
            self._models.discard(model)

    def pass_on(self) -> None:
        if self._run.stop_flag[0]:
            for model in list(self._models):
                model.stop()
