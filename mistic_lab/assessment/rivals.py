"""The models that ``compare`` names, and how each is set up to be compared fairly."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector, is_regressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.assessment.predicting import predict_any
from mistic_lab.assessment.wrappers import final_estimator
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import as_ours
from mistic_lab.model.fitted import Fitted
from mistic_lab.pipelines import split_pipeline
from mistic_lab.svm.folds import deal
from mistic_lab.tables.frames import find_columns
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.predictions import RivalTraining
from mistic_lab.tasks.quantiles import quantiles_by_side
from mistic_lab.weights import relative_weights
from mistic_lab.wording import listing, quote

_NO_SELECTION = {"search": "none", "max_features": None, "min_features": None, "refine": False}
_NO_NAMES = {"keep": None, "exclude": None, "feature_groups": None}
_INNER_FOLDS = 3
_SEARCHES = (GridSearchCV, RandomizedSearchCV)


@dataclass(frozen=True, eq=False)
class Rival:
    """An unfitted model. It gets some ``columns``, the fold's ``encoded`` table, or the raw one."""

    model: Any
    words: str = ""
    columns: list[int] | None = None
    encoded: bool = False

    @property
    def foreign(self) -> bool:
        return final_estimator(self.model) is None

    def described(self, weighted: bool) -> str:
        """Say what it is, for rows that are ``weighted`` or not."""
        if weighted and _weight_argument(self.model) is None:
            return f"{self.words}, fitted without the weights, which it does not take"
        return self.words


def _weight_argument(model: Any) -> str | None:
    """Return the argument of ``fit`` that hands weights to a model, or to its last step."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = _weight_argument(last)
        return None if inner is None else f"{name}__{inner}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    # A search hands on whatever it is given.
    return _weight_argument(model.estimator) if isinstance(model, _SEARCHES) else None


def check_compare(compare: Any) -> Mapping[Hashable, Any]:
    """Return ``compare`` as a mapping."""
    if not (compare is None or isinstance(compare, Mapping)):
        raise ValueError(
            'compare must give each model a name, as in {"clinical": ["age", "sex"]}; '
            f"got {quote(compare)}."
        )
    if taken := {"model", "treat all", "treat none"}.intersection(compare or ()):
        raise ValueError(f"compare cannot use the name {taken.pop()!r}, which the results use.")
    return compare or {}


def read_rival(name: Hashable, given: Any, ours: MisticEstimator, names: list[Hashable]) -> Rival:
    """Interpret one value of ``compare``, for a table with these column names."""
    argument = f"compare[{quote(name)}]"
    if isinstance(given, type):
        raise TypeError(f"{argument} is a class; pass an instance, {given.__name__}().")
    if not hasattr(given, "fit"):
        if not (columns := find_columns(argument, given, names)):
            raise ValueError(f"{argument} must be an estimator, or name at least one column.")
        words = f"the same kind of model on just {listing([names[k] for k in columns], 30)}"
        return Rival(clone(ours).set_params(**_NO_SELECTION, **_NO_NAMES), words, columns)
    if _kind(given) != _kind(ours):
        raise TypeError(f"{argument} is a {type(given).__name__}, which is not for {ours.task}.")
    model = clone(given)
    if (last := final_estimator(model)) is not None:
        for aim in {"positive", "threshold", "horizon"}.intersection(ours.get_params()):
            # Every model is read at our horizon, so it sets its cut-off there too.
            if aim == "horizon" or getattr(last, aim) is None:
                last.set_params(**{aim: getattr(ours, aim)})
    parts = [model, *model.get_params().values()]
    encoded = not any(isinstance(part, Pipeline) or as_ours(part) is not None for part in parts)
    table = "all features, prepared as for this model" if encoded else "the raw table"
    return Rival(model, f"{spelled(given)} on {table}", encoded=encoded)


def _kind(model: Any) -> tuple[bool, ...]:
    """Tell the tasks apart. A survival model is of none of scikit-learn's kinds."""
    # Some of scikit-survival's models descend from a regressor.
    survival = hasattr(split_pipeline(model)[1], "_predict_risk_score")
    kinds = (is_classifier, is_regressor, is_outlier_detector)
    return tuple(test(model) and not survival for test in kinds)


def spelled(model: Any) -> str:
    """Write a model as it was typed, with the parameters that are not its defaults."""
    return (
        " ".join(repr(model).split()) if isinstance(model, BaseEstimator) else type(model).__name__
    )


def with_all_features(model: Any) -> Any:
    """Return the same recipe without its selection."""
    split_pipeline(copy := clone(model))[1].set_params(**_NO_SELECTION)
    return copy


def self_contained(model: Any, seed: int) -> Any:
    """Return a clone that fits alike in any process, on the labels that `predict` gives."""
    copy = clone(model)
    unseeded = [k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    if (last := final_estimator(copy)) is not None:
        params = last.get_params(deep=False)
        # Another process knows nothing of the names that were registered in this one.
        for kind in ("kernel", "search", "scorer", "ranker"):
            name = "scoring" if kind == "scorer" else kind
            if isinstance(params[name], str) and params[name] in plugins.names(kind):
                last.set_params(**{name: plugins.get(kind, params[name])})
        if "inlier_label" in params:
            last.set_params(inlier_label=None)
    return copy


def predict_foreign(rival: Rival, ours: Fitted, raw: Any, X: Any, y: AnyArray) -> HeldOut:
    """Fit another library's estimator beside ``ours``, under the same threshold rule, and predict.

    ``raw`` holds the training rows. ``X`` and ``y`` are the unseen ones.
    """
    training, predictor, rule = ours.training, ours.predictor, ours.summary.recipe.threshold
    assert training is not None
    known, labels, rows = raw, training.observed, np.arange(len(training.observed))
    units, weights = training.rows.units, training.rows.weights
    if rival.encoded:
        known, X = training.encoded, training.space.encode(training.space.read(X))

    def fit(train: IntArray) -> Any:
        train = train[predictor.task.ordinary(labels[train])]
        options = {}
        if weights is not None and (argument := _weight_argument(rival.model)):
            options[argument] = relative_weights(weights[train], len(train))
        with config_context(enable_metadata_routing=False):
            told = predictor.task.for_others(labels[train])
            return clone(rival.model).fit(known.take(train, axis=0), told, **options)

    def cross_validated(sides: FloatArray) -> list[list[float]] | None:
        """Sum up its scores on each side of a threshold, from folds that did not see the row."""
        folds, scores = deal(units, sides[1:] > 0, _INNER_FOLDS), np.empty(len(rows))
        for test in (folds == number for number in np.unique(folds)):
            unseen = known.take(rows[test], axis=0)
            inner = predict_any(fit(rows[~test]), unseen, labels[test], predictor)
            scores[test] = inner.scores[:, 1] if inner.classes else inner.predicted
        return quantiles_by_side(training.rows.with_cells(scores), sides)

    def on_its_own_rows() -> FloatArray:
        return predict_any(model, known, labels, predictor).predicted

    model = fit(rows)
    held = predict_any(model, X, y, predictor)
    learned = RivalTraining(labels, weights, on_its_own_rows, cross_validated)
    return predictor.task.predictions.under_rule(held, rule, predictor.positive, learned)
