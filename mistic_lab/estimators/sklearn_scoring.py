"""The ``scoring`` argument: one of our scorers, or scikit-learn's on the real labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.checks import accepts
from mistic_lab.svm.scoring import Scorer, Trial
from mistic_lab.tasks import Target, Task
from mistic_lab.wording import in_words


def resolve_scoring(
    scoring: Any, task: Task, target: Target, positive: Hashable = None
) -> tuple[Scorer, bool]:
    """Return a scorer, and whether it needs calibrated members."""
    if isinstance(scoring, str) and scoring == in_words(own := task.scorer(target, mixed=True)):
        return own, False
    if named := isinstance(scoring, str) and scoring not in plugins.names("scorer"):
        if scoring not in get_scorer_names():
            raise ValueError(
                f"Unknown scoring {scoring!r}. Choose from {sorted(plugins.names('scorer'))} or "
                "sklearn.metrics.get_scorer_names()."
            )
        scoring = get_scorer(scoring)
    scorer: Any = plugins.get("scorer", scoring)
    if accepts(scorer, 1):
        return scorer, False
    if not accepts(scorer, 3):
        raise TypeError(f"scoring={scoring!r} looks like a metric; wrap it in make_scorer().")
    if not target.labelled:
        raise ValueError("A scikit-learn scorer needs known outliers in y to score against.")
    # scikit-learn's scorers say which method they call; a plain function may call any.
    methods = np.atleast_1d(getattr(scorer, "_response_method", "predict_proba")).tolist()
    needs_probability = methods == ["predict_proba"]
    # None of scikit-learn's own metrics takes a truth of several fields.
    if (named and target.observed.dtype.names) or (
        hasattr(scorer, "_response_method") and task.responses.isdisjoint(methods)
    ):
        raise ValueError(f"scoring={scoring!r} does not suit a {task} model.")
    labels = target.labels
    if named and len(labels) == 2 and (positive in labels or needs_probability):
        # A name carries no label, and takes True as positive. Probability scores do not mind which.
        chosen = positive if positive in labels else labels[1]
        return SklearnScorer(scorer, target, labels.index(chosen)), needs_probability
    return SklearnScorer(scorer, target), needs_probability and "predict_proba" in task.responses


class _Values(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted model, with one candidate's outputs on the validation rows."""

    def __init__(self, decision: FloatArray) -> None:
        self.decision = decision

    def predict(self, X: object) -> AnyArray:
        return self.decision[:, 0]


class _Calls(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The same for a model that predicts labels. With ``log_odds`` it has probabilities."""

    def __init__(self, decision: FloatArray, labels: AnyArray, log_odds: bool) -> None:
        self.labels = self.classes_ = labels
        self.decision, self.log_odds = decision, log_odds

    def predict(self, X: object) -> AnyArray:
        return np.asarray(self.labels[self._by_class().argmax(axis=1)])

    def decision_function(self, X: object) -> FloatArray:
        return self.decision[:, 0] if self.decision.shape[1] == 1 else self.decision

    @available_if(lambda self: self.log_odds)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: object) -> FloatArray:
        return np.asarray(softmax(self._by_class(), axis=1))

    def _by_class(self) -> FloatArray:
        return np.pad(self.decision, ((0, 0), (int(self.decision.shape[1] == 1), 0)))


@dataclass(frozen=True, eq=False)
class SklearnScorer:
    """Calls ``scorer(estimator, X, y)`` for each candidate. ``X`` holds row positions.

    With the position of a ``positive`` class, the scorer sees that as True and the other as False.
    """

    scorer: Callable[..., float]
    target: Target
    positive: int | None = None

    def __call__(self, trial: Trial, /) -> FloatArray:
        values, labels = trial.decision, np.array(self.target.classes)
        log_odds = trial.probability is not None
        if trial.probability is not None:
            values = logit(np.clip(trial.probability, 1e-15, 1 - 1e-15))
        y = self.target.observed[trial.rows]
        values = self.target.present(values)
        if self.positive is not None:
            y, labels = y == labels[self.positive], np.array([False, True])
            values = values if self.positive else -values
        stand_in = (
            partial(_Calls, labels=labels, log_odds=log_odds) if self.target.labels else _Values
        )
        answers = [stand_in(each.T) for each in values]
        X, weights = trial.rows[:, None], {}
        if trial.weights is not None:
            weights["sample_weight"] = trial.weights
        try:
            # With routing switched on, a scorer would refuse weights that it did not ask for.
            with config_context(enable_metadata_routing=False):
                return np.array([self.scorer(each, X, y, **weights) for each in answers])
        except ValueError as error:
            if not self.target.labels or np.ptp(trial.truth, axis=1).all():
                raise ValueError(
                    f"scoring={self.scorer!r} cannot score this y: {error}. If the metric needs a "
                    "positive class, name it, as in make_scorer(f1_score, pos_label=...)."
                ) from error
            # Many metrics are undefined on rows that lack a class; such a split has no say.
            return np.full(len(answers), np.nan)
