"""The panels that a search visited, and the ranking that they imply."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.events import StepCompleted
from mistic_lab.selection.step_scores import StepScores
from mistic_lab.selection.study import Study
from mistic_lab.svm.comparing import first_unless_beaten

# The width, in log size, over which paths are compared.
_NEIGHBOURHOOD = 0.4
# Added to a path's error before its share is taken. On a nearly solved table a row or two decide
# which path scores higher, and a panel that only repeats one column would win by luck.
_PATH_FLOOR = 0.05

# Given panel sizes and their scores, the position of the panel to keep.
SizeRule = Callable[[Sequence[int], Sequence[float]], int]


@dataclass(frozen=True, eq=False)
class Step:
    """Each team's panel, and how the members scored it.

    After per-fold runs those members have panels of their own, of the same size.
    ``fully_tuned`` is False where they did not try the whole grid.
    """

    panels: list[IntArray]
    scores: StepScores
    event: StepCompleted
    fully_tuned: bool


@dataclass(frozen=True, eq=False)
class Path:
    """A search's steps, and for each team all groups, best first.

    ``fold_rankings`` has each split's own ranking, if the search was repeated per fold.
    """

    run_id: str
    name: str
    study: Study
    steps: tuple[Step, ...]
    rankings: tuple[IntArray, ...]
    fold_rankings: tuple[IntArray, ...] = ()


def choose(paths: Sequence[Path], rule: SizeRule, margin: float = 0.0) -> tuple[Path, Step]:
    """Apply ``rule`` to the eligible steps, taking each size from the path that is best there."""
    eligible = [(path, step) for path in paths for step in path.steps if step.event.eligible]
    if not eligible:
        raise ValueError("The search visited no panel from min_features to max_features.")
    sizes = {step.event.num_features for _, step in eligible}
    best = {size: best_path(paths, size, margin) for size in sizes}
    offered = [(path, step) for path, step in eligible if best[step.event.num_features] is path]
    events = [step.event for _, step in offered or eligible]
    position = rule([event.num_features for event in events], [event.score for event in events])
    return (offered or eligible)[position]


def best_path(paths: Sequence[Path], size: int, margin: float) -> Path:
    """Return the last path that reaches ``size``, unless another scores clearly better near it.

    One size's score is too noisy to decide by, so its neighbours have a say.
    """
    curves = {p: {s.event.num_features: s.event.score for s in p.steps} for p in reversed(paths)}
    rivals = [path for path, curve in curves.items() if max(curve, default=0) >= size] or [paths[0]]
    common = sorted(set.intersection(*(set(curves[path]) for path in rivals)))
    if len(rivals) == 1 or not common:
        return rivals[0]
    weights = np.exp(-0.5 * (np.log(np.divide(common, size)) / _NEIGHBOURHOOD) ** 2) + 1e-300
    scores = np.array([[curves[path][each] for each in common] for path in rivals])
    return rivals[first_unless_beaten(scores @ weights / weights.sum(), margin, _PATH_FLOOR)]


def find_step(event: StepCompleted, paths: Iterable[Path | None]) -> tuple[Path, Step]:
    """Return the path and step that an event came from."""
    if not isinstance(event, StepCompleted):
        raise TypeError(f"step must be a StepCompleted event, not {type(event).__name__}.")
    for path in filter(None, paths):
        for step in path.steps:
            if (path.run_id, step.event.step) == (event.run_id, event.step):
                return path, step
    raise ValueError("That step is not from this model's latest search, so it cannot be adopted.")


def ranking_from(study: Study, panels: Iterable[IntArray], places: IntArray) -> IntArray:
    """Order groups by the smallest of ``panels`` that held them, then by the ranker's place."""
    smallest = np.full(len(study.groups), np.inf)
    for panel in sorted(panels, key=len, reverse=True):
        smallest[panel] = len(panel)
    smallest[study.keep] = 0
    return np.lexsort((places, smallest))


def consensus(rankings: Sequence[IntArray]) -> IntArray:
    """Order groups by their mean place in several rankings."""
    return np.argsort(np.sum([np.argsort(each) for each in rankings], axis=0), kind="stable")
