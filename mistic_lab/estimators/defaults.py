"""What the estimators do when an argument is left at "auto" or None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.kernels import Kernel, Params
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.knee import best_point
from mistic_lab.selection.path import SizeRule
from mistic_lab.tasks import Task

CLASS_WEIGHT: str | None = None
# In standard errors: the default grid runs from the smoothest machine to the most flexible.
SLACK = 1.0
SEARCH_ROWS = 5000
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
    return 0.2


def per_fold(shape: Shape) -> bool:
    """Whether each fold repeats the search alone. With many rows, sharing one misleads little."""
    return not shape.task.one_class and shape.rows <= 1500


def models(shape: Shape, kernel: Kernel, num_features: int) -> Sequence[Params]:
    """The machine's side of the grid. A regression target has variance 1."""
    if "C" not in shape.task.parameters:
        return [{}]
    return [{"C": C / kernel.magnitude(num_features)} for C in (1.0, 4.0, 16.0)]


def kernels(shape: Shape, kernel: Kernel, num_features: int) -> Sequence[Params]:
    """The kernel's side of the grid, for a panel of this size."""
    return kernel.grid(num_features)


def size_rule(shape: Shape) -> SizeRule:
    return ChargePerFeature(shape.rows) if shape.labelled else best_point


@dataclass(frozen=True)
class ChargePerFeature:
    """Picks the best panel once each feature is charged 4% of the remaining error.

    The charge is at most 0.0025, and no less than so few ``rows`` can resolve. It tapers past 20
    features, so that a signal spread thinly over hundreds can still win.
    """

    rows: int

    def __call__(self, sizes: Sequence[int], scores: Sequence[float]) -> int:
        best = scores[best_point(sizes, scores)]
        charge = 0.01 * abs(best)
        if 0 <= best <= 1:
            charge = min(max(0.04 * (1.005 - best), 1 / self.rows**2), 0.0025)
        return best_point(sizes, (scores - charge * 20 * np.log1p(np.divide(sizes, 20))).tolist())
