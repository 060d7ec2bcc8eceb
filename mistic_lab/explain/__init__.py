"""Attributions and counterfactuals."""

from mistic_lab.explain.attribution.attributing import explain, mean_abs_attribution
from mistic_lab.explain.attribution.explainers import Explainer
from mistic_lab.explain.attribution.result import IntegratedGradientsResult
from mistic_lab.explain.counterfactual.recourse import counterfactuals
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult
from mistic_lab.explain.outputs import Output

__all__ = [
    "BoundaryCounterfactualResult",
    "Explainer",
    "IntegratedGradientsResult",
    "Output",
    "counterfactuals",
    "explain",
    "mean_abs_attribution",
]
