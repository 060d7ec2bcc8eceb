"""The panels that a search visited, and the ranking that they imply."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.events import StepCompleted
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble

# Given panel sizes and their scores, the position of the panel to keep.
SizeRule = Callable[[Sequence[int], Sequence[float]], int]


@dataclass(frozen=True, eq=False)
class Step:
    """Each team's panel, and the members that scored it.

    After per-fold runs those members have panels of their own, of the same size.
    ``fully_tuned`` is False where parameters were carried over instead of tuned.
    """

    panels: list[IntArray]
    ensemble: Ensemble
    event: StepCompleted
    fully_tuned: bool


@dataclass(frozen=True, eq=False)
class Path:
    """A search's steps, and for each team all groups, best first.

    ``fold_rankings`` has each split's own ranking, if the search was repeated per fold.
    """

    run_id: str
    steps: tuple[Step, ...]
    rankings: tuple[IntArray, ...]
    fold_rankings: tuple[IntArray, ...] = ()

    def choose(self, rule: SizeRule, score: Callable[[Step], float] | None = None) -> Step:
        """Apply ``rule`` to the eligible steps."""
        steps = [step for step in self.steps if step.event.eligible]
        if not steps:
            raise ValueError("The search visited no panel within max_features.")
        scores = [score(step) if score else step.event.score for step in steps]
        return steps[rule([step.event.num_features for step in steps], scores)]


def find_step(event: StepCompleted, paths: Sequence[Path | None]) -> tuple[Path, Step]:
    """Return the path and step that an event came from."""
    if not isinstance(event, StepCompleted):
        raise TypeError(f"step must be a StepCompleted event, not {type(event).__name__}.")
    for path in paths:
        if path is not None and path.run_id == event.run_id:
            return path, path.steps[event.step]
    raise ValueError("That step is not from this model's latest search, so it cannot be adopted.")


def ranking_from(study: Study, panels: Iterable[IntArray], places: IntArray) -> IntArray:
    """Order groups by the smallest of ``panels`` that held them, then by the ranker's place."""
    smallest = np.full(len(study.groups), np.inf)
    for panel in panels:
        smallest[panel] = np.minimum(smallest[panel], len(panel))
    smallest[study.keep] = 0
    return np.lexsort((places, smallest))


def consensus(rankings: Sequence[IntArray]) -> IntArray:
    """Order groups by their mean place in several rankings."""
    return np.argsort(np.sum([np.argsort(each) for each in rankings], axis=0), kind="stable")
