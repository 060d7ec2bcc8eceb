"""Running the pieces of an assessment through joblib, with progress and Stop."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from joblib import Parallel, effective_n_jobs
from joblib.parallel import get_active_backend

from mistic_lab.runs import Run


def run_tasks(
    tasks: Sequence[Any],
    run: Run,
    stage: str,
    n_jobs: int | None,
    announce: Callable[[Any], None] = lambda result: None,
) -> list[Any]:
    """Return results in the order in which they finish, with progress. A stop cancels the rest."""
    if not tasks:
        return []
    run.progress(0, len(tasks), stage)
    finished = []
    with closing(_as_finished(tasks, n_jobs)) as results:
        for result in results:
            finished.append(result)
            announce(result)
            run.progress(len(finished), len(tasks), stage)
            run.check()
    return finished


def _as_finished(tasks: Sequence[Any], n_jobs: int | None) -> Generator[Any, None, None]:
    if not get_active_backend()[0].supports_return_generator:
        with Parallel(n_jobs, batch_size=1) as parallel:
            for start in range(0, len(tasks), size := effective_n_jobs(n_jobs)):
                yield from parallel(tasks[start : start + size])
        return
    results = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(tasks)
    try:
        while (result := next(results, None)) is not None:
            yield result
    finally:
        # joblib takes cancelled tasks for a mistake, and warns.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()
