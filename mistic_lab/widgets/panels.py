"""The protocol for a Lab's panels, and the built-in ones."""

from typing import Any, Protocol

import ipywidgets

from mistic_lab import plugins
from mistic_lab.explain import explain
from mistic_lab.widgets.evidence import EvidenceView
from mistic_lab.widgets.explorer import CounterfactualExplorer
from mistic_lab.widgets.heatmap import AttributionHeatmap
from mistic_lab.widgets.support import SupportVectorView


class Panel(Protocol):
    """A function or class that makes one of a `Lab`'s views.

    The Lab calls it again after each change to the model, and closes the old widget. Any of the
    traits ``selected_sample``, ``selected_rows`` and ``selected_feature`` that the widget has
    join the shared selection.
    """

    def __call__(self, model: Any, X: Any, y: Any, /) -> ipywidgets.DOMWidget:
        """Return a widget for a fitted model and the Lab's rows; ``y`` may be None."""


def evidence(model: Any, X: Any, y: Any) -> EvidenceView:
    """Why each feature is in the panel, or not."""
    return EvidenceView(model)


def attributions(model: Any, X: Any, y: Any) -> AttributionHeatmap:
    """What pushes each row's output up or down."""
    return AttributionHeatmap(explain(model.predictor_, X, target=y))


def counterfactuals(model: Any, X: Any, y: Any) -> CounterfactualExplorer:
    """What would change the selected row's prediction."""
    return CounterfactualExplorer(model, X)


def support_vectors(model: Any, X: Any, y: Any) -> SupportVectorView:
    """The rows that the model rests on."""
    return SupportVectorView(model, X, y)


for _panel in (evidence, attributions, counterfactuals, support_vectors):
    plugins.register("panel", _panel.__name__, _panel)
