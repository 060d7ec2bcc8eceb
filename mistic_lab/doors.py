"""Moved to `interface` and `presenting`."""

from mistic_lab.interface import MisticModel as Door
from mistic_lab.presenting import fitted_from, recipe_of

__all__ = ["Door", "fitted_from", "recipe_of"]
