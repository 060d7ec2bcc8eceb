"""The clickable heatmap of attributions."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import traitlets
from matplotlib.figure import Figure

from mistic_lab import plots
from mistic_lab.checks import check_position
from mistic_lab.explain import IntegratedGradientsResult, explain
from mistic_lab.explain.attribution.attributing import against, references_for
from mistic_lab.interface import MisticModel, as_ours
from mistic_lab.views.attribution.heatmap import heatmap_payload, require_drawable, row_orders
from mistic_lab.views.attribution.order import feature_position, largest_first
from mistic_lab.widgets.base import Widget


# The browser knows a feature by its column, because a name need not survive JSON.
def _to_column(name: Hashable, widget: "AttributionHeatmap") -> int | None:
    return None if name is None else widget._names.index(name)


def _to_name(column: int | None, widget: "AttributionHeatmap") -> Hashable:
    return None if column is None else widget._names[column]


class AttributionHeatmap(Widget):
    """Every row's attributions, with a waterfall and a dependence plot one click away.

    Parameters
    ----------
    result : IntegratedGradientsResult, or a fitted model
        What to show. A model is asked to explain ``X`` in its default way.
    X, y : optional
        With a model: the rows, and their labels for the strip beside the cells.
    **traits
        Starting values of the attributes below.

    Attributes
    ----------
    result : IntegratedGradientsResult
        Assign another to redraw. What is selected stays, if it is still there.
    reference : {"population", "median", "boundary"}
        What the rows are compared with. Changing it asks the model again, and replaces ``result``.
    order : {"target", "output", "input", "cluster"}
        The order of the rows. "target" needs labels, and is the default if there are some.
    selected_sample : int or None
        The position in ``result`` of the row whose waterfall is open.
    selected_feature : name or None
        The feature whose dependence plot is open.
    selected_rows : list of int
        The positions of the rows that were dragged over. `selection` holds the rows themselves.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(search="none", random_state=0).fit(X, y)
    >>> view = AttributionHeatmap(model.explain(X[100:110]), selected_rows=[0, 2])
    >>> view.selection.index.tolist()
    [100, 102]
    >>> view.close()
    """

    front_end = "heatmap"
    _data = traitlets.Dict().tag(front=True)
    _references = traitlets.List(traitlets.Unicode()).tag(front=True)

    result = traitlets.Instance(IntegratedGradientsResult)
    reference = traitlets.Unicode().tag(front=True, kept=True)
    order = traitlets.Unicode().tag(front=True, kept=True)
    selected_sample = traitlets.Any().tag(front=True)
    selected_feature = traitlets.Any().tag(front=True, to_json=_to_column, from_json=_to_name)
    selected_rows = traitlets.Any().tag(front=True)  # Not a List, which would refuse an array.

    def __init__(
        self,
        result: IntegratedGradientsResult | MisticModel,
        X: Any = None,
        y: Any = None,
        **traits: Any,
    ) -> None:
        shown = _explained(result, X, y)
        self.result, self.selected_rows = shown, []
        self._answers: dict[str, IntegratedGradientsResult] = {}
        self._show(shown)
        self.observe(lambda change: self._show(change.new), "result")
        self.observe(self._switch, "reference")
        super().__init__(**traits)
        if (model := as_ours(result)) is not None:
            self.vouch_for(model, lambda: self.result)
            self.observe(lambda _: self.check_staleness(), "result")

    @property
    def selection(self) -> pd.DataFrame:
        """The values of ``selected_rows``, under your own row labels."""
        return self.result.inputs_frame().iloc[self.selected_rows]

    @property
    def selected_attributions(self) -> pd.DataFrame:
        """The attributions of ``selected_rows``."""
        return self.result.to_frame().iloc[self.selected_rows]

    def figure(self) -> Figure:
        result, row, feature = self.result, self.selected_sample, self.selected_feature
        details: list[Callable[..., object]] = []
        if row is not None and result.found[row]:
            details.append(partial(plots.waterfall, result, row))
        if feature is not None:
            details.append(partial(plots.interaction_plot, result, feature))
        heights = [4.6, *[3.2] * len(details)]
        figure = Figure(figsize=(7, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat
        cells, *others = (part.add_subplot() for part in parts)
        rows = row_orders(result).get(self.order)
        plots.heatmap(result, cells, cluster=rows is None, rows=rows)
        for draw, ax in zip(details, others, strict=True):
            draw(ax=ax)
        return figure

    def offline(self) -> tuple[str, dict[str, Any]]:
        return self.front_end, self.front_state() | {
            "_references": []
        }  # Switching needs the model.

    @traitlets.validate("result")
    def _check_result(self, proposal: Any) -> Any:
        require_drawable(proposal.value)
        return proposal.value

    @traitlets.validate("reference")
    def _check_reference(self, proposal: Any) -> Any:
        if (name := proposal.value) not in self._references:
            raise ValueError(f"reference must be one of {self._references} here, not {name!r}.")
        if name not in self._answers:  # Asked now, so that a failure changes nothing.
            self._answers[name] = against(self.result, name)
        return name

    @traitlets.validate("order")
    def _check_order(self, proposal: Any) -> Any:
        if proposal.value not in (orders := list(self._data["orders"])):
            raise ValueError(f"order must be one of {orders} here, not {proposal.value!r}.")
        return proposal.value

    @traitlets.validate("selected_sample")
    def _check_sample(self, proposal: Any) -> int | None:
        row, count = proposal.value, len(self.result.values)
        return None if row is None else check_position("selected_sample", row, count)

    @traitlets.validate("selected_rows")
    def _check_rows(self, proposal: Any) -> list[int]:
        count = len(self.result.values)
        rows = (check_position("selected_rows", row, count) for row in proposal.value)
        return list(dict.fromkeys(rows))

    @traitlets.validate("selected_feature")
    def _check_feature(self, proposal: Any) -> Hashable:
        if proposal.value is None:
            return None
        position = feature_position(self.result, proposal.value, "selected_feature")
        return self.result.feature_names[position]

    def _switch(self, change: Any) -> None:
        self.result = self._answers[change.new]

    def _show(self, result: IntegratedGradientsResult) -> None:
        # The first result is shown before there is a front, so that no view meets an empty widget.
        connected, before = hasattr(self, "front"), next(iter(self._answers.values()), result)
        with self._at_once():
            if self._answers.get(result.reference) is not result:
                self._answers = {result.reference: result}
                self._references = list(dict.fromkeys([*references_for(result), result.reference]))
            self._data, self._names = heatmap_payload(result), _column_names(result)
            self.reference = result.reference
            if self.order not in self._data["orders"]:
                self.order = next(iter(self._data["orders"]))
            if self.selected_feature not in self._names:
                self.selected_feature = None
            if not result.row_labels.equals(before.row_labels):
                self.selected_sample, self.selected_rows = None, []
            if connected:
                self._mirror("selected_feature")  # The same name may now be another column.


def _column_names(result: IntegratedGradientsResult) -> list[Hashable]:
    return [result.feature_names[column] for column in largest_first(result.importance)]


def _explained(source: Any, X: Any, y: Any) -> IntegratedGradientsResult:
    if isinstance(source, IntegratedGradientsResult) and X is None:
        return source if y is None else replace(source, target=y)
    if X is None or as_ours(source) is None:
        raise TypeError(
            "AttributionHeatmap takes the result of explain(X), or a fitted model and rows; "
            f"not a {type(source).__name__} {'without' if X is None else 'with'} rows."
        )
    return explain(source.predictor_, X, target=y)
