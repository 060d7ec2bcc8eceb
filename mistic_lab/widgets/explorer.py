"""Sliders that move one row toward, and across, a model's boundary."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab.checks import listed
from mistic_lab.explain import counterfactuals
from mistic_lab.interface import MisticModel
from mistic_lab.plots.explorer import response_curves
from mistic_lab.tasks.readout import Goal
from mistic_lab.views.code import Script, changed_arguments
from mistic_lab.views.counterfactual.explorer import Exploration
from mistic_lab.views.counterfactual.path import PATH_STEPS, path_payload
from mistic_lab.views.counterfactual.solved_row import SolvedRow
from mistic_lab.widgets.base import Refusal, Widget, checked_position

_SETTINGS = ("immutable", "bounds", "max_changes", "target", "plausible", "alternatives")
_OFFLINE_ROWS = 200


class CounterfactualExplorer(Widget):
    """Pick a row, drag its features, and see what would change the prediction.

    The counterfactual is solved again whenever the row or a constraint changes. The widget keeps
    the model as it was when the widget was made, and says so once the model has changed.

    Parameters
    ----------
    model : fitted estimator or svmSet
    X : DataFrame or array-like
        The rows to choose from, in real units.
    **traits
        First values for any of the settable attributes.

    Attributes
    ----------
    selected_sample : int
        The row's position in ``X``. Assigning None, as a linked heatmap may, keeps the row.
    selected_feature : column name or None
        The slider that was touched last.
    point : pandas.Series
        The row as the sliders have it. Assign a Series or a dict to change some of its cells.
    path_position : float or None
        How far ``point`` lies along the way to the counterfactual, from 0 to 1; None off the path.
    selected_alternative : int
        Which of the row's answers the path leads to, from 0.
    immutable, bounds, max_changes, target, plausible, alternatives
        As in `mistic_lab.explain.counterfactuals`. A regression without a target gets a modest one.
    prediction : label or float
        What the model predicts for ``point``. Read-only.
    result : BoundaryCounterfactualResult
        The row's counterfactuals. Read-only.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> explorer = CounterfactualExplorer(MisticClassifier(max_features=4).fit(X, y), X, target=1)
    >>> before = explorer.prediction
    >>> explorer.solve()
    >>> before, explorer.prediction
    (0, 1)
    >>> explorer.close()
    """

    front_end = "explorer"

    # Unlike Any, a bare TraitType sends None through the validators too.
    selected_sample: Any = traitlets.TraitType(0)
    selected_feature = traitlets.Any(None, allow_none=True)
    point: Any = traitlets.TraitType(pd.Series())
    path_position = traitlets.CFloat(0.0, min=0.0, max=1.0, allow_none=True)
    selected_alternative = traitlets.Int(0)
    immutable: Any = traitlets.TraitType(()).tag(kept=True)
    bounds: Any = traitlets.TraitType(()).tag(kept=True)
    max_changes = traitlets.Any(None, allow_none=True).tag(kept=True)
    target = traitlets.Any(None, allow_none=True).tag(kept=True)
    plausible = traitlets.Bool(True).tag(kept=True)
    alternatives = traitlets.Any(1).tag(kept=True)
    prediction = traitlets.Any(read_only=True)
    result = traitlets.Any(read_only=True)

    _about = traitlets.Any().tag(front=True)
    _scene = traitlets.Any().tag(front=True)
    _answer = traitlets.Any().tag(front=True)
    _marked = traitlets.Int(-1).tag(front=True)
    # The browser learns here which of its requests was answered last.
    _receipt = traitlets.Unicode().tag(front=True)

    def __init__(self, model: MisticModel, X: Any, **traits: Any) -> None:
        self._table = Exploration(model.predictor_, X)
        self._model, self._X, self._walking = model, X, False
        moves = ("selected_alternative", "path_position", "point")
        later = {name: traits.pop(name) for name in moves if name in traits}
        super().__init__(_about=self._table.describe(), **{"immutable": [], "bounds": {}, **traits})
        self.observe(lambda _: self._search(restart=True), "selected_sample")
        self.observe(lambda _: self._search(restart=False), _SETTINGS)
        self.observe(self._restore_locked, "immutable")
        self.observe(lambda _: self._mark(), "selected_feature")
        for name, value in later.items():
            setattr(self, name, value)
        self.vouch_for(model, lambda: self.result)

    def _prepare(self) -> None:
        self._search(restart=True)
        self._mark()

    @property
    def constraints(self) -> dict[str, Any]:
        """The arguments with which ``counterfactuals`` gives `result`."""
        settings = self.trait_values(kept=True)
        if settings["target"] is None:
            readout = self._table.predictor.readout
            settings["target"] = readout.usual_target(lambda: self._solved.goal.number)
        return settings

    def solve(self) -> None:
        """Move the sliders to the counterfactual, if there is one."""
        self._walk(1.0)

    def reset(self) -> None:
        """Move the sliders back to the observed row. Constraints stay."""
        self._walk(0.0)

    def write_code(self, script: Script) -> None:
        script.variable("X", "the rows shown")
        at, start, model = self.selected_sample, "model.counterfactuals", []
        if not hasattr(self._model, "counterfactuals"):
            start, model = "ml.explain.counterfactuals", ["model.predictor_"]
        row = f"X.iloc[[{at}]]" if isinstance(self._X, pd.DataFrame) else f"X[{at}:{at + 1}]"
        limits = changed_arguments(counterfactuals, self.constraints)
        script.call(f"answers = {start}", *model, row, **limits)

    def figure(self) -> Figure:
        return response_curves(self._about, self._scene, self._answer)

    def offline(self) -> tuple[str, dict[str, Any]]:
        table, row = self._table, self.selected_sample
        rows = sorted({*range(min(len(table.frame), _OFFLINE_ROWS)), row})
        result = table.search(rows, self._solved.settings)[0]
        own = np.flatnonzero(result.positions == rows.index(row))
        shown = int(own[min(self.selected_alternative, len(own) - 1)])
        paths = path_payload(table.predictor, result)
        return "counterfactual-path", {"_data": paths, "selected_sample": shown}

    @traitlets.validate("selected_alternative")
    def _valid_alternative(self, proposal: Any) -> int | None:
        return checked_position("selected_alternative", proposal.value, len(self._solved.ways))

    @traitlets.observe("selected_alternative")
    def _alternative_changed(self, _: object) -> None:
        self._show(restart=False)

    @traitlets.validate("selected_sample")
    def _valid_sample(self, proposal: Any) -> int | None:
        position = self.selected_sample if proposal.value is None else proposal.value
        return checked_position("selected_sample", position, len(self._table.frame))

    @traitlets.validate("selected_feature")
    def _valid_feature(self, proposal: Any) -> Hashable:
        name: Hashable = proposal.value
        if name is not None and name not in self._table.aliases:
            raise traitlets.TraitError(f"selected_feature must name a column, not {name!r}.")
        return name

    @traitlets.validate(*_SETTINGS)
    def _valid_setting(self, proposal: Any) -> Any:
        name, value = proposal.trait.name, proposal.value
        if name == "immutable":
            value = listed(value)
        self._table.check(name, value)
        return dict(value or {}) if name == "bounds" else value

    @traitlets.validate("point")
    def _valid_point(self, proposal: Any) -> pd.Series:
        point, columns = proposal.value, self._table.frame.columns
        if not isinstance(point, pd.Series | Mapping):
            raise traitlets.TraitError(f"point must be a Series or a dict, not {point!r}.")
        if not (isinstance(point, pd.Series) and point.index.equals(columns)):
            cells, point = dict(point.items()), self.point.astype(object)
            for name, cell in cells.items():
                if name not in columns:
                    raise traitlets.TraitError(f"point names {name!r}, which is not a column.")
                point.iloc[columns.get_loc(name)] = cell
        self._table.read(point)
        return point.astype(self._solved.observed.dtype).rename(self._solved.observed.name)

    @traitlets.observe("point")
    def _point_changed(self, _: object) -> None:
        if not self._walking:
            self.path_position = None
        self._publish()

    @traitlets.observe("path_position")
    def _position_changed(self, _: object) -> None:
        if self.path_position is not None and not self._walking:
            self._walk(self.path_position)

    def _walk(self, share: float) -> None:
        self._walking = True
        try:
            self.path_position = share
            self.point = self._solved.along(share)
        finally:
            self._walking = False

    def _search(self, restart: bool) -> None:
        self._solved = SolvedRow(self._table, self.selected_sample, self.trait_values(kept=True))
        with self._at_once():
            self.selected_alternative = 0
            self._show(restart)
            self.set_trait("result", self._solved.result)

    def _show(self, restart: bool) -> None:
        self._solved.way = self._solved.ways[self.selected_alternative]
        with self._at_once():
            self._scene = self._solved.describe()
            if restart or self.path_position is not None:
                self._walk(0.0 if restart else self.path_position or 0.0)
            else:
                self._publish()

    def _restore_locked(self, change: Any) -> None:
        """Its slider stops working, so a newly locked feature goes back to its observed value."""
        table, observed = self._table, self._solved.observed
        held = table.held_with(change.new) - table.held_with(change.old)
        locked = np.array([table.aliases[name] in held for name in table.frame.columns])
        if locked.any() and self.path_position is None:
            self.point = self.point.mask(locked, observed)

    def _publish(self) -> None:
        answer, labels = self._solved.answer(self.point), self._table.predictor.readout.labels
        self._answer = {**answer, "position": self.path_position}
        output, state = answer["here"]["output"][0], answer["here"]["state"][0]
        self.set_trait("prediction", labels[state] if labels else output)

    def _mark(self) -> None:
        names = [dial.feature.name for dial in self._solved.dials]
        name = self._table.aliases.get(self.selected_feature)
        self._marked = names.index(name) if name in names else -1

    def _on_ask(self, receipt: str, request: str, **arguments: Any) -> None:
        """Carry out a request. Its receipt reaches the browser with the answer, or the error."""
        with self._at_once():
            self._receipt = receipt
            getattr(self, f"_on_{request}")(**arguments)

    def _on_move(self, row: int, step: int | None, values: list[Any]) -> None:
        if row != self.selected_sample:
            return
        if step is not None:
            self._walk(step / PATH_STEPS)
        dials, locked = self._solved.dials, self._solved.locked
        if values := [move for move in values if dials[move[0]].feature.name not in locked]:
            cells = {dials[at].position: dials[at].cell(number) for at, number in values}
            self.point = self._table.edited(self.point, cells)
            self.selected_feature = dials[values[-1][0]].feature.name

    def _on_row(self, position: int) -> None:
        self.selected_sample = position

    def _on_step(self, by: int) -> None:
        self.selected_sample = int(
            np.clip(self.selected_sample + by, 0, len(self._table.frame) - 1)
        )

    def _on_lock(self, slider: int, locked: bool) -> None:
        table, name = self._table, self._solved.dials[slider].feature.name
        held = table.held_with([name])
        others = [each for each in self.immutable if table.aliases[each] not in held]
        self.immutable = [*others, name] if locked else others

    def _on_bound(self, slider: int, allowed: list[int] | None) -> None:
        """Allow some of a category's options, or all."""
        if allowed == []:
            raise Refusal("One category must stay allowed. To keep the row's own, lock it.")
        dial = self._solved.dials[slider]
        values = None if allowed is None else list(map(dial.cell, allowed))
        self.bounds = self._solved.bounds_with(dial, values, self._solved.bound_of(dial)[1])

    def _on_direction(self, slider: int, direction: str | None) -> None:
        dial = self._solved.dials[slider]
        self.bounds = self._solved.bounds_with(dial, self._solved.bound_of(dial)[0], direction)

    def _on_end(self, slider: int, upper: bool, value: float | None) -> None:
        """Set one end of a range. If that passes the other, the other is lifted."""
        ends = list(self._scene["features"][slider]["allowed"] or [None, None])
        ends[upper] = value
        if None not in ends and ends[0] > ends[1]:
            ends[not upper] = None
        dial, values = self._solved.dials[slider], None if ends == [None, None] else tuple(ends)
        self.bounds = self._solved.bounds_with(dial, values, self._solved.bound_of(dial)[1])

    def _on_aim(self, state: int | None, number: float | None) -> None:
        try:
            target = self._table.predictor.readout.target(Goal(state, number))
        except ValueError as error:
            raise Refusal(str(error)) from error
        self.target = target
