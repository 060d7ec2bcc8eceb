"""What a user did to a model after its search, and how an outer fold does the same."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import settings_in_words
from mistic_lab.events import RunStarted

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
        now, then = settings_in_words(model.get_params(deep=False)), summary.recipe.settings
        if any(now[name] != then.get(name) for name in now.keys() - set(_BESIDE_THE_SEARCH)):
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


def threshold_set_by_eye(model: MisticEstimator) -> bool:
    """Say whether the threshold is a number that was set once the model had seen rows."""
    moved = any(isinstance(e, RunStarted) and e.kind == "threshold" for e in model.history_)
    return moved and isinstance(getattr(model, "threshold", None), float)
