"""One row of a table under exploration, and the scenes that the explorer draws of it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain import counterfactuals, mean_abs_attribution
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.levers import Levers
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.recourse import aliases, whole_table
from mistic_lab.explain.outputs import narrowed
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.notices import quietly
from mistic_lab.views.counterfactual.path import between, row_path
from mistic_lab.views.counterfactual.what_if import Dial, Gauge, agreement, states
from mistic_lab.views.labels import format_label

MOST_SLIDERS = 100
_MOST_LISTED_ROWS = 2000


class Exploration:
    """A model and the rows to explore. ``shown`` lists the sliders' features, strongest first."""

    def __init__(self, predictor: Predictor, X: Any) -> None:
        self.ensemble, self.predictor = predictor, narrowed(predictor)
        self.space = self.predictor.space
        frame, self.wide_places = whole_table(predictor.space, X)
        self.frame, self.places = frame.copy(), whole_table(self.space, frame)[1]
        self.columns = np.unique(predictor.machines[0].columns)
        self._last: tuple[str, AnyArray, FloatArray] | None = None
        self.aliases = aliases(self.space, frame)
        table = predictor.space.read(frame)
        sample = predictor.space.encode(table.iloc[:: len(table) // 32 + 1])
        strength = mean_abs_attribution(predictor, sample).to_numpy()
        self.shown: list[int] = np.argsort(-strength, kind="stable")[:MOST_SLIDERS].tolist()

    def describe(self) -> dict[str, Any]:
        listed = self.frame.index if len(self.frame) <= _MOST_LISTED_ROWS else []
        return {
            "rows": len(self.frame),
            "labels": [format_label(label) for label in listed],
            "states": states(self.predictor),
            "features": len(self.space.features),
            "shown": len(self.shown),
        }

    def row(self, position: int) -> pd.Series:
        """Return a row with every cell exactly as it is in the table."""
        row = self.frame.iloc[[position]]
        kind = np.float64 if set(row.dtypes) <= {np.dtype("f4"), np.dtype("f8")} else object
        return pd.Series(row.to_numpy(kind)[0], row.columns, kind, row.index[0], copy=True)

    def read(self, point: pd.Series) -> tuple[AnyArray, FloatArray]:
        """Return a point's panel cells, and its encoding for the whole ensemble."""
        space, cells = self.ensemble.space, point.to_numpy()[self.wide_places]
        # A drag reads each point twice: to check it, and to answer.
        if self._last is None or self._last[0] != repr(cells.tolist()):
            names = pd.Index(space.names, tupleize_cols=False)
            with quietly():
                table = space.read(pd.DataFrame(cells[None], columns=names, dtype=cells.dtype))
            panel = table.to_numpy(object)[0, self.ensemble.panel]
            self._last = repr(cells.tolist()), panel, space.encode(table)
        return self._last[1:]

    def edited(self, point: pd.Series, cells: Mapping[int, Any]) -> pd.Series:
        """Return a copy of a point, with new values for the panel features at some positions."""
        values = point.to_numpy(copy=True)
        for at, cell in cells.items():
            values[self.places[at]] = cell
        return pd.Series(values, point.index, values.dtype, point.name)

    def check(self, immutable: Any, bounds: Any, max_changes: Any, target: Any) -> None:
        """Raise whatever a search with these settings would."""
        Levers(self.predictor, read_constraints(immutable, bounds, max_changes, self.aliases), True)
        if target is not None:
            read_aim(self.predictor, np.zeros((1, len(self.predictor.machines))), target)


class SolvedRow:
    """One row, and its counterfactual under some settings."""

    def __init__(self, table: Exploration, position: int, target: Any, **rules: Any) -> None:
        self.table, self.position, self.observed = table, position, table.row(position)
        predictor, features = table.predictor, table.space.features
        self.origin = table.read(self.observed)[1][:, table.columns]
        if predictor.classes is None and target is None:
            target = _modest_target(predictor, self.origin)
        self.target = target
        with quietly():
            row = table.frame.iloc[[position]]
            self.result = counterfactuals(predictor, row, target=target, **rules)
        level = float(np.ravel(target)[0]) if predictor.classes is None else 0.0
        self.gauge = Gauge(predictor, self.origin, level)
        self.constraints = read_constraints(**rules, columns=table.aliases)
        self.limits = [self.constraints.limit(features[at]) for at in table.shown]
        self.start, self.end = self.result.inputs[0], self.result.values[0, 0]
        self.dials = []
        for at, limit in zip(table.shown, self.limits, strict=True):
            ends = [] if limit.categories else [limit.low, limit.high]
            self.dials.append(Dial.covering(features[at], [self.start[at], self.end[at], *ends]))

    def along(self, share: float) -> pd.Series:
        """Return the point that lies a share of the way to the counterfactual."""
        space = self.table.space
        cells = between(space, self.start, self.end, np.array([share]))[0]
        moved = np.flatnonzero(np.nan_to_num(self.result.scaled_deltas[0, 0])).tolist()
        changed = {at: cells[at] for at in moved if cells[at] != self.start[at]}
        for at in changed:
            if getattr(space.features[at], "integer", False):
                changed[at] = int(changed[at])
        return self.table.edited(self.observed, changed)

    def describe(self) -> dict[str, Any]:
        """Return all that stays the same while the sliders move."""
        features = []
        for at, dial, limit in zip(self.table.shown, self.dials, self.limits, strict=True):
            allowed = [dial.number(category) for category in limit.categories]
            if limit.binding and not allowed:
                typed = (self.constraints.bounds or {})[dial.feature.name]
                ends = zip(typed, (limit.low, limit.high), strict=True)
                allowed = [None if own is None or np.isinf(end) else end for own, end in ends]
            features.append(
                {
                    "from": dial.number(self.start[at]),
                    "to": dial.number(self.end[at]),
                    "typical": dial.number(dial.feature.typical),
                    "locked": limit.immutable,
                    "allowed": allowed if limit.binding else None,
                }
            )
        return {
            "row": self.position,
            "path": row_path(self.gauge, self.result, 0),
            "features": features,
            "maxChanges": self.constraints.max_changes,
            "target": _target_for_browser(self.table.predictor, self.target),
        }

    def answer(self, point: pd.Series) -> dict[str, Any]:
        """Return the model's answer at a point, and each slider's curve through it."""
        table = self.table
        cells, wide = table.read(point)
        encoded = wide[:, table.columns]
        # A range only grows, so that a slider's scale holds still during a drag.
        self.dials = [
            Dial.covering(dial.feature, [*(dial.options or (dial.low, dial.high)), cells[at]])
            for at, dial in zip(table.shown, self.dials, strict=True)
        ]
        curves = self.gauge.curves(encoded, table.shown, [dial.grid() for dial in self.dials])
        return {
            "here": self.gauge.read(encoded),
            "members": agreement(table.ensemble, wide),
            "features": [
                {**dial.describe(), "value": dial.number(cells[at]), "curve": curve}
                for at, dial, curve in zip(table.shown, self.dials, curves, strict=True)
            ],
        }

    def without(self, names: Sequence[Hashable], slider: int) -> list[Hashable]:
        """Drop from some column names those that mean one slider's feature."""
        own = self.dials[slider].feature.name
        return [name for name in names if self.table.aliases[name] != own]


def _modest_target(predictor: Predictor, encoded: FloatArray) -> float:
    """Aim a regression half a standard deviation of its outputs toward their middle."""
    machine = predictor.machines[0]
    own = machine.decision(encoded)[0]
    outputs = np.append(machine.decision(machine.support), own)
    return float(own + np.copysign(outputs.std() / 2, np.median(outputs) - own))


def _target_for_browser(predictor: Predictor, target: Any) -> dict[str, Any]:
    """Split a target into a class's position and a number, either of which may be absent."""
    if predictor.classes is None:
        return {"state": None, "number": float(np.ravel(target)[0])}
    classes = predictor.classes.tolist()
    if isinstance(target, Mapping):
        [(label, probability)] = target.items()
        return {"state": classes.index(label), "number": float(probability)}
    if target is None:
        return {"state": None, "number": None}
    if (label := np.ravel(np.array(target, dtype=object))[0]) in classes:
        return {"state": classes.index(label), "number": None}
    return {"state": 1, "number": float(label)}
