"""Attributions, counterfactuals and the evidence behind a model."""
