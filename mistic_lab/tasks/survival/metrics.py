"""How well predicted hazards order the events, and how true the risks by the horizon are."""

from collections.abc import Iterator

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut, Values, net_benefit
from mistic_lab.tasks.metrics import Estimates, Metrics
from mistic_lab.tasks.share_intervals import Span, share_interval, wilson
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.tasks.survival.proportionality import hazards_warning, proportional_hazards

_CALLS = ("sensitivity", "specificity", "precision", "npv", "net_benefit")


class SurvivalMetrics(Metrics[HeldOutSurvival]):
    def headline(self, held: HeldOutSurvival, weights: FloatArray) -> Values:
        return {"concordance": _pairs(held).harrell(weights)}

    def measure(self, held: HeldOutSurvival, weights: FloatArray, positive: int | None) -> Values:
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
        self,
        held: HeldOutSurvival,
        units: IntArray,
        positive: int | None,
        found: Estimates,
        z: float,
    ) -> dict[str, Span]:
        """Give each share Wilson's interval, which keeps its width near 0 and 1."""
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

    def notes(self, held: HeldOutSurvival, units: IntArray, folds: int) -> Iterator[str]:
        if held.at_horizon.controls.any():
            yield f"Risks are scored by time {held.horizon:g}, allowing for censoring."
        else:
            yield (
                f"No row was followed past the horizon, {held.horizon:g}, so only the concordances "
                "can be scored."
            )
        if not held.at_horizon.cases.any():
            yield "No row had the event by the horizon, so the scores that need one are undefined."
        if folds > 1 and held.pooled:
            yield "Folds were too small to rank within, so concordance and AUC are understated."
        elif folds > 1:
            yield "Concordance, AUC and the hazard ratio compare rows within each fold."
        if warning := hazards_warning(proportional_hazards(held, units)):
            yield warning

    def methods(self, held: HeldOutSurvival, positive: int | None) -> str:
        return (
            "Discrimination is measured by Harrell's and Uno's concordance. At the horizon, the "
            "AUC and the Brier score weigh rows by their inverse chance of remaining uncensored; "
            "rates, observed risks and net benefit come from each group's Kaplan-Meier curve. The "
            "calibration slope is Cox's, up to the horizon, and the intercept is in log hazard. "
            "The hazard ratio is of high against low risk, by Cox's model, with Wald's interval. "
            "Proportional hazards were checked by Grambsch and Therneau's test."
        )


def _pairs(held: HeldOut) -> Pairs:
    return Pairs(held.predicted, held.observed, held.ranked_within)
