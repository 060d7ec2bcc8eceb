"""The rows that a model rests on."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab.arrays import BoolArray
from mistic_lab.interface import MisticModel
from mistic_lab.plots.chart import draw_chart, legend_handles
from mistic_lab.plots.style import detached_axes, plain
from mistic_lab.views.labels import format_label, shorten_all
from mistic_lab.views.support import Scatter, describe_counts, describe_spot, support_scatter
from mistic_lab.views.support_points import support_points
from mistic_lab.widgets.base import Widget, checked_position, require_model
from mistic_lab.widgets.chart import LiveChart


class SupportVectorView(Widget):
    """A model's support vectors among your rows, on axes of your choice. Drag to select.

    Parameters
    ----------
    model : fitted estimator or svmSet
        It is followed: the view changes when it does.
    X, y : optional
        Rows to draw beside the support vectors, and their labels. They need not be the training
        rows. Without ``X``, positions refer to the training table.
    **traits
        Starting values for the attributes below.

    Attributes
    ----------
    x_axis, y_axis : str
        Any of `axis_options`: the output, a principal component of the panel, the coefficient or
        a feature of the panel.
    machine : int
        With three or more classes, the position of the class whose machine is shown.
    selected_sample : int or None
        The position of the marked row.
    selected_rows : list of int
        The positions of the brushed rows; `selection` has their support vectors.
    selected_feature : name or None
        Setting a feature of the panel puts it on the vertical axis.
    outside : str
        What the marked point is, if it is none of the rows of ``X``. Read-only.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(random_state=0).fit(X, y)
    >>> view = SupportVectorView(model, X, y, selected_rows=list(range(59)))
    >>> set(view.selection["class"])
    {0}
    >>> view.close()
    """

    front_end = "support"
    # Apart from the scene, so that a click does not send every point again.
    bulk = traitlets.Dict().tag(front=True)
    x_axis = traitlets.Unicode().tag(drawn=True)
    y_axis = traitlets.Unicode().tag(drawn=True)
    machine = traitlets.CInt(0).tag(drawn=True)
    selected_sample = traitlets.CInt(None, allow_none=True).tag(drawn=True)
    selected_rows = traitlets.Any(()).tag(drawn=True)  # Not a List, which would refuse an array.
    selected_feature = traitlets.Any(None, allow_none=True)
    outside = traitlets.Unicode(read_only=True)

    def __init__(self, model: MisticModel, X: Any = None, y: Any = None, **traits: Any) -> None:
        self.model, self._X, self._y = require_model(model), X, y
        self._edition = 0
        self._load()
        self._chart = LiveChart()
        self.selected_rows = []
        super().__init__(self._chart.figure, **traits)
        self.follow(model, self.refresh)

    @property
    def axis_options(self) -> list[str]:
        """What ``x_axis`` and ``y_axis`` can be."""
        return list(self._points.measures)

    @property
    def selection(self) -> pd.DataFrame:
        """The rows of the model's ``support_vectors_`` that are selected."""
        vectors = self._points.vectors[self._brushed]
        return self._points.table.iloc[vectors[vectors >= 0]]

    def refresh(self) -> None:
        """Read the model again."""
        self._load()
        self._redraw()

    def figure(self) -> Figure:
        ax, chart = detached_axes(6.4, 3.6), self._scatter().chart
        if marked := self.scene["marked"]:
            ax.plot(marked["x"], marked["y"], "ko", ms=11, mfc="none", transform=ax.transAxes)
            ax.set_title(plain(": ".join(marked["note"][:2])), size="small", loc="left")
        draw_chart(chart, ax).legend(
            handles=legend_handles(chart),
            frameon=False,
            fontsize="small",
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
        return ax.get_figure(root=True)  # type: ignore[return-value]

    def _load(self) -> None:
        fitted = self.model.fitted_
        predictor = fitted.predictor
        machine = min(self.machine, len(predictor.machines) - 1)
        self._points = points = support_points(fitted, machine, self._X, self._y)
        self._predictor = predictor
        self._dots_sent: tuple[str, str] | None = None
        # Kept as points too, because a support vector that is not among X has no position.
        self._marked = self._point_of(self.selected_sample)
        self._brushed = np.isin(points.positions, self.selected_rows)
        options = self.axis_options
        with self.hold_trait_notifications():
            self.machine = machine
            if self.x_axis not in options:
                self.x_axis = options[0]
            if self.y_axis not in options:
                self.y_axis = points.upright

    def _point_of(self, position: int | None) -> int | None:
        found = np.flatnonzero(self._points.positions == position)
        return int(found[0]) if found.size else None

    def _scatter(self) -> Scatter:
        return support_scatter(self._points, self.x_axis, self.y_axis, self._brushed)

    def _send_dots(self, scatter: Scatter) -> None:
        axes = (self.x_axis, self.y_axis)
        if self._dots_sent != axes:
            self._dots_sent, self._spots = axes, scatter.spots
            self._edition += 1
            first = [spot[0] for spot in self._spots]
            self.bulk = {
                "edition": self._edition,
                "x": scatter.x[first].round(4).tolist(),
                "y": scatter.y[first].round(4).tolist(),
                "notes": [describe_spot(self._points, spot, spot[0], axes) for spot in self._spots],
            }

    @traitlets.validate("x_axis", "y_axis")
    def _check_axis(self, proposal: Any) -> Any:
        if proposal.value not in self.axis_options:
            raise traitlets.TraitError(f"{proposal.trait.name} must be one of {self.axis_options}.")
        return proposal.value

    @traitlets.validate("machine")
    def _check_machine(self, proposal: Any) -> int | None:
        return checked_position("machine", proposal.value, len(self._predictor.machines))

    @traitlets.validate("selected_sample", "selected_rows")
    def _check_positions(self, proposal: Any) -> Any:
        name = proposal.trait.name
        # Without X, the training table's length is unknown.
        count = sys.maxsize if self._X is None else int(self._points.positions.max()) + 1
        if name == "selected_sample":
            return checked_position(name, proposal.value, count)
        return [checked_position(name, row, count) for row in proposal.value]

    @traitlets.observe("machine", "selected_sample", "selected_rows", "selected_feature")
    def _apply(self, change: Any) -> None:
        if change.name == "machine":
            self._load()
        elif change.name == "selected_sample":
            self._marked = self._point_of(change.new)
        elif change.name == "selected_rows":
            self._brushed = np.isin(self._points.positions, change.new)
        elif change.new in self._points.features:
            self.y_axis = self._points.features[change.new]

    def _draw(self) -> dict[str, Any]:
        points, scatter, marked = self._points, self._scatter(), self._marked
        self._send_dots(scatter)
        outside = marked is not None and points.positions[marked] < 0
        self.set_trait("outside", points.headings[marked] if marked is not None and outside else "")
        spot = next((s for s in self._spots if marked is not None and marked in s), np.array([]))
        return {
            "chart": self._chart.show(scatter.chart),
            "options": self.axis_options,
            "optionLabels": shorten_all(self.axis_options, 40),
            "xAxis": self.x_axis,
            "yAxis": self.y_axis,
            "machines": list(map(format_label, self._predictor.readout.machine_labels)),
            "machine": self.machine,
            "summary": describe_counts(points, scatter, self._brushed),
            "marked": None
            if marked is None
            else {
                "x": scatter.x[marked],
                "y": scatter.y[marked],
                "note": describe_spot(points, spot, marked, (self.x_axis, self.y_axis)),
            },
        }

    def _mark(self, point: int | None) -> None:
        position = -1 if point is None else self._points.positions[point]
        self.selected_sample = None if position < 0 else position
        self._marked = point
        self._redraw()

    def _select(self, points: BoolArray) -> None:
        positions = self._points.positions[points]
        self.selected_rows = positions[positions >= 0]
        self._brushed = points
        self._redraw()

    # A gesture that waited for the kernel may be on a chart that has changed since.
    def _on_pick(self, spot: int, edition: int) -> None:
        if edition == self._edition:
            here = self._spots[spot].tolist()
            after = here.index(self._marked) + 1 if self._marked in here else 0
            self._mark(here[after % len(here)])

    def _on_brush(self, box: list[float], edition: int) -> None:
        if edition == self._edition:
            self._select(self._scatter().inside(box))

    def _on_clear(self) -> None:
        self._select(np.zeros_like(self._brushed))
        self._mark(None)

    def _on_move(self, by: int, extend: bool) -> None:
        """Step to the next support vector along the horizontal axis."""
        order = np.argsort(self._scatter().x, kind="stable")[::by]
        if self._marked is not None:
            order = order[np.flatnonzero(order == self._marked)[0] + 1 :]
        if (ahead := order[self._points.vectors[order] >= 0]).size:
            if extend:
                passed = [at for at in (self._marked, ahead[0]) if at is not None]
                self._select(self._brushed | np.isin(np.arange(len(self._brushed)), passed))
            self._mark(int(ahead[0]))
