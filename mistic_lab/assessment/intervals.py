"""Bootstrap intervals for metrics, and for their differences between models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from mistic_lab.arrays import IntArray, blocks
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.metrics import Metrics

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 50
_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Resamples whole ``units``, one for each entry. Every model gets the same resamples.

    ``widening`` stretches each interval, for the doubt that resampling predictions cannot see.
    """

    metrics: Metrics
    units: IntArray
    positive: int | None
    confidence: float
    widening: float
    seed: int

    def draw(self, held: HeldOut) -> pd.DataFrame:
        """Return the metrics of all entries in the first row, and of a resample in each other."""
        unit_of = np.unique(self.units, return_inverse=True)[1]
        count, rng = unit_of.max() + 1, np.random.default_rng(self.seed)
        resamples = int(np.clip(_CELLS // len(unit_of), _FEWEST_RESAMPLES, _MOST_RESAMPLES))
        found = [self.metrics.measure(held, np.ones((1, len(unit_of))), self.positive)]
        for part in blocks(resamples, len(unit_of), 1 << 22):
            size = part.stop - part.start
            picks = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
            times = np.bincount(picks.ravel(), minlength=size * count).reshape(size, count)
            weights = times.astype(float).take(unit_of, axis=1)
            found.append(self.metrics.measure(held, weights, self.positive))
        return pd.DataFrame({k: np.concatenate([each[k] for each in found]) for k in found[0]})

    def table(self, held: HeldOut, draws: pd.DataFrame) -> pd.DataFrame:
        """Return each metric's ``estimate``, ``low`` and ``high``."""
        table, z = self._intervals(draws), stats.norm.isf((1 - self.confidence) / 2)
        found = table["estimate"].dropna().to_dict()
        least = self.metrics.least_intervals(held, self.units, self.positive, found, z)
        ends = table[["low", "high"]].to_numpy(copy=True)
        for own, name in zip(ends, table.index, strict=True):
            if name in found:
                low, high = least.get(name, own)
                own[:] = np.fmin(own[0], low), np.fmax(own[1], high)
                np.clip(own, *self.metrics.limits(name), out=own)
        return table.assign(low=ends[:, 0], high=ends[:, 1])

    def difference(self, ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
        """Return the same for one model's draws less another's."""
        shared = [name for name in ours if name in theirs]
        return self._intervals(ours[shared] - theirs[shared])

    def _intervals(self, draws: pd.DataFrame) -> pd.DataFrame:
        estimate, resampled = draws.iloc[0], draws.iloc[1:]
        tail, count = (1 - self.confidence) / 2, len(np.unique(self.units))
        z, freedom = stats.norm.isf(tail), count - 1 or np.nan
        # Few units show their own spread poorly, and the bootstrap understates it.
        stretch = self.widening * stats.t.isf(tail, freedom) / z * np.sqrt(count / freedom)
        if len(resampled) == _MOST_RESAMPLES:
            below, above = (resampled.quantile(side) - estimate for side in (tail, 1 - tail))
        else:
            # On a tall table the draws are normal, and a few of them give their spread.
            above = stats.t.isf(tail, len(resampled) - 1) * resampled.std()
            below = -above
        low, high = estimate + stretch * below.clip(upper=0), estimate + stretch * above.clip(0)
        return pd.DataFrame({"estimate": estimate, "low": low, "high": high}).rename_axis("metric")
