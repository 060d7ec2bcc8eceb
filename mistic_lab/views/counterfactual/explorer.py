"""One row of a table under exploration, and the scenes that the explorer draws of it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.checks import check_count
from mistic_lab.explain import BoundaryCounterfactualResult, counterfactuals, mean_abs_attribution
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.limits import join_bound, read_constraints, split_bound
from mistic_lab.explain.counterfactual.recourse import aliases, whole_table
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.trust import doubts
from mistic_lab.tables.notices import quietly
from mistic_lab.views.counterfactual.dial import Dial
from mistic_lab.views.counterfactual.outlook import survival_chart
from mistic_lab.views.counterfactual.path import Way, warning
from mistic_lab.views.counterfactual.what_if import Gauge, agreement, states
from mistic_lab.views.labels import format_label, row_name, row_names

MOST_SLIDERS = 100
_RULES = ("immutable", "bounds", "max_changes")
_MOST_LISTED_ROWS = 2000


class Exploration:
    """A model and the rows to explore. ``dials`` are the sliders, strongest first."""

    def __init__(self, predictor: Predictor, X: Any) -> None:
        self.ensemble, self.predictor = predictor, narrowed(predictor)
        self.space = self.predictor.space
        frame, self.wide_places = whole_table(predictor.space, X)
        self.frame, self.places = frame.copy(), whole_table(self.space, frame)[1]
        self.columns = np.unique(predictor.machines[0].columns)
        self._last: tuple[str, pd.DataFrame, FloatArray] | None = None
        self.aliases = aliases(self.space, frame)
        table = predictor.space.read(frame)
        sample = predictor.space.encode(table.iloc[:: len(table) // 32 + 1])
        strength = mean_abs_attribution(predictor, sample).to_numpy()
        shown = np.argsort(-strength, kind="stable")[:MOST_SLIDERS].tolist()
        self.dials = [Dial.of(self.predictor, at, 81 if len(shown) <= 20 else 41) for at in shown]
        self.dummies = families = predictor.region.dummies if predictor.region else ()
        places = {self.aliases[name]: place for place, name in enumerate(frame.columns)}
        self.families = [[places[name] for name in own if name in places] for own in families]

    def describe(self) -> dict[str, Any]:
        listed = len(self.frame) <= _MOST_LISTED_ROWS
        return {
            "rows": len(self.frame),
            "labels": row_names(self.frame.index) if listed else [],
            "states": states(self.predictor),
            "features": len(self.space.features),
            "shown": len(self.dials),
        }

    def row(self, position: int) -> pd.Series:
        """Return a row with every cell exactly as it is in the table."""
        row = self.frame.iloc[[position]]
        kind = np.float64 if set(row.dtypes) <= {np.dtype("f4"), np.dtype("f8")} else object
        return pd.Series(row.to_numpy(kind)[0], row.columns, kind, row.index[0], copy=True)

    def read(self, point: pd.Series) -> tuple[pd.DataFrame, FloatArray]:
        """Return a point as the whole ensemble reads it, and encodes it."""
        space, cells = self.ensemble.space, point.to_numpy()[self.wide_places]
        # A drag reads each point twice: to check it, and to answer.
        if self._last is None or self._last[0] != repr(cells.tolist()):
            names = pd.Index(space.names, tupleize_cols=False)
            with quietly():
                table = space.read(pd.DataFrame(cells[None], columns=names, dtype=cells.dtype))
            self._last = repr(cells.tolist()), table, space.encode(table)
        return self._last[1:]

    def edited(self, point: pd.Series, cells: Mapping[int, Any]) -> pd.Series:
        """Return a copy of a point, with new values for the panel features at some positions."""
        values = point.to_numpy(copy=True)
        for at, cell in cells.items():
            for family in self.families:
                if self.places[at] in family and cell == 1:
                    values[family] = type(cell)(0)
            values[self.places[at]] = cell
        return pd.Series(values, point.index, values.dtype, point.name)

    def held_with(self, names: Iterable[Hashable]) -> set[Hashable]:
        """Return the features that locking some columns holds: one dummy holds its whole set."""
        own = {self.aliases[name] for name in names}
        return own.union(*(family for family in self.dummies if own.intersection(family)))

    def check(self, name: str, value: Any) -> None:
        """Raise whatever a search with one setting would."""
        if name == "target" and value is not None:
            read_aim(self.predictor, np.zeros((1, len(self.predictor.machines))), value)
        elif name == "alternatives":
            check_count(name, value, 1)
        elif name in _RULES:
            rules = {**dict.fromkeys(_RULES), name: value}
            constraints = read_constraints(**rules, columns=self.aliases)
            Variables(self.predictor, constraints, realistic=True)

    def search(
        self, positions: Sequence[int], settings: Mapping[str, Any]
    ) -> tuple[BoundaryCounterfactualResult, Any]:
        """Return some rows' counterfactuals, and their target."""
        rows, target = self.frame.iloc[list(positions)], settings["target"]
        with quietly():
            if target is None:
                modest = partial(_modest_target, self.predictor, self.predictor.encode(rows))
                target = self.predictor.readout.usual_target(modest)
            elif np.ndim(target):
                target = np.ravel(np.array(target, dtype=object))[0]
            return counterfactuals(self.predictor, rows, **{**settings, "target": target}), target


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
        rules = {name: settings[name] for name in _RULES}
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
                    "change": " → ".join(map(dial.text, [start, *steps[-1:]])),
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


def _modest_target(predictor: Predictor, encoded: FloatArray) -> AnyArray:
    """Aim a regression half a standard deviation of its outputs toward their middle."""
    machine = predictor.machines[0]
    own = machine.decision(encoded)
    outputs = machine.decision(machine.support) if len(machine.support) else own
    return np.asarray(own + np.copysign(outputs.std() / 2, np.median(outputs) - own))
