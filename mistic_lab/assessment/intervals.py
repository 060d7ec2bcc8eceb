"""Intervals for cross-validated metrics."""

import numpy as np
import pandas as pd
from scipy import stats

from mistic_lab.arrays import IntArray, blocks
from mistic_lab.tasks.metrics import HeldOut, Metrics

_RESAMPLES = 1000
# Resampling predictions holds the models still. But each row also trains the other folds'
# models, which can double the variance of a cross-validated score.
_WIDENING = np.sqrt(2)


def metric_table(
    metrics: Metrics, held: HeldOut, units: IntArray, positive: int | None, level: float, seed: int
) -> pd.DataFrame:
    """Return each metric's estimate and interval. ``units``, one for each entry, are resampled."""
    _, unit_of = np.unique(units, return_inverse=True)
    count, rng = unit_of.max() + 1, np.random.default_rng(seed)
    draws = []
    for part in blocks(_RESAMPLES, len(units), 1 << 20):
        times = rng.multinomial(count, np.full(count, 1 / count), part.stop - part.start)
        draws.append(pd.DataFrame(metrics.measure(held, times[:, unit_of].astype(float), positive)))
    estimate = pd.DataFrame(metrics.measure(held, np.ones((1, len(units))), positive)).iloc[0]
    tail = (1 - level) / 2
    z, freedom = stats.norm.isf(tail), count - 1 or np.nan
    # Few groups show their own spread poorly, and the bootstrap understates it.
    stretch = _WIDENING * stats.t.isf(tail, freedom) / z * np.sqrt(count / freedom)
    ends = pd.concat(draws).quantile([tail, 1 - tail])
    low, high = (estimate + stretch * (ends.iloc[side] - estimate) for side in (0, 1))
    table = pd.DataFrame({"estimate": estimate, "low": low, "high": high})
    for name, (value, lower, upper) in table.iterrows():
        floor, ceiling = _limits(name)
        if np.isfinite(floor):
            # A perfect score is perfect in every resample, yet a few rows do not prove it.
            share = (value - floor) / (ceiling - floor)
            cases = _cases(name, held, units if share in (0, 1) else held.rows, positive)
            least, most = floor + (ceiling - floor) * _wilson(share, cases, z)
            lower, upper = min(lower, least), max(upper, most)
        ends = np.clip([min(lower, value), max(upper, value)], floor, ceiling)
        table.loc[name, ["low", "high"]] = ends
    return table.rename_axis("metric")


def _limits(name: str) -> tuple[float, float]:
    if name.startswith("neg_"):
        return -np.inf, 0
    return {"r2": -np.inf, "matthews_corrcoef": -1}.get(name, 0), 1


def _cases(name: str, held: HeldOut, units: IntArray, positive: int | None) -> float:
    """Return how many independent cases a share rests on."""
    observed = held.observed
    judged = dict.fromkeys(("sensitivity", "f1", "average_precision"), observed == positive)
    judged |= {"precision": held.predicted == positive, "specificity": observed != positive}
    if name == "accuracy" or name in judged:
        return max(1, len(np.unique(units[judged.get(name, slice(None))])))
    sizes = np.array([len(np.unique(units[observed == label])) for label in np.unique(observed)])
    return float(len(sizes) ** 2 / (1 / sizes).sum())


def _wilson(share: float, cases: float, z: float) -> np.ndarray:
    """Wilson's score interval, for a share that need not be a whole number of cases."""
    share = float(np.clip(share, 0, 1))
    reach = z * np.sqrt(share * (1 - share) * cases + z**2 / 4)
    return np.asarray((share * cases + z**2 / 2 + np.array([-reach, reach])) / (cases + z**2))
