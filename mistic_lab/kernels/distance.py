"""Kernels that decay with distance: products of one factor per column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, blocks
from mistic_lab.expressions import CENTRE, ROW, Expression, absolute, exp, square, total
from mistic_lab.kernels import integrals, loops
from mistic_lab.kernels.additive import AdditiveKernel, packed
from mistic_lab.kernels.base import Params

# From this many columns, a matrix product is quicker than adding up the gaps.
_PRODUCT_FROM = 10
_MOST_FOR_ONE_MATRIX = 2000


def squared_distances(
    X: FloatArray, Y: FloatArray, out: FloatArray, dots: FloatArray | None = None
) -> FloatArray:
    """Fill ``out``, and return it. ``dots`` is X @ Y.T, if that is at hand."""
    if X.shape[1] < _PRODUCT_FROM and X.shape[1] == Y.shape[1]:
        out.fill(0.0)
        loops.pair_sums(loops.SQUARED_GAP, packed(X), packed(Y.T), out)
        return out
    X, Y = (np.require(rows, np.float64, "W") for rows in (X, Y))
    squares = [np.einsum("ij,ij->i", rows, rows) for rows in (X, Y)]
    loops.distances(X, Y, squares[0], squares[1], X @ Y.T if dots is None else dots, out)
    return out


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

    def factors(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        gaps = np.abs(X[..., None] - Y.T, order="C")  # Shapley values loop over Y innermost.
        if self.term == loops.SQUARED_GAP:
            gaps *= gaps
        self.finish(gaps, params)
        return gaps.swapaxes(1, 2)


class Rbf(DistanceKernel):
    """exp(-gamma * |x - y|^2)."""

    name = "rbf"
    term = loops.SQUARED_GAP

    def expression(self, params: Params) -> Expression:
        return exp(-params["gamma"] * total(square(ROW - CENTRE)))

    def shared_part(self, X: FloatArray, Y: FloatArray) -> FloatArray:
        return squared_distances(X, Y, np.empty((len(X), len(Y))))

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        # Centring keeps the two products below from cancelling on columns far from zero.
        centre = Y[0] if len(Y) else 0.0
        moments = coef[:, None] * (Y - centre)
        values, gradient = np.empty(len(X)), np.empty(X.shape)
        for rows in blocks(len(X), len(Y)):
            matrix = self.values(X[rows], Y, **params)
            values[rows], gradient[rows] = matrix @ coef, matrix @ moments
        gradient -= values[:, None] * (X - centre)
        return values, gradient * (2 * params["gamma"])

    def pair_gradient(
        self, X: FloatArray, Y: FloatArray, weights: FloatArray, params: Params
    ) -> FloatArray:
        pulls = weights * self.values(X, Y, **params)
        return np.asarray(2 * params["gamma"] * (pulls @ Y - pulls.sum(axis=1, keepdims=True) * X))

    def stretch_slopes(self, Y: FloatArray, coef: FloatArray, params: Params) -> FloatArray:
        if len(Y) > _MOST_FOR_ONE_MATRIX:
            return super().stretch_slopes(Y, coef, params)
        rows = np.subtract(Y, Y[:1], out=np.empty(Y.shape, np.float32), casting="same_kind")
        gram, own, gamma = rows @ rows.T, coef[None].astype(np.float32), float(params["gamma"])
        squares, slopes = gram.diagonal().copy(), np.zeros(Y.shape[1])
        loops.linear_rbf(gram, squares, squares, gamma, 0.0)
        np.fill_diagonal(gram, 0)  # It adds nothing, but would drown the rest in rounding.
        loops.add_rbf_slopes(slopes, rows, own, own @ gram, gram, gamma)
        return slopes

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray:
        return integrals.rbf(starts, X, Y, coef, **params)

    def path_cuts(
        self, starts: FloatArray, paths: FloatArray, Y: FloatArray, params: Params
    ) -> FloatArray:
        # Pieces four bump widths long cover the places where the path passes a vector.
        squares = np.maximum((paths * paths).sum(axis=1, keepdims=True), 1e-300)
        count = np.ceil(np.sqrt(params["gamma"] * squares) / 4)
        passes = paths @ Y.T - (paths * starts).sum(axis=1, keepdims=True)
        cells = np.floor(passes / squares * count)
        return np.hstack([np.clip((cells + shift) / count, 0, 1) for shift in (-1, 0, 1, 2)])


class Laplacian(DistanceKernel):
    """exp(-gamma * |x - y|_1)."""

    name = "laplacian"
    term = loops.ABSOLUTE_GAP
    smooth = False

    def expression(self, params: Params) -> Expression:
        return exp(-params["gamma"] * total(absolute(ROW - CENTRE)))

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray:
        return integrals.laplacian(starts, X, Y, coef, **params)

    def path_cuts(
        self, starts: FloatArray, paths: FloatArray, Y: FloatArray, params: Params
    ) -> FloatArray:
        return integrals.kink_times(Y, starts, paths).reshape(len(starts), -1)
