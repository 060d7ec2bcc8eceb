"""Kernels that are a function of one sum over columns, so a group leaves by subtraction."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, blocks
from mistic_lab.kernels import loops
from mistic_lab.kernels.base import Kernel, Params

_ROWS_AT_ONCE = 512


def packed(array: AnyArray) -> FloatArray:
    """Give the loops the one array type that they are compiled for."""
    return np.require(array, np.float64, ("C", "W"))


class AdditiveKernel(Kernel):
    """k(x, y) = finish(sum over columns of a term)."""

    term: ClassVar[int]
    parameter_names: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def finish(self, shared: AnyArray, params: Params) -> None:
        """Turn a contiguous block of sums into kernel values, in place."""

    def from_shared(self, shared: AnyArray, params: Params) -> AnyArray:
        self.finish(values := shared.copy(), params)
        return values

    def resolve(self, params: Params, num_columns: int) -> dict[str, Any]:
        return resolved_parameters(self.name, self.parameter_names, params, num_columns)

    def shared_part(self, X: FloatArray, Y: FloatArray) -> FloatArray:
        if X.shape[1] != Y.shape[1]:
            raise ValueError(f"Rows of {X.shape[1]} and {Y.shape[1]} columns cannot be compared.")
        sums = np.zeros((len(X), len(Y)))
        loops.pair_sums(self.term, packed(X), packed(Y.T), sums)
        return sums

    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        sums = self.shared_part(X, Y)
        self.finish(sums, self.resolve(params, X.shape[1]))
        return sums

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
        columns = np.concatenate(groups)
        starts = np.cumsum([0, *map(len, groups)])
        sign = 1.0 if adding else -1.0
        effects = np.zeros((len(groups), len(coef), len(X)))
        for rows in blocks(len(X), 1, _ROWS_AT_ONCE):
            right_t = packed(X[rows].T)
            for vectors in blocks(len(support), right_t.shape[1]):
                left, weights = packed(support[vectors]), coef[:, vectors]
                sums = self.shared_part(left[:, active], right_t[active].T)
                for some in blocks(len(groups), sums.size):
                    bounds = starts[some.start : some.stop + 1]
                    toggled = np.empty((len(bounds) - 1, *sums.shape))
                    loops.toggled_sums(
                        self.term, sign, sums, left, right_t, columns, bounds, toggled
                    )
                    self.finish(toggled, params)
                    effects[some, :, rows] -= weights @ toggled
                self.finish(sums, params)
                effects[:, :, rows] += weights @ sums
        return effects


def resolved_parameters(
    kernel: str, names: Sequence[str], params: Params, num_columns: int
) -> dict[str, Any]:
    """Check a built-in kernel's parameters, and fill in the defaults."""
    defaults = {"gamma": 1 / max(1, num_columns), "degree": 3, "coef0": 1.0, "weight": 0.1}
    resolved = {name: defaults[name] for name in names}
    for name, value in params.items():
        if name not in resolved:
            raise ValueError(
                f"The {kernel} kernel has no parameter {name!r}; it takes {list(names) or 'none'}."
            )
        if value is not None:
            resolved[name] = _checked_parameter(name, value)
    return resolved


def _checked_parameter(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"The kernel parameter {name} must be a finite number, not {value!r}.")
    number = float(value)
    if name == "gamma" and number <= 0:
        raise ValueError(f"gamma must be positive, not {value!r}.")
    if name == "weight" and number < 0:
        raise ValueError(f"weight must not be negative, not {value!r}.")
    if name == "degree":
        if number < 1 or not number.is_integer():
            raise ValueError(f"degree must be a whole number from 1, not {value!r}.")
        return int(number)
    return number
