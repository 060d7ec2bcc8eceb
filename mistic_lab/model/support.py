"""The rows or centres that a model rests on."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.model.predictor import Predictor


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
