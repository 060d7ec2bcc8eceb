"""Whether a prediction says as much about late events as about early ones."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.tasks.held_out import ratio
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.held_out import HeldOutSurvival

# Hazards are clearly not proportional if chance would seldom drift so far, and the drift matters:
# in log hazard for one standard deviation of the prediction, from the first events to the last.
_CLEAR_P_VALUE, _CLEAR_DRIFT = 0.01, 0.3


def proportional_hazards(held: HeldOutSurvival, units: IntArray) -> pd.Series:
    """Return the ``drift`` of the predictions' effect over time, and its ``p_value``."""
    by_model = pd.Series(held.predicted).groupby(held.ranked_within)
    spread = by_model.transform("std").to_numpy()
    values = np.nan_to_num(ratio(held.predicted - by_model.transform("mean").to_numpy(), spread))
    cox = Cox(values, held.observed, held.weights / held.weights.max(), held.strata)
    return pd.Series(cox.drift(units), ["drift", "p_value"])


def hazards_warning(test: pd.Series) -> str:
    """Say so, if the hazards are clearly not proportional."""
    if not (test["p_value"] < _CLEAR_P_VALUE and abs(test["drift"]) > _CLEAR_DRIFT):
        return ""
    stronger, weaker = ("early", "late") if test["drift"] < 0 else ("late", "early")
    return (
        f"The hazards are not proportional (p < {_CLEAR_P_VALUE}): a high prediction says "
        f"more about {stronger} events than {weaker} ones. The hazard ratio is an average over "
        "time, so check the calibration at your horizon."
    )
