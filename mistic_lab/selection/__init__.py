"""Rankers, searches and the choice of a panel's size."""

from mistic_lab.selection import greedy, ridge

__all__ = ["greedy", "ridge"]  # importing them registers the built-in searches and rankers
