"""All that an svmSet has learned, as one value."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.presenting import fitted_from, recipe_of, with_population
from mistic_lab.rows import Rows
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path
from mistic_lab.workbench.candidates import Snapshot, name_of
from mistic_lab.workbench.members import Members


class NotTunedError(NotFittedError, RuntimeError):  # type: ignore[misc]
    """An svmSet was asked for results before it had any."""

    def __init__(self, message: str = "Call tune_models() or a feature selection first.") -> None:
        super().__init__(f"This svmSet is not fitted yet. {message}")


@dataclass(frozen=True, eq=False)
class GreedyRun:
    """A greedy search. ``names`` are its entries in the recipe."""

    snapshot: Snapshot
    path: Path
    names: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """A selection, with the data that it was made on and its entries in the recipe."""

    snapshot: Snapshot
    selection: Selection
    recipe: dict[str, Any]

    @cached_property
    def members(self) -> Members:
        chosen = self.selection
        return Members(self.snapshot.cv, chosen.study, chosen.ensemble.members, chosen.unified)

    @cached_property
    def fitted(self) -> Fitted:
        cv, space = self.snapshot.cv, self.members.whole_space
        table = pd.DataFrame(cv.X, cv.row_labels, list(space.names))
        rows = Rows(table, np.arange(len(table)), cv.y, groups=cv.groups)
        training = Training(rows, table.index, space, cv.X)
        scoring = name_of(self.snapshot.settings["score_method"])
        recipe = recipe_of(self.selection.study, scaling="none", scoring=scoring, **self.recipe)
        predictor = with_population(self.members.predictor, training)
        return fitted_from(self.selection, predictor, training, recipe)


@dataclass(frozen=True, eq=False)
class Learned:
    """An svmSet's model, and its documented ``attributes``, which a user may overwrite.

    ``unified_size`` is a size that `find_knee` chose since, for `fit_unified_model`.
    """

    attributes: dict[str, Any] = field(default_factory=dict)
    model: Model | None = None
    searched: GreedyRun | None = None
    unified_size: int | None = None

    @property
    def tuned(self) -> Model:
        if self.model is None:
            raise NotTunedError
        return self.model

    def showing(self, **attributes: Any) -> "Learned":
        return replace(self, attributes=self.attributes | attributes)


class Attribute:
    """A documented attribute, kept in the state so that all of them change in one step."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type) -> Any:
        return self if model is None else model._state.attributes.get(self._name)

    def __set__(self, model: Any, value: Any) -> None:
        model._state = model._state.showing(**{self._name: value})
