"""Kernels that decay with distance: products of one factor per column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, blocks
from mistic_lab.kernels import loops
from mistic_lab.kernels.additive import AdditiveKernel
from mistic_lab.kernels.base import Params


class DistanceKernel(AdditiveKernel):
    """exp(-gamma * distance)."""

    parameter_names = ("gamma",)

    def finish(self, shared: AnyArray, params: Params) -> None:
        cutoff = 600.0 if shared.dtype == np.float64 else 40.0
        loops.decay(shared.reshape(-1), params["gamma"], cutoff)

    def grid(self, num_columns: int) -> Sequence[Params]:
        return [{"gamma": factor / num_columns} for factor in (1 / 16, 1 / 4, 1.0)]

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        gaps = X[:, None] - Y
        slopes = 2 * gaps if self.term == loops.SQUARED_GAP else np.sign(gaps)
        gamma: float = self.resolve(params, X.shape[1])["gamma"]
        return -gamma * self.values(X, Y, **params)[..., None] * slopes


class Rbf(DistanceKernel):
    """exp(-gamma * |x - y|^2)."""

    name = "rbf"
    term = loops.SQUARED_GAP

    def weighted_gradient(
        self, X: FloatArray, support: FloatArray, coef: FloatArray, params: Params
    ) -> FloatArray:
        # Centring keeps the two products below from cancelling on columns far from zero.
        centre = support[0] if len(support) else 0.0
        centred = support - centre
        out = np.empty(X.shape)
        for rows in blocks(len(X), len(support)):
            weights = self.values(X[rows], support, **params) * coef
            out[rows] = weights @ centred - weights.sum(axis=1)[:, None] * (X[rows] - centre)
        out *= 2 * params["gamma"]
        return out


class Laplacian(DistanceKernel):
    """exp(-gamma * |x - y|_1)."""

    name = "laplacian"
    term = loops.ABSOLUTE_GAP
