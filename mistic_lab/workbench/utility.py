"""The MISTIC API's small helpers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.kernels import KernelPlugin, get_kernel
from mistic_lab.svm.comparing import mean_of_known
from mistic_lab.workbench.inputs import as_matrix


class dotdict(Bunch):  # type: ignore[misc]
    """A dictionary whose keys are also attributes.

    Examples
    --------
    >>> dotdict(auc=0.9).auc
    0.9
    """

    def __init__(self, *items: Any, **named: Any) -> None:
        self.update(*items, **named)

    def __delattr__(self, name: str) -> None:
        del self[name]


@dataclass
class paramSet:
    """One candidate of a parameter grid.

    Parameters
    ----------
    model : mapping
        For the SVM, such as ``{"C": 4}``.
    kernel : mapping
        For the kernel, such as ``{"gamma": 0.1}``.
    """

    model: Mapping[str, Any]
    kernel: Mapping[str, Any]


class kernelWrapper:
    """A kernel, evaluated on chosen columns.

    Parameters
    ----------
    type : str or KernelPlugin
        ``"rbf"``, ``"linear"``, ``"polynomial"`` (or ``"poly"``), ``"sigmoid"``, ``"laplacian"``,
        ``"cosine"``, ``"linear+rbf"``, or a plugin. Defaults are gamma 1/columns, degree 3,
        coef0 1 and weight 0.1.

    Examples
    --------
    >>> kernelWrapper("linear").compute([[1, 2], [3, 4]], [1]).tolist()
    [[4.0, 8.0], [8.0, 16.0]]
    """

    def __init__(self, type: str | KernelPlugin = "rbf") -> None:
        get_kernel(type)
        self.type = type

    def __repr__(self) -> str:
        return f"kernelWrapper({self.type!r})"

    def compute(
        self,
        X: ArrayLike,
        feature_index: ArrayLike,
        parameters: Mapping[str, Any] | None = None,
        Y: ArrayLike | None = None,
    ) -> FloatArray:
        """Return the kernel between the rows of ``X`` and of ``Y`` (by default, ``X`` again)."""
        left, right, _ = _operands(X, Y, feature_index)
        return get_kernel(self.type).values(left, right, **(parameters or {}))

    def compute_gradient(
        self,
        X: ArrayLike,
        feature_index: ArrayLike,
        wrt: int,
        parameters: Mapping[str, Any] | None,
        Y: ArrayLike | None = None,
    ) -> FloatArray:
        """Return how each entry of `compute` changes with column ``wrt`` of its ``Y`` row."""
        left, right, columns = _operands(X, Y, feature_index)
        kernel, result = get_kernel(self.type), np.empty((len(left), len(right)))
        for rows in blocks(len(right), left.size):
            gradient = kernel.gradient(right[rows], left, **(parameters or {}))
            result[:, rows] = gradient[..., columns == wrt].sum(axis=-1).T
        return result


def _operands(
    X: ArrayLike, Y: ArrayLike | None, feature_index: ArrayLike
) -> tuple[FloatArray, FloatArray, IntArray]:
    left = as_matrix(X)
    right = left if Y is None or not np.size(Y) else as_matrix(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"X has {left.shape[1]} columns, but Y has {right.shape[1]}.")
    try:
        columns = np.arange(left.shape[1])[np.atleast_1d(feature_index)]
    except IndexError as error:
        raise ValueError(f"feature_index must list columns of X: {error}.") from error
    return left[:, columns], right[:, columns], columns


def perDiff(dat: ArrayLike) -> FloatArray:
    """Return, for each pair of columns, the mean of |u - v| / max(|u|, |v|).

    Rows where that is undefined are left out. Pairs come in the order of SciPy's ``pdist``.

    Examples
    --------
    >>> perDiff([[1, 2], [0, 0], [4, 4]]).tolist()
    [0.25]
    """
    table = np.asarray(dat, dtype=np.float64)
    if table.ndim != 2:
        raise ValueError(f"dat must be 2-D; its shape is {table.shape}.")
    means = [np.empty(0)]
    for first in range(table.shape[1] - 1):
        column, later = table[:, first, None], table[:, first + 1 :]
        with np.errstate(invalid="ignore"):
            ratios = np.abs(column - later) / np.maximum(np.abs(column), np.abs(later))
        means.append(mean_of_known(ratios))
    return np.concatenate(means)
