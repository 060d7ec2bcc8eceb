"""What an estimator keeps of a fit: the model, and the search that it can go back to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.estimators.plan import Plan
from mistic_lab.model.fitted import Fitted
from mistic_lab.selection import outcome
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, best_path
from mistic_lab.selection.search import Search

Finish = Callable[[Search], Selection]


@dataclass(frozen=True, eq=False)
class Searched:
    """A plan, and the steps that its search finished."""

    plan: Plan
    paths: tuple[Path, ...]

    def path_to(self, size: int) -> Path:
        """Return the path that is best for panels of this size."""
        return best_path([path for path in self.paths if path.steps], size, self.plan.margin)

    def finishing(self, panel: IntArray) -> tuple[Path, Finish]:
        """Say how to finish on a panel: alike, however a user came to it."""
        best = self.path_to(self.plan.groups.size(panel))
        for path in (best, *self.paths):
            for step in path.steps:
                if np.array_equal(step.panels[0], panel):
                    return path, partial(outcome.adopt, path=path, step=step)
        return best, partial(outcome.impose, path=best, panel=panel)


@dataclass(frozen=True, eq=False)
class State:
    """A fitted model, with its search and that search's choice. A loaded model has neither."""

    fitted: Fitted
    search: tuple[Searched, Selection] | None = None
