"""The Python that repeats what was done in a Lab."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mistic_lab.assessment.edits import Edit
from mistic_lab.assessment.frozen import validate
from mistic_lab.assessment.inheriting import DESIGN, lacking
from mistic_lab.assessment.nested import assess
from mistic_lab.assessment.provenance import Frozen, Refitted, changed_by_hand
from mistic_lab.assessment.result import Assessment
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.views.code import FitRecord, Script, changed_arguments, panel_comment
from mistic_lab.views.staleness import staleness
from mistic_lab.views.trace.curves import read_curves
from mistic_lab.widgets.fit_arguments import FitArguments, own_rows
from mistic_lab.widgets.session import Session


class SessionCode:
    """Writes a session's model, and each assessment as it was made."""

    def __init__(self, session: Session) -> None:
        self._session, self._estimator = session, session.model.as_estimator()
        self._assessed: WeakKeyDictionary[Assessment, FitRecord] = WeakKeyDictionary()

    @property
    def _was_fitted_as_shown(self) -> bool:
        return self._session.shows_training_table and not self._session.relabelling

    def note(self, result: Assessment) -> None:
        """Remember the model behind a result, if code could repeat that. It may change later."""
        model = self._estimator
        if model is not None and result not in self._assessed and self._repeatable(model, result):
            # Assess refits from the present settings; Validate scores what was fitted.
            self._assessed[result] = self._record(model, anew=result.nested)

    def _repeatable(self, model: MisticEstimator, result: Assessment) -> bool:
        """Whether a result is what the model gives now, on its own rows or on those shown."""
        places = self._session.positions_of(result)
        origin, fitted = result.origin, self._session.fitted
        whole = len(result.cohort.index) == len(self._session.frame)
        as_shown = whole and np.array_equal(places, np.arange(len(places)))
        if not result.options:
            return False
        if isinstance(origin, Refitted):
            has_table = fitted is not None and fitted.training is not None
            adapted = fitted is not None and fitted.summary.adaptations
            return (has_table or as_shown) and not adapted and origin.would_repeat(model)
        as_shown = as_shown and self._session.shown.y is not None
        return as_shown and fitted is not None and origin.stamp == fitted.predictor.stamp

    def script(self, result: Assessment | None) -> Script:
        """Write how the model was made, and how ``result`` was."""
        then = None if result is None else self._assessed.get(result)
        if self._estimator is None:
            script, name = self._svmset_script(), "model"
        elif self._session.fitted is not None and self._session.fitted.summary.adaptations:
            script, name = _adapted_script(self._session.fitted), "model"
            then = None if result is None or staleness(result, self._session.model).notice else then
        else:
            now = self._record(self._estimator, self._session.fitted is None)
            script, name = now.write(Script(), "model"), "model"
            if result is not None and then is not None:
                then = then.apart_from(now)
                name = _write_assessed(script, now, then, result.origin)
        if result is not None and then is not None:
            self._write_scoring(script, name, then, result)
        elif result is not None:
            script.variable("result", "the assessment shown")
        return script

    def _write_scoring(
        self, script: Script, name: str, then: FitRecord, result: Assessment
    ) -> None:
        options = result.options
        given = {k: value for k in DESIGN if (value := options.pop(k)) is not None}
        if result.nested:
            function = assess
            rows = replace(then, design={**then.design, **given}).rows(script, name)
        else:
            function = validate  # type: ignore[assignment]
            rows = [script.variable("X", "the rows shown"), script.variable("y", "their target")]
            rows += script.design(given, "", "their {}")
        start = f"result = ml.{function.__name__}"
        script.call(start, name, *rows, **changed_arguments(function, options))

    def lab_arguments(self, script: Script, result: Assessment | None) -> list[str]:
        """Write what opens a Lab on the model and the result that `script` makes."""
        arguments = ["model", script.variable("X", "the rows shown")]
        if self._session.shown.y is not None:
            arguments.append(script.variable("y", "their target"))
        arguments += script.design(self._session.shown.design, "", "their {}")
        return arguments if result is None else [*arguments, "assessment=result"]

    def _record(self, model: MisticEstimator, anew: bool) -> FitRecord:
        fitted = self._session.fitted
        parameters = model.get_params(deep=False) if anew else self._session.parameters
        edited = "" if fitted is None else fitted.summary.recipe.edited
        if anew and Edit.of(model) is None:
            edited = ""
        seeded = isinstance(parameters["random_state"], int | np.integer)
        own = None if fitted is None or self._was_fitted_as_shown else fitted.training
        return FitRecord(
            type(model),
            parameters,
            suffix="" if own is None else "_train",
            labelled=self._session.shown.y is not None or model.task.needs_target,
            design=self._design(model, anew),
            panel=() if fitted is None else tuple(fitted.summary.panel),
            repeats=seeded and edited != "panel",
            edited=edited,
            training=() if own is None else _contents(own),
        )

    def _design(self, model: MisticEstimator, anew: bool) -> dict[str, Any]:
        """Return the groups, batches and weights of the model's last fit, or of its next."""
        if (fitted := self._session.fitted) is None:
            return self._session.shown.design
        rows = FitArguments(self._session.shown.X)
        if not self._was_fitted_as_shown:
            rows = own_rows(model)
        elif anew:
            rows = self._session.shown
        design = rows.inheriting(model).design
        return design | dict.fromkeys(lacking(fitted, rows.X, design), True)

    def _svmset_script(self) -> Script:
        script = Script({"model": "your svmSet, after the search that the trace marks"})
        curves = read_curves(self._session.model.history_)
        curve = next((curve for curve in curves if curve.held), None)
        if curve is not None and curve.held and changed_by_hand(self._session.model.history_):
            if (step := curve.index_of(curve.held)) is None:
                script.call("model.set_num_features", str(curve.held.num_features))
            else:
                steps = "[e for e in model.history_ if isinstance(e, ml.StepCompleted)]"
                script.lines.append(f"steps = {steps}")
                script.call("model.adopt", f"steps[{step - len(curve.points)}]")
        if self._session.fitted is not None:
            script.lines.append(panel_comment(tuple(self._session.fitted.summary.panel)))
        return script


def _adapted_script(fitted: Fitted) -> Script:
    """Start from the model itself, since the rows that adapted it are not at hand."""
    script = Script({"model": "your adapted model"})
    script.lines.append(panel_comment(tuple(fitted.summary.panel)))
    if (rule := fitted.summary.recipe.threshold) is not None:
        script.call("model.set_threshold", script.literal("threshold", rule))
    return script


def _write_assessed(
    script: Script, now: FitRecord, then: FitRecord, origin: Refitted | Frozen
) -> str:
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
