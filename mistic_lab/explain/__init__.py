"""Attributions, counterfactuals and the evidence behind a model."""

from mistic_lab.explain.attribution_result import IntegratedGradientsResult
from mistic_lab.explain.counterfactual_result import BoundaryCounterfactualResult

__all__ = ["BoundaryCounterfactualResult", "IntegratedGradientsResult"]
