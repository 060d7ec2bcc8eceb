"""A Lab's state, which outlives the views that show it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.assessment.edits import Edit
from mistic_lab.assessment.inheriting import lacking
from mistic_lab.assessment.provenance import changed_by_hand
from mistic_lab.assessment.result import Assessment
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.identity import recognise
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.outcomes import as_marks, as_table, as_truth, columns_of
from mistic_lab.tables.screening import Screening, screen
from mistic_lab.views.code import Making, Script, panel_comment
from mistic_lab.views.labels import count_of, format_value, row_name, shorten
from mistic_lab.views.trace.curves import read_curves
from mistic_lab.widgets.actions import Rows, own_rows


@dataclass(eq=False)
class Session:
    """The rows on show, the model as it was last read, and what the user has set in each view.

    Attributes
    ----------
    trained : ndarray of int
        Each shown row's position in the model's training table, or -1.
    learned : ndarray of bool
        Which of the shown rows the model has learned from.
    settings : dict
        By panel name, the traits tagged ``kept`` that the user has changed.
    """

    model: MisticModel
    shown: Rows
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.frame = as_frame(self.shown.X)[0]
        y, self._estimator = self.shown.y, self.model.as_estimator()
        self._truth = None if y is None else as_truth(y, self.frame.index)
        self._assessed: WeakKeyDictionary[Assessment, tuple[str, Making]] = WeakKeyDictionary()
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
            shown, columns = self.shown, {k: self.parameters[k] for k in ("keep", "exclude")}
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
            kind = "held-out row" if new == len(self.frame) else "row" if new else "training row"
            rows = count_of(len(self.frame), kind)
            rows += f", {new:,} held out" if kind == "row" else ""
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

        if (training := self.fitted and self.fitted.training) and not self.shows_training_table:
            observed = training.as_passed(as_table(training.observed))
            if is_of(training.index, observed):
                shown = np.flatnonzero((self.trained >= 0) & (self.trained < len(places)))
                places[self.trained[shown]] = shown
                return places
        return np.arange(len(places)) if is_of(self.frame.index, self.shown.y) else places

    def note(self, result: Assessment, pressed: str) -> None:
        """Remember the model that a button has just scored, since it may change afterwards."""
        if pressed and self._estimator is not None:
            # Assess refits from the present settings; Validate scores what was fitted.
            self._assessed[result] = pressed, self._making(self._estimator, pressed == "Assess")

    def script(self, result: Assessment | None) -> Script:
        """Write how the model was made, and how a button made ``result``."""
        if self._estimator is None:
            return self._svmset_script()
        if self.fitted is not None and self.fitted.summary.adaptations:
            return self._adapted_script(self.fitted, result)
        now = self._making(self._estimator, self.fitted is None)
        script, name = now.write(Script(), "model"), "model"
        if result is None or result not in self._assessed:
            return script
        pressed, then = self._assessed[result]
        then, validated = then.apart_from(now), pressed == "Validate"
        # An assessment repeats an edit of the panel, so it matters which one the model has.
        fit = validated or bool(then.edited)
        differs = len({str(each.write(Script(), name, fit=fit)) for each in (now, then)}) > 1
        if differs or not (fit or (now.repeats and not now.edited) or not now.panel):
            script.lines.append("# The model as it was when it was assessed:")
            then.write(script, name := "assessed", fit=fit)
        if validated:
            self._write_validation(script, name)
        else:
            script.call("result = ml.assess", name, *then.rows(script, name))
        return script

    def _adapted_script(self, fitted: Fitted, result: Assessment | None) -> Script:
        """Start from the model itself, since the rows that adapted it are not at hand."""
        script = Script({"model": "your adapted model"})
        script.lines.append(panel_comment(tuple(fitted.summary.panel)))
        if (rule := fitted.summary.recipe.threshold) is not None:
            script.call("model.set_threshold", script.literal("threshold", rule))
        if result is not None and result in self._assessed:
            self._write_validation(script, "model")
        return script

    def _write_validation(self, script: Script, name: str) -> None:
        rows = [script.variable("X", "the rows shown"), script.variable("y", "their target")]
        rows += script.design(self.shown.design, "", "their {}")
        script.call("result = ml.validate", name, *rows)

    def lab_arguments(self, script: Script, result: Assessment | None) -> list[str]:
        """Write what opens a Lab on the model and the result that `script` makes."""
        arguments = ["model", script.variable("X", "the rows shown")]
        if self.shown.y is not None:
            arguments.append(script.variable("y", "their target"))
        arguments += script.design(self.shown.design, "", "their {}")
        return arguments + ["assessment=result"] * (result is not None and result in self._assessed)

    def _making(self, model: MisticEstimator, anew: bool) -> Making:
        parameters, fitted = model.get_params(deep=False) if anew else self.parameters, self.fitted
        edited = "" if fitted is None else fitted.summary.recipe.edited
        if anew and Edit.of(model) is None:
            edited = ""
        seeded = isinstance(parameters["random_state"], int | np.integer)
        own = None if fitted is None or self.shows_training_table else fitted.training
        return Making(
            type(model),
            parameters,
            suffix="" if own is None else "_train",
            labelled=self.shown.y is not None or model.task.needs_target,
            design=self._design(model, anew),
            panel=() if fitted is None else tuple(fitted.summary.panel),
            repeats=seeded and edited != "panel",
            edited=edited,
            training=() if own is None else _contents(own),
        )

    def _design(self, model: MisticEstimator, anew: bool) -> dict[str, Any]:
        """Return the groups, batches and weights of the model's last fit, or of its next."""
        if (fitted := self.fitted) is None:
            return self.shown.design
        rows = Rows(self.shown.X)
        if not self.shows_training_table:
            rows = own_rows(model)
        elif anew:
            rows = self.shown
        design = rows.inheriting(model).design
        return design | dict.fromkeys(lacking(fitted, rows.X, design), True)

    def _svmset_script(self) -> Script:
        script = Script({"model": "your svmSet, after the search that the trace marks"})
        curves = read_curves(self.model.history_)
        curve = next((curve for curve in curves if curve.held), None)
        if curve is not None and curve.held and changed_by_hand(self.model.history_):
            if (step := curve.index_of(curve.held)) is None:
                script.call("model.set_num_features", str(curve.held.num_features))
            else:
                steps = "[e for e in model.history_ if isinstance(e, ml.StepCompleted)]"
                script.lines.append(f"steps = {steps}")
                script.call("model.adopt", f"steps[{step - len(curve.points)}]")
        if self.fitted is not None:
            script.lines.append(panel_comment(tuple(self.fitted.summary.panel)))
        return script


def _contents(training: Training) -> tuple[Any, ...]:
    rows = training.rows
    columns = (training.observed.tolist(), rows.groups, rows.batches, rows.weights)
    return (training.table, *map(pd.Series, columns))
