"""Matplotlib figures. Each takes a result first, and returns the axes that it drew on."""

from mistic_lab.plots.attribution_map import heatmap
from mistic_lab.plots.attribution_points import interaction_plot, summary_plot
from mistic_lab.plots.attribution_steps import waterfall
from mistic_lab.plots.moves import counterfactual_sample_plot, counterfactual_summary_plot

__all__ = [
    "counterfactual_sample_plot",
    "counterfactual_summary_plot",
    "heatmap",
    "interaction_plot",
    "summary_plot",
    "waterfall",
]
