"""The straight path from a row to its counterfactual, computed ahead so a page needs no kernel."""

from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain import BoundaryCounterfactualResult
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.views.counterfactual.what_if import Dial, Gauge, encode_cells, states
from mistic_lab.views.labels import format_label

PATH_STEPS = 40


def between(space: FeatureSpace, start: AnyArray, end: AnyArray, shares: FloatArray) -> AnyArray:
    """Return a row of cells for each share of the way. A category switches half way."""
    cells = np.where(shares[:, None] < 0.5, start.astype(object), end.astype(object))
    inside = (shares > 0) & (shares < 1)
    for at, feature in enumerate(space.features):
        if isinstance(feature, Numeric) and abs(end[at] - start[at]) > 0:
            values = start[at] + shares[inside] * (end[at] - start[at])
            cells[inside, at] = np.floor(values + 0.5) if feature.integer else values
    return cells


def row_path(gauge: Gauge, result: BoundaryCounterfactualResult, row: int) -> dict[str, Any]:
    """Return what the model answers along one row's path. A row that stays has a single step."""
    space, moves = gauge.predictor.space, np.nan_to_num(result.scaled_deltas[0, row])
    shares = np.linspace(0, 1, PATH_STEPS + 1 if moves.any() else 1)
    encoded = encode_cells(space, between(space, result.inputs[row], result.values[0, row], shares))
    return {
        **gauge.read(encoded),
        "gauge": gauge.describe(),
        "label": format_label(result.row_labels[row]),
        "status": str(result.status[0, row]),
    }


def path_payload(predictor: Predictor, result: BoundaryCounterfactualResult) -> dict[str, Any]:
    """Return the ``_data`` that the "counterfactual-path" bundle draws, as strict JSON.

    ``result`` comes from `mistic_lab.explain.counterfactuals` on the same predictor. The payload
    holds only its rows, their counterfactuals and the model's answers between the two.
    """
    predictor, rows = narrowed(predictor), []
    for row, (start, end) in enumerate(zip(result.inputs, result.values[0], strict=True)):
        reached = result.decision_values[0, row] if predictor.classes is None else 0.0
        gauge = Gauge(predictor, encode_cells(predictor.space, start[None]), float(reached))
        sizes, changes = np.abs(np.nan_to_num(result.scaled_deltas[0, row])), []
        for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            dial = Dial.covering(predictor.space.features[at], [start[at], end[at]], training=False)
            ends = {"from": dial.number(start[at]), "to": dial.number(end[at])}
            changes.append({**dial.describe(), **ends, "size": float(sizes[at] / sizes.max())})
        rows.append({**row_path(gauge, result, row), "changes": changes})
    return {"states": states(predictor), "rows": rows}
