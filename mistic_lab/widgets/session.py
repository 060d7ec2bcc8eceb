"""A Lab's state, which outlives the views that show it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.assessment.edits import Edit, fitted_params
from mistic_lab.assessment.frozen import validate
from mistic_lab.assessment.inheriting import DESIGN, lacking
from mistic_lab.assessment.nested import assess
from mistic_lab.assessment.provenance import Frozen, Refitted, changed_by_hand
from mistic_lab.assessment.result import Assessment
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.identity import recognise
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.outcomes import as_marks, as_table, as_truth, columns_of
from mistic_lab.tables.screening import Screening, screen
from mistic_lab.views.code import Making, Script, changed_arguments, panel_comment
from mistic_lab.views.labels import count_of, format_value, row_name, shorten
from mistic_lab.views.staleness import staleness
from mistic_lab.views.trace.curves import read_curves
from mistic_lab.widgets.actions import FitArguments, own_rows, relabelling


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
        self._assessed: WeakKeyDictionary[Assessment, Making] = WeakKeyDictionary()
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

    @property
    def _was_fitted_as_shown(self) -> bool:
        return self.shows_training_table and not self.relabelling

    @cached_property
    def _shown_screening(self) -> Screening | None:
        if self._estimator is None:
            return None
        # What screening itself refuses, Fit will say.
        with suppress(ValueError):
            shown, columns = (
                self.shown,
                {k: self.parameters[k] for k in ("keep", "exclude", "gaps")},
            )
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

    def note(self, result: Assessment) -> None:
        """Remember the model behind a result, if code could repeat that. It may change later."""
        model = self._estimator
        if model is not None and result not in self._assessed and self._repeatable(model, result):
            # Assess refits from the present settings; Validate scores what was fitted.
            self._assessed[result] = self._making(model, anew=result.nested)

    def _repeatable(self, model: MisticEstimator, result: Assessment) -> bool:
        """Whether a result is what the model gives now, on its own rows or on those shown."""
        places, origin, fitted = self.positions_of(result), result.origin, self.fitted
        whole = len(result.cohort.index) == len(self.frame)
        as_shown = whole and np.array_equal(places, np.arange(len(places)))
        if not result.options:
            return False
        if isinstance(origin, Refitted):
            has_table = fitted is not None and fitted.training is not None
            adapted = fitted is not None and fitted.summary.adaptations
            return (has_table or as_shown) and not adapted and origin.would_repeat(model)
        as_shown = as_shown and self.shown.y is not None
        return as_shown and fitted is not None and origin.stamp == fitted.predictor.stamp

    def script(self, result: Assessment | None) -> Script:
        """Write how the model was made, and how ``result`` was."""
        then = None if result is None else self._assessed.get(result)
        if self._estimator is None:
            script, name = self._svmset_script(), "model"
        elif self.fitted is not None and self.fitted.summary.adaptations:
            script, name = _adapted_script(self.fitted), "model"
            then = None if result is None or staleness(result, self.model).notice else then
        else:
            now = self._making(self._estimator, self.fitted is None)
            script, name = now.write(Script(), "model"), "model"
            if result is not None and then is not None:
                then = then.apart_from(now)
                name = _write_assessed(script, now, then, result.origin)
        if result is not None and then is not None:
            self._write_scoring(script, name, then, result)
        elif result is not None:
            script.variable("result", "the assessment shown")
        return script

    def _write_scoring(self, script: Script, name: str, then: Making, result: Assessment) -> None:
        options = result.options
        given = {k: value for k in DESIGN if (value := options.pop(k)) is not None}
        if result.nested:
            function, rows = (
                assess,
                replace(then, design={**then.design, **given}).rows(script, name),
            )
        else:
            function = validate  # type: ignore[assignment]
            rows = [script.variable("X", "the rows shown"), script.variable("y", "their target")]
            rows += script.design(given, "", "their {}")
        start = f"result = ml.{function.__name__}"
        script.call(start, name, *rows, **changed_arguments(function, options))

    def lab_arguments(self, script: Script, result: Assessment | None) -> list[str]:
        """Write what opens a Lab on the model and the result that `script` makes."""
        arguments = ["model", script.variable("X", "the rows shown")]
        if self.shown.y is not None:
            arguments.append(script.variable("y", "their target"))
        arguments += script.design(self.shown.design, "", "their {}")
        return arguments if result is None else [*arguments, "assessment=result"]

    def _making(self, model: MisticEstimator, anew: bool) -> Making:
        parameters, fitted = model.get_params(deep=False) if anew else self.parameters, self.fitted
        edited = "" if fitted is None else fitted.summary.recipe.edited
        if anew and Edit.of(model) is None:
            edited = ""
        seeded = isinstance(parameters["random_state"], int | np.integer)
        own = None if fitted is None or self._was_fitted_as_shown else fitted.training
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
        rows = FitArguments(self.shown.X)
        if not self._was_fitted_as_shown:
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


def _adapted_script(fitted: Fitted) -> Script:
    """Start from the model itself, since the rows that adapted it are not at hand."""
    script = Script({"model": "your adapted model"})
    script.lines.append(panel_comment(tuple(fitted.summary.panel)))
    if (rule := fitted.summary.recipe.threshold) is not None:
        script.call("model.set_threshold", script.literal("threshold", rule))
    return script


def _write_assessed(script: Script, now: Making, then: Making, origin: Refitted | Frozen) -> str:
    """Add the model as it was when it was scored, if that differs. Return its variable."""
    # An assessment repeats an edit of the panel, so it matters which one the model has.
    by_eye = isinstance(origin, Refitted) and origin.by_eye
    fit = isinstance(origin, Frozen) or bool(then.edited) or by_eye
    differs = len({str(each.write(Script(), "model", fit=fit)) for each in (now, then)}) > 1
    name = "model"
    if differs or not (fit or (now.repeats and not now.edited) or not now.panel):
        script.lines.append("# The model as it was when it was assessed:")
        then.write(script, name := "assessed", fit=fit)
    if by_eye:
        script.lines.append(
            "# This threshold was chosen after seeing the rows, which widens the intervals:"
        )
        script.call(
            f"{name}.set_threshold", script.literal("threshold", then.parameters["threshold"])
        )
    return name


def _contents(training: Training) -> tuple[Any, ...]:
    rows = training.rows
    columns = (training.observed.tolist(), rows.groups, rows.batches, rows.weights)
    return (training.table, *map(pd.Series, columns))
