"""Views of a fitted model that keep up with it."""

from typing import Any

from sklearn.exceptions import NotFittedError

from mistic_lab.events import Event, RunFinished, RunStarted
from mistic_lab.model.predictor import Predictor
from mistic_lab.runs import Observable
from mistic_lab.widgets.base import Widget


def require_model(model: Any) -> Any:
    """Return ``model`` if it is one of the two doors."""
    if not isinstance(model, Observable):
        raise TypeError(f"model must be an estimator or an svmSet, not {type(model).__name__}.")
    return model


def fitted_predictor(model: Any) -> Predictor | None:
    """Return the final model, if there is one yet."""
    try:
        predictor: Predictor = model.predictor_
    except NotFittedError:
        return None
    return predictor


def follow(widget: Widget, model: Observable) -> None:
    """Call ``widget.refresh()`` after each run that changes the model, until the widget closes."""
    assessments = set()

    def notice(event: Event) -> None:
        if isinstance(event, RunStarted) and event.kind == "assess":
            assessments.add(event.run_id)
        finished = isinstance(event, RunFinished) and event.status == "done"
        if finished and event.run_id not in assessments and widget.comm is not None:
            with widget.showing_errors():
                widget.refresh()

    widget.on_close(model.subscribe(notice))
