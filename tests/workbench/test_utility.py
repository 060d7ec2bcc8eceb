import copy
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import mistic_lab as ml


def test_perdiff_matches_a_plain_loop():
    data = np.random.default_rng(0).integers(-2, 3, (30, 5))
    expected = [
        np.mean([abs(u - v) / max(abs(u), abs(v)) for u, v in data[:, pair] if u or v])
        for pair in combinations(range(5), 2)
    ]
    assert_allclose(ml.perDiff(pd.DataFrame(data)), expected)


def test_dotdict_copies_and_has_no_phantom_attributes():
    values = ml.dotdict(a=1)
    values.b = 2
    assert copy.deepcopy(values) == {"a": 1, "b": 2}
    assert not hasattr(values, "c")


def test_an_empty_second_table_means_the_first():
    X, kernel = np.arange(6.0).reshape(3, 2), ml.kernelWrapper()
    assert_array_equal(kernel.compute(X, [0], Y=[]), kernel.compute(X, [0], Y=X))
