"""Carrying a learning curve on past the rows that there are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mistic_lab.tasks.share_intervals import Span

# How many times the table's rows a projection may reach. Past that, the curve's form decides.
FURTHEST = 3
# What is still to gain falls as this power of the rows. A few noisy points cannot estimate it.
_DECAY = 0.5


def project(
    measured: pd.DataFrame, sizes: Sequence[int], trained: float, limits: Span
) -> pd.DataFrame:
    """Return ``estimate``, ``low`` and ``high`` for models that are fitted on larger tables.

    ``measured`` has those columns by rows, of which each fold was ``trained`` on a share.
    """
    rows, scores = measured.index.to_numpy(float), measured["estimate"].to_numpy(float)
    now, low, high = measured.iloc[-1][["estimate", "low", "high"]]
    # Smaller studies scatter more. More rows do no harm, and cannot pass the best score.
    slope = np.polyfit((rows / rows[-1]) ** -_DECAY, scores, 1, w=np.sqrt(rows))[0]
    to_gain = np.clip(-slope, 0, limits[1] - now)
    gain = to_gain * (1 - (np.array(sizes) / (trained * rows[-1])) ** -_DECAY)
    # The gain may as well be none or double, which adds to the doubt about the present score.
    columns = {
        "estimate": now + gain,
        "low": now + gain - np.hypot(now - low, gain),
        "high": now + gain + np.hypot(high - now, gain),
    }
    return pd.DataFrame(columns, sizes).clip(*limits)
