"""Kernels that are a function of the dot product."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import roots_sh_legendre

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, blocks
from mistic_lab.expressions import CENTRE, ROW, Expression, power, tanh, total
from mistic_lab.kernels import loops
from mistic_lab.kernels.additive import AdditiveKernel, packed
from mistic_lab.kernels.base import Params


class DotKernel(AdditiveKernel):
    """k(x, y) = finish(x . y)."""

    term = loops.PRODUCT

    @abstractmethod
    def slope(self, dots: FloatArray, params: Params) -> FloatArray:
        """Return the kernel's derivative with respect to the dot product."""

    def shared_part(self, X: FloatArray, Y: FloatArray) -> FloatArray:
        return packed(X @ Y.T)

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        return self.slope(X @ Y.T, self.resolve(params, X.shape[1]))[..., None] * Y

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        moments = coef[:, None] * Y
        values, gradient = np.empty(len(X)), np.empty(X.shape)
        for rows in blocks(len(X), len(Y)):
            dots = X[rows] @ Y.T
            gradient[rows] = self.slope(dots, params) @ moments
            self.finish(dots, params)
            values[rows] = dots @ coef
        return values, gradient

    def pair_gradient(
        self, X: FloatArray, Y: FloatArray, weights: FloatArray, params: Params
    ) -> FloatArray:
        return (weights * self.slope(X @ Y.T, params)) @ Y


class Linear(DotKernel):
    """x . y."""

    name = "linear"
    linear = True

    def finish(self, shared: AnyArray, params: Params) -> None:
        """The dot product is already the kernel."""

    def from_shared(self, shared: AnyArray, params: Params) -> AnyArray:
        return shared

    def slope(self, dots: FloatArray, params: Params) -> FloatArray:
        return np.ones_like(dots)

    def magnitude(self, num_columns: int) -> float:
        return num_columns

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        return X @ (weights := coef @ Y), np.tile(weights, (len(X), 1))

    def pair_gradient(
        self, X: FloatArray, Y: FloatArray, weights: FloatArray, params: Params
    ) -> FloatArray:
        return weights @ Y

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray:
        return (X - starts) * (coef @ Y)

    def toggle_effects(
        self,
        support: FloatArray,
        coef: FloatArray,
        X: FloatArray,
        params: Params,
        active: IntArray,
        groups: Sequence[IntArray],
        adding: bool,
    ) -> FloatArray:
        # A column's effect is its primal weight times its value: no kernel matrix is needed.
        columns = np.concatenate(groups)
        weights = (coef @ support[:, columns]).T * (-1.0 if adding else 1.0)
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        return np.add.reduceat(weights[:, :, None] * X.T[columns, None], starts)


class Polynomial(DotKernel):
    """(gamma * x . y + coef0) ** degree."""

    name = "polynomial"
    parameter_names = ("gamma", "degree", "coef0")

    def expression(self, params: Params) -> Expression:
        return power(params["gamma"] * total(ROW * CENTRE) + params["coef0"], params["degree"])

    def finish(self, shared: AnyArray, params: Params) -> None:
        base = params["gamma"] * shared + params["coef0"]
        shared[...] = _whole_power(base, params["degree"])

    def slope(self, dots: FloatArray, params: Params) -> FloatArray:
        base = params["gamma"] * dots + params["coef0"]
        factor: float = params["gamma"] * params["degree"]
        return factor * _whole_power(base, params["degree"] - 1)

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray:
        paths, (nodes, weights) = X - starts, roots_sh_legendre((params["degree"] + 1) // 2)
        slopes = [self.value_and_gradient(starts + t * paths, Y, coef, **params)[1] for t in nodes]
        return np.asarray(paths * np.tensordot(weights, slopes, 1))

    def grid(self, num_columns: int) -> Sequence[Params]:
        return [{"gamma": factor / num_columns} for factor in (1 / 16, 1 / 4)]


class Sigmoid(DotKernel):
    """tanh(gamma * x . y + coef0)."""

    name = "sigmoid"
    parameter_names = ("gamma", "coef0")

    def expression(self, params: Params) -> Expression:
        return tanh(params["gamma"] * total(ROW * CENTRE) + params["coef0"])

    def finish(self, shared: AnyArray, params: Params) -> None:
        np.tanh(params["gamma"] * shared + params["coef0"], out=shared)

    def slope(self, dots: FloatArray, params: Params) -> FloatArray:
        values: FloatArray = np.tanh(params["gamma"] * dots + params["coef0"])
        gamma: float = params["gamma"]
        return gamma * (1 - values * values)

    def grid(self, num_columns: int) -> Sequence[Params]:
        return [{"gamma": factor / num_columns, "coef0": 0.0} for factor in (1 / 16, 1 / 4)]


def _whole_power(base: FloatArray, degree: int) -> FloatArray:
    # NumPy's power calls pow() for each cell, many times slower than multiplying.
    result = np.ones_like(base)
    for _ in range(degree):
        result *= base
    return result
