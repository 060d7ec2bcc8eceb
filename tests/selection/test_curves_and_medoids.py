import tracemalloc

import numpy as np
import pytest

from mistic_lab.selection.knee import knee_point, mean_height
from mistic_lab.selection.medoids import feature_medoids


@pytest.mark.parametrize(
    ("scores", "size"),
    [
        ([0.5, 0.9, 0.92, 0.93, 0.93], 2),
        ([0.9, 0.8, 0.7, 0.6, 0.5], 1),
        ([0.7, 0.7, 0.7, 0.7, 0.7], 1),
        ([0.9, 0.89, 0.88, 0.5, 0.6], 1),
        ([0.5, 0.51, 0.52, 0.6, 0.9], 5),
        ([0.5, np.nan, 0.9, np.inf, 0.91], 3),
    ],
)
def test_knee(scores, size):
    sizes = [1, 2, 3, 4, 5]
    assert sizes[knee_point(sizes, scores)] == size
    assert sizes[::-1][knee_point(sizes[::-1], scores[::-1])] == size


def test_mean_height():
    assert mean_height([9, 4, 1], [0.8, 0.8, 0.8]) == pytest.approx(0.8)
    assert mean_height([3, 1, 2], [1, 0, 1]) == pytest.approx(0.75)


def test_medoids_find_one_column_in_each_cluster_whatever_its_scale():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(50, 4)), 6, axis=1) + rng.normal(0, 0.2, (50, 24))
    assert (feature_medoids(X * np.logspace(-3, 3, 24), 4) // 6).tolist() == [0, 1, 2, 3]


def test_medoids_of_a_wide_table_need_no_square_matrix():
    X = np.random.default_rng(0).normal(size=(20, 8000))
    tracemalloc.start()
    assert len(set(feature_medoids(X, 10))) == 10
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2
