"""Honest scores: outer folds, metrics, intervals and stability."""
