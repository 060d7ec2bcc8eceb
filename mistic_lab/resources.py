"""How many cores and how much memory a fit may really use."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import joblib
import psutil

GIB = 2**30
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By controller, for cgroup versions 2 and 1: the limit, the use, and the cache within that use.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def cores() -> int:
    """Return this process's share of the cores. A Dask task is given one."""
    return 1 if _dask_worker() else max(1, int(joblib.cpu_count()) // _pool_size(os.getpid()))


def allowance(limit_gib: float | None) -> int:
    """Return the bytes that a fit may take: the user's limit, or half of its share."""
    if limit_gib is None:
        return available_memory() // 2
    if not (isinstance(limit_gib, Real) and limit_gib > 0):
        raise ValueError(f"memory_limit must be a positive number of GiB, not {limit_gib!r}.")
    return int(min(limit_gib * GIB, sys.maxsize))


def available_memory() -> int:
    """Return this process's share of the free bytes, under every limit that is set on it."""
    shared = min([psutil.virtual_memory().available, *_room_in_cgroups()])
    room, process = [shared // _pool_size(os.getpid())], psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        room += [limit - process.memory_info().vms] * (limit != psutil.RLIM_INFINITY)
    worker = _dask_worker()
    if worker and worker.memory_manager.memory_limit:
        room.append(worker.memory_manager.memory_limit - process.memory_info().rss)
    return max(0, int(min(room)) // (worker.state.nthreads if worker else 1))


def _room_in_cgroups() -> Iterator[int]:
    """Yield what is left under each limit that a container or a job scheduler has set."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        *names, cached = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for folder in (_CGROUPS / controller / each for each in (own, *own.parents)):
            # A level may be hidden from a container, or have "max" for a limit.
            with suppress(OSError, ValueError):
                limit, used = (int((folder / name).read_text()) for name in names)
                words = (folder / "memory.stat").read_text().split()
                yield limit - used + int(words[words.index(cached) + 1])


@cache
def _pool_size(pid: int) -> int:
    """Count the worker processes that were started along with this one, itself included."""
    count = 0
    if multiprocessing.parent_process() and (parent := psutil.Process(pid).parent()):
        program = psutil.Process(pid).exe()
        for child in parent.children():
            with suppress(psutil.Error):
                helper = "resource_tracker" in " ".join(child.cmdline())
                count += child.exe() == program and not helper
    return max(1, count)


def _dask_worker() -> Any:
    """Return the Dask worker whose task is running on this thread, if there is one."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None
