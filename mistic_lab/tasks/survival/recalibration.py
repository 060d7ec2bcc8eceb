"""Fitting a log relative hazard, and its baseline, to another site's follow-up."""

from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.rows import Rows
from mistic_lab.tasks.quantiles import quantiles_by_side
from mistic_lab.tasks.recalibration import (
    LEAST_SLOPE,
    SLOPE_DOUBT,
    Baseline,
    Recalibration,
    Update,
    tilted,
)
from mistic_lab.tasks.survival.cox import Cox
from mistic_lab.tasks.survival.follow_up import FollowUp
from mistic_lab.tasks.survival.risks import LARGEST_OUTPUT, Risks
from mistic_lab.weights import relative_weights, weighted_quantiles

# Fewer events leave the baseline hazard uncertain by over half its size.
_FEWEST_EVENTS = 5
# The training population's survival is worked out at so many times, and read in between.
_TIMES = 50
# Only so that a slope which the rows do not bound stays finite.
_SLIGHT_PENALTY = 1e-3


class Hazards(Recalibration):
    """Cox's slope, and Breslow's baseline."""

    def case_mix(self, before: Baseline, rows: Rows[Any]) -> FloatArray:
        """Weigh the rows until they have as many events as the training population would."""
        risks = _checked(before, rows)
        times = np.linspace(0, risks.last, _TIMES)
        survival = risks.survival(before.usual_outputs(), times).mean(axis=0)
        expected = np.interp(rows.truth["time"], times, -np.log(survival))
        excess = (rows.truth["event"] & (rows.truth["time"] <= risks.last)) - expected
        return tilted(super().case_mix(before, rows), excess / excess.std())

    def fit(self, before: Baseline, rows: Rows[FloatArray]) -> Update:
        old, truth = _checked(before, rows), rows.truth
        outputs, weights = rows.cells[:, 0], relative_weights(rows.weights, len(rows))
        # Each event tells about as much of the slope as the outputs vary.
        information = (weights @ truth["event"]) * outputs.var()
        trust = information / (information + SLOPE_DOUBT**-2)
        found = np.nan_to_num(Cox(outputs, truth, weights, None, _SLIGHT_PENALTY).slope, nan=1.0)
        slope = max(float(1 + trust * (found - 1)), LEAST_SLOPE)

        outputs, follow_up = slope * outputs, FollowUp(truth)
        hazards = follow_up.baseline_hazard(np.minimum(outputs, LARGEST_OUTPUT), weights)
        middle = float(weighted_quantiles(outputs, np.array([0.5]), rows.weights)[0])
        risks = Risks.of(follow_up, hazards, old.horizon, middle)
        return Update(
            lambda machines: (machines[0].rescaled(slope, 0.0),),
            f"the log relative hazard was recalibrated with a slope of {slope:.3g}, and the "
            "baseline hazard was estimated anew",
            quantiles=quantiles_by_side(
                rows.with_cells(outputs), follow_up.sides(weights, old.horizon)
            ),
            # A compact model must go on holding nobody's time.
            risks=risks if old.stepped else risks.published(),
        )


def _checked(before: Baseline, rows: Rows[Any]) -> Risks:
    """Return the model's risks, if the rows can say what they should be at the horizon."""
    assert before.risks is not None
    time, horizon = rows.truth["time"], before.risks.horizon
    if time.max() < horizon:
        raise ValueError(
            f"These rows were followed for at most {time.max():g}, and the model's horizon is "
            f"{horizon:g}. Check the unit of time, or leave y out."
        )
    if (events := int((rows.truth["event"] & (time <= horizon)).sum())) < _FEWEST_EVENTS:
        raise ValueError(
            f"Recalibrating needs {_FEWEST_EVENTS} events or more by the horizon of {horizon:g}, "
            f"and y has {events}. Check the unit of time, add rows, or leave y out."
        )
    return before.risks
