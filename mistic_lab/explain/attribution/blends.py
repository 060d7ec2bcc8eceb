"""Each row's nearest point on the boundary, where a category may only blend into another."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.explain.counterfactual.aims import across
from mistic_lab.explain.counterfactual.boundary import Boundary
from mistic_lab.explain.counterfactual.crossings import Crossings, find_crossings
from mistic_lab.explain.counterfactual.problems import Problems
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.space import FeatureSpace


def boundary_points(predictor: Predictor, encoded: FloatArray, toward: IntArray) -> Crossings:
    """Find the references of encoded rows, under a `narrowed` predictor.

    Left free, a search would make the worst category worse still, and that category would then
    seem to protect its row.
    """
    space, aim = predictor.space, across(predictor, predictor.decision(encoded), toward)
    if any(isinstance(item, Categorical) or item.two_valued for item in space.features):
        return find_crossings(predictor, encoded, aim, None, partial(_Blending, space=space))
    return find_crossings(predictor, encoded, aim)


@dataclass(frozen=True, eq=False)
class _Blending(Boundary):
    """Frees two columns of each category, and reads them as if they kept their sum."""

    space: FeatureSpace

    def box(self, origin: FloatArray, side: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Let each row's category give way to the one that alone takes it furthest across."""
        low, high = super().box(origin, side)
        for feature, span in zip(self.space.features, self.space.spans, strict=True):
            own = origin[:, span]
            if isinstance(feature, Categorical):
                trial, gains = origin.copy(), np.empty(own.shape)
                for code, corner in enumerate(feature.weight * np.eye(feature.width)):
                    trial[:, span] = corner
                    gains[:, code] = side * self.output(trial)
                best = np.where(own > 0, -np.inf, gains).argmax(axis=1)
                low[:, span] = 0
                high[:, span] = np.maximum(own, feature.weight * np.eye(feature.width)[best])
            elif feature.two_valued:
                no, yes = feature.to_kernel([feature.low, feature.high])
                low[:, span], high[:, span] = np.minimum(own, no), np.maximum(own, yes)
        return low, high

    def placed(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        origin: FloatArray = problems.origin[rows]
        return origin + self._balanced(points - origin, problems, rows)

    def gaps(self, points: FloatArray, problems: Problems, rows: Any = ...) -> FloatArray:
        return super().gaps(self.placed(points, problems, rows), problems, rows)

    def slopes(
        self, points: FloatArray, problems: Problems, rows: Any = ...
    ) -> tuple[FloatArray, FloatArray]:
        gaps, gradient = super().slopes(self.placed(points, problems, rows), problems, rows)
        return gaps, self._balanced(gradient, problems, rows)

    def _balanced(self, moves: FloatArray, problems: Problems, rows: Any) -> FloatArray:
        """Project moves so that one of a pair of free columns gains what the other loses."""
        space, free = self.space, problems.low[rows] < problems.high[rows]
        paired = space.sum_by_feature(1.0 * free) == 2
        excess = paired * space.sum_by_feature(free * moves)
        return np.where(free, moves - excess[:, space.owner] / 2, 0.0)
