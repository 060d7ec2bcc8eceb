"""The cosine kernel: the linear kernel of rows scaled to unit length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.expressions import CENTRE, ROW, Expression, at_least, sqrt, square, total
from mistic_lab.kernels.additive import resolved_parameters
from mistic_lab.kernels.base import Kernel, Params
from mistic_lab.kernels.dot import Linear

# Divides a row of zeros, which then resembles nothing.
_TINY = 1e-300


def _inverse_lengths(squares: FloatArray) -> FloatArray:
    """Return 1/sqrt(squares), and 0 for a row of zeros, which resembles nothing."""
    return np.divide(1, np.sqrt(np.abs(squares)), out=np.zeros_like(squares), where=squares > 0)


def _unit_rows(X: FloatArray) -> tuple[FloatArray, FloatArray]:
    inverse = _inverse_lengths(np.einsum("ij,ij->i", X, X))[:, None]
    return X * inverse, inverse


class Cosine(Kernel):
    """x . y / (|x| |y|)."""

    name = "cosine"

    def resolve(self, params: Params, num_columns: int) -> dict[str, Any]:
        return resolved_parameters(self.name, (), params, num_columns)

    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        self.resolve(params, X.shape[1])
        return Linear().values(_unit_rows(X)[0], _unit_rows(Y)[0])

    def expression(self, params: Params) -> Expression:
        lengths = sqrt(total(square(ROW)) * total(square(CENTRE)))
        return total(ROW * CENTRE) / at_least(lengths, _TINY)

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        (left, inverse), (right, _) = _unit_rows(X), _unit_rows(Y)
        return (right - (left @ right.T)[..., None] * left[:, None]) * inverse[:, None]

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        rows, inverse = _unit_rows(X)
        direction = coef @ _unit_rows(Y)[0]
        values = rows @ direction
        return values, (direction - values[:, None] * rows) * inverse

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
        if len(active) < 64:
            # Subtracting lengths loses precision when few columns remain.
            return super().toggle_effects(support, coef, X, params, active, groups, adding)
        sign = 1.0 if adding else -1.0

        def sums(columns: IntArray) -> tuple[FloatArray, ...]:
            left, right = support[:, columns], X[:, columns]
            return left @ right.T, (left * left).sum(axis=1), (right * right).sum(axis=1)

        def outputs(dots: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
            return (coef * _inverse_lengths(left)) @ dots * _inverse_lengths(right)

        whole = sums(active)
        toggled = (
            outputs(*(total + sign * part for total, part in zip(whole, sums(group), strict=True)))
            for group in groups
        )
        return outputs(*whole) - np.stack(list(toggled))
