"""The nearest points on a boundary: `svmSet`'s counterfactuals, and a reference to explain by."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, blocks
from mistic_lab.explain.counterfactual.aims import Aim, linked
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.constrained import ConstrainedSearch
from mistic_lab.explain.counterfactual.limits import Constraints
from mistic_lab.explain.counterfactual.problems import BLOCK_CELLS, Problems
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.outputs import Output
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.workers import single_threaded_blas


@dataclass(frozen=True)
class Crossings:
    """Encoded points, and the decision value at each. A row that failed stays where it was."""

    points: FloatArray
    decisions: FloatArray
    found: BoolArray


@single_threaded_blas
def find_crossings(
    predictor: Predictor,
    encoded: FloatArray,
    aim: Aim,
    constraints: Constraints | None = None,
    boundary_of: Callable[[Output], Boundary] = Boundary,
) -> Crossings:
    """Move each row least to fulfil its aim, under a `narrowed` predictor.

    Without ``constraints``, a point counts as found only if it lies on the aim's level or its row
    was already past it.
    """
    variables = Variables(predictor, constraints, realistic=False) if constraints else None
    points, found = encoded.copy(), np.zeros(len(encoded), dtype=bool)
    for toward in np.unique(aim.toward):
        boundary = boundary_of(Output(predictor.machines, aim.kind, toward))
        search = ConstrainedSearch(boundary, variables) if variables else None
        mine = np.flatnonzero(aim.toward == toward)
        for block in blocks(len(mine), encoded.shape[1], BLOCK_CELLS // 2):
            rows = mine[block]
            origin, side = encoded[rows], aim.side[rows]
            level = aim.level[rows] + 4 * boundary.tolerance * side
            problems = Problems(origin, *boundary.box(origin, side), side, level)
            if variables and search:
                low, high = variables.box(origin)
                moved, found[rows] = search(replace(problems, low=low, high=high))
            else:
                moved, shortfall = boundary.nearest(problems)
                on_level = np.abs(boundary.gaps(moved, problems)) <= boundary.margin
                found[rows] = (shortfall == 0) & (on_level | (moved == origin).all(axis=1))
            points[rows] = np.where(found[rows, None], boundary.placed(moved, problems), origin)
    return Crossings(points, shown_decisions(predictor, predictor.decision(points), aim), found)


def shown_decisions(predictor: Predictor, decisions: FloatArray, aim: Aim) -> FloatArray:
    """Return the machine's own output, or with several classes the lead of the aim's class."""
    if len(predictor.machines) == 1:
        return decisions[:, 0]
    return linked(predictor, decisions, "lead", aim.toward)
