"""How well predicted hazards order the events, and how true the risks by the horizon are."""

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut, Values, net_benefit
from mistic_lab.tasks.metrics import Estimates, Metrics
from mistic_lab.tasks.share_intervals import Span, share_interval, wilson
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.held_out import HeldOutSurvival

_CALLS = ("sensitivity", "specificity", "precision", "npv", "net_benefit")


class SurvivalMetrics(Metrics):
    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        return {"concordance": _pairs(held).harrell(weights)}

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        assert isinstance(held, HeldOutSurvival)
        pairs, at = _pairs(held), held.at_horizon
        values = {"roc_auc": at.auc(held.predicted, weights, held.ranked_within)}
        if held.probabilities.size:
            risks, own = held.risks, held.weights
            values |= {
                "neg_brier_score": -at.brier_score(risks, weights),
                "calibration_slope": at.calibration_slope(risks, own, weights),
                "calibration_intercept": at.calibration_intercept(risks, own, weights),
            }
        if not np.isnan(held.scores).any():
            values |= held.calls(held.high_risk(), weights, held.horizon)
        if held.probabilities.size:
            # Every model acts from the same risk, or their benefits could not be compared.
            hits, alarms = at.split(held.risks > held.thresholds, weights)
            values["net_benefit"] = net_benefit(hits, alarms, held.threshold)
        if not at.controls.any():
            # Follow-up ends before the horizon, so these rows cannot say what happens by then.
            values = dict.fromkeys(values, np.full(len(weights), np.nan))
        ranking = {"concordance": pairs.harrell(weights), "concordance_uno": pairs.uno(weights)}
        return ranking | values

    def limits(self, name: str) -> Span:
        if name.startswith("calibration_"):
            return -np.inf, np.inf
        return super().limits(name) if name in ("neg_brier_score", "net_benefit") else (0, 1)

    def follows_threshold(self, name: str) -> bool:
        return name in _CALLS

    def better_intervals(
        self, held: HeldOut, units: IntArray, positive: int | None, found: Estimates, z: float
    ) -> dict[str, Span]:
        """Give each share Wilson's interval, which keeps its width near 0 and 1."""
        assert isinstance(held, HeldOutSurvival)
        cases, controls, high = held.at_horizon.cases, held.at_horizon.controls, held.high_risk()
        everyone = [np.ones(len(high), bool)]
        judged = {
            "concordance": everyone,
            "concordance_uno": everyone,
            "roc_auc": [cases, controls],
            "sensitivity": [cases],
            "specificity": [controls],
            "precision": [high & (cases | controls)],
            "npv": [~high & (cases | controls)],
        }
        spans = {}
        for name in judged.keys() & found.keys():
            share, error = found[name]
            spans[name] = share_interval(held, units, judged[name], share, error, z)
            # A concordance counts pairs, so it can be surer than any share of the rows.
            if judged[name] is everyone and error > 0:
                spans[name] = tuple(wilson(share, share * (1 - share) / error**2, z))
        return spans


def _pairs(held: HeldOut) -> Pairs:
    return Pairs(held.predicted, held.observed, held.ranked_within)
