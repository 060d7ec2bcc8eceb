"""Reading a curve of score against panel size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.comparing import errors, first_best

# Added to the error, so that a nearly solved table buys no features with a row or two.
_FLOOR = 0.015
# A panel of this size pays half as much for its next feature as an empty one.
_CHARGE_HALVES_AT = 10
# The size that is best on most wide tables, and how hard a noisy curve is pulled toward it.
_USUAL_SIZE, _LEAN = 12, 0.75
# No curve is pulled up past this share of a table's features: a narrow one has few weak signals.
# With a handful of cases or sites, the curve says too little to be believed even there.
_USUAL_SHARE, _FEW_CASES = 0.25, 20
# Under this error, a curve that is flat from a smaller size is believed.
_CLEAR_ERROR = 0.2

NO_SCORE = (
    "Each validation set or holdout needs rows of every class, or differing targets, and a custom "
    "scorer must return numbers."
)


def _known_by_size(
    sizes: Sequence[int], scores: Sequence[float]
) -> tuple[IntArray, FloatArray, FloatArray]:
    order = np.argsort(sizes, kind="stable")
    order = order[np.isfinite(np.asarray(scores))[order]]
    if not len(order):
        raise ValueError(f"No panel has a finite score. {NO_SCORE}")
    return order, np.asarray(sizes, np.float64)[order], np.asarray(scores, np.float64)[order]


def best_point(sizes: Sequence[int], scores: Sequence[float]) -> int:
    """Return the position of the highest score; the smallest panel on a tie."""
    order, _, y = _known_by_size(sizes, scores)
    return int(order[first_best(y)])


def knee_point(sizes: Sequence[int], scores: Sequence[float]) -> int:
    """Return the position of the knee, or `best_point` if the curve has none.

    With both axes scaled to run from 0 to 1, the knee is the inner point that stands highest
    over the diagonal, among those that beat every smaller panel.

    Examples
    --------
    >>> knee_point([1, 2, 3, 8], [0.6, 0.9, 0.91, 0.92])
    1
    """
    order, x, y = _known_by_size(sizes, scores)
    gains = y[1:-1] > np.maximum.accumulate(y)[:-2] + 1e-12 * np.abs(y).max()
    if gains.any() and np.ptp(x):
        heights = np.where(gains, ((y - y.min()) / np.ptp(y) - (x - x[0]) / np.ptp(x))[1:-1], 0)
        if heights.max() > 1e-12:
            return int(order[1 + first_best(heights)])
    return best_point(sizes, scores)


def mean_height(sizes: Sequence[int], scores: Sequence[float]) -> float:
    """Return the area under the curve, divided by its width."""
    _, x, y = _known_by_size(sizes, scores)
    return float(np.trapezoid(y, x) / np.ptp(x) if np.ptp(x) else y.mean())


@dataclass(frozen=True)
class WorthItsSize:
    """Picks the lowest error, once each feature is charged a small share of it.

    With few ``cases`` a curve's lowest point is partly luck, so the rule leans toward a usual
    size. A curve that nears zero error is clear enough to stop earlier.
    """

    cases: float
    features: int
    charge: float

    def __call__(self, sizes: Sequence[int], scores: Sequence[float]) -> int:
        size, error = np.asarray(sizes), errors(np.asarray(scores))
        charge = self.charge * np.log1p(size / _CHARGE_HALVES_AT)
        least_error = error[best_point(sizes, scores)]
        doubt = np.where(size > _USUAL_SIZE, 1, min(1, least_error / _CLEAR_ERROR))
        least = _USUAL_SHARE * self.features + _FEW_CASES / self.cases
        usual = size.clip(min(least, _USUAL_SIZE), _USUAL_SIZE)
        lean = _LEAN * doubt * np.log(size / usual) ** 2 / self.cases**0.5
        cost = np.log(error + _FLOOR) + charge + lean
        return best_point(sizes, (-cost).tolist())
