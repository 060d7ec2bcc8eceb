"""Rankers, greedy and annealed searches, and the knee."""

from mistic_lab.selection import greedy

__all__ = ["greedy"]  # importing it registers the built-in searches, rankers and scorers
