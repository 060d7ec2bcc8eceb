"""What the two result classes share: frozen arrays, row labels and a notebook summary."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, read_only
from mistic_lab.model.stamp import Stamp
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.outcomes import as_marks
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.wording import as_html


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Record(ABC):
    """An immutable answer about some rows of a table.

    Attributes
    ----------
    row_labels : pandas.Index
        The index of the table that was passed, or 0, 1, ...
    model : str
        Which model answered, in words.
    categories : mapping
        The categories of each categorical feature, by name.
    stamp : Stamp or None
        The identity of the model that answered. An `svmSet`'s members have none.
    many_classes : bool
        Whether there are three or more, so that a table must say which one it speaks of.
    """

    row_labels: pd.Index = None
    model: str = "the model"
    categories: Mapping[Hashable, tuple[Hashable, ...]] = field(default_factory=dict)
    stamp: Stamp | None = None
    many_classes: bool = False

    def mismatch(self, model: Any) -> str:
        """Say how a fitted model's threshold has moved since it answered, or return "".

        Raises `ValueError` if the answer came from another model.
        """
        refusal = "This explanation is of another fitted model. Ask the model again."
        return self.stamp.mismatch(model.predictor_.stamp, refusal) if self.stamp else ""

    @abstractmethod
    def _heading(self) -> str: ...

    @abstractmethod
    def _summary(self) -> pd.DataFrame: ...

    def __repr__(self) -> str:
        return f"<{self._heading()}>"

    def _repr_html_(self) -> str:
        table = self._summary().to_html(
            border=0, max_rows=12, na_rep="", float_format="{:.4g}".format
        )
        return as_html(f"<p>{escape(self._heading())}</p>{table}")

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "categories": dict(self.categories)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._store(**state)

    def _store(self, **values: Any) -> None:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                value = read_only(value.copy())
            elif isinstance(value, dict):
                value = MappingProxyType(dict(value))
            object.__setattr__(self, name, value)

    def _freeze(self, num_rows: int, **tidied: Any) -> None:
        labels = pd.RangeIndex(num_rows) if self.row_labels is None else self.row_labels
        labels = labels.copy() if isinstance(labels, pd.Index) else pd.Index(labels)
        require_shape("row_labels", labels, (num_rows,))
        self._store(**{**self.__getstate__(), **tidied, "row_labels": labels})

    def _coded(self, cells: AnyArray, names: Sequence[Hashable]) -> FloatArray:
        """Replace each category by its position, and each gap by NaN."""
        if cells.dtype != object:
            return np.asarray(cells, dtype=np.float64)
        coded = np.full(cells.shape, np.nan)
        for column, name in enumerate(names):
            known = ~pd.isna(cells[..., column])
            present = cells[..., column][known]
            if name in self.categories:
                codes = pd.Index(self.categories[name], dtype=object).get_indexer(present)
                present = np.where(codes < 0, len(self.categories[name]), codes)
            coded[..., column][known] = present
        return coded

    def _frame(self, cells: AnyArray, names: Sequence[Hashable]) -> pd.DataFrame:
        columns = pd.Index(names, tupleize_cols=False)
        return pd.DataFrame(cells, self.row_labels, columns, copy=True).infer_objects()


def categories_of(space: FeatureSpace) -> dict[Hashable, tuple[Hashable, ...]]:
    return {item.name: item.categories for item in space.features if isinstance(item, Categorical)}


def require_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if np.shape(array) != shape:
        raise ValueError(f"{name} has shape {np.shape(array)}; expected {shape}.")


def per_row(name: str, values: Any, num_rows: int) -> AnyArray | None:
    """Return an optional argument as an array with one entry for each row."""
    if values is None:
        return None
    values = as_marks(values)
    require_shape(name, values, (num_rows,))
    return np.asarray(values)
