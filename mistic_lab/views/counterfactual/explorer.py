"""A table under exploration: its rows as the explorer reads, edits and searches them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, stride
from mistic_lab.checks import check_count
from mistic_lab.explain import BoundaryCounterfactualResult, counterfactuals, mean_abs_attribution
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.counterfactual.writing import aliases, whole_table
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.tables.notices import quietly
from mistic_lab.views.counterfactual.dial import STOPS, Dial
from mistic_lab.views.counterfactual.what_if import states
from mistic_lab.views.labels import row_names

MOST_SLIDERS = 100
RULES = ("immutable", "bounds", "max_changes")
_MOST_LISTED_ROWS = 2000
# The sliders are ordered by their attributions in about so many rows.
_RANKING_ROWS = 32
# Each move asks the model about every stop, so many sliders get fewer stops each.
_MANY_SLIDERS, _FEWER_STOPS = 20, 41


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
        sample = predictor.space.encode(table.iloc[stride(len(table), _RANKING_ROWS)])
        strength = mean_abs_attribution(predictor, sample).to_numpy()
        shown = np.argsort(-strength, kind="stable")[:MOST_SLIDERS].tolist()
        stops = STOPS if len(shown) <= _MANY_SLIDERS else _FEWER_STOPS
        self.dials = [Dial.of(self.predictor, at, stops) for at in shown]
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
        elif name in RULES:
            rules = {**dict.fromkeys(RULES), name: value}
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


def _modest_target(predictor: Predictor, encoded: FloatArray) -> AnyArray:
    """Aim a regression half a standard deviation of its outputs toward their middle."""
    machine = predictor.machines[0]
    own = machine.decision(encoded)
    outputs = machine.decision(machine.support) if len(machine.support) else own
    return np.asarray(own + np.copysign(outputs.std() / 2, np.median(outputs) - own))
