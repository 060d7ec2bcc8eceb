"""An output as a search sees it: its landmarks, its sizes, and the gap to a level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, stride
from mistic_lab.explain.counterfactual.problems import Problems, unit
from mistic_lab.explain.outputs import Output

# A boundary is folded if, at over a quarter of some support vectors, the gradient turns by more
# than 60 degrees within a step of half a column's spread.
_FOLD_PLACES, _FOLD_STEP, _FOLD_COSINE, _FOLDED_SHARE = 32, 0.5, 0.5, 0.25
# Rounding error, as a share of the size of the output or of the data.
ROUNDING = 1e-12
# So many tolerances are more than any later arithmetic loses.
_MARGIN = 1e3


@dataclass(frozen=True, eq=False)
class Surface:
    """One output over the encoded columns."""

    output: Output

    @cached_property
    def anchors(self) -> FloatArray:
        """The support vectors: the places where the output is known to do something."""
        return self.output.joint.vectors

    @cached_property
    def anchor_outputs(self) -> FloatArray:
        return self.output(self.anchors)

    @cached_property
    def scale(self) -> float:
        """The size of the output, against which tolerances are set."""
        intercept = max(abs(machine.intercept) for machine in self.output.machines)
        return float(np.abs(self.anchor_outputs).max(initial=intercept)) or 1.0

    @property
    def tolerance(self) -> float:
        """By how much a point that has arrived may miss its level."""
        return ROUNDING * self.scale

    @property
    def margin(self) -> float:
        """A gap that the arithmetic after a search cannot close."""
        return _MARGIN * self.tolerance

    @cached_property
    def spread(self) -> float:
        """How much the output varies over the data."""
        return float(np.ptp(self.anchor_outputs)) if len(self.anchors) else 0.0

    @cached_property
    def reach(self) -> float:
        """The size of the data."""
        return float(np.sqrt(self.anchors.var(axis=0).sum())) or 1.0

    @cached_property
    def folded(self) -> bool:
        """Whether the output has kinks, or turns within a short way, so that searches get lost."""
        if not all(machine.kernel.smooth for machine in self.output.machines):
            return True
        if not len(places := self.anchors[stride(len(self.anchors), _FOLD_PLACES)]):
            return False
        with np.errstate(all="ignore"):
            here = unit(self.output.with_gradient(places)[1])[0]
            step = _FOLD_STEP * self.reach / np.sqrt(places.shape[1]) * here
            there = unit(self.output.with_gradient(places + step)[1])[0]
        return bool(np.mean((here * there).sum(axis=1) < _FOLD_COSINE) > _FOLDED_SHARE)

    def box(self, origin: FloatArray, side: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return how low and high each row's columns may go, before any user's constraint."""
        return origin - np.inf, origin + np.inf

    def placed(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        """Return the encoded rows that a search's points stand for."""
        return points

    def gaps(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        """Return by how much points exceed the levels of ``problems[rows]``."""
        return np.asarray(problems.side[rows] * (self.output(points) - problems.level[rows]))

    def slopes(
        self, points: FloatArray, problems: Problems, rows: Any = ...
    ) -> tuple[FloatArray, FloatArray]:
        """Return `gaps` and their gradients."""
        values, gradient = self.output.with_gradient(points)
        gradient *= problems.side[rows][:, None]
        return problems.side[rows] * (values - problems.level[rows]), gradient
