"""How many cores and how much memory a fit may really use."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import psutil

GIB = 2**30
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MIB = 2**20


class _Accounts(NamedTuple):
    """A cgroup's files of limits and of use, and the lines of memory.stat that count its cache."""

    limits: tuple[str, ...]
    used: str
    cache: tuple[str, ...]


# Past memory.high a process is throttled. Cached files, active or not, are dropped before that.
_VERSION_2 = _Accounts(
    ("memory.max", "memory.high"), "memory.current", ("active_file", "inactive_file")
)
_VERSION_1 = _Accounts(
    ("memory.limit_in_bytes",),
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)


def cores() -> int:
    """Return this process's share of the cores. A Dask task is given one."""
    if _dask_worker():
        return 1
    usable = min(int(joblib.cpu_count()), _slurm_cores() or sys.maxsize)
    return max(1, usable // _pool_size(os.getpid()))


def allowance(limit_gib: float | None) -> int:
    """Return the bytes that a fit may take: the user's limit, or half of its share."""
    if limit_gib is None:
        return available_memory() // 2
    if not (isinstance(limit_gib, Real) and limit_gib > 0):
        raise ValueError(f"memory_limit must be a positive number of GiB, not {limit_gib!r}.")
    return int(min(limit_gib * GIB, sys.maxsize))


def available_memory() -> int:
    """Return this process's share of the free bytes, under every limit that is set on it."""
    shared = min([psutil.virtual_memory().available, *_room_in_cgroups(), *_room_in_slurm()])
    room, process = [shared // _pool_size(os.getpid())], psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    worker = _dask_worker()
    if worker and worker.memory_manager.memory_limit:
        room.append(worker.memory_manager.memory_limit - process.memory_info().rss)
    return max(0, int(min(room)) // (worker.state.nthreads if worker else 1))


def _room_in_cgroups() -> Iterator[int]:
    """Yield what is left under each limit that a container or a job scheduler has set."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        # Version 2 names no controller. Version 1 may mount several as one, such as "cpu,memory".
        if controllers and "memory" not in controllers.split(","):
            continue
        accounts, own = _VERSION_1 if controllers else _VERSION_2, Path(path.lstrip("/"))
        for mount, level in product(_mounts(controllers), (own, *own.parents)):
            for limit in accounts.limits:
                # A level may be hidden from a container, or have "max" for a limit.
                with suppress(OSError, ValueError):
                    yield int((mount / level / limit).read_text()) - _held(mount / level, accounts)


def _mounts(controllers: str) -> list[Path]:
    """A joint mount goes by all its controllers' names, in any order."""
    return [*_CGROUPS.glob("*memory*/")] if controllers else [_CGROUPS]


def _held(cgroup: Path, accounts: _Accounts) -> int:
    """Return the bytes that a cgroup uses and that the kernel cannot take back."""
    counts = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    reclaimable = sum(int(counts.get(name, 0)) for name in accounts.cache)
    return int((cgroup / accounts.used).read_text()) - reclaimable


def _slurm_cores() -> int:
    """Return the cores that Slurm granted, which it may not enforce; 0 outside a job."""
    return int(os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or 0)


def _room_in_slurm() -> Iterator[int]:
    """Yield what is left of the memory that Slurm granted. A grant of 0 is the whole node's."""
    for_node = int(os.environ.get("SLURM_MEM_PER_NODE") or 0)
    for_cores = int(os.environ.get("SLURM_MEM_PER_CPU") or 0) * max(1, _slurm_cores())
    if granted := for_node or for_cores:
        # Every worker of a pool is taken to hold as much as this one.
        yield granted * _MIB - psutil.Process().memory_info().rss * _pool_size(os.getpid())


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
