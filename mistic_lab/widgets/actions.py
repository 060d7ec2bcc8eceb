"""Which buttons a trace offers, and what they run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import mistic_lab
from mistic_lab.assessment.inheriting import lacking
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.model.identity import recognise
from mistic_lab.tables.containers import as_frame
from mistic_lab.widgets.fit_arguments import FitArguments, own_rows, relabelling
from mistic_lab.wording import count_of

Calls = Mapping[str, Callable[[], object]]


@dataclass(frozen=True)
class Offer:
    """Buttons by label. With a ``question``, the first asks it, and ``answers`` do the work."""

    calls: Calls = field(default_factory=dict)
    question: str = ""
    answers: Calls = field(default_factory=dict)


class Buttons:
    """A trace's buttons: the user's own, an svmSet's searches, or an estimator's own."""

    def __init__(
        self, model: MisticModel | None, shown: FitArguments, grid: Any, own: Calls | None
    ) -> None:
        self._model, self._shown = model, None if own or shown.X is None else shown
        self._offer, self._offered_for = Offer(dict(own or {})), object()
        self._estimator = None if model is None else model.as_estimator()
        if not own and model is not None and self._estimator is None:
            self._offer = svmset_offer(model, shown.X, grid)

    @property
    def offer(self) -> Offer:
        fitted = getattr(self._model, "fitted_", None)
        # A saved model has no training rows, and stands for them itself.
        training = None if fitted is None else fitted.training or fitted
        stale = self._offered_for is not training
        if stale and self._shown is not None and self._estimator is not None:
            self._offer, self._offered_for = estimator_offer(self._estimator, self._shown), training
        return self._offer

    def asks(self, label: str) -> bool:
        return bool(self.offer.question) and label == next(iter(self.offer.calls))

    def call(self, label: str) -> Callable[[], object] | None:
        """Return what a button runs; None if it has gone since it was clicked."""
        return self.offer.calls.get(label, self.offer.answers.get(label))


def estimator_offer(model: MisticEstimator, shown: FitArguments) -> Offer:
    """Fit and assess on the model's own rows and groups; on others, only after asking."""
    if (fitted := getattr(model, "fitted_", None)) is None:
        return Offer(_fit_and_assess(model, shown))
    training, known = fitted.training, recognise(fitted, shown.X)
    found, shown = known.positions, shown.inheriting(model)
    validating: dict[str, Callable[[], object]] = {}
    if shown.y is not None and (training is None or not known.learned.any()):
        validating["Validate"] = partial(mistic_lab.validate, model, **vars(shown))
    if fitted.summary.adaptations:  # A fit would discard them.
        return Offer(validating)
    if training is not None and np.array_equal(found, np.arange(len(training.index))):
        whole = as_frame(shown.X)[0].shape == (len(found), training.table.shape[1])
        usable = whole and shown.y is not None and not relabelling(model, shown, found)
        return Offer(_fit_and_assess(model, shown if usable else own_rows(model)))

    learned, new = count_of(fitted.summary.recipe.rows, "row"), int((~known.learned).sum())
    question = f"The model learned from {learned}, and {len(found):,} are shown here."
    if training is None:
        question += " A saved model cannot tell whether they are the same."
    elif new:
        question += f" Fitting on these would use up {count_of(new, 'held-out row')}."
    calls = {} if training is None else _fit_and_assess(model, own_rows(model))
    answers = {"Refit on its own rows": calls["Fit"]} if calls else {}
    if needed := lacking(fitted, shown.X, shown.design):
        had = " and ".join(name.replace("sample_weight", "weights") for name in needed)
        arguments = " and ".join(f"{name}=" for name in needed)
        question += f" It had {had}, so to fit on these rows, pass their {arguments}."
    elif shown.y is not None or not model.task.needs_target:
        anew = _fit_and_assess(model, shown)
        answers["Fit on the rows shown"], calls = anew["Fit"], calls or anew
    return Offer({"Fit": lambda: None} | calls | validating, question, answers)


def svmset_offer(model: Any, X: Any, grid: Iterable[Any] | None) -> Offer:
    """Offer the greedy searches. An unfitted model that is given rows needs no grid."""
    if grid is None:
        if X is None or hasattr(model, "fitted_"):
            return Offer()
        costs = [{"C": C} for C in (0.25, 1, 4, 16)] if hasattr(model.SVM, "C") else [{}]
        grid = [mistic_lab.paramSet(each, {}) for each in costs]
    grid = list(grid)
    backward, forward = model.greedy_backward_selection, model.greedy_forward_selection
    return Offer(
        {"Select backward": partial(backward, grid), "Select forward": partial(forward, grid)}
    )


def _fit_and_assess(model: MisticEstimator, rows: FitArguments) -> dict[str, Callable[[], object]]:
    calls: dict[str, Callable[[], object]] = {"Fit": partial(model.fit, **vars(rows))}
    if rows.y is not None:
        calls["Assess"] = partial(mistic_lab.assess, model, **vars(rows))
    return calls
