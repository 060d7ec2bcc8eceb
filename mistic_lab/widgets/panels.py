"""The Lab's panels by name: the built-in ones, and a user's own, which may replace them."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from mistic_lab import plugins
from mistic_lab.interface import MisticModel
from mistic_lab.model.identity import training_positions
from mistic_lab.protocols import Panel
from mistic_lab.widgets.evidence import EvidenceView
from mistic_lab.widgets.explorer import CounterfactualExplorer
from mistic_lab.widgets.heatmap import AttributionHeatmap
from mistic_lab.widgets.learning import LearningCurveView, can_measure
from mistic_lab.widgets.shift import ShiftView
from mistic_lab.widgets.support import SupportVectorView
from mistic_lab.wording import in_words

# The Lab keeps these names for cards of its own.
_OWN_CARDS = ("table", "selection", "performance")


def by_name(panels: Iterable[str | Panel] | Mapping[str, str | Panel]) -> dict[str, Panel]:
    """Read a Lab's ``panels`` argument."""
    if isinstance(panels, str) or callable(panels):
        panels = [panels]
    resolved: dict[str, Panel] = {}
    for key in panels:
        panel = panels[str(key)] if isinstance(panels, Mapping) else key
        name = in_words(key)
        if name in resolved or name in _OWN_CARDS:
            name = f"{name} {len(resolved) + 1}"
        resolved[name] = plugins.get("panel", panel)
    return resolved


def note_of(panel: Panel) -> str:
    """Return the first line of a panel's docstring."""
    if not (inspect.isfunction(panel) or inspect.isclass(panel)):
        return ""
    return (panel.__doc__ or "").strip().partition("\n")[0]


def evidence(model: MisticModel, X: Any, y: Any) -> EvidenceView:
    """Why each feature is in the panel, or not."""
    return EvidenceView(model)


def attributions(model: MisticModel, X: Any, y: Any) -> AttributionHeatmap:
    """What pushes each row's output up or down."""
    return AttributionHeatmap(model, X, y)


def counterfactuals(model: MisticModel, X: Any, y: Any) -> CounterfactualExplorer:
    """What would change the selected row's prediction."""
    return CounterfactualExplorer(model, X)


def support_vectors(model: MisticModel, X: Any, y: Any) -> SupportVectorView:
    """The rows that the model rests on."""
    return SupportVectorView(model, X, y)


def shift(model: MisticModel, X: Any, y: Any) -> ShiftView | None:
    """How these rows differ from the training rows."""
    return ShiftView(model, X, y) if (training_positions(model.fitted_, X) < 0).any() else None


def learning_curve(model: MisticModel, X: Any, y: Any) -> LearningCurveView | None:
    """Whether more rows would help."""
    return LearningCurveView(model) if can_measure(model) else None


_BUILT_IN = (evidence, attributions, counterfactuals, support_vectors, shift, learning_curve)
plugins.register_defaults("panel", {panel.__name__: panel for panel in _BUILT_IN})
