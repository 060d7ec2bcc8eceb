import logging
import os

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import mistic_lab as ml
from tests.estimators.samples import QUICK, clinic

pytestmark = [pytest.mark.usefixtures("scratch_registry"), pytest.mark.slow]
RIVALS = {"age": ["age"], "forest": RandomForestClassifier(5)}


def assess(ranker="importance"):
    model, heard = ml.MisticClassifier(ranker=ranker, **QUICK), []
    model.subscribe(heard.append)
    result = ml.assess(model, *clinic(), np.arange(120) // 3, cv=3, permutations=3, compare=RIVALS)
    assert sorted(event.fold for event in heard if isinstance(event, ml.FoldCompleted)) == [0, 1, 2]
    progress = [(event.stage, event.done) for event in heard if isinstance(event, ml.Progress)]
    assert progress == [(stage, done) for stage in ("folds", "permutations") for done in range(4)]
    return result


def curve():
    return ml.learning_curve(ml.MisticClassifier(**QUICK), *clinic(), sizes=[60], cv=2).table


def assert_same(one, other):
    for name in ("metrics", "baseline", "comparison", "predictions", "stability", "folds"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    np.testing.assert_array_equal(one.permutation_scores, other.permutation_scores)


def register_remote_ranker(death_note=None):
    """Register a ranker that insists on another process; the first to find no note dies."""
    home = os.getpid()

    def ranker(probe):
        assert os.getpid() != home
        if death_note is not None and not death_note.exists():
            death_note.touch(exist_ok=True)
            os._exit(1)
        return probe.importance()

    ml.plugins.register("ranker", "remote", ranker)
    return "remote"


@pytest.fixture(scope="module")
def expected():
    return assess()


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_threads_and_forked_processes_give_the_same_result(expected, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        assert_same(assess(), expected)


def test_processes_give_the_same_result_with_a_plugin_registered_here(expected):
    with joblib.parallel_config("loky", n_jobs=2):
        assert_same(assess(register_remote_ranker()), expected)


def test_a_dask_cluster_gives_the_same_result_though_a_worker_dies(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # With one thread left in the cluster, joblib would run the tasks in this process instead.
    sizes = {"n_workers": 2, "threads_per_worker": 2}
    with (
        distributed.LocalCluster(**local, **sizes, silence_logs=logging.CRITICAL) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert_same(assess(register_remote_ranker(tmp_path / "died")), expected)
        remote = curve()
    pd.testing.assert_frame_equal(remote, curve(), check_exact=True)
    assert (tmp_path / "died").exists()
