"""Made-up outliers, which a detector is tuned against where none are known."""

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.rows import Rows
from mistic_lab.tables.space import FeatureSpace

_FEWEST, _MOST = 50, 300
_SHARE_ALTERED = 0.3
_SHIFT = 2.0


def with_synthetic_outliers(
    rows: Rows[FloatArray], space: FeatureSpace, seed: int
) -> Rows[FloatArray]:
    """Append made-up outliers to ordinary rows. They belong to no subject or batch."""
    made_up = synthetic_outliers(rows.cells, space, seed)
    truth = np.repeat([1, -1], [len(rows), len(made_up)])
    weights = rows.weights
    if weights is not None:
        weights = np.append(weights, np.full(len(made_up), weights.mean()))
    cells, targets = np.vstack([rows.cells, made_up]), truth[:, None].astype(np.float64)
    return Rows(cells, np.arange(len(cells)), truth, targets, weights=weights)


def synthetic_outliers(encoded: FloatArray, space: FeatureSpace, seed: int) -> FloatArray:
    """Copy random rows, and give some of their features another row's values.

    That breaks the relations between features. In every second row the numbers also move by
    about two standard deviations. A detector that accepts everything finds none of these.
    """
    rng = np.random.default_rng(seed)
    count, features = int(np.clip(len(encoded), _FEWEST, _MOST)), len(space.features)
    altered = rng.random((count, features)) < _SHARE_ALTERED
    altered[np.arange(count), rng.integers(features, size=count)] = True
    own = rng.integers(len(encoded), size=(count, 1))
    donors = np.where(altered, rng.integers(len(encoded), size=(count, features)), own)
    rows = np.take_along_axis(encoded, donors[:, space.owner], axis=0)
    shifted = altered & space.numeric
    shifted[::2] = False
    return rows + shifted[:, space.owner] * rng.normal(0, _SHIFT, rows.shape)
