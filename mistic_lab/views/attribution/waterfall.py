"""Each row's way from its reference to its output, for the figure and the widget alike."""

from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.views.attribution.order import largest_first
from mistic_lab.wording import count_of

# What a waterfall's first level is called, for each reference.
STARTS = {
    "population": "Population average",
    "median": "Training median",
    "boundary": "Nearest boundary point",
    "background": "Background average",
    "given": "Reference",
}


@dataclass(frozen=True, eq=False)
class Waterfalls:
    """Step i of a row runs between its ``levels`` i and i + 1.

    The row's ``features`` get a step each. Any others share a last one, which ``rest`` names.
    """

    features: IntArray
    levels: FloatArray
    rest: list[str]


def waterfalls(values: FloatArray, base_values: FloatArray, max_features: int | None) -> Waterfalls:
    """Lay out each row's largest attributions."""
    # A last step for "1 other feature" might as well name it.
    named_all = max_features == values.shape[1] - 1 > 0
    features = largest_first(np.abs(values), None if named_all else max_features, stable=False)
    levels = np.column_stack([base_values, np.take_along_axis(values, features, 1)]).cumsum(axis=1)
    if others := values.shape[1] - features.shape[1]:
        levels = np.column_stack([levels, base_values + values.sum(axis=1)])
    # A reference on the boundary is zero up to rounding.
    levels[np.abs(levels) < 1e-6 * np.ptp(levels, axis=1, keepdims=True)] = 0
    return Waterfalls(features, levels, [count_of(others, "other feature")] if others else [])
