"""A model's machines taken together, since they share most of their support vectors."""

from collections.abc import Sequence

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.svm.machine import Machine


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


class JointOutputs:
    """Gives a model's outputs as (rows, machines), from one kernel matrix for all of them."""

    def __init__(self, machines: Sequence[Machine]) -> None:
        self._first = first = machines[0]
        self._intercepts = np.array([machine.intercept for machine in machines])
        self.vectors, self._coef = first.support, first.coef[None]
        if len(machines) > 1:
            self.vectors, self._coef = shared_support(machines)

    def __call__(self, rows: FloatArray) -> FloatArray:
        sums = self._first.kernel_sums(rows, self.vectors, self._coef.T)
        return np.asarray(sums + self._intercepts)
