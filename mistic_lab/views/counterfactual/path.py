"""The straight path from a row to its counterfactual, computed ahead so a page needs no kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain import BoundaryCounterfactualResult
from mistic_lab.explain.counterfactual.result import ALREADY, FOUND
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.model.trust import doubts
from mistic_lab.views.counterfactual.dial import Dial
from mistic_lab.views.counterfactual.what_if import Gauge, states
from mistic_lab.views.labels import format_label, format_number, row_names

PATH_STEPS = 40


@dataclass(frozen=True)
class Way:
    """One answer of a result, as the cells and the model's outputs on the way to it."""

    gauge: Gauge
    result: BoundaryCounterfactualResult
    answer: int

    @cached_property
    def sizes(self) -> FloatArray:
        return np.asarray(np.abs(np.nan_to_num(self.result.scaled_deltas[0, self.answer])))

    @cached_property
    def dials(self) -> list[Dial]:
        """The features that change, the largest change first."""
        moved = np.argsort(-self.sizes, kind="stable")[: np.count_nonzero(self.sizes)]
        return [Dial.of(self.gauge.predictor, at) for at in moved.tolist()]

    def cells(self, shares: FloatArray) -> dict[int, AnyArray]:
        """Return each changed feature's cells, by its position, at some shares of the way."""
        start, end = self.result.inputs[self.answer], self.result.values[0, self.answer]
        return {
            d.position: d.between(start[d.position], end[d.position], shares) for d in self.dials
        }

    @cached_property
    def steps(self) -> dict[int, AnyArray]:
        return self.cells(np.arange(PATH_STEPS + 1) / PATH_STEPS)

    def describe(self) -> dict[str, Any]:
        """Return what the model answers at each step. A row that stays has a single step."""
        gauge, result, space = self.gauge, self.result, self.gauge.predictor.space
        encoded = np.repeat(gauge.origin, PATH_STEPS + 1 if self.dials else 1, axis=0)
        for at, cells in self.steps.items():
            encoded[:, space.spans[at]] = space.features[at].encode(cells)
        curve, status = gauge.read(encoded), result.status[0, self.answer]
        output, state = curve["output"][-1], curve["state"][-1]
        goal = gauge.predictor.readout.arrival(output, state)
        reason = "" if result.reasons is None else f": {result.reasons[self.answer]}"
        notices = {FOUND: "", ALREADY: "This row already meets the target."}
        return {
            **curve,
            "gauge": gauge.describe(),
            "goal": format_number(goal, 5) if isinstance(goal, float) else format_label(goal),
            "notice": notices.get(status, f"No counterfactual was found{reason}."),
            "failed": status not in notices,
        }


def warning(reason: str | None) -> str:
    """Word one of `check`'s reasons for a view."""
    return f"Do not trust this prediction ({reason})." if reason else ""


def path_payload(
    predictor: Predictor, result: BoundaryCounterfactualResult, side: int | None = None
) -> dict[str, Any]:
    """Return the ``_data`` that the "counterfactual-path" bundle draws, as strict JSON.

    ``result`` comes from `mistic_lab.explain.counterfactuals` on the same predictor. The payload
    holds only its rows, their counterfactuals and the model's answers between the two. ``side``
    is as for `Gauge`.
    """
    predictor, rows = narrowed(predictor), []
    table = pd.DataFrame(result.inputs, columns=pd.Index(result.feature_names, tupleize_cols=False))
    encoded = predictor.space.encode(table)
    # A row's several answers share its label, but are still one row.
    _, first, own = np.unique(result.positions, return_index=True, return_inverse=True)
    names = row_names(result.row_labels[first])
    doubted = doubts(predictor, table, encoded)
    for at in range(len(table)):
        reached = predictor.readout.level_reached(result.decision_values[0, at])
        aimed = None
        if len(predictor.machines) > 1 and result.new_predictions is not None:
            aimed = int(np.argmax(predictor.classes == result.new_predictions[0, at]))
        way = Way(Gauge(predictor, encoded[[at]], reached, aimed, side), result, at)
        changes = [
            {
                "name": format_label(dial.feature.name),
                "cells": list(map(dial.text, way.steps[dial.position])),
                "size": float(way.sizes[dial.position] / way.sizes.max()),
            }
            for dial in way.dials
        ]
        rows.append({**way.describe(), "changes": changes, "warning": warning(doubted.get(at))})
        answer = f", answer {result.alternatives[at] + 1}" if result.alternatives[at] else ""
        rows[-1]["label"] = names[own[at]] + answer
    return {"states": states(predictor), "rows": rows}
