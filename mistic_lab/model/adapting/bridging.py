"""Finding a feature's new units from samples that were measured both ways."""

from dataclasses import replace

import numpy as np

from mistic_lab.arrays import FloatArray, even_positions
from mistic_lab.model.adaptation import Move
from mistic_lab.model.adapting.units import converted, on_axis
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.scaling import to_axis
from mistic_lab.wording import quote

NO_SPREAD = "hardly varies"
# The slope is a median over all pairs of rows, which more rows than this hardly sharpen.
_MOST_ROWS = 500
# A change of units is the likeliest story, so a curve must leave at most this share of its error.
_CURVE_MUST_LEAVE = 0.8
# An axis whose knee is this share of the median is logarithmic over nearly all the values.
_LOG_KNEE = 0.01
# Below this the two measurements differ by rounding alone, in standard deviations.
_EXACT = 1e-9


def bridged(feature: Numeric, new: FloatArray, old: FloatArray) -> tuple[Numeric, Move]:
    """Fit a line from old values to new ones, or a curve where one side is on a log scale."""
    move = Move(feature.name, "linear", len(new))
    if np.array_equal(new, old):
        if not (np.ptp(new) or feature.two_valued):  # Zeros are zeros in any unit.
            return feature, replace(move, how=NO_SPREAD)
        return feature, replace(move, how="unchanged", correlation=1.0, error=0.0)
    if not (np.ptp(new) and np.ptp(old)):
        raise ValueError(
            f"{quote(feature.name)} does not vary in the paired samples, so they cannot show its "
            "new units. Add samples in which it does, or leave it out of features=."
        )
    wanted = feature.to_kernel(old)
    if np.corrcoef(wanted, new.argsort().argsort())[0, 1] <= 0:
        raise ValueError(
            f"The new values of {quote(feature.name)} do not rise with those in paired. Check that "
            "both tables hold the same samples in the same order, and negate a scale that falls, "
            "as a Ct value does."
        )

    def error(candidate: Numeric) -> float:
        return float(np.abs(candidate.to_kernel(new) - wanted).mean())

    slope, offset = _line(old, new)
    best, places = converted(feature, slope, offset), feature.to_axis(old)
    curves = [
        on_axis(feature, knee, *_line(places, to_axis(new, knee)))
        for knee in _knees(feature, new, slope)
    ]
    curve = min(curves, key=error)
    if error(curve) < _CURVE_MUST_LEAVE * error(best) - _EXACT:
        best, move = curve, replace(move, how="curved")
    else:
        move = replace(move, slope=slope, offset=offset)
    seen = best.to_kernel(new)
    correlation = float(np.corrcoef(seen, wanted)[0, 1])
    spread = float(np.sqrt(np.mean((seen - wanted) ** 2)))
    return best, replace(move, correlation=correlation, error=spread)


def _knees(feature: Numeric, new: FloatArray, slope: float) -> list[float]:
    """Return a straight axis, the old one in the new units, and a logarithmic one."""
    logarithmic = [_LOG_KNEE * float(np.median(new[new > 0]))] if new.min() >= 0 else []
    return [0.0, slope * feature.knee, *logarithmic]


def _line(old: FloatArray, new: FloatArray) -> tuple[float, float]:
    """Fit Passing and Bablok's line, which allows for error on both sides and for stray samples."""
    order = np.argsort(old, kind="stable")
    some = order[even_positions(len(order), _MOST_ROWS)]
    first, second = (some[side] for side in np.triu_indices(len(some), 1))
    run, rise = old[second] - old[first], new[second] - new[first]
    telling = (run != 0) & (rise != 0)
    slopes = np.abs(rise[telling] / run[telling]) if telling.any() else np.ptp(new) / np.ptp(old)
    slope = float(np.median(slopes))
    return slope, float(np.median(new - slope * old))
