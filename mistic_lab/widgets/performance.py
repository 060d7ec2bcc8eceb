"""An assessment's curves and counts, tied to one threshold."""

from typing import Any

import numpy as np
import traitlets
from matplotlib.figure import Figure

from mistic_lab.assessment.result import Assessment
from mistic_lab.interface import MisticModel
from mistic_lab.plots.performance import performance_figure
from mistic_lab.tasks.held_out import EVEN_ODDS
from mistic_lab.views import performance
from mistic_lab.views.residuals import shown_entries
from mistic_lab.widgets.base import Refusal, Widget, checked_position, require_model
from mistic_lab.wording import quote

_COUNTS, _GROUPS = ("hits", "misses", "alarms", "cleared"), ("low", "high")


class PerformanceView(Widget):
    """ROC, calibration, the decision curve and the confusion counts; for regression, residuals.

    For survival it shows the Kaplan-Meier curves of the risk groups, and has a second slider for
    the horizon. Compared models are overlaid. The sliders need no kernel.

    Parameters
    ----------
    result : Assessment
        From `assess` or `validate`.
    model : MisticClassifier or MisticSurvival, optional
        The model that the Adopt button gives the threshold to: by default the one assessed.
    private : bool
        Whether to send the browser only counts and curves, and nothing about any one row.

    Attributes
    ----------
    threshold : float or None
        The slider. None shows the predictions as they were assessed.
    horizon : float or None
        For survival, the time at which the curves are read. None is the horizon that was assessed,
        by which ``threshold`` is always a risk.
    cell : {"", "hits", "misses", "alarms", "cleared", "low", "high"}
        The count or the risk group whose rows are selected.
    selected_rows : list of int
        Positions in the table that was assessed.
    focus : int
        Without a positive class, which class is set against the rest.
    adoptable : bool
        Whether `adopt` would work. If a classifier of two classes cannot, ``why_not`` says why.
    """

    front_end = "performance"
    threshold = traitlets.Float(None, allow_none=True).tag(front=True, kept=True)
    horizon = traitlets.Float(None, allow_none=True).tag(front=True, kept=True)
    cell = traitlets.Enum(("", *_COUNTS, *_GROUPS), "").tag(front=True)
    focus = traitlets.Int().tag(front=True)
    selected_rows = traitlets.List(traitlets.CInt())
    picked = traitlets.Int(None, allow_none=True).tag(front=True)
    selectable = traitlets.Bool().tag(front=True)
    adoptable = traitlets.Bool().tag(front=True)
    why_not = traitlets.Unicode().tag(front=True)
    adopted = traitlets.Float(None, allow_none=True).tag(front=True, coded=True)
    named = traitlets.Unicode().tag(front=True)

    def __init__(
        self,
        result: Assessment,
        model: MisticModel | None = None,
        *,
        private: bool = False,
        **traits: Any,
    ) -> None:
        if not isinstance(result, Assessment):
            raise TypeError(f"result must come from assess or validate, not be {result!r:.60}.")
        self.result, self._private = result, private
        self.model = result.model if model is None else require_model(model)
        self._adopter = _taking_a_threshold(self.model)
        self._places = performance.focus_classes(result)
        self.selectable, self._own = not private, True
        self._key = self._agreed_key = self._model_key()
        super().__init__(**traits)
        self.observe(self._select, ["threshold", "horizon", "cell", "focus", "picked"])
        self.observe(self._let_go, "selected_rows")
        self._select()
        if self.model is not None and not private:
            self.vouch_for(self.model, lambda: result)
            self.follow(self.model, self._model_changed)
            self._read_model()

    def adopt(self) -> None:
        """Give the model the slider's threshold; an unfitted one uses it from its next fit."""
        self._read_model()
        if not self.adoptable or (model := self._adopter) is None:
            raise Refusal(
                self.why_not or "Adopting needs a classifier of two classes, or a survival model."
            )
        if self.threshold is None:
            raise Refusal("Move the slider to a threshold first.")
        if model.__sklearn_is_fitted__():
            model.set_threshold(self.threshold)
        else:
            # The model's log then knows that this threshold has seen the rows.
            with model.running("threshold"):
                model.set_params(threshold=self.threshold)
        self._read_model()

    def release(self) -> None:
        """Let go of the pressed count or point, and of the rows that it selected."""
        self.cell, self.picked = "", None

    def figure(self) -> Figure:
        return performance_figure(
            self.result, self.scene, self.focus, self.threshold, self._private
        )

    def offline(self) -> tuple[str, dict[str, Any]]:
        inert = {"selectable": False, "adoptable": False, "why_not": "", "named": ""}
        return self.front_end, self.front_state() | inert

    def _draw(self) -> dict[str, Any]:
        return performance.scene(self.result, self.threshold, self._private, self.horizon)

    def _model_key(self) -> str:
        fitted = getattr(self.model, "fitted_", None)
        return "" if fitted is None else fitted.predictor.stamp.key

    def _model_changed(self) -> None:
        # The rows that one model missed say nothing of the next. A new threshold retrains nothing.
        before, self._key = self._key, self._model_key()
        if before not in ("", self._key):
            self.release()
        self._read_model()

    def _read_model(self) -> None:
        model, result = self._adopter, self.result
        if self._private or model is None:
            return
        two_sides = len(result.held_out.as_classes().classes) == 2
        self.why_not = (self._stale() or _other_aim(model, result)) if two_sides else ""
        self.adoptable = two_sides and not self.why_not
        level = _setting(model, "threshold")
        if level is None and result.classes:
            level = EVEN_ODDS
        self.adopted = round(level, 9) if isinstance(level, float) else None

    def _stale(self) -> str:
        """Say so, if the model has changed too much to take the slider's threshold."""
        verdict = self.check_staleness()
        if not (verdict.notice and self._agreed_key):
            self._agreed_key = self._key
        # Nested counts are of a recipe, whose threshold may suit a fit on other rows too.
        if self._key != self._agreed_key or (verdict.other_model and not self.result.nested):
            return (
                "These counts are of an earlier model. Score this one before adopting a threshold."
            )
        return ""

    def _rows(self) -> list[int]:
        held = self.result.held_out
        rows = held.rows[:0]
        if self.scene["prognosis"] and self.cell in _GROUPS:
            members = self.result.risk_groups(self.threshold).members
            rows = held.rows[members[_GROUPS.index(self.cell)]]
        elif self._places and self.cell in _COUNTS:
            place = self._places[self.focus]
            rows = held.rows[performance.in_cell(held, place, self.threshold, self.cell)]
        elif self.scene["charts"] and self.picked is not None:
            rows = held.rows[shown_entries(held)][[self.picked]]
        return self.result.cohort.positions_of(rows).tolist()  # type: ignore[no-any-return]

    def _select(self, change: Any = None) -> None:
        levels, horizons = performance.slider_stops(self.scene)
        if self.threshold not in (None, *levels) or self.horizon not in (None, *horizons):
            self._redraw()
        # Moving the slider leaves alone a selection that was made elsewhere.
        if self.cell or (change is not None and change.name in ("cell", "picked") and self._own):
            self.selected_rows = self._rows()
        rows = [] if self._private else self._rows()
        self.named = performance.name_rows(self.result.cohort.index, rows)

    def _let_go(self, change: Any) -> None:
        """Release the pressed count once another view has selected other rows."""
        if change.new != self._rows():
            self._own = False
            self.release()
            self._own = True

    def _on_adopt(self, threshold: float) -> None:
        self.threshold = threshold
        self.adopt()

    @traitlets.validate("threshold")
    def _check_threshold(self, proposal: Any) -> Any:
        value, chances = proposal.value, self.result.held_out.probabilities.size
        allowed = value is None or (0 < value < 1 if chances else np.isfinite(value))
        if not allowed or (value is not None and "roc" not in self.result.curves):
            raise traitlets.TraitError(f"threshold must be None or a probability; got {value}.")
        return value

    @traitlets.validate("horizon")
    def _check_horizon(self, proposal: Any) -> Any:
        if (value := proposal.value) not in (None, self.result.horizon):
            last = self.result.risk_groups().held_out.last
            if not 0 < value <= last:
                raise traitlets.TraitError(
                    f"horizon must lie after 0 and by {last:g}, where follow-up ends; got {value}."
                )
        return value

    @traitlets.validate("focus")
    def _check_focus(self, proposal: Any) -> Any:
        return checked_position("focus", proposal.value, max(1, len(self._places)))


def _taking_a_threshold(model: MisticModel | None) -> Any:
    """Return the model, if it is an estimator with a ``threshold``."""
    estimator = None if model is None else model.as_estimator()
    return estimator if estimator is not None and "threshold" in estimator.get_params() else None


def _setting(model: Any, name: str) -> Any:
    """Return what a parameter came to in the fit or, before one, what it is set to."""
    return getattr(model, f"{name}_" if model.__sklearn_is_fitted__() else name, None)


def _other_aim(model: Any, result: Assessment) -> str:
    """Say so, if a model's threshold is about another horizon or class than the slider's."""
    if (horizon := _setting(model, "horizon")) != result.horizon:
        if horizon:
            return f"To adopt a threshold, score the model at its own horizon, {horizon:g}."
        return f"To adopt a threshold, give the model horizon={result.horizon:g}."
    positive = _setting(model, "positive")
    if positive is None and result.classes:
        if (usual := model.task.default_positive(result.classes)) is None:
            return "To adopt a threshold, name the model's positive class with positive=."
        positive = result.classes[usual]
    if positive != result.positive:
        return f"To adopt a threshold, score the model with its own positive={quote(positive)}."
    return ""
