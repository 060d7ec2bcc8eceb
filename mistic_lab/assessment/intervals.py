"""Bootstrap intervals for metrics, and for their differences between models."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mistic_lab.arrays import IntArray, blocks
from mistic_lab.checks import check_number
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.metrics import Metrics

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 50
_FEW_UNITS = 20
# The most weights that are drawn in all, and at one time.
_CELLS, _BLOCK_CELLS = 5_000_000, 1 << 22
# Resampling predictions holds the models still. But each row also trains the other folds'
# models, which can double a score's variance. A threshold chosen on a few cases doubles it again.
_WIDENING = np.sqrt(2)


def check_confidence(confidence: object) -> None:
    """Refuse a level so low that it says nothing, or too high for the resamples to show."""
    check_number("confidence", confidence, 0.5, 0.999)


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Resamples whole ``units``, one for each entry. Every model gets the same resamples.

    ``refitted`` and ``threshold_chosen`` say whether the folds each made a model, and a threshold.
    """

    metrics: Metrics[Any]
    units: IntArray
    positive: int | None
    confidence: float
    refitted: bool
    threshold_chosen: bool
    seed: int
    prevalence: float | None = None

    @property
    def widening(self) -> float:
        """By how much refitting the model in each fold widens a standard error."""
        return float(_WIDENING) if self.refitted else 1.0

    @property
    def z(self) -> float:
        """How many standard errors an interval reaches each way."""
        return float(stats.norm.isf((1 - self.confidence) / 2))

    def draw(self, held: HeldOut) -> pd.DataFrame:
        """Return the metrics of all entries in the first row, and of a resample in each other."""
        unit_of = np.unique(self.units, return_inverse=True)[1]
        count, rng = unit_of.max() + 1, np.random.default_rng(self.seed)
        resamples = int(np.clip(_CELLS // len(unit_of), _FEWEST_RESAMPLES, _MOST_RESAMPLES))
        measure = partial(
            self.metrics.over_batches, held, positive=self.positive, prevalence=self.prevalence
        )
        found = [measure(held.weights[None])]
        for part in blocks(resamples, len(unit_of), _BLOCK_CELLS):
            size = part.stop - part.start
            picks = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
            times = np.bincount(picks.ravel(), minlength=size * count).reshape(size, count)
            found.append(measure(times.take(unit_of, axis=1) * held.weights))
        return pd.DataFrame({k: np.concatenate([each[k] for each in found]) for k in found[0]})

    def table(self, held: HeldOut, draws: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return each metric's ``estimate``, ``low`` and ``high``. ``draws`` saves a new `draw`."""
        draws = self.draw(held) if draws is None else draws
        estimate, resampled = draws.iloc[0], draws.iloc[1:]
        tail, count = (1 - self.confidence) / 2, len(np.unique(self.units))
        z, freedom = self.z, count - 1 or np.nan
        moved = [self.threshold_chosen and self.metrics.follows_threshold(k) for k in draws]
        # Few units show their own spread poorly, and the bootstrap understates it.
        stretch = stats.t.isf(tail, freedom) / z * np.sqrt(count / freedom)
        stretch = stretch * self.widening * np.where(moved, _WIDENING, 1)
        error = stretch * resampled.std()
        if len(resampled) == _MOST_RESAMPLES and count >= _FEW_UNITS:
            below, above = (stretch * (resampled.quantile(p) - estimate) for p in (tail, 1 - tail))
        else:
            # Few draws, as on a tall table, or few units show a spread but not the tails.
            error *= stats.t.isf(tail, len(resampled) - 1) / z
            below, above = -z * error, z * error
        found = {name: (value, error[name]) for name, value in estimate.dropna().items()}
        better = self.metrics.better_intervals(held, self.units, self.positive, found, z)
        if self.prevalence is not None:
            better |= self.metrics.intervals_at(self.prevalence, better)
        rows = np.full((len(estimate), 3), np.nan)
        for row, (name, value) in zip(rows, estimate.items(), strict=True):
            if name in found:
                low, high = better.get(name, (value + below[name], value + above[name]))
                ends = np.minimum(low, value), np.maximum(high, value)
                row[:] = value, *np.clip(ends, *self.metrics.limits(name))
        return pd.DataFrame(
            rows, pd.Index(draws.columns, name="metric"), ["estimate", "low", "high"]
        )


def difference(
    ours: pd.DataFrame, theirs: pd.DataFrame, our_draws: pd.DataFrame, their_draws: pd.DataFrame
) -> pd.DataFrame:
    """Subtract one table from another, by Newcombe's method for paired data.

    It joins the two intervals, as far apart as the paired resamples are uncorrelated. Unlike the
    differences of the resamples, that holds where the models differ on a handful of rows.
    """
    shared = ours.index.intersection(theirs.index, sort=False)
    ours, theirs = ours.loc[shared], theirs.loc[shared]
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = our_draws[shared][1:].corrwith(their_draws[shared][1:]).fillna(0).clip(-1, 1)

    def reach(our_end: str, their_end: str) -> pd.Series:
        a, b = (ours[our_end] - ours.estimate).abs(), (theirs[their_end] - theirs.estimate).abs()
        return ((a - b) ** 2 + 2 * (1 - alike) * a * b) ** 0.5

    lead = ours.estimate - theirs.estimate
    ends = {"low": lead - reach("low", "high"), "high": lead + reach("high", "low")}
    return pd.DataFrame({"estimate": lead, **ends}).rename_axis("metric")
