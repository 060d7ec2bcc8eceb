"""Sliders that move one row toward, and across, a model's boundary."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab.doors import Door
from mistic_lab.explain.counterfactual.limits import listed
from mistic_lab.plots.explorer import response_curves
from mistic_lab.views.counterfactual.explorer import Exploration, SolvedRow
from mistic_lab.widgets.base import Widget, checked_position

_SETTINGS = ("immutable", "bounds", "max_changes", "target")


class CounterfactualExplorer(Widget):
    """Pick a row, drag its features, and see what would change the prediction.

    The counterfactual is solved again whenever the row or a constraint changes. The widget keeps
    the model as it was when the widget was made.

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
    immutable, bounds, max_changes, target
        As in `mistic_lab.explain.counterfactuals`. A regression without a target gets a modest one.
    prediction : label or float
        What the model predicts for ``point``. Read-only.
    result : BoundaryCounterfactualResult
        The row's counterfactual. Read-only.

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
    immutable: Any = traitlets.TraitType(())
    bounds: Any = traitlets.TraitType(())
    max_changes = traitlets.Any(None, allow_none=True)
    target = traitlets.Any(None, allow_none=True)
    prediction = traitlets.Any(read_only=True)
    result = traitlets.Any(read_only=True)

    _about = traitlets.Any().tag(front=True)
    _scene = traitlets.Any().tag(front=True)
    _answer = traitlets.Any().tag(front=True)
    _marked = traitlets.Int(-1).tag(front=True)
    # The browser sends one move at a time, and learns here that it may send the next.
    _receipt = traitlets.Unicode().tag(front=True)

    def __init__(self, model: Door, X: Any, **traits: Any) -> None:
        self._table = Exploration(model.predictor_, X)
        self._walking = False
        later = {name: traits.pop(name) for name in ("path_position", "point") if name in traits}
        super().__init__(_about=self._table.describe(), **{"immutable": [], "bounds": {}, **traits})
        self._search(restart=True)
        self._mark()
        self.observe(lambda _: self._search(restart=True), "selected_sample")
        self.observe(lambda _: self._search(restart=False), _SETTINGS)
        self.observe(lambda _: self._mark(), "selected_feature")
        for name, value in later.items():
            setattr(self, name, value)

    def solve(self) -> None:
        """Move the sliders to the counterfactual, if there is one."""
        self._walk(1.0)

    def reset(self) -> None:
        """Move the sliders back to the observed row. Constraints stay."""
        self._walk(0.0)

    def figure(self) -> Figure:
        return response_curves(self._about, self._scene, self._answer, self._solved.dials)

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
        self._table.check(**{**dict.fromkeys(_SETTINGS), name: value})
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
        settings = {name: getattr(self, name) for name in _SETTINGS}
        self._solved = SolvedRow(self._table, self.selected_sample, **settings)
        with self.front.hold_sync():
            self._scene = self._solved.describe()
            if restart or self.path_position is not None:
                self._walk(0.0 if restart else self.path_position or 0.0)
            else:
                self._publish()
            self.set_trait("result", self._solved.result)

    def _publish(self) -> None:
        answer, classes = self._solved.answer(self.point), self._table.predictor.classes
        self._answer = {**answer, "position": self.path_position}
        output, state = answer["here"]["output"][0], answer["here"]["state"][0]
        self.set_trait("prediction", output if classes is None else classes.tolist()[state])

    def _mark(self) -> None:
        names = [dial.feature.name for dial in self._solved.dials]
        name = self._table.aliases.get(self.selected_feature)
        self._marked = names.index(name) if name in names else -1

    def _on_move(self, row: int, position: float | None, values: list[Any], receipt: str) -> None:
        with self.front.hold_sync():
            self._receipt = receipt
            if row != self.selected_sample:
                return
            if position is not None:
                self._walk(position)
            if values:
                dials, shown = self._solved.dials, self._table.shown
                cells = {shown[slider]: dials[slider].cell(number) for slider, number in values}
                self.point = self._table.edited(self.point, cells)
                self.selected_feature = dials[values[-1][0]].feature.name

    def _on_row(self, position: int) -> None:
        self.selected_sample = position

    def _on_lock(self, slider: int, locked: bool) -> None:
        solved, at = self._solved, self._table.shown[slider]
        own = [solved.dials[slider].feature.name] if locked else []
        self.immutable = solved.without(self.immutable, slider) + own
        # Its slider stops working, so a locked feature goes back to its observed value.
        if locked and self.path_position is None:
            observed = solved.observed.iloc[self._table.places[at]]
            self.point = self._table.edited(self.point, {at: observed})

    def _on_bound(self, slider: int, allowed: list[Any] | None) -> None:
        dial, bounds = self._solved.dials[slider], self.bounds
        kept = {name: bounds[name] for name in self._solved.without(list(bounds), slider)}
        if allowed is not None:
            bound = [dial.cell(number) for number in allowed] if dial.options else tuple(allowed)
            kept[dial.feature.name] = bound
        self.bounds = kept

    def _on_limit(self, count: int | None) -> None:
        self.max_changes = count

    def _on_aim(self, state: int | None, number: float | None) -> None:
        classes = self._table.predictor.classes
        if classes is None or state is None:
            self.target = number if classes is None else None
        else:
            label = classes.tolist()[state]
            self.target = label if number is None else {label: number}
