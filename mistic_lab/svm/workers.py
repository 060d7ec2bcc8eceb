"""The threads of one run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from mistic_lab.resources import cores
from mistic_lab.runs import Run

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


class _SingleThreadedBlas(ContextDecorator):
    """Keeps BLAS from competing with our threads until the last of any overlapping runs ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


single_threaded_blas = _SingleThreadedBlas()


class Workers:
    """Maps work over threads. The caller only waits, so an interrupt reaches it at once.

    Work that a task maps in its turn stays on that task's thread. Without a pool, all of it does.
    """

    def __init__(self, run: Run, pool: ThreadPoolExecutor | None, count: int) -> None:
        self.run = run
        self.count = count
        self._pool = pool
        self._thread = threading.local()

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        """Return each item's result, in order."""
        tasks = list(items)
        results: list[Any] = [None] * len(tasks)
        queue = iter(range(len(tasks)))

        # Each thread drains one queue: a future for every task would cost more than a small solve.
        def drain() -> None:
            self._thread.working = True
            for index in queue:
                self.run.check()
                results[index] = function(tasks[index])

        if self._pool is None or getattr(self._thread, "working", False):
            drain()
        else:
            for future in [self._pool.submit(drain) for _ in range(min(self.count, len(tasks)))]:
                future.result()
        self.run.check()
        return results


@contextmanager
def open_workers(run: Run, n_jobs: int | None, light: bool = False) -> Iterator[Workers]:
    """Start ``n_jobs`` threads; None and -1 mean one for each core that this process may use.

    ``light`` tasks end before they could be handed over, so they get threads only on request.
    """
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    count = n_jobs if n_jobs and n_jobs > 0 else max(1, cores() + 1 + (n_jobs or -1))
    with single_threaded_blas, ThreadPoolExecutor(count, "mistic_lab") as pool:
        try:
            inline = light and n_jobs in (None, 1)
            yield Workers(run, None, 1) if inline else Workers(run, pool, count)
        except BaseException:
            run.stop()
            raise
