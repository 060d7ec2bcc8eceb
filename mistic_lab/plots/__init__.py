"""Matplotlib figures. Each takes a result first, and returns the axes that it drew on."""

from mistic_lab.plots.assessment import (
    calibration_plot,
    decision_curve_plot,
    permutation_plot,
    precision_recall_plot,
    residual_plot,
    roc_plot,
    stability_plot,
)
from mistic_lab.plots.attribution_map import heatmap
from mistic_lab.plots.attribution_points import interaction_plot, summary_plot
from mistic_lab.plots.attribution_steps import waterfall
from mistic_lab.plots.kaplan_meier import kaplan_meier_plot
from mistic_lab.plots.learning import learning_curve_plot
from mistic_lab.plots.moves import counterfactual_sample_plot, counterfactual_summary_plot
from mistic_lab.plots.selection import selection_curve

__all__ = [
    "calibration_plot",
    "counterfactual_sample_plot",
    "counterfactual_summary_plot",
    "decision_curve_plot",
    "heatmap",
    "interaction_plot",
    "kaplan_meier_plot",
    "learning_curve_plot",
    "permutation_plot",
    "precision_recall_plot",
    "residual_plot",
    "roc_plot",
    "selection_curve",
    "stability_plot",
    "summary_plot",
    "waterfall",
]
