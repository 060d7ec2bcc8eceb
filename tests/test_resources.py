import subprocess
import sys
from types import SimpleNamespace

import joblib
import psutil
import pytest

from mistic_lab import resources
from mistic_lab.resources import GIB, allowance
from mistic_lab.runs import Run
from mistic_lab.svm.workers import open_workers

linux = pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no such limit.")


def threads():
    with open_workers(Run(), None) as workers:
        return workers.count


VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "")),
        ("0::/job/step", "job", ("memory.high", "memory.current", "")),
        ("4:memory:/docker/hidden", "memory", VERSION_1),
        ("4:cpu,memory:/job/step", "cpu,memory/job", VERSION_1),
        ("4:memory,cpu:/job/step", "cpu,memory/job", VERSION_1),
    ],
)
def test_a_container_limit_counts_and_its_cache_does_not(
    line, folder, files, tmp_path, monkeypatch
):
    limit, used, prefix = files
    (tmp_path / "own").write_text(f"3:pids:/\n{line}\n")
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / limit).write_text("max\n")
    (tmp_path / folder / "memory.max").write_text("max\n")
    (tmp_path / folder / limit).write_text("10000\n")
    (tmp_path / folder / used).write_text("10000\n")
    stat = f"anon 6000\n{prefix}inactive_file 1000\n{prefix}active_file 3000\n"
    (tmp_path / folder / "memory.stat").write_text(stat)
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    assert (allowance(None), allowance(2)) == (2000, 2 * GIB)


@pytest.mark.parametrize(
    ("variable", "parts"), [("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", 3)]
)
def test_slurms_grant_counts_without_cgroups(variable, parts, monkeypatch):
    granted = psutil.Process().memory_info().rss // 2**20 + 200
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    monkeypatch.setenv(variable, str(granted // parts))
    assert threads() == 3
    assert allowance(None) / 2**20 == pytest.approx(100, abs=10)
    monkeypatch.setenv(variable, "0")
    assert allowance(None) / 2**20 > 110


@linux
def test_ulimit_counts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + GIB // 2, before[1]))
    try:
        allowed = allowance(None)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert 0 < allowed <= 0.26 * GIB


def share_of_a_large_machine():
    joblib.cpu_count = lambda: 12
    psutil.virtual_memory = lambda: SimpleNamespace(available=1200)
    return threads(), allowance(None)


@pytest.mark.slow
def test_worker_processes_share_the_machine():
    program = (
        "import joblib, sys; from tests.test_resources import share_of_a_large_machine as f\n"
        "for name in 'multiprocessing', 'loky':\n"
        "    print(*joblib.Parallel(2, name)([joblib.delayed(f)()]))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["(6, 300)"] * 2, done.stderr


@pytest.mark.slow
def test_a_dask_task_takes_one_thread_and_the_cluster_does_not_widen_a_local_fit():
    distributed = pytest.importorskip("distributed")
    limit = psutil.Process().memory_info().rss + 2 * GIB
    options = {"n_workers": 1, "threads_per_worker": 64, "dashboard_address": None}
    with distributed.Client(processes=False, memory_limit=limit, **options) as client:
        assert client.submit(threads).result() == 1
        assert 0 < client.submit(allowance, None).result() < 1.1 * GIB / 64
        with joblib.parallel_config("dask"):
            assert threads() == joblib.cpu_count()


@pytest.mark.slow
def test_the_package_imports_and_compiles_without_a_writable_cache():
    program = (
        "import numba.core.caching as caching; caching.CacheImpl._locator_classes = []\n"
        "import numpy as np; from mistic_lab.svm.scores import auc\n"
        "print(auc(np.array([[1., 2, 3]]), np.array([False, True, True])))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[1.]\n", done.stderr
