"""Finding a feature's new units from other patients, whose values should spread as the old did."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq, least_squares

from mistic_lab.arrays import FloatArray
from mistic_lab.tables.features import Numeric
from mistic_lab.weights import places_at

# The share of each tail that is pulled in, so that a mistyped value sets no unit.
_TAIL = 0.06
# With this share of rows at its least value, a column has a floor, such as 0 for "not detected".
_FLOOR_SHARE = 0.1
_FEWEST_ABOVE_FLOOR = 5
# Encoded values closer than this are one value.
_TIED = 1e-6
# A compact model keeps encoded values to this step.
ROUNDED = 0.01
# The unit is sought within this many natural logarithms of the first guess.
_REACH = 15.0


@dataclass(frozen=True, eq=False)
class Spread:
    """Sorted values, each with its share of the rows."""

    values: FloatArray
    shares: FloatArray

    @classmethod
    def of(cls, values: FloatArray, weights: FloatArray) -> Self:
        order = np.argsort(values, kind="stable")
        order = order[weights[order] > 0]
        return cls(values[order], weights[order] / weights.sum())

    def quantile(self, share: float) -> float:
        return float(self.values[places_at(self.shares, share)])

    def sliced_like(self, other: Self) -> FloatArray:
        """Return the means of slices that have the shares of another's values."""
        edges, wanted = (np.append(0, np.cumsum(each.shares)) for each in (self, other))
        totals = np.append(0, np.cumsum(self.values * self.shares))
        return np.asarray(np.diff(np.interp(wanted, edges, totals)) / other.shares)

    def moments(self) -> FloatArray:
        """Return the mean and the standard deviation, with the tails pulled in."""
        values = self._pulled_in()
        mean = values @ self.shares
        return np.array([mean, np.sqrt((values - mean) ** 2 @ self.shares)])

    def distance_from_median(self) -> float:
        """Return the mean distance, with the tails pulled in."""
        values = self._pulled_in()
        return float(np.abs(values - self.quantile(0.5)) @ self.shares)

    def _pulled_in(self) -> FloatArray:
        return self.values.clip(self.quantile(_TAIL), self.quantile(1 - _TAIL))

    def above(self, floor: float) -> Self:
        return self.of(self.values, self.shares * (self.values > floor))


def matched(feature: Numeric, training: Spread, new: Spread) -> tuple[float, float] | None:
    """Return the slope and offset under which new values look like the encoded training ones.

    The answer is None where too few values differ to tell.
    """
    floors = training.values[0] + _TIED, new.values[0]
    at_floor = [
        each.shares[each.values <= floor]
        for each, floor in zip((training, new), floors, strict=True)
    ]
    # Training values come in slices, of which a single one says nothing about ties.
    if all(len(shares) > 1 and shares.sum() >= _FLOOR_SHARE for shares in at_floor):
        return _above_floor(feature, training, new)
    old = Spread(feature.from_kernel(training.values), training.shares)
    widths = old.distance_from_median(), new.distance_from_median()
    if not all(widths):
        return None
    middle, standard = old.quantile(0.5), (new.values - new.quantile(0.5)) / widths[1]

    def misfit(guess: FloatArray) -> FloatArray:
        stretch, shift = np.exp(guess[0]), guess[1]
        encoded = feature.to_kernel(middle + widths[0] * (stretch * standard + shift))
        sliced = Spread(encoded, new.shares).sliced_like(training)
        return Spread(sliced, training.shares).moments() - training.moments()

    log_stretch, shift = least_squares(misfit, np.zeros(2), bounds=(-_REACH, _REACH)).x
    slope = widths[1] / (widths[0] * np.exp(log_stretch))
    return float(slope), float(new.quantile(0.5) - slope * (middle + widths[0] * shift))


def _above_floor(feature: Numeric, training: Spread, new: Spread) -> tuple[float, float] | None:
    """Keep the floor a floor, and take the unit from the values above it.

    How often a substance is detected differs between sites, and no unit can mend that.
    """
    floor, count = training.values[0], np.sum(training.values <= training.values[0] + _TIED)
    # The slice in which the floor ends holds both kinds of row.
    if (
        count + 1 >= len(training.values)
        or np.sum(new.values > new.values[0]) < _FEWEST_ABOVE_FLOOR
    ):
        return None
    shares = training.shares.copy()
    shares[count] /= 2
    wanted, higher = Spread(training.values, shares).above(floor + _TIED), new.above(new.values[0])
    # Rounding may have moved the decoded floor off the end of the range, where it belongs.
    at_end = abs(feature.to_kernel(feature.low) - floor) < ROUNDED
    least = feature.low if at_end else float(feature.from_kernel(floor))
    heights = higher.values - new.values[0]
    guess = (feature.from_kernel(wanted.quantile(0.5)) - least) / np.median(heights)

    def misfit(log_stretch: float) -> float:
        encoded = feature.to_kernel(least + guess * np.exp(log_stretch) * heights)
        sliced = Spread(encoded, higher.shares).sliced_like(wanted)
        return float(Spread(sliced, wanted.shares).moments()[0] - wanted.moments()[0])

    slope = 1 / (guess * np.exp(brentq(misfit, -_REACH, _REACH)))
    return float(slope), float(new.values[0] - slope * least)
