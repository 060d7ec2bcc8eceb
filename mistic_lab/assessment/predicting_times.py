"""A survival model's answers for rows with known outcomes, be it ours or scikit-survival's."""

from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, blocks
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.tasks.survival.risks import Risks

# Another library returns a whole curve for each row, which may step at every training row.
_CURVES_AT_ONCE = 256


def our_answers(risks: Risks, outputs: FloatArray, y: AnyArray, asked: Risks) -> HeldOutSurvival:
    """Read one of our models at the horizon of the one that is ``asked`` about."""
    chances = risks.risk(outputs, asked.horizon)
    margins = outputs - risks.cut
    return HeldOutSurvival.of(y, outputs, margins, chances, asked.horizon, asked.threshold, risks)


def their_answers(model: Any, X: Any, y: AnyArray, asked: Risks) -> HeldOutSurvival:
    """Do the same for an estimator like scikit-survival's. Any risks are cut at our threshold."""
    scores = np.ravel(model.predict(X)).astype(float)
    # This is how scikit-survival marks the models that predict times, where higher is better.
    if not getattr(model, "_predict_risk_score", True):
        scores = -scores
    chances = _risks_by(model, X, asked.horizon)
    margins = np.full(len(y), np.nan) if chances is None else chances - asked.threshold
    return HeldOutSurvival.of(y, scores, margins, chances, asked.horizon, asked.threshold)


def cut_at(held: HeldOutSurvival, score: float) -> HeldOutSurvival:
    """Call high risk the entries whose prediction passes a score."""
    return replace(held, scores=held.predicted[:, None] - score)


def _risks_by(model: Any, X: Any, horizon: float) -> FloatArray | None:
    if not hasattr(model, "predict_survival_function"):
        return None
    try:
        model.predict_survival_function(X[:1])
    except ValueError:  # It was fitted without a baseline hazard, or under a loss that has none.
        return None
    survival = [
        np.append(1, curve.y)[np.searchsorted(curve.x, horizon, side="right")]
        for part in blocks(len(X), 1, _CURVES_AT_ONCE)
        for curve in model.predict_survival_function(X[part])
    ]
    return np.asarray(1 - np.array(survival))
