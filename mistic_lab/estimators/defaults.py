"""What the estimators do when an argument is left at "auto" or None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.estimators.scorers import ExplainedShare, Margin, Separation
from mistic_lab.kernels import Kernel, Params
from mistic_lab.selection.annealing import Schedule
from mistic_lab.selection.knee import best_point
from mistic_lab.selection.path import SizeRule
from mistic_lab.svm.machine import Task
from mistic_lab.svm.scoring import Scorer

CLASS_WEIGHT: str | None = None
REFINEMENT = Schedule(n_iterations=60, temperature=0.005)


@dataclass(frozen=True)
class Shape:
    """What a default may depend on. ``labelled`` is False for novelty without known outliers."""

    task: Task
    rows: int
    features: int
    max_features: int | None
    labelled: bool


def folds(shape: Shape) -> int:
    return 5


def repeats(shape: Shape) -> int:
    """How often the folds are dealt again. Few rows give noisy scores, and are cheap."""
    return 2 if shape.rows < 200 and shape.features <= 1000 else 1


def search(shape: Shape) -> str:
    # Without known outliers, nothing says in which features the next one will stand out.
    return "backward" if shape.labelled or shape.max_features else "none"


def step_share(shape: Shape) -> float:
    """The share of the candidates that one greedy step moves."""
    return 0.1 if shape.features <= 200 else 0.25


def ranker(shape: Shape) -> str:
    if shape.task == "novelty":
        return "validation" if shape.labelled else "importance"
    return "soft_margin"


def models(shape: Shape) -> Sequence[Params]:
    """The machine's side of the grid. A regression target has variance 1."""
    if shape.task == "novelty":
        return [{}]
    return [{"C": C} for C in (1.0, 4.0, 16.0)]


def kernels(shape: Shape, kernel: Kernel, num_features: int) -> Sequence[Params]:
    """The kernel's side of the grid, for a panel of this size."""
    return kernel.grid(num_features)


def scorer(shape: Shape, comparable: bool) -> Scorer:
    """``comparable`` says that the validation sets hold more than one class to tell apart."""
    if shape.task == "regression":
        return ExplainedShare()
    return Separation("" if shape.labelled else "synthetic_") if comparable else Margin()


def size_rule(shape: Shape) -> SizeRule:
    return worth_its_size if shape.labelled else best_point


def worth_its_size(sizes: Sequence[int], scores: Sequence[float]) -> int:
    """The best panel, once each feature is charged a twentieth of the remaining error.

    The charge is at most 0.0025, and it tapers past 20 features, so that a signal spread thinly
    over hundreds can still win.
    """
    best = scores[best_point(sizes, scores)]
    charge = min(0.05 * (1.002 - best), 0.0025) if 0 <= best <= 1 else 0.01 * abs(best)
    return best_point(sizes, (scores - charge * 20 * np.log1p(np.divide(sizes, 20))).tolist())
