"""How many rows a validation study needs, found by scoring made-up studies of held-out rows."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.assessment.inheriting import FEW_SITES
from mistic_lab.assessment.intervals import Bootstrap
from mistic_lab.tasks.held_out import HeldOut

if TYPE_CHECKING:
    from mistic_lab.assessment.result import Assessment

# Studies of each size. Each is drawn to be typical, so a few show the typical width.
_STUDIES = 5
_FEWEST_UNITS, _FIRST_UNITS = 10, 200
# Past about so many rows, or so many of the rarest class, a width falls as the root of the size.
_LARGE_ROWS, _LARGE_CASES, _MOST_ROWS = 2000, 100, 200_000
_STEPS, _CLOSE_ENOUGH = 8, 0.02
# A study without an interval is followed by one this many times as large.
_GROWTH = 4


def rows_needed(
    result: "Assessment", bootstrap: Bootstrap, metric: str, width: float, prevalence: float | None
) -> int:
    """Do `Assessment.rows_needed` for checked arguments."""
    # Repeated folds hold a row out more than once.
    held = result.held_out.take(np.unique(result.held_out.rows, return_index=True)[1])
    shares = held.weights
    if prevalence is not None and result.positive_place is not None:
        shares = held.shares(result.positive_place, prevalence)
    # A study at one new site has only its rows to resample.
    sites = result.num_groups is not None and result.num_groups <= FEW_SITES
    units = held.rows if sites else result.cohort.units(held)
    scoring = replace(bootstrap, prevalence=None)
    entries = _entries_needed(held, units, shares, scoring, metric, width)
    return math.ceil(entries * result.num_rows / len(held.rows))


def _entries_needed(
    held: HeldOut,
    units: IntArray,
    shares: FloatArray,
    bootstrap: Bootstrap,
    metric: str,
    width: float,
) -> float:
    """Return the number of entries at which a frozen model's interval typically has this width.

    Studies draw whole ``units``, by their entries' ``shares`` of the population.
    """
    units = pd.factorize(units)[0]
    sizes = np.bincount(units)
    chances = np.bincount(units, shares) / sizes
    chances /= chances.sum()
    entries_each = float(chances @ sizes)
    rarest = pd.Series(shares).groupby(held.observed).sum().min() if held.classes else 1
    large = np.clip(_LARGE_CASES * shares.sum() / rarest, _LARGE_ROWS, _MOST_ROWS) / entries_each
    rng, wanted = np.random.default_rng(bootstrap.seed), float(_FIRST_UNITS)
    order = _lined_up(held, units)
    members = np.split(np.argsort(units, kind="stable"), np.cumsum(sizes)[:-1])

    def width_of_a_study(count: int) -> float:
        # Evenly spaced picks along the line give every kind of unit its share.
        picks = (np.arange(count) + rng.random(count)) / count
        drawn = order[np.searchsorted(np.cumsum(chances[order])[:-1], picks, "right")]
        study = held.take(np.concatenate([members[unit] for unit in drawn]))
        rows = np.arange(len(study.rows))
        study = replace(study, rows=rows, folds=np.zeros_like(rows), weights=np.ones(len(rows)))
        scoring = replace(
            bootstrap,
            units=np.repeat(np.arange(count), sizes[drawn]),
            refitted=False,
            threshold_chosen=False,
            seed=int(rng.integers(2**31)),
        )
        _, low, high = scoring.table(study).loc[metric]
        return float(np.nan_to_num(high - low, nan=np.inf, posinf=np.inf))

    for _ in range(_STEPS):
        count = round(np.clip(wanted, _FEWEST_UNITS, max(large, _FEWEST_UNITS)))
        found = np.median([width_of_a_study(count) for _ in range(_STUDIES)])
        if np.isinf(found) and count >= round(large):
            raise ValueError(
                f"These predictions leave {metric} without a finite interval in a study of any "
                "size, as when no row is called wrongly. Plan for another metric."
            )
        # So small a study may lack a class, and then has no interval at all.
        wanted = count * (_GROWTH if np.isinf(found) else (found / width) ** 2)
        beyond = wanted >= count >= round(large) or wanted <= count == _FEWEST_UNITS
        if beyond or abs(found / width - 1) < _CLOSE_ENOUGH:
            break
    return max(wanted, _FEWEST_UNITS) * entries_each


def _lined_up(held: HeldOut, units: IntArray) -> IntArray:
    """Order the units by their truth, and then by their prediction."""
    first = np.unique(units, return_index=True)[1]
    outputs = held.scores[:, -1] if held.classes else held.predicted
    return np.lexsort((outputs[first], np.unique(held.observed[first], return_inverse=True)[1]))
