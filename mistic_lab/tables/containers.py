"""Whatever a user passes as X, as a DataFrame."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from mistic_lab.arrays import AnyArray, IntArray, blocks
from mistic_lab.resources import GIB, available_memory
from mistic_lab.wording import listing, quote

TRANSPOSE = (
    "If X has its samples in columns and its features, such as genes, in rows, transpose it: X.T, "
    "after set_index() on a column of feature names."
)
# The dense table, its numbers and their encoding each take up to 8 bytes a cell.
_BYTES_A_CELL = 24

Chooser = Callable[[pd.Index, bool, pd.Index], IntArray]


def as_frame(X: Any, choose: Chooser | None = None) -> tuple[pd.DataFrame, bool]:
    """Return a table as a DataFrame, and whether its columns came with names: x0, x1, ... if not.

    ``choose`` gets the columns, that answer and the row labels, and returns the positions of the
    columns to keep. Others are then never converted.
    """

    def chosen(columns: Any, rows: pd.Index, named: bool = True) -> Any:
        if not (len(rows) and len(columns)):
            check_array(np.empty((len(rows), len(columns))), input_name="X")
        return slice(None) if choose is None else choose(pd.Index(columns), named, rows)

    X = _records_as_frame(X)
    if isinstance(X, pd.DataFrame):
        wanted = chosen(X.columns, X.index)
        return (X if choose is None else X.take(wanted, axis=1)), True
    if nw.dependencies.is_into_dataframe(X):
        other = nw.from_native(X, eager_only=True)
        own = np.array(other.columns, object)[chosen(other.columns, pd.RangeIndex(len(other)))]
        return pd.DataFrame({name: _from_series(other.get_column(name)) for name in own}), True
    if named := _is_annotated(X):
        matrix, names, index = X.X, X.var_names, X.obs_names
        if matrix is None:
            raise ValueError("X.X is empty. To read one of its layers, pass X.to_df(layer=...).")
        matrix = _in_memory(matrix)
    elif hasattr(type(X), "columns"):
        raise TypeError(
            f"X is a {type(X).__name__} of {type(X).__module__.partition('.')[0]}, whose columns "
            "cannot be read by name. Make it a pandas or polars table first, as with .collect(), "
            ".compute() or .to_pandas()."
        )
    else:
        matrix = X if issparse(X) and X.ndim == 2 else _as_array(X)
        names = pd.Index([f"x{position}" for position in range(matrix.shape[1])])
        index = pd.RangeIndex(matrix.shape[0])
    wanted = chosen(names, index, named)
    matrix = _dense(matrix, wanted) if issparse(matrix) else matrix[:, wanted]
    # Turning a large matrix in blocks is quicker than at once, and lets a Stop through.
    by_column = np.empty_like(matrix, order="F", subok=np.ma.isMaskedArray(matrix))
    for rows in blocks(len(matrix), matrix.shape[1], 1 << 18):
        by_column[rows] = matrix[rows]
    dtype = object if matrix.dtype == object else None
    return pd.DataFrame(by_column, index, names[wanted], dtype, copy=False), named


def as_row(cells: pd.Series) -> pd.DataFrame:
    """Return a Series whose labels are columns as a table of one row."""
    return cells.to_frame(0 if cells.name is None else cells.name).T


def _records_as_frame(X: Any) -> Any:
    """Return mappings, structured arrays and Arrow's record batches as DataFrames."""
    if isinstance(X, Mapping) and not issparse(X):
        return pd.DataFrame(X if any(map(pd.api.types.is_list_like, X.values())) else [X])
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return pd.DataFrame(X)
    if hasattr(type(X), "from_struct_array") and not nw.dependencies.is_into_dataframe(X):
        return X.to_pandas()
    return X


def _in_memory(matrix: Any) -> Any:
    """Compute a Dask array, or read a matrix on disk by slicing it."""
    if isinstance(matrix, np.ndarray) or issparse(matrix):
        return matrix
    return matrix.compute() if hasattr(matrix, "compute") else matrix[:]


def row_labels(X: Any) -> pd.Index | None:
    """Return the labels of a table's rows, if it has any."""
    if isinstance(X, pd.DataFrame):
        return X.index
    return pd.Index(X.obs_names) if _is_annotated(X) else None


def annotations(X: Any) -> pd.DataFrame | None:
    """Return an AnnData's ``obs``."""
    if not _is_annotated(X):
        return None
    return X.obs if isinstance(X.obs, pd.DataFrame) else X.obs.to_memory()


def annotation(X: Any, given: Any) -> Any:
    """Return the column of an AnnData's ``obs`` that ``given`` names, or else ``given``."""
    if not isinstance(given, str) or (obs := annotations(X)) is None or given in X.var_names:
        return given
    if given not in obs:
        raise ValueError(f"X.obs has no column {quote(given)}. It has {listing(obs, 20)}.")
    return obs[given]


def as_pandas(values: Any) -> Any:
    """Return another library's column or table as pandas'. Anything else passes."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return values
    if nw.dependencies.is_into_dataframe(values):
        return as_frame(values)[0]
    if nw.dependencies.is_into_series(values):
        column = nw.from_native(values, series_only=True)
        return pd.Series(_from_series(column), name=column.name or None)
    return values


def same_kind(X: Any, panel: pd.DataFrame, names: Sequence[Hashable], pandas: bool) -> Any:
    """Return ``panel``'s columns of ``X``, renamed, in X's own kind of table or in ``pandas``'."""
    if pandas or isinstance(X, pd.DataFrame):
        return panel.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    if nw.dependencies.is_into_dataframe(X):
        pairs = zip(panel.columns, names, strict=True)
        other = nw.from_native(X, eager_only=True)
        return other.select(other[own].alias(str(name)) for own, name in pairs).to_native()
    return panel.to_numpy(copy=True)


def _is_annotated(X: Any) -> bool:
    return all(hasattr(X, name) for name in ("obs", "obs_names", "var_names", "isbacked"))


def _from_series(column: "nw.Series[Any]") -> Any:
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.to_list())
    if column.dtype in (nw.List, nw.Struct, nw.Array):
        return np.fromiter(column.to_list(), object)
    # Through NumPy, a gap would turn these into floats, and cost a long identifier its digits.
    whole = str(column.dtype).startswith(("Int", "UInt"))
    if (whole or column.dtype == nw.Boolean) and column.null_count():
        nullable = "boolean" if column.dtype == nw.Boolean else str(column.dtype)
        return pd.Series(column.to_list(), dtype=nullable).array
    return column.to_numpy()


def _dense(matrix: Any, columns: Any) -> AnyArray:
    matrix = matrix.tocsc()[:, columns]
    rows, width = matrix.shape
    needed, free = _BYTES_A_CELL * rows * width, available_memory()
    if needed > free:
        raise MemoryError(
            f"X is sparse, and its {rows:,} x {width:,} cells need {needed / GIB:,.1f} GiB once "
            f"dense; {free / GIB:,.1f} GiB are free. Keep fewer columns, such as the most "
            "variable genes, or fewer rows."
        )
    return np.asarray(matrix.toarray(order="F"))


def _as_array(X: Any) -> AnyArray:
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    if array.dtype.kind in "US":
        # NumPy turns every cell of a mixed list into text, gaps and numbers included.
        array = np.asarray(X, dtype=object)
    check_array(array, dtype=None, ensure_all_finite=False, input_name="X")
    return X if np.ma.isMaskedArray(X) else array
