"""The round values of a number, which are all that a counterfactual or a slider proposes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.model.region import Region
from mistic_lab.tables.features import Numeric

# The smallest change that matters, in standard deviations. A narrow range still gets many steps.
_STEP, _FEWEST_STEPS = 0.01, 500
# Added before rounding to the nearest, this rounds up all but what is round already.
_ALMOST_HALF = 0.4999
# The fields of a number that a ruler reads, each of which is a single value.
_MAP = ("typical", "low", "high", "integer", "origin", "knee", "centre", "scale", "softness")


@dataclass(frozen=True)
class Ruler:
    """The round values of a number: at its column's ``decimals``, or coarser.

    No value has digits that matter less than about a hundredth of a standard deviation.
    """

    feature: Numeric
    decimals: float | FloatArray = math.inf

    @classmethod
    def of(cls, feature: Numeric, region: Region | None) -> "Ruler":
        known = region.decimals if region else {}
        return cls(feature, 0 if feature.integer else known.get(feature.name, math.inf))

    @classmethod
    def joined(cls, rulers: Sequence["Ruler | None"]) -> "Ruler":
        """Return one ruler for the columns of a matrix. Those with None get any."""
        filled = [ruler or cls(Numeric(None, 0.0, 0.0, 1.0)) for ruler in rulers]
        arrays: Any = {name: np.array([getattr(r.feature, name) for r in filled]) for name in _MAP}
        return cls(Numeric(None, **arrays), np.array([ruler.decimals for ruler in filled]))

    @cached_property
    def _half_step(self) -> Any:
        """Half of the smallest encoded step that matters."""
        low, high = self.feature.to_kernel([self.feature.low, self.feature.high])
        return np.where(high > low, np.minimum(_STEP, (high - low) / _FEWEST_STEPS), _STEP) / 2

    def places(self, encoded: FloatArray) -> FloatArray:
        """Return the decimal places of round values near some encoded ones."""
        with np.errstate(all="ignore"):
            ends = self.feature.from_kernel([encoded - self._half_step, encoded + self._half_step])
            places = np.ceil(-np.log10(ends[1] - ends[0]))
        return np.asarray(np.minimum(np.where(np.isfinite(places), places, 0), self.decimals))

    def rounded(self, values: Any, way: Any = 0, finer: int = 0) -> FloatArray:
        """Round to the nearest, or only up (1) or down (-1). What is nearly round counts as so."""
        places = np.minimum(self.places(self.feature.to_kernel(values)) + finer, self.decimals)
        # Powers of ten are exact only with a positive exponent.
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        return np.asarray(np.round(values * up / down + way * _ALMOST_HALF) * down / up + 0.0)

    def around(self, encoded: FloatArray) -> FloatArray:
        """Return the encoded round values next below, and next above, those of a matrix."""
        both = self.rounded(self.feature.from_kernel(encoded), np.array([[[-1]], [[1]]]))
        return self.feature.to_kernel(both)
