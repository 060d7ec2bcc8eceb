"""A model's answers for rows with a known truth, be it one of ours or any other estimator."""

from typing import Any

from mistic_lab.arrays import AnyArray
from mistic_lab.interface import as_ours
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.pipelines import split_pipeline
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.wording import listing


def predict_rows(
    predictor: Predictor, X: Any, y: AnyArray, asked: Predictor | None = None
) -> HeldOut:
    """Return one fold: a model's answers for ``X``, whose true labels or values are ``y``.

    ``asked`` is the model that this one is compared with, whose horizon counts.
    """
    predictor = narrowed(predictor)
    outputs = predictor.decision(predictor.encode(X))
    return predictor.task.predictions.of_ours(predictor, outputs, y, asked or predictor)


def predict_any(model: Any, X: Any, y: AnyArray, asked: Predictor) -> HeldOut:
    """Do the same for any fitted estimator, with whichever scores it has."""
    steps, last = split_pipeline(model)
    ours, classes = as_ours(last), asked.classes
    known = getattr(last, "classes_", classes) if ours is None else ours.predictor_.classes
    if classes is not None and (known is None or list(known) != list(classes)):
        raise ValueError(f"Its classes are not {listing(classes)}.")
    if ours is None and not hasattr(last, "best_estimator_"):
        return asked.task.predictions.of_other(model, X, y, asked)
    X = X if steps is None else steps.transform(X)
    if ours is None:
        # A search hands on `predict`, but not the threshold or the curves of its best model.
        return predict_any(last.best_estimator_, X, y, asked)
    if type((task := ours.predictor_.task).metrics) is not type(asked.task.metrics):
        raise ValueError(f"It is for {task}, and not for {asked.task}.")
    return predict_rows(ours.predictor_, X, y, asked)
