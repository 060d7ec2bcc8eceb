"""Whether a result is about a given model: its settings, its table or its very coefficients."""

import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import joblib

from mistic_lab.assessment.edits import Edit, fitted_params
from mistic_lab.assessment.fingerprint import Fingerprint
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import comparable_settings
from mistic_lab.events import Event, shaping_runs
from mistic_lab.interface import MisticModel
from mistic_lab.kernels import get_kernel
from mistic_lab.model.stamp import Stamp, other_threshold
from mistic_lab.tasks.held_out import EVEN_ODDS
from mistic_lab.wording import conjoined, listing

# The arguments whose names alone would not tell a reader what differs.
_ARGUMENTS: dict[Hashable, str] = {
    "keep": "which features are forced in (keep)",
    "exclude": "which features are banned (exclude)",
    "gaps": "how blanks are read (gaps)",
    "cv": "its validation splits (cv)",
    "random_state": "its seed (random_state)",
    "groups": "its groups",
    "batches": "its batches",
    "sample_weight": "its sampling weights (sample_weight)",
}


@dataclass(frozen=True)
class Refitted:
    """What `assess` was given.

    Attributes
    ----------
    steps : tuple of str
        Those of a pipeline, behind which the model sees no table.
    edit : Edit or None
        What was set by hand after the search.
    scores : dict
        For a panel that was set by hand: the main metric of the "panel", and of the "search" at
        its size. The lower one is reported.
    by_eye : bool
        Whether the threshold is a number that was set after seeing the rows.
    """

    settings: dict[str, Any]
    table: Fingerprint
    steps: tuple[str, ...] = ()
    edit: Edit | None = None
    scores: dict[str, float] = field(default_factory=dict)
    by_eye: bool = False

    kind, drift = "Nested", ""

    @property
    def key(self) -> str:
        # No headline score depends on these.
        settings = self.settings | {"threshold": None, "positive": None}
        return str(joblib.hash([settings, self.table, self.steps, self.edit]))

    @property
    def thresholded(self) -> bool:
        return self.settings.get("threshold") is not None

    @property
    def fixed_threshold(self) -> float | None:
        """The threshold, if it is a number and not a rule that each fold applies."""
        rule = self.settings.get("threshold")
        return rule if isinstance(rule, float) else None

    @property
    def threshold_chosen(self) -> bool:
        """Whether these rows had a say in the threshold."""
        return self.by_eye or (self.thresholded and self.fixed_threshold is None)

    def mismatch(self, model: MisticModel, steps: tuple[str, ...] = ()) -> str:
        summary, own = model.fitted_.summary, Fingerprint.of_model(model)
        if summary.adaptations:
            raise ValueError(
                "This assessment is of the model before it was adapted. Score the adapted one with "
                "validate, on rows that it has not seen."
            )
        rows = summary.recipe.rows
        if rows != self.table.rows or not (own is None or self.steps or own.same_table(self.table)):
            other = f"{rows:,}" if rows != self.table.rows else "other"
            raise ValueError(
                f"This assessment is of another table: it took {self.table.rows:,} rows, and the "
                f"model was fitted on {other} rows. Assess and fit on the same table, or score "
                "new rows with validate."
            )
        if (estimator := model.as_estimator()) is None:
            return "it is an svmSet"
        return "; ".join(self._differences(estimator, own, steps))

    def would_repeat(self, model: MisticEstimator) -> bool:
        """Whether assessing a model now, on its own table if it holds one, would do the same."""
        params = model.get_params(deep=False)
        settings = comparable_settings(params, get_kernel(params["kernel"]).name)
        table = Fingerprint.of_model(model) if hasattr(model, "fitted_") else None
        alike = settings | {"positive": None} == self.settings | {"positive": None}
        return (
            alike and not self.steps and self.edit == Edit.of(model) and table in (None, self.table)
        )

    def _differences(
        self, model: MisticEstimator, own: Fingerprint | None, steps: tuple[str, ...]
    ) -> Iterator[str]:
        settings = _settings(model)
        # Without a threshold, `positive` is no setting.
        names = [
            name for name, value in self.settings.items() if settings.get(name, value) != value
        ]
        if others := [name for name in names if name != "threshold"]:
            yield _in_words(others)
        if (edit := Edit.of(model)) and self.edit is None:
            yield "its panel was set by hand, whereas an assessment repeats the search"
        elif edit != self.edit:
            yield "the panel that was assessed was set by hand, and is not its own"
        if "threshold" in names and (now := model.predictor_.threshold) is not None:
            then = self.settings["threshold"]
            # Between classes the default is a number, and otherwise a rule.
            even = then is None and model.predictor_.readout.labels
            yield from _other_threshold(now, EVEN_ODDS if even else then)
        if own is not None and (lacking := _differing(self.table.design, own.design)):
            yield _in_words(lacking)
        if self.steps:
            if steps != self.steps:
                named = listing(self.steps)
                yield f"they include the steps {named}, which the model may have lacked"
        elif own is None:
            yield "a saved model does not hold its table, so it may have had another of this size"
        elif differing := _differing(self.table.columns, own.columns):
            yield f"its table differs in {listing(differing)}"


def _in_words(arguments: Iterable[Hashable]) -> str:
    names = (_ARGUMENTS.get(name, f"the setting {name}") for name in arguments)
    return f"it differs in {conjoined(names)}"


def _differing(ours: dict[Any, int], theirs: dict[Any, int]) -> list[Hashable]:
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def _other_threshold(now: float, then: object) -> Iterator[str]:
    """Say how a model's threshold differs from a number or a rule, if it does."""
    if not isinstance(then, float):
        yield f"its threshold is {100 * now:.3g}%, and not set by the rule that was assessed"
    elif words := other_threshold(now, then):
        yield words


@dataclass(frozen=True)
class Frozen:
    """What `validate` was given.

    Attributes
    ----------
    rows, learned : int
        How many rows were scored, and how many of them the model had learned from.
    doubt : str
        Why the others may not be new either.
    drift : str
        How the rows differ sharply from the training rows, if they do.
    """

    stamp: Stamp
    rows: int
    learned: int
    doubt: str
    drift: str = ""

    threshold_chosen = False

    @property
    def key(self) -> str:
        return self.stamp.key

    @property
    def kind(self) -> str:
        if not self.learned:
            return "Validation"
        return "Training" if self.learned == self.rows else "Partly training"

    @property
    def thresholded(self) -> bool:
        return self.stamp.threshold not in (None, EVEN_ODDS)

    def mismatch(self, model: MisticModel, steps: tuple[str, ...] = ()) -> str:
        refusal = "This validation is of another fitted model. Call validate again."
        return self.stamp.mismatch(model.predictor_.stamp, refusal)


class Source:
    """Points at a model without keeping it alive, and holds the call's other ``arguments``.

    A copy points at nothing, and has none.
    """

    def __init__(self, model: MisticModel | None = None, arguments: Mapping[str, Any] = {}) -> None:
        self.options = {k: v for k, v in arguments.items() if k not in ("model", "X", "y")}
        self.get = weakref.ref(model) if model is not None else lambda: None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Source, ()


def key_of(model: MisticModel) -> str:
    """Return the ``key`` that an assessment of a fitted model has; "" if that cannot be known."""
    table = Fingerprint.of_model(model)
    if table is None or (estimator := model.as_estimator()) is None:
        return ""
    if estimator.adaptations_:
        return ""
    return Refitted(_settings(estimator), table, edit=Edit.of(estimator)).key


def _settings(model: MisticEstimator) -> dict[str, Any]:
    return comparable_settings(fitted_params(model), model.fitted_.summary.recipe.kernel)


def changed_by_hand(history: Iterable[Event]) -> bool:
    """Say whether the panel was adopted, resized or set after the last search."""
    return [kind for kind, _ in shaping_runs(history)][-1:] == ["resize"]
