"""One row with its counterfactuals, and the scenes that the explorer draws of it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.explain.counterfactual.limits import join_bound, read_constraints, split_bound
from mistic_lab.model.trust import doubts
from mistic_lab.views.counterfactual.dial import Dial
from mistic_lab.views.counterfactual.explorer import RULES, Exploration
from mistic_lab.views.counterfactual.outlook import survival_chart
from mistic_lab.views.counterfactual.path import Way, warning
from mistic_lab.views.counterfactual.what_if import Gauge, agreement
from mistic_lab.views.labels import format_label, row_name


class SolvedRow:
    """One row, and its counterfactuals under some settings. ``way`` leads to the chosen one."""

    def __init__(self, table: Exploration, position: int, settings: Mapping[str, Any]) -> None:
        self.table, self.position, self.settings = table, position, settings
        self.observed, predictor = table.row(position), table.predictor
        self.result, target = table.search([position], settings)
        self.goal = predictor.readout.goal(target)
        origin = table.read(self.observed)[1][:, table.columns]
        self.gauge = Gauge(predictor, origin, predictor.readout.level(target), self.goal.state)
        self._observed_output = self.gauge.read(origin)["output"][0]
        rules = {name: settings[name] for name in RULES}
        self.constraints = read_constraints(**rules, columns=table.aliases)
        self.locked = table.held_with(settings["immutable"])
        self.limits = self.constraints.limits(predictor)
        self.ways = [Way(self.gauge, self.result, at) for at in range(len(self.result.inputs))]
        self.way, self.start = self.ways[0], self.result.inputs[0]
        self._fitting = []
        for dial in table.dials:
            limit, ends = self.limits[dial.position], self.result.values[0, :, dial.position]
            bounds = [limit.low, limit.high] if limit.binding and not dial.options else []
            self._fitting.append(dial.covering([self.start[dial.position], *ends, *bounds]))
        self.dials = self._fitting

    def along(self, share: float) -> pd.Series:
        """Return the point at a share of the way, and take back what edits added to the sliders."""
        self.dials, owners = self._fitting, {dial.position: dial for dial in self.way.dials}
        cells = {at: cell for at, [cell] in self.way.cells(np.array([share])).items()}
        changed = {
            at: owners[at].cell(owners[at].number(cell))
            for at, cell in cells.items()
            if cell != self.start[at]
        }
        point = self.table.edited(self.observed, changed)
        if share >= 0.5 and self.table.families:  # Some of their columns have no slider.
            places = np.concatenate(self.table.families)
            answer = self.result.to_frame().iloc[[self.way.answer], places]
            point.iloc[places] = answer.to_numpy(point.dtype)[0]
        return point

    def describe(self) -> dict[str, Any]:
        """Return all that stays the same while the sliders move."""
        features = []
        for dial in self.dials:
            limit, start = self.limits[dial.position], self.start[dial.position]
            allowed = [dial.number(choice) for choice in limit.choices]
            typed, direction = self.bound_of(dial)
            if limit.binding and not dial.options:
                allowed = [None if end is None or np.isinf(end) else float(end) for end in typed]
            steps: Any = self.way.steps.get(dial.position, [])
            features.append(
                {
                    "from": dial.number(start),
                    "steps": list(map(dial.number, steps)),
                    "change": _change(dial, start, steps),
                    "fill": dial.number(dial.feature.fill),
                    "fillText": dial.text(dial.feature.fill),
                    "locked": dial.feature.name in self.locked,
                    "allowed": allowed if limit.binding else None,
                    "direction": direction,
                }
            )
        names = ([format_label(dial.feature.name) for dial in way.dials] for way in self.ways)
        return {
            "row": self.position,
            "path": self.way.describe()
            | {"label": row_name(self.table.frame.index, self.position)},
            "features": features,
            "maxChanges": self.constraints.max_changes,
            "target": self.goal._asdict(),
            "plausible": self.settings["plausible"],
            "alternatives": int(self.settings["alternatives"]),
            "answers": [", ".join(own) for own in names if own],
            "chosen": self.way.answer,
        }

    def answer(self, point: pd.Series) -> dict[str, Any]:
        """Return the model's answer at a point, and each slider's curve through it."""
        table = self.table
        read, wide = table.read(point)
        cells, encoded = read.to_numpy(object)[0, table.ensemble.panel], wide[:, table.columns]
        # A range only grows, so that a slider's scale holds still during a drag.
        self.dials = [dial.covering([cells[dial.position]]) for dial in self.dials]
        here, readout = self.gauge.read(encoded), table.predictor.readout
        outlook = survival_chart(
            readout, self._observed_output, here["output"][0], self.goal.number
        )
        return {
            "here": here,
            "outlook": outlook,
            "members": agreement(table.ensemble, wide),
            "warning": warning(doubts(table.ensemble, read, wide).get(0)),
            "features": [
                {**dial.describe(), "value": dial.number(cells[dial.position]), "curve": curve}
                for dial, curve in zip(
                    self.dials, self.gauge.curves(encoded, self.dials), strict=True
                )
            ],
        }

    def bound_of(self, dial: Dial) -> tuple[Any, str | None]:
        """Return the values that the user allows a feature, and its direction."""
        return split_bound(dial.feature, (self.constraints.bounds or {}).get(dial.feature.name))

    def bounds_with(self, dial: Dial, values: Any, direction: str | None) -> dict[Hashable, Any]:
        """Return the user's bounds, with new ones for one feature."""
        name, aliases = dial.feature.name, self.table.aliases
        bounds = {key: own for key, own in self.settings["bounds"].items() if aliases[key] != name}
        bound = join_bound(values, direction)
        return bounds if bound is None else bounds | {name: bound}


def _change(dial: Dial, start: Any, steps: Any) -> str:
    """Write a row's own value, and where the counterfactual takes it."""
    if pd.isna(start):
        return f"missing, taken as {dial.text(dial.feature.fill)}"
    return " → ".join(map(dial.text, [start, *steps[-1:]]))
