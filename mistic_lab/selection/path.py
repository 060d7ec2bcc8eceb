"""The panels that a search visited, and the ranking that they imply."""

from collections.abc import Callable, Sequence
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
    """A tuned panel. ``fully_tuned`` is False where parameters were carried over instead."""

    ensemble: Ensemble
    event: StepCompleted
    fully_tuned: bool


@dataclass(frozen=True, eq=False)
class Path:
    """A search's steps, and for each team all groups, best first.

    ``witness_rankings`` has each member's own ranking, if the search had witnesses.
    """

    run_id: str
    study: Study
    steps: tuple[Step, ...]
    rankings: tuple[IntArray, ...]
    witness_rankings: tuple[IntArray, ...] = ()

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


def rankings_from(
    study: Study, ensembles: Sequence[Ensemble], places: Sequence[IntArray]
) -> tuple[IntArray, ...]:
    """Order each team's groups by the smallest panel that held them, then by the ranker's place."""
    smallest = np.full((len(study.teams), len(study.groups)), np.inf)
    for ensemble in ensembles:
        for team, panel in enumerate(study.panels(ensemble)):
            smallest[team, panel] = np.minimum(smallest[team, panel], len(panel))
    smallest[:, study.keep] = 0
    return tuple(np.lexsort(keys) for keys in zip(places, smallest, strict=True))


def consensus(rankings: Sequence[IntArray]) -> IntArray:
    """Order groups by their mean place in several rankings."""
    return np.argsort(np.sum([np.argsort(each) for each in rankings], axis=0), kind="stable")
