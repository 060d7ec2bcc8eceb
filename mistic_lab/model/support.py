"""The rows or centres that a model rests on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, blocks
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.machine import Machine

_CELLS_AT_ONCE = 1 << 18


def support_table(
    predictor: Predictor, row_labels: pd.Index | None = None, y: AnyArray | None = None
) -> pd.DataFrame:
    """Return a row for each support vector of the final model.

    ``row_labels`` and ``y`` are the training table's. Without them positions label the rows, and
    a class that a coefficient's sign does not reveal is missing.

    Returns
    -------
    DataFrame
        ``position`` in the training table; ``coefficient``; ``class``, or ``target`` for
        regression; ``at_bound``, whether the machine gets the row wrong (or, for an `svmSet`, has
        it inside the margin); and ``members``, how many ensemble members have the row as a support
        vector too (a loaded model has none).
        With three or more classes, ``machine`` names the class whose machine uses the row.

        A model over centres has a row for each centre instead, with its ``coefficient`` and the
        number of ``rows`` that it is the mean of.
    """
    readout, parts = predictor.readout, []
    if predictor.has_centres:
        return _centre_table(predictor)
    for index, machine in enumerate(predictor.machines):
        part: dict[str, Any] = {"position": machine.rows, "coefficient": machine.coef}
        part |= readout.truth_columns(machine, index, None if y is None else y[machine.rows])
        part["at_bound"] = machine.at_bound
        uses = (np.isin(machine.rows, member[index].rows) for member in predictor.members)
        if predictor.members:
            part["members"] = sum(uses, np.zeros(len(machine.rows), dtype=np.intp))
        if readout.machine_labels:
            part["machine"] = readout.machine_labels[index]
        parts.append(pd.DataFrame(part).sort_values("position", kind="stable"))
    table = pd.concat(parts)
    positions = table["position"].to_numpy()
    return table.set_axis(positions if row_labels is None else row_labels[positions])


def _centre_table(predictor: Predictor) -> pd.DataFrame:
    parts = [pd.DataFrame({"coefficient": m.coef, "rows": m.sizes}) for m in predictor.machines]
    if labels := predictor.readout.machine_labels:
        parts = [part.assign(machine=label) for part, label in zip(parts, labels, strict=True)]
    return pd.concat(parts).rename_axis("centre")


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
