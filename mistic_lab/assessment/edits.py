"""What a user did to a model after its search, and how an outer fold does the same."""

from ast import literal_eval
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import settings_in_words
from mistic_lab.events import RunStarted
from mistic_lab.model.portable import Unsaved

# A change of these after a fit leaves its search, and so an edit of its panel, standing.
_BESIDE_THE_SEARCH = ("threshold", "positive", "n_jobs", "memory_limit")


@dataclass(frozen=True)
class Edit:
    """A panel's ``size`` that was set by hand and, unless the search chose them, its features."""

    size: int
    panel: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, model: MisticEstimator) -> Self | None:
        """Return a model's edit; None if it has none, or its settings now ask for a new search."""
        if not hasattr(model, "fitted_") or not (summary := model.fitted_.summary).recipe.edited:
            return None
        if _changed_since_fit(model):
            return None
        panel = tuple(sorted(summary.panel, key=str)) if summary.recipe.edited == "panel" else ()
        return cls(len(summary.panel), panel)

    def renamed(self, names: Mapping[Hashable, Hashable]) -> Self:
        """Return the edit with its features under other names."""
        return replace(self, panel=tuple(names[name] for name in self.panel))

    def resize(self, model: MisticEstimator) -> None:
        """Cut the panel of a fold's own search to the size."""
        model.set_num_features(min(self.size, model.fitted_.summary.recipe.features))

    def impose(self, model: MisticEstimator, names: Mapping[Hashable, Hashable]) -> None:
        """Give a fold's model the panel. ``names`` says what the user calls each of its columns."""
        # A feature may be constant in this fold, or dropped by a pipeline's step.
        usable = names.keys() - model.ignored_features_.keys()
        if panel := [own for own, name in names.items() if name in self.panel and own in usable]:
            model.set_panel(panel)


def fitted_params(model: MisticEstimator) -> dict[str, Any]:
    """Return the parameters that a model was fitted with, whatever ``set_params`` did since."""
    earlier = {name: _read_back(text) for name, text in _changed_since_fit(model).items()}
    return dict(model.get_params(deep=False)) | earlier


def _changed_since_fit(model: MisticEstimator) -> dict[str, str]:
    """Return, in words, what each parameter that now asks for a new search was at the fit."""
    now = settings_in_words(model.get_params(deep=False))
    then = model.fitted_.summary.recipe.settings
    names = (now.keys() & then.keys()).difference(_BESIDE_THE_SEARCH)
    return {name: then[name] for name in names if now[name] != then[name]}


def _read_back(text: str) -> Any:
    """Return the value behind a parameter's words, unless they cut it short or only describe it."""
    with suppress(ValueError, SyntaxError):
        if "..." not in text:
            return literal_eval(text)
    return Unsaved(text)


def threshold_set_by_eye(model: MisticEstimator) -> bool:
    """Say whether the threshold is a number that was set once the model had seen rows."""
    moved = any(isinstance(e, RunStarted) and e.kind == "threshold" for e in model.history_)
    return moved and isinstance(getattr(model, "threshold", None), float)
