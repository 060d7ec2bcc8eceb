"""Timing two tools on the same work, side by side."""

import contextlib
import io
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """One comparison.

    ``prepare()`` does the untimed set-up and returns two functions: ours, then the peer's.
    """

    name: str
    peer: str
    prepare: Callable[[], tuple[Callable[[], object], Callable[[], object]]]


@contextlib.contextmanager
def quietly():
    """Hide the lines and warnings that peers print."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def median_seconds(work, budget=3.0, most=25):
    """Repeat ``work`` until ``budget`` seconds are spent, and return its median time."""
    times = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(case):
    """Return our seconds and the peer's. Ours runs once first, so compilation is not counted."""
    with quietly():
        ours, peer = case.prepare()
        ours()
        return median_seconds(ours), median_seconds(peer)
