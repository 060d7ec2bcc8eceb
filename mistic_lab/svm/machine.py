"""A fitted support vector machine, as a value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, blocks
from mistic_lab.kernels import Kernel, Params

_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Calibration:
    """The positive class has probability expit(slope * decision + offset)."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, decision: FloatArray) -> FloatArray:
        probability: FloatArray = expit(self.slope * decision + self.offset)
        return probability

    def derivative(self, decision: FloatArray) -> FloatArray:
        return self.slope * self(decision) * (1 - self(decision))


@dataclass(frozen=True, eq=False)
class Machine:
    """f(x) = sum_i coef_i k(support_i, x[columns]) + intercept.

    Attributes
    ----------
    params : mapping
        The kernel's parameters, defaults filled in.
    columns : ndarray of int
        The columns that it reads from the matrices given to its methods.
    support : ndarray of shape (vectors, len(columns))
    rows : ndarray of int
        Each support vector's position in the training table.
    at_bound : ndarray of bool
        Whether each coefficient is large enough to mark a row that the machine misfits.
    sizes : ndarray of int or None
        Where the vectors are centres, how many rows each is the mean of (in effect, if they
        weigh unequally). ``rows`` is then empty.
    """

    kernel: Kernel
    params: Params
    columns: IntArray
    support: FloatArray
    coef: FloatArray
    intercept: float
    rows: IntArray
    at_bound: BoolArray
    calibration: Calibration | None = None
    sizes: IntArray | None = None

    def decision(self, X: FloatArray) -> FloatArray:
        """Return f at each row."""
        return self.kernel_sums(X, self.support, self.coef) + self.intercept

    def kernel_sums(self, X: FloatArray, vectors: FloatArray, coef: FloatArray) -> FloatArray:
        """Return each row's sum of ``coef`` times this kernel, for each column of ``coef``."""
        sums = np.zeros((len(X), *coef.shape[1:]))
        for weight, kernel, own in self.kernel.parts(self.params):
            weighted = weight * coef
            if kernel.linear:
                sums += X[:, self.columns] @ (vectors.T @ weighted)
                continue
            for rows in blocks(len(X), len(vectors), _CELLS_AT_ONCE):
                sums[rows] += kernel.values(X[rows][:, self.columns], vectors, **own) @ weighted
        return sums

    def gradient(self, X: FloatArray) -> FloatArray:
        """Return df/dx at each row, with a column for each of ``columns``."""
        panel = X[:, self.columns]
        return self.kernel.value_and_gradient(panel, self.support, self.coef, **self.params)[1]

    def rescaled(self, slope: float, offset: float) -> Self:
        """Return the machine that outputs ``slope * f + offset``, without a calibration."""
        intercept = slope * self.intercept + offset
        return replace(self, coef=slope * self.coef, intercept=intercept, calibration=None)

    def over(self, points: FloatArray, coef: FloatArray, sizes: int | IntArray) -> Self:
        """Return the machine that rests on ``points``, which are no training rows."""
        no_rows, sizes = np.empty(0, np.intp), np.zeros(len(coef), np.intp) + sizes
        free = np.zeros(len(coef), bool)
        return replace(self, support=points, coef=coef, rows=no_rows, at_bound=free, sizes=sizes)

    def folded(self, num_rows: int) -> Self:
        """Return a linear machine over two points, on either side of the origin."""
        slopes, sides = self.coef @ self.support, np.array([1.0, -1.0])
        # A power of two, so that no output changes by a bit.
        size = 2.0 ** np.frexp(np.linalg.norm(slopes))[1]
        return self.over(np.outer(sides, slopes) / size, sides * size / 2, num_rows)

    def within(self, columns: IntArray) -> Self:
        """Return the same machine for matrices that hold only the sorted ``columns``."""
        order = np.argsort(self.columns)
        own = np.searchsorted(columns, self.columns[order])
        return replace(self, columns=own, support=self.support.take(order, axis=1))
