"""The default kernel: the sum of the linear and the rbf kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.kernels import loops
from mistic_lab.kernels.additive import resolved_parameters
from mistic_lab.kernels.base import Filler, Kernel, Params, Summand
from mistic_lab.kernels.distance import Rbf, squared_distances
from mistic_lab.kernels.dot import Linear

# Distances from dot products cancel, unless gamma times a row's squared length is under this.
_NEAR_ZERO = 200
_LINEAR, _RBF = Linear(), Rbf()


class LinearRbf(Kernel):
    """weight * x . y + exp(-gamma * |x - y|^2): a trend that goes on beyond the data, and bumps."""

    name = "linear+rbf"

    def resolve(self, params: Params, num_columns: int) -> dict[str, Any]:
        return resolved_parameters(self.name, ("gamma", "weight"), params, num_columns)

    def parts(self, params: Params) -> list[Summand]:
        bumps: Summand = (1.0, _RBF, {"gamma": params["gamma"]})
        return [(params["weight"], _LINEAR, {}), bumps] if params["weight"] else [bumps]

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        parts = self.parts(self.resolve(params, X.shape[1]))
        return _added([weight * kernel.gradient(X, Y, **own) for weight, kernel, own in parts])

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        both = [k.value_and_gradient(X, Y, w * coef, **own) for w, k, own in self.parts(params)]
        values, gradients = zip(*both, strict=True)
        return _added(values), _added(gradients)

    def pair_gradient(
        self, X: FloatArray, Y: FloatArray, weights: FloatArray, params: Params
    ) -> FloatArray:
        return _added([w * k.pair_gradient(X, Y, weights, own) for w, k, own in self.parts(params)])

    def stretch_slopes(self, Y: FloatArray, coef: FloatArray, params: Params) -> FloatArray:
        return _added([w * k.stretch_slopes(Y, coef, own) for w, k, own in self.parts(params)])

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray | None:
        each = [k.path_integrals(starts, X, Y, w * coef, **own) for w, k, own in self.parts(params)]
        known = [shares for shares in each if shares is not None]
        return _added(known) if len(known) == len(each) else None

    def path_cuts(
        self, starts: FloatArray, paths: FloatArray, Y: FloatArray, params: Params
    ) -> FloatArray:
        return np.hstack([k.path_cuts(starts, paths, Y, own) for _, k, own in self.parts(params)])

    def from_shared(self, shared: AnyArray, params: Params) -> AnyArray:
        values = _RBF.from_shared(shared[1], params)
        if params["weight"]:
            values += params["weight"] * shared[0]
        return values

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
        return _added(
            [
                kernel.toggle_effects(support, weight * coef, X, own, active, groups, adding)
                for weight, kernel, own in self.parts(params)
            ]
        )

    def grid(self, num_columns: int) -> Sequence[Params]:
        return [
            {"gamma": 0.5 / num_columns**0.5, "weight": 0.1},
            {"gamma": 1 / num_columns, "weight": 0.0},
        ]

    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        own = self.resolve(params, X.shape[1])
        left, right = (np.einsum("ij,ij->i", rows, rows, dtype=np.float64) for rows in (X, Y))
        if not max(left.max(initial=0), right.max(initial=0)) * own["gamma"] < _NEAR_ZERO:
            return self.from_shared(self.shared_part(X, Y), own)
        dots = np.matmul(X, Y.T, dtype=np.float64, order="C")
        loops.precise_linear_rbf(dots, left, right, float(own["gamma"]), float(own["weight"]))
        return np.asarray(dots)

    def shared_part(self, X: FloatArray, Y: FloatArray) -> FloatArray:
        shared = np.empty((2, len(X), len(Y)))
        squared_distances(X, Y, shared[1], np.matmul(X, Y.T, out=shared[0]))
        return shared

    def quick_gram(self, X: FloatArray, settings: Sequence[Params]) -> Filler | None:
        squares = np.einsum("ij,ij->i", X, X)
        if not squares.max() * max(1e-6, *(each["gamma"] for each in settings)) < _NEAR_ZERO:
            return None
        left, lengths = X.astype(np.float32), squares.astype(np.float32)
        # Given the same array twice, BLAS computes one triangle. That pays only on many columns.
        right = left.T if X.shape[1] > 20 else left.T.copy()

        def fill(position: int, rows: slice, gram: AnyArray) -> None:
            dots, params = np.matmul(left[rows], right, out=gram[rows]), settings[position]
            loops.linear_rbf(dots, lengths[rows], lengths, params["gamma"], params["weight"])

        return fill


def _added(arrays: Sequence[FloatArray]) -> FloatArray:
    """Add arrays into the first, which saves a large temporary."""
    total, *others = arrays
    for other in others:
        total += other
    return total
