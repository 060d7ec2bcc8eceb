"""Interpretable SVMs for Jupyter."""
