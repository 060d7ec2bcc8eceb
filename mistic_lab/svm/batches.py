"""An offset for each batch, learned beside a machine, so that it compares rows within batches.

The offsets take up whatever a batch says about the target, so no column earns anything for
telling batches apart. They serve training alone: predicting needs no batch.
"""

from dataclasses import replace

import numpy as np

from mistic_lab.arrays import IntArray, compiled
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.smo import Single

# In units of the kernel's own size. An offset then costs next to nothing beside any column.
_OFFSET_VARIANCE = 10.0


def offset_variance(problem: Problem, num_columns: int) -> float:
    """Return what the kernel gains between two rows of one batch."""
    return _OFFSET_VARIANCE * problem.kernel.magnitude(num_columns)


@compiled
def add_offsets(gram: Single, rows: IntArray, batches: IntArray, variance: float) -> None:
    """Add the offsets' part to some ``rows`` of a kernel matrix."""
    for row in rows:
        line, own = gram[row], batches[row]
        for other in range(len(batches)):
            line[other] += np.float32(variance if batches[other] == own else 0)


def as_predicted(fit: Fit, problem: Problem) -> Fit:
    """Return a fit as it answers rows of no known batch: with the rows' mean offset."""
    if problem.offset_batches is None:
        return fit
    plain = np.array([machine.decision(problem.X) for machine in fit.machines(problem)])
    mean = np.average(fit.decision - plain, axis=1, weights=problem.rows.weights)
    return replace(fit, decision=plain + mean[:, None], intercepts=fit.intercepts + mean)


def members_as_predicted(ensemble: Ensemble, problem: Problem) -> Ensemble:
    return replace(ensemble, members=tuple(as_predicted(m, problem) for m in ensemble.members))
