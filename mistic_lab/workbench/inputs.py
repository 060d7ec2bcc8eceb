"""Checks on the arrays that the MISTIC API takes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from mistic_lab.arrays import AnyArray, FloatArray


def as_matrix(X: Any, name: str = "X", names: Sequence[Hashable] | None = None) -> FloatArray:
    """Copy a table of finite numbers to float64. Errors call its columns by ``names``."""
    if isinstance(X, pd.DataFrame):
        names, X = list(X.columns), np.where(X.isna(), np.nan, X.to_numpy())
    try:
        shape = np.shape(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} must be 2-D, with rows and columns; its shape is {shape}.")
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked cells; fill them in first.")
    try:
        matrix: FloatArray = check_array(
            X, dtype=np.float64, order="C", copy=True, ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold only numbers{_text_column(X, names)} ({error}). "
            "MisticClassifier and MisticRegressor take text and missing values."
        ) from error
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0].tolist()
        fault = "NaN" if np.isnan(matrix[row, column]) else "infinity"
        raise ValueError(
            f"{name} contains {fault} in column {column if names is None else names[column]!r}, "
            f"row {row}."
        )
    return matrix


def _text_column(X: Any, names: Sequence[Hashable] | None) -> str:
    for position, (_, values) in enumerate(pd.DataFrame(X).items()):
        numbers = pd.to_numeric(values.astype(object), errors="coerce")
        if (numbers.isna() & values.notna()).any():
            return f", and column {position if names is None else names[position]!r} does not"
    return ""


def as_vector(values: Any, name: str, length: int) -> AnyArray:
    """Copy one value for each row, with none missing."""
    vector = np.array(values)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(
            f"{name} must have one value for each of the {length} rows of X; "
            f"its shape is {vector.shape}."
        )
    vector = vector.ravel()
    if pd.isna(vector).any():
        raise ValueError(f"{name} is missing (NaN) in row {pd.isna(vector).argmax()}.")
    if vector.dtype == object:
        # Numbers held as objects, as a transposed or mixed DataFrame leaves them.
        vector = pd.Series(vector).infer_objects().to_numpy(copy=True)
    if vector.dtype.kind == "f" and np.isinf(vector).any():
        raise ValueError(f"{name} contains infinity in row {np.isinf(vector).argmax()}.")
    return vector


def are_positions(values: AnyArray, count: int) -> bool:
    """Whether an array lists one or more positions among ``count`` things."""
    whole = values.ndim == 1 and values.size > 0 and values.dtype.kind in "iu"
    return bool(whole and values.min() >= 0 and values.max() < count)
