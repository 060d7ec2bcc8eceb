"""Intervals for shares and their ratios, which resamples alone make too narrow near 0 and 1."""

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.weights import effective_rows

Span = tuple[float, float]
# Weighted shares of all or of nothing miss 1 and 0 by up to this.
_ROUNDING = 1e-12


def share_interval(
    held: HeldOut, units: IntArray, parts: list[BoolArray], share: float, error: float, z: float
) -> Span:
    """Return Wilson's interval for a mean of shares, one in each of the entries' ``parts``."""
    scored, share = np.zeros(len(units), bool), float(np.clip(share, 0, 1))
    scored[np.concatenate([entries for entries, _ in held.scored_batches])] = True
    parts = [own & scored for own in parts]
    if min(share, 1 - share) < _ROUNDING:
        cases = _cases(units, held.weights, parts)
    else:
        cases = _cases(held.rows, np.ones(len(units)), parts)
        if error > 0:
            cases = min(cases, share * (1 - share) / error**2)
    low, high = wilson(share, cases, z)
    return low, high


def wilson(share: float, cases: float, z: float) -> FloatArray:
    """Return the two ends of Wilson's interval for a share of some independent cases."""
    reach = z * np.sqrt(share * (1 - share) * cases + z**2 / 4) * np.array([-1, 1])
    return np.asarray((share * cases + z**2 / 2 + reach) / (cases + z**2))


def ratio_interval(top: FloatArray, bottom: FloatArray) -> Span:
    """Return a ratio's interval, from two shares with their ends (Donner and Zou's method)."""
    (a, a_low, a_high), (b, b_low, b_high) = top, bottom

    def root(a_end: float, b_end: float) -> float:
        return float(
            np.sqrt(max(0, (a * b) ** 2 - a_end * (2 * a - a_end) * b_end * (2 * b - b_end)))
        )

    low = a_low * (2 * a - a_low) / ((a * b + root(a_low, b_high)) or np.inf)
    below = b_low * (2 * b - b_low)
    return low, (a * b + root(a_high, b_low)) / below if below > 1e-12 else np.inf


def _cases(units: IntArray, weights: FloatArray, parts: list[BoolArray]) -> float:
    """Return how many independent cases a mean of shares, one in each part, rests on.

    Units of unequal weight count for fewer, by Kish's formula.
    """
    sizes = []
    for own in (part for part in parts if part.any()):
        rows = np.bincount(units[own])
        of_unit = np.bincount(units[own], weights[own])[rows > 0] / rows[rows > 0]
        sizes.append(effective_rows(of_unit))
    return float(len(sizes) ** 2 / (1 / np.array(sizes)).sum()) if sizes else 1.0
