"""What the estimators do when an argument is left at "auto" or None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mistic_lab.kernels import Kernel
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.knee import best_point
from mistic_lab.selection.path import SizeRule
from mistic_lab.svm.fit import errors
from mistic_lab.svm.problem import Candidate
from mistic_lab.tasks import Task

KERNEL = "linear+rbf"
# That kernel's C, linear weight, and gamma times the root of the panel's size.
_SOFT, _CURVED = (0.3, 0.4, 0.4), (1.0, 0.03, 0.6)
_STRAIGHT, _FIRM = (1.0, 0.5, 0.02), (4.0, 0.02, 0.3)
_SHARP = (16.0, 0.5, 0.02)
# The least linear weight, times the size: beyond the data only the trend holds a row to its side.
_TREND = 0.5
FOLDS = 5
# A table with more rows is tall: a sample of it is searched, and a larger one tunes the machine.
EXACT_ROWS, SEARCH_ROWS, TUNING_ROWS = 4000, 2000, 40_000
# With less evidence than this, even a tall table repeats its search on each fold.
AMPLE_EVIDENCE = 300
# In the kernel's units, where a normal column hardly passes 2.5.
REACH = 3.0
REFINEMENT = Schedule(n_iterations=60, temperature=0.005)


@dataclass(frozen=True)
class Shape:
    """What a default may depend on.

    ``labelled`` is False for novelty without known outliers. ``evidence`` counts the rows outside
    the commonest class, or half of a regression's.
    """

    task: Task
    rows: int
    features: int
    max_features: int | None
    labelled: bool
    evidence: float
    subjects: int | None


def searches(shape: Shape) -> tuple[str, ...]:
    """The paths of ``search="auto"``. The last is preferred, since it is the steadiest."""
    if not shape.task.one_class:
        return "backward", "ridge"
    # Without known outliers, nothing says in which features the next one will stand out.
    return ("backward",) if shape.labelled or shape.max_features else ("none",)


def margin(shape: Shape) -> float:
    """The share of the error that the backward path must remove to beat the ridge path."""
    return 7 / shape.evidence


def grid_margin(shape: Shape) -> float:
    """The same for a later candidate. On one panel their scores differ less by chance."""
    return 2 / shape.evidence


def candidates(shape: Shape, kernel: Kernel, search: str, size: int) -> Sequence[Candidate]:
    """The grid for a panel of ``size`` features, with the usual choice first."""
    if "C" not in shape.task.parameters:
        return [Candidate({}, each) for each in kernel.grid(size)]
    tube = {"epsilon": 0.3} if "epsilon" in shape.task.parameters else {}
    if not has_presets(shape, kernel):
        costs = [{"C": C / kernel.magnitude(size)} for C in (1.0, 4.0, 16.0)]
        return [Candidate(cost, each) for each in kernel.grid(size) for cost in costs]
    presets = [_CURVED, _STRAIGHT, _SOFT, _FIRM]
    if search == "ridge":
        presets = (
            [_SOFT, _STRAIGHT, _FIRM]
            if shape.task.has_classes
            else [_STRAIGHT, _SOFT, _FIRM, _SHARP]
        )
    return [
        Candidate(
            {"C": C, **tube}, {"weight": max(weight, _TREND / size), "gamma": width / size**0.5}
        )
        for C, weight, width in presets
    ]


def has_presets(shape: Shape, kernel: Kernel) -> bool:
    """Whether the first candidate is good enough to score a whole path by."""
    return kernel.name == KERNEL and "C" in shape.task.parameters


def size_rule(shape: Shape) -> SizeRule:
    # A few sites are a few observations of the curve, however many rows each has.
    return (
        WorthItsSize(min(shape.evidence, shape.subjects or shape.rows))
        if shape.labelled
        else best_point
    )


@dataclass(frozen=True)
class WorthItsSize:
    """Picks the lowest error, once each feature is charged a small share of it.

    With little ``evidence`` a curve's lowest point is partly luck, so the rule leans toward a
    middling size. A curve that nears zero error is clear enough to stop earlier.
    """

    evidence: float

    def __call__(self, sizes: Sequence[int], scores: Sequence[float]) -> int:
        size, error = np.asarray(sizes), errors(np.asarray(scores))
        doubt = np.where(size > 8, 1, min(1, error[best_point(sizes, scores)] / 0.2))
        cost = np.log(error + 0.01) + 0.3 * np.log1p(size / 10)
        cost += 0.75 * doubt * np.log(size / 8) ** 2 / self.evidence**0.5
        return best_point(sizes, (-cost).tolist())
