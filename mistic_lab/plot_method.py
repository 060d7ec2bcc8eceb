"""A result's plot methods, which load Matplotlib only when they are called."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class PlotMethod:
    """A function of `mistic_lab.plots` as a result's method."""

    name: str

    def __get__(self, result: object, owner: type) -> Callable[..., "Axes"]:
        from mistic_lab import plots

        method: Callable[..., Axes] = getattr(plots, self.name).__get__(result, owner)
        return method
