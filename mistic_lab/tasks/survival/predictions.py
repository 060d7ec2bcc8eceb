"""A survival model's answers for rows with known outcomes, be it ours or scikit-survival's."""

from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, blocks
from mistic_lab.pipelines import split_pipeline
from mistic_lab.tasks.base import Model
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.predictions import Predictions, RivalTraining, finite
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.tasks.survival.horizon import AtHorizon
from mistic_lab.tasks.survival.horizon_choice import ends_too_soon
from mistic_lab.tasks.survival.risks import risks_of
from mistic_lab.tasks.threshold import boundary
from mistic_lab.weights import relative_weights, weighted_quantiles

# Another library returns a whole curve for each row, which may step at every training row.
_CURVES_AT_ONCE = 256


class SurvivalPredictions(Predictions):
    """Every model is read at the horizon of the one that is assessed."""

    def of_ours(self, model: Model, outputs: FloatArray, y: AnyArray, asked: Model) -> HeldOut:
        own, wanted, hazards = risks_of(model), risks_of(asked), finite(outputs[:, 0])
        chances = own.risk(hazards, wanted.horizon)
        return HeldOutSurvival.of(
            y, hazards, hazards - own.cut, chances, wanted.horizon, wanted.threshold, own
        )

    def of_other(self, estimator: Any, X: Any, y: AnyArray, asked: Model) -> HeldOut:
        (steps, last), wanted = split_pipeline(estimator), risks_of(asked)
        X = X if steps is None else steps.transform(X)
        scores = finite(np.ravel(last.predict(X)).astype(float))
        # This is how scikit-survival marks the models that predict times, where higher is better.
        if not getattr(last, "_predict_risk_score", True):
            scores = -scores
        chances = _risks_by(last, X, y, wanted.horizon)
        margins = np.full(len(y), np.nan) if chances is None else chances - wanted.threshold
        return HeldOutSurvival.of(y, scores, margins, chances, wanted.horizon, wanted.threshold)

    def under_rule(
        self, held: HeldOut, rule: Any, positive: int | None, training: RivalTraining
    ) -> HeldOut:
        if isinstance(rule, float):
            return held  # Its risks are cut at our threshold already.
        if rule is None:
            cut = weighted_quantiles(training.predict(), np.array([0.5]), training.weights).item()
        else:
            assert held.horizon is not None
            at = AtHorizon(training.truth, held.horizon)
            known = at.known(relative_weights(training.weights, len(training.truth)))
            cut = boundary(rule, training.quantiles(known * np.array([at.controls, at.cases])), 1)
        return replace(held, scores=held.predicted[:, None] - cut)


def _risks_by(model: Any, X: Any, y: AnyArray, horizon: float) -> FloatArray | None:
    if not hasattr(model, "predict_survival_function"):
        return None
    try:
        times = model.predict_survival_function(X[:1])[0].x
    except ValueError:  # It was fitted without a baseline hazard, or under a loss that has none.
        return None
    if ends_too_soon(times[-1], horizon, y):
        return None
    survival = [
        np.append(1, curve.y)[np.searchsorted(curve.x, horizon, side="right")]
        for part in blocks(len(X), 1, _CURVES_AT_ONCE)
        for curve in model.predict_survival_function(X[part])
    ]
    return np.asarray(1 - np.array(survival))
