"""Jupyter widgets."""

from mistic_lab.widgets import panels  # noqa: F401 (registers the built-in panels)
from mistic_lab.widgets.evidence import EvidenceView
from mistic_lab.widgets.explorer import CounterfactualExplorer
from mistic_lab.widgets.heatmap import AttributionHeatmap
from mistic_lab.widgets.lab import Lab
from mistic_lab.widgets.learning import LearningCurveView
from mistic_lab.widgets.performance import PerformanceView
from mistic_lab.widgets.shift import ShiftView
from mistic_lab.widgets.support import SupportVectorView
from mistic_lab.widgets.trace import SelectionTrace

__all__ = [
    "AttributionHeatmap",
    "CounterfactualExplorer",
    "EvidenceView",
    "Lab",
    "LearningCurveView",
    "PerformanceView",
    "SelectionTrace",
    "ShiftView",
    "SupportVectorView",
]
