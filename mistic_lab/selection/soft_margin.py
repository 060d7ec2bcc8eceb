"""The estimators' default ranker: importance in a soft machine that is trained just to rank."""

from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.perturbation import first_order_importance
from mistic_lab.selection.probe import Probe
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.rough import gathered
from mistic_lab.svm.smo import Single

# In a larger panel no one column moves the kernel far, so a first-order importance will do.
_EXACT_UP_TO = 5
# In a panel of up to so many groups, a column is a copy if a better one leaves it less than this
# share of its variance. Above a correlation of 0.84, two measurements add little to one.
_COPIES_UP_TO, _COPY_LEAVES = 30, 0.3
# The C of the machine that ranks. Few rows need a softer margin still, in step with their number.
_SOFT_COST, _ROWS_A_COST = 0.35, 300


def soft_margin_machine(study: Study, size: int, start: Candidate) -> Candidate:
    """Return the machine to rank by. It takes from ``start`` what it does not set itself."""
    kernel = {**start.kernel, **study.problem.kernel.grid(size)[-1]}
    cost = study.problem.task.ranking_cost * min(_SOFT_COST, len(study.problem.X) / _ROWS_A_COST)
    cost /= study.problem.kernel.magnitude(size)
    # Without balance, so soft a margin would give up on a rare class. No risk is wanted of it,
    # and the plain hinge ranked a little better on real tables.
    model = {**start.model, "C": cost, "class_weight": "balanced", "rounding": 0.0}
    return Candidate(model, kernel)


@Needs(scores=False, one_thread=False, machine=soft_margin_machine)
@dataclass(frozen=True)
class SoftMarginRanker:
    """Signed importance in a soft-margin machine with the narrowest kernel of the usual grid.

    The tuned machine is a poor guide. Among many noise columns tuning favours a nearly linear
    kernel, which is blind to interactions, or a hard margin, which a few rows decide. The columns
    must be standardised. In a large panel no one column moves the kernel far, so there the
    importance is taken to first order.
    """

    def __call__(self, probe: Probe, /) -> FloatArray:
        study, groups = probe.study, probe.study.groups
        size, columns = groups.size(probe.panel), groups.columns(probe.panel)
        machine = soft_margin_machine(study, size, study.grid(size)[0])
        if probe.adding:
            return probe.with_parameters(machine).importance()
        places, exact = probe.panel.searchsorted(groups.owner[columns]), size <= _EXACT_UP_TO
        if probe.rough:
            by_column = probe.rough[probe.member].importance(columns, places, machine, exact)
            worth = np.bincount(places, by_column) / groups.divisors[probe.panel]
        elif exact:
            worth = probe.with_parameters(machine).importance()
        else:
            soft = probe.with_parameters(machine).fits[probe.member]
            worth = first_order_importance(study, soft)[probe.panel]
        if len(worth) > _COPIES_UP_TO:
            return worth
        cells = gathered(study.problem.X, study.splits[probe.member].train, columns)
        return _less_for_copies(np.ascontiguousarray(worth), places, cells)


@compiled
def _less_for_copies(worth: FloatArray, places: IntArray, cells: Single) -> FloatArray:
    """Discount a group that repeats a better one: with frozen coefficients, both look needed.

    ``places`` has each column's group. A group goes by its most original column.
    """
    levels, products = np.zeros(len(places)), np.empty((len(places), len(places)), np.float32)
    for row in range(len(cells)):
        for i in range(len(places)):
            levels[i] += cells[row, i] / np.sqrt(len(cells))
    np.dot(cells.T, cells, products)
    least, result = worth[0], np.empty(len(worth))
    for k in range(len(worth)):
        least, result[k] = min(least, worth[k]), -np.inf
    for i in range(len(places)):
        own, share, variance = worth[places[i]], 1.0, products[i, i] - levels[i] ** 2
        for j in range(len(places)):
            other = worth[places[j]]
            if places[j] != places[i] and (other > own or (other == own and j < i)):
                scale = variance * (products[j, j] - levels[j] ** 2) + 1e-12
                left = 1 - (products[i, j] - levels[i] * levels[j]) ** 2 / scale
                share = min(share, left / _COPY_LEAVES)
        result[places[i]] = max(result[places[i]], least + (own - least) * share * share)
    return result
