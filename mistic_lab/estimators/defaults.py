"""What the estimators do when an argument is left at "auto" or None."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mistic_lab.kernels import Kernel
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.knee import WorthItsSize, best_point
from mistic_lab.selection.path import SizeRule
from mistic_lab.selection.ridge import CLEAN, RidgePath
from mistic_lab.svm import newton
from mistic_lab.svm.problem import Candidate, Problem
from mistic_lab.tasks import Task

KERNEL = "linear+rbf"
# The least linear weight, times the size: beyond the data only the trend holds a row to its side.
_TREND = 0.5
# A rival must remove this share of the error, divided by the cases. Two paths hold different
# panels, so their scores differ more by chance than two machines' scores on one panel.
_PATH_MARGIN, _MACHINE_MARGIN = 10, 4
# With very few cases, a plain interaction must still be able to win.
_MOST_PATH_MARGIN = 0.25
# A machine must always remove this share too. A needless bend costs the probabilities more than
# it shows in the score.
_LEAST_MACHINE_MARGIN = 0.04
# With so many cases the folds can show a bend, so the straightest machine is the usual one.
_BENDS_SHOW_FROM = 100
# Among p features, n rows show a perfect interaction by about 0.4 n / sqrt(p) standard errors,
# and this makes that under 2. On fewer features the path that looks for one costs little anyway.
_ROW_PAIRS_A_FEATURE, _ALWAYS_BOTH_PATHS = 20, 1000
# Above this share of noise, a machine with a larger C wins only by luck, and is slow to train.
_NOISY, _SOFT_COST = 0.65, 2.0
FOLDS = 5
# A table with more rows is tall: a sample of it is searched, and a larger one tunes the machine.
EXACT_ROWS, SEARCH_ROWS, TUNING_ROWS = 4000, 2000, 40_000
# With fewer cases than this, even a tall table repeats its search on each fold.
AMPLE_CASES = 300
REFINEMENT = Schedule(n_iterations=60, temperature=0.005)


@dataclass(frozen=True)
class Shape:
    """What a default may depend on.

    ``labelled`` is False for novelty without known outliers. ``cases`` counts the rows outside
    the commonest class, or half of a regression's. ``noise`` is a share of the target's
    variance, and a ``clean`` target has so little that a soft margin would only blur the rest.
    """

    task: Task
    rows: int
    features: int
    max_features: int | None
    labelled: bool
    cases: float
    subjects: int | None
    noise: float = 0.0
    clean: bool = False


def with_noise(shape: Shape, problem: Problem, groups: Groups) -> Shape:
    """Measure how much of the target no small linear panel explains."""
    rows = np.arange(0, len(problem.X), 1 + len(problem.X) // SEARCH_ROWS)
    noise = RidgePath(problem, groups, rows).noise
    # Rows that repeat a subject look cleaner than they are, and many rows firm any margin.
    telling = shape.rows <= newton.MOST_ROWS and shape.subjects is None
    return replace(shape, noise=noise, clean=telling and noise < CLEAN)


def hides_interactions(shape: Shape) -> bool:
    """Whether the table is too wide for even a perfect interaction to stand out from chance."""
    return shape.features > max(_ALWAYS_BOTH_PATHS, shape.rows**2 / _ROW_PAIRS_A_FEATURE)


def path_margin(shape: Shape) -> float:
    """The share of the error that the backward path must remove to beat the ridge path."""
    return min(_PATH_MARGIN / shape.cases, _MOST_PATH_MARGIN)


def grid_margin(shape: Shape) -> float:
    """The same for a later candidate of the grid."""
    return _LEAST_MACHINE_MARGIN + _MACHINE_MARGIN / shape.cases


def candidates(shape: Shape, kernel: Kernel, curved: bool, size: int) -> Sequence[Candidate]:
    """The grid for a panel of ``size`` features, with the usual choice first."""
    if "C" not in shape.task.parameters:
        return [Candidate({}, each) for each in kernel.grid(size)]
    if not has_presets(shape, kernel):
        costs = [{"C": C / kernel.magnitude(size)} for C in shape.task.defaults.costs]
        return [Candidate(cost, each) for each in kernel.grid(size) for cost in costs]
    own = shape.task.defaults
    presets = own.presets if curved else own.linear_presets
    if not curved and (shape.clean or shape.cases >= _BENDS_SHOW_FROM):
        presets = tuple(sorted(presets, key=lambda preset: preset.sharpness))
    if not curved and shape.noise > _NOISY:
        presets = tuple(preset for preset in presets if preset.C <= _SOFT_COST)
    if shape.clean:
        firmest_first = tuple(sorted(presets, key=lambda preset: -preset.C))
        presets = firmest_first if curved else own.clean_presets + firmest_first
    return [
        Candidate(
            {"C": preset.C, **own.settings},
            {
                "weight": max(preset.linear_weight, _TREND / size),
                "gamma": preset.sharpness / size**0.5,
            },
        )
        for preset in presets
    ]


def has_presets(shape: Shape, kernel: Kernel) -> bool:
    """Whether the first candidate is good enough to score a whole path by."""
    return kernel.name == KERNEL and "C" in shape.task.parameters


def size_rule(shape: Shape) -> SizeRule:
    # A few sites are a few observations of the curve, however many rows each has.
    cases, charge = min(shape.cases, shape.subjects or shape.rows), shape.task.defaults.size_charge
    return WorthItsSize(cases, shape.features, charge) if shape.labelled else best_point
