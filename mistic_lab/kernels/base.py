"""What a kernel must supply, and everything that follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, blocks
from mistic_lab.expressions import Expression

Params = Mapping[str, Any]
# Fills some rows of the Gram matrix of the setting at a position.
Filler = Callable[[int, slice, AnyArray], None]
Summand = tuple[float, "Kernel", Params]


class KernelPlugin(Protocol):
    """A kernel of your own. It must work on any number of columns.

    It may also have any of `Kernel`'s ``grid``, ``value_and_gradient``, ``path_integrals`` and
    ``factors``.
    """

    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        """Return k(x, y) for every pair of rows, with shape (len(X), len(Y))."""

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        """Return dk(x, y)/dx for every pair, with shape (len(X), len(Y), columns)."""


class Kernel(ABC):
    """The engine's view of a kernel. Subclasses replace the general methods by faster ones.

    Methods that take ``coef`` concern f(x) = sum_i coef_i k(x, Y_i). ``linear`` says that the
    kernel is x . y, and ``smooth`` that its gradient has no jumps.
    """

    name: str
    linear = False
    smooth = True

    @abstractmethod
    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        """See `KernelPlugin.values`."""

    @abstractmethod
    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        """See `KernelPlugin.gradient`."""

    def resolve(self, params: Params, num_columns: int) -> dict[str, Any]:
        """Check parameters and fill in defaults, which then stay frozen."""
        return dict(params)

    def grid(self, num_columns: int) -> Sequence[Params]:
        """List the parameters worth trying on this many standardised columns."""
        return [{}]

    def magnitude(self, num_columns: int) -> float:
        """Return a typical k(x, x) on this many standardised columns. A default C divides by it."""
        return 1.0

    def parts(self, params: Params) -> list[Summand]:
        """Return the kernels that add up to this one, each with its weight and parameters."""
        return [(1.0, self, params)]

    def expression(self, params: Params) -> Expression:
        """Return k(`ROW`, `CENTRE`) for other languages. A sum leaves that to its `parts`."""
        raise ValueError(
            f"The kernel {self.name!r} exists only as Python code, so the model cannot be written "
            "in another language. Fit with a built-in kernel, or hand over the file from save."
        )

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        """Return f at each row, and its gradient, shaped like ``X``."""
        values, gradient = np.empty(len(X)), np.empty(X.shape)
        for rows in blocks(len(X), Y.size):
            values[rows] = self.values(X[rows], Y, **params) @ coef
            gradient[rows] = coef @ self.gradient(X[rows], Y, **params)
        return values, gradient

    def pair_gradient(
        self, X: FloatArray, Y: FloatArray, weights: FloatArray, params: Params
    ) -> FloatArray:
        """Return the gradient of sum_j weights_ij k(X_i, Y_j) at each row of ``X``."""
        gradient = np.empty(X.shape)
        for rows in blocks(len(X), Y.size):
            gradient[rows] = (weights[rows, None] @ self.gradient(X[rows], Y, **params))[:, 0]
        return gradient

    def stretch_slopes(self, Y: FloatArray, coef: FloatArray, params: Params) -> FloatArray:
        """Return the slope of sum_ij coef_i coef_j k(Y_i, Y_j) / 2 as each column is stretched.

        It is good enough to rank by, and may have single precision.
        """
        return coef @ (Y * self.value_and_gradient(Y, Y, coef, **params)[1])

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray | None:
        """Return f's exact integrated gradients from each start to its row of ``X``, if known."""
        return None

    def path_cuts(
        self, starts: FloatArray, paths: FloatArray, Y: FloatArray, params: Params
    ) -> FloatArray:
        """Return times from 0 to 1, a row for each path, that quadrature must not step over."""
        return np.empty((len(starts), 0))

    def factors(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray | None:
        """Return each column's factor of a product kernel, shaped like `gradient`; or None."""
        return None

    def quick_gram(self, X: FloatArray, settings: Sequence[Params]) -> Filler | None:
        """Return what fills the float32 Gram matrices of ``settings``, if there is a shortcut."""
        return None

    def shared_part(self, X: FloatArray, Y: FloatArray) -> FloatArray | None:
        """Return what all parameter values share, if anything: a matrix of distances, or two."""
        return None

    def from_shared(self, shared: AnyArray, params: Params) -> AnyArray:
        """Return the kernel's values from `shared_part`, which stays as it is."""
        raise NotImplementedError(f"The {self.name} kernel has no shared part.")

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
        """Return sum_i coef_i (K - K')(s_i, x), where K' drops (or adds) each group in turn.

        K uses the ``active`` columns of ``support`` and ``X``. ``coef`` has a row per machine,
        and the result has shape (groups, machines, rows).
        """

        def outputs(columns: IntArray) -> FloatArray:
            # With no column left, the kernel sees rows that are all alike.
            left = support[:, columns] if len(columns) else np.zeros((len(support), 1))
            right = X[:, columns] if len(columns) else np.zeros((len(X), 1))
            parts = blocks(len(X), len(support))
            return np.hstack([coef @ self.values(left, right[rows], **params) for rows in parts])

        toggle = np.union1d if adding else np.setdiff1d
        current = outputs(active)
        return np.stack([current - outputs(toggle(active, group)) for group in groups])


class PluginKernel(Kernel):
    """Gives a `KernelPlugin` the general methods."""

    def __init__(self, name: str, plugin: KernelPlugin) -> None:
        self.name = name
        self.plugin = plugin

    def values(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        return self._checked("values", self.plugin.values(X, Y, **params), (len(X), len(Y)))

    def gradient(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray:
        return self._checked("gradient", self.plugin.gradient(X, Y, **params), (len(X), *Y.shape))

    def grid(self, num_columns: int) -> Sequence[Params]:
        return list(getattr(self.plugin, "grid", super().grid)(num_columns))

    def value_and_gradient(
        self, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> tuple[FloatArray, FloatArray]:
        method = getattr(self.plugin, "value_and_gradient", super().value_and_gradient)
        checked = partial(self._checked, "value_and_gradient")
        values, gradient = method(X, Y, coef, **params)
        return checked(values, (len(X),)), checked(gradient, X.shape)

    def path_integrals(
        self, starts: FloatArray, X: FloatArray, Y: FloatArray, coef: FloatArray, /, **params: Any
    ) -> FloatArray | None:
        return self._optional("path_integrals", X.shape, starts, X, Y, coef, **params)

    def factors(self, X: FloatArray, Y: FloatArray, /, **params: Any) -> FloatArray | None:
        return self._optional("factors", (len(X), *Y.shape), X, Y, **params)

    def _optional(
        self, method: str, shape: tuple[int, ...], /, *arrays: FloatArray, **params: Any
    ) -> FloatArray | None:
        result = getattr(self.plugin, method, getattr(super(), method))(*arrays, **params)
        return None if result is None else self._checked(method, result, shape)

    def _checked(self, method: str, result: FloatArray, shape: tuple[int, ...]) -> FloatArray:
        result = np.asarray(result, dtype=np.float64)
        if result.shape != shape:
            raise ValueError(
                f"{method}() of the kernel {self.name!r} returned shape {result.shape}; "
                f"expected {shape}."
            )
        return result
