"""Counterfactuals, as they are drawn."""
