"""A model's support vectors, as a table of the user's own rows."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.model.predictor import Predictor


def support_table(predictor: Predictor, row_labels: Any = None, y: Any = None) -> pd.DataFrame:
    """Return a row for each support vector of the final model.

    Parameters
    ----------
    predictor : Predictor
    row_labels, y : array-like, optional
        The training table's index and target. Without them, positions label the rows, and a
        class that a coefficient's sign does not reveal is missing.

    Returns
    -------
    DataFrame
        ``position`` in the training table; ``coefficient``; ``class``, or ``target`` for
        regression; ``at_bound``, whether the coefficient is at its limit; and ``members``, how
        many ensemble members have the row as a support vector too (a loaded model has none).
        With three or more classes, ``machine`` names the class whose machine uses the row.
    """
    classes, several, parts = predictor.classes, len(predictor.machines) > 1, []
    for index, machine in enumerate(predictor.machines):
        part: dict[str, Any] = {"position": machine.rows, "coefficient": machine.coef}
        if classes is None:
            part["target"] = np.nan if y is None else np.asarray(y)[machine.rows]
        elif y is not None and not predictor.task.one_class:
            part["class"] = np.asarray(y)[machine.rows]
        elif several:
            part["class"] = pd.Series(classes[index], range(len(machine.coef)), object)
            part["class"][machine.coef < 0] = None
        else:
            part["class"] = classes[(machine.coef > 0).astype(np.intp)]
        part["at_bound"] = machine.at_bound
        uses = (np.isin(machine.rows, member[index].rows) for member in predictor.members)
        if predictor.members:
            part["members"] = sum(uses, np.zeros(len(machine.rows), dtype=np.intp))
        if classes is not None and several:
            part["machine"] = classes[index]
        parts.append(pd.DataFrame(part).sort_values("position", kind="stable"))
    table = pd.concat(parts)
    positions = table["position"].to_numpy()
    if row_labels is None:
        return table.set_axis(positions)
    labels = row_labels if isinstance(row_labels, pd.Index) else pd.Index(row_labels)
    return table.set_axis(labels[positions])
