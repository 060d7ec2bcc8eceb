"""A Lab's state, which outlives the views that show it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.assessment.edits import fitted_params
from mistic_lab.assessment.result import Assessment
from mistic_lab.interface import MisticModel
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.identity import recognise
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.outcomes import as_marks, as_table, as_truth, columns_of
from mistic_lab.tables.screening import Screening, screen
from mistic_lab.views.labels import format_value, row_name, shorten
from mistic_lab.widgets.fit_arguments import FitArguments, relabelling
from mistic_lab.wording import count_of


@dataclass(eq=False)
class Session:
    """The rows on show, the model as it was last read, and what the user has set in each view.

    Attributes
    ----------
    trained : ndarray of int
        Each shown row's position in the model's training table, or -1.
    learned : ndarray of bool
        Which of the shown rows the model has learned from.
    relabelling : str
        How the ``y`` shown differs from the model's, if it does.
    settings : dict
        By panel name, the traits tagged ``kept`` that the user has changed.
    """

    model: MisticModel
    shown: FitArguments
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.frame = as_frame(self.shown.X)[0]
        y, self._estimator = self.shown.y, self.model.as_estimator()
        self._truth = None if y is None else as_truth(y, self.frame.index)
        self.read_model()

    def read_model(self) -> None:
        fitted: Fitted | None = getattr(self.model, "fitted_", None)
        self.fitted, self.trained = fitted, np.full(len(self.frame), -1)
        self.learned = np.zeros(len(self.frame), bool)
        if fitted is not None:
            known = recognise(fitted, self.shown.X)
            self.trained, self.learned = known.positions, known.learned
        estimator = self._estimator
        self.parameters = {} if estimator is None else estimator.get_params(deep=False)
        self.relabelling = ""
        if fitted is not None:
            self.relabelling = relabelling(self.model, self.shown, self.trained)
            self.parameters = {} if estimator is None else fitted_params(estimator)

    @property
    def shows_training_table(self) -> bool:
        training = None if self.fitted is None else self.fitted.training
        return training is None or np.array_equal(self.trained, np.arange(len(training.index)))

    @cached_property
    def _shown_screening(self) -> Screening | None:
        if self._estimator is None:
            return None
        # What screening itself refuses, Fit will say.
        with suppress(ValueError):
            shown = self.shown
            columns = {k: self.parameters[k] for k in ("keep", "exclude", "gaps")}
            return screen(shown.X, shown.y, shown.groups, batches=shown.batches, **columns)
        return None

    @property
    def screening(self) -> Screening | None:
        """What `screen` finds in the training table or, before a fit, in the rows shown."""
        return self._shown_screening if self.fitted is None else self.fitted.screening

    def describe(self) -> str:
        """Say how many features the model reads, and which rows are shown."""
        rows = count_of(len(self.frame), "row")
        if (fitted := self.fitted) is None:
            return f"Not fitted yet · {rows} × {count_of(self.frame.shape[1], 'column')}"
        if fitted.training is not None:
            new = 0 if self.shows_training_table else int((~self.learned).sum())
            if new == len(self.frame):
                rows = count_of(new, "held-out row")
            elif new:
                rows += f", {new:,} held out"
            else:
                rows = count_of(len(self.frame), "training row")
        if (groups := fitted.summary.recipe.groups) is not None:
            rows += f" · fitted on {count_of(groups, 'group')}"
        if fitted.summary.adaptations:
            rows += " · adapted"
        usable = fitted.predictor.space.table_width - len(fitted.summary.ignored)
        features = count_of(usable, "feature")
        return f"{len(fitted.summary.panel):,} of {features} · {rows}"

    def describe_row(self, position: int, predicted: bool = True) -> str:
        """Name a row, with its observed and predicted values where there are any."""
        parts = [f"Row {shorten(row_name(self.frame.index, position))}"]
        if self._truth is not None:
            own = self._truth.iloc[[position]]
            when = [format_value(time.iloc[0]) for time in columns_of(own)[:-1]]
            mark = shorten(format_value(np.ravel(as_marks(own))[0]), 20)
            parts.append(" at ".join([f"observed {mark}", *when]))
        if predicted and self.fitted is not None:
            predictor = self.fitted.predictor
            outputs = predictor.decision(predictor.encode(self.frame.iloc[[position]]))
            answer = predictor.readout.arrival(outputs[0, 0], predictor.readout.votes(outputs)[0])
            parts.append(f"predicted {shorten(format_value(answer), 30)}")
        return " · ".join(parts)

    def positions_of(self, result: Assessment) -> IntArray:
        """Return where each row of the table that was assessed is shown, or -1."""
        scored = result.predictions
        at = scored["position"].to_numpy()
        places = np.full(at.max(initial=-1) + 1, -1)

        def is_of(labels: pd.Index, observed: Any) -> bool:
            if not 0 < len(places) <= len(labels) or not labels[at].equals(scored.index):
                return False
            # By their pattern, since a novelty detector has its own names for the classes.
            ours = scored["observed" if "observed" in scored else "event"]
            pair = ours, None if observed is None else np.ravel(as_marks(observed))[at]
            return pair[1] is None or np.array_equal(*(pd.factorize(side)[0] for side in pair))

        training = None if self.fitted is None else self.fitted.training
        if training is not None and not self.shows_training_table:
            observed = training.as_passed(as_table(training.observed))
            if is_of(training.index, observed):
                shown = np.flatnonzero((self.trained >= 0) & (self.trained < len(places)))
                places[self.trained[shown]] = shown
                return places
        return np.arange(len(places)) if is_of(self.frame.index, self.shown.y) else places
