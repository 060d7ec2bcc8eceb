"""Attributions, counterfactuals and the evidence behind a model."""

from mistic_lab.explain.attribution_result import IntegratedGradientsResult
from mistic_lab.explain.attributions import explain, mean_abs_attribution
from mistic_lab.explain.counterfactual_result import BoundaryCounterfactualResult
from mistic_lab.explain.explainers import Explainer
from mistic_lab.explain.outputs import Output
from mistic_lab.explain.recourse import counterfactuals
from mistic_lab.explain.support import support_table

__all__ = [
    "BoundaryCounterfactualResult",
    "Explainer",
    "IntegratedGradientsResult",
    "Output",
    "counterfactuals",
    "explain",
    "mean_abs_attribution",
    "support_table",
]
