"""Finding our models inside pipelines, searches and scikit-learn's other wrappers."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel, as_ours
from mistic_lab.pipelines import split_pipeline
from mistic_lab.wording import in_words

# Where scikit-learn's wrappers keep the models that they predict with.
_WRAPPED = ("calibrated_classifiers_", "best_estimator_", "estimator_", "estimator")


def final_estimator(model: Any) -> MisticEstimator | None:
    """Return the model, or a pipeline's last step, if it is one of our estimators."""
    ours = as_ours(split_pipeline(model)[1])
    return None if ours is None else ours.as_estimator()


def models_within(model: Any, X: Any) -> Iterator[tuple[MisticModel, Any]]:
    """Yield each of our models inside a fitted pipeline or wrapper, with ``X`` as it gets it."""
    steps, model = split_pipeline(model)
    if steps is not None and is_fitted(steps):
        X = steps.transform(X)
    if (ours := as_ours(model)) is not None:
        yield ours, X
        return
    own = getattr(model, "__dict__", {})
    inner: Any = next((own[name] for name in _WRAPPED if name in own), [])
    for each in inner if isinstance(inner, list) else [inner]:
        yield from models_within(each, X)


def is_fitted(model: Any) -> bool:
    """Say whether any estimator has been fitted."""
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        return hasattr(model, "fitted_")
    return True


def steps_in_words(steps: Pipeline | None) -> tuple[str, ...]:
    """Name the steps that `split_pipeline` found."""
    return () if steps is None else tuple(in_words(step) for _, step in steps.steps)


def names_before(steps: Any, model: MisticEstimator) -> dict[Hashable, Hashable]:
    """Map a model's columns to the names that a pipeline's steps know, if they hand on none."""
    space = model.predictor_.space
    if steps is not None and not space.named:
        with suppress(AttributeError):
            return dict(zip(space.table_names, steps.get_feature_names_out(), strict=True))
    return {name: name for name in space.table_names}
