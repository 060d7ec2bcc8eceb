"""A model's machines taken together, since they share most of their support vectors."""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import FloatArray, blocks
from mistic_lab.svm.machine import Machine

_CELLS_AT_ONCE = 1 << 18


def shared_support(machines: Sequence[Machine]) -> tuple[FloatArray, FloatArray]:
    """List all machines' vectors once, with a row of coefficients for each machine.

    They are sorted, so that the table's order leaves no trace.
    """
    vectors = np.vstack([machine.support for machine in machines])
    centres, places = np.unique(vectors, axis=0, return_inverse=True)
    owners = np.repeat(np.arange(len(machines)), [len(machine.coef) for machine in machines])
    coefficients = np.zeros((len(machines), len(centres)))
    np.add.at(coefficients, (owners, places.ravel()), np.concatenate([m.coef for m in machines]))
    return centres, coefficients


def outputs_of(machines: Sequence[Machine], rows: FloatArray) -> FloatArray:
    """Return a model's outputs as (rows, machines), from one kernel matrix for all of them."""
    first, (vectors, coef) = machines[0], shared_support(machines)
    outputs = np.tile([float(machine.intercept) for machine in machines], (len(rows), 1))
    for weight, kernel, params in first.kernel.parts(first.params):
        for some in blocks(len(rows), len(vectors), _CELLS_AT_ONCE):
            values = kernel.values(rows[some][:, first.columns], vectors, **params)
            outputs[some] += values @ (weight * coef.T)
    return outputs
