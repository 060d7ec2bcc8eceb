"""Tall tables: the search runs on a sample, and the reduced-set solver does the rest."""
