import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from mistic_lab.kernels import get_kernel
from mistic_lab.runs import Run
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.workers import open_workers


@pytest.mark.parametrize(("rows", "offset"), [(50, 0), (900, 0), (2100, 0), (900, 100)])
def test_every_wave_holds_scikit_learns_matrices(rows, offset):
    """Rows far from zero cannot take the single-precision shortcut."""
    X, seen = np.random.default_rng(0).normal(offset, size=(rows, 4)), []
    settings = [{"gamma": gamma, "weight": 1e-4} for gamma in (0.1, 0.5)]
    with open_workers(Run(), 2) as workers:
        grams = Grams(get_kernel("linear+rbf"), rows, 2**30, workers)
        for wave in grams.waves(X, settings, np.arange(rows)):
            for position, gram in wave.items():
                exact = 1e-4 * X @ X.T + rbf_kernel(X, gamma=settings[position]["gamma"])
                assert np.abs(gram - exact).max() < 1e-5
                seen.append(position)
    assert seen == [0, 1]
