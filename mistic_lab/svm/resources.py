"""How many cores and how much memory this process may really use."""

from numbers import Real
from pathlib import Path

import joblib
import psutil

GIB = 2**30
_CGROUPS, _OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For cgroup versions 2 and 1: the limit, the use, and the part of it that is cache.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def cores() -> int:
    """Return this process's share of the cores."""
    return int(joblib.cpu_count())


def allowance(limit_gib: float | None) -> int:
    """Return the bytes that a fit may take: the user's limit, or half of what is available."""
    if limit_gib is None:
        return available_memory() // 2
    if not (isinstance(limit_gib, Real) and limit_gib > 0):
        raise ValueError(f"memory_limit must be a positive number of GiB, not {limit_gib!r}.")
    return int(min(limit_gib, 2**30) * GIB)


def available_memory() -> int:
    return int(psutil.virtual_memory().available)
