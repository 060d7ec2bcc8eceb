"""What a change in each feature's distribution does to a model's mean output."""

from collections.abc import Callable

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.model.predictor import Predictor

# So many rows give a mean to about 4% of the rows' spread.
_MOST_ROWS = 600


def shift_effects(
    predictor: Predictor,
    encoded: FloatArray,
    measure: Callable[[FloatArray], FloatArray],
    features: IntArray,
) -> FloatArray:
    """Return, by feature, how far the mean of ``measure`` falls once that feature is put back.

    A feature is put back by giving each row the training value of its own rank. That keeps the
    rows' correlations, and changes nothing in rows that are spread as the training rows were.
    Each costs a prediction of all the rows, so those outside ``features`` get NaN.
    """
    space, marginals = predictor.space, predictor.marginals
    effects = np.full(len(space.features), np.nan)
    if marginals is None:
        return effects
    # The shuffle also breaks ties between ranks.
    rows = encoded[np.random.default_rng(0).permutation(len(encoded))[:_MOST_ROWS]]
    usual, now = marginals.sample(space, len(rows)), measure(rows).mean()
    for at in features.tolist():
        span, restored = space.spans[at], rows.copy()
        restored[np.lexsort(rows[:, span].T), span] = usual[np.lexsort(usual[:, span].T), span]
        effects[at] = now - measure(restored).mean()
    return effects
