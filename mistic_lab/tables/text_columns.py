"""What a training column holds, where its dtype is not that of numbers."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, stride
from mistic_lab.tables import cells, limits
from mistic_lab.tables.categories import factorise, in_one_case, sorted_order, spelling_twins
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.strays import far_in
from mistic_lab.tables.text_patterns import SHORT_LIST, are_dates, are_measurements
from mistic_lab.wording import quote

# So many of a column's distinct values show what kind it is.
_EXAMINED = 2000
# Whole numbers beyond this share a float with their neighbours.
LONGEST_EXACT = 2.0**53


class Column(NamedTuple):
    """Each row's number, or the position of its category; as in a `Table`."""

    values: FloatArray
    categories: tuple[Hashable, ...] | None = None
    fault: Finding | None = None
    stand_ins: tuple[float, float] | None = None


def read_column(column: pd.Series, numbers: FloatArray, texts: BoolArray, low_gaps: bool) -> Column:
    """Read a column, of which `parse_numbers` found the ``numbers`` and the ``texts``."""
    own, plain = column.to_numpy(object), ~np.isnan(numbers)
    if nested := cells.nested_type(own):
        message = cells.nested_message(column.name, nested) + " Drop it, or list it in exclude=."
        return Column(np.zeros(len(own)), fault=_error("nested cells", column, message))
    # Stata and SPSS label a few values of a measurement, which pandas reads as categories.
    labelled = len(pd.unique(numbers[plain])) > SHORT_LIST and column[~plain].notna().any()
    declared = isinstance(column.dtype, pd.CategoricalDtype) and not labelled
    if declared or not texts.any():
        numeric = plain.any() and pd.api.types.infer_dtype(own) != "boolean"
        if numeric and not declared and not _loses_digits(own, numbers):
            return Column(numbers)
        return _as_categories(column.name, own, declared)
    beyond, unread = cells.parse_limits(own, texts, low_gaps)
    kind = _kind_of_text(own, numbers, texts)
    if not unread.any():
        # "<40" and ">60" may name categories. "<LOD" and "ND" never do.
        measured = kind == "measurements" or not np.isfinite(beyond[texts]).all()
        if measured and plain.any():
            return _with_limits(numbers, texts, beyond)
        if measured and len({str(cell).strip().startswith((">", "≥")) for cell in own[texts]}) == 1:
            return Column(np.full(len(own), np.nan))
        return _as_categories(column.name, own, declared)
    read = _as_categories(column.name, own, declared)
    return read._replace(fault=_fault(kind, column, unread)) if kind else read


def _loses_digits(own: AnyArray, numbers: FloatArray) -> bool:
    """Whether a column holds identifiers that are too long to be told apart as floats."""
    long = np.abs(numbers) >= LONGEST_EXACT
    return len(pd.unique(own[long])) > len(pd.unique(numbers[long]))


def _as_categories(name: Hashable, own: AnyArray, declared: bool) -> Column:
    codes, found = factorise(own)
    if not declared:
        codes, found = in_one_case(codes, found)
    fault = spelling_twins(f"Column {quote(name)}", name, found, declared)
    order = sorted_order(found)
    return Column(
        np.append(np.argsort(order), np.nan)[codes], tuple(found[k] for k in order), fault
    )


def _with_limits(numbers: FloatArray, texts: BoolArray, beyond: FloatArray) -> Column:
    codes = far_in(numbers).codes
    measured = numbers[np.isfinite(numbers) & ~np.isin(numbers, codes)]
    least, most = float(measured.min(initial=np.inf)), float(measured.max(initial=-np.inf))
    stand_ins = limits.stand_ins(least, most)
    values = np.where(texts, cells.with_stand_ins(beyond, stand_ins), numbers)
    return Column(values, stand_ins=stand_ins)


def _kind_of_text(own: AnyArray, numbers: FloatArray, texts: BoolArray) -> str:
    """Find "dates" and mistyped "measurements", which would otherwise pass for categories."""
    codes, found = factorise(own)
    filled = np.flatnonzero(texts | ~np.isnan(numbers))
    seen, first, counts = np.unique(codes[filled], return_index=True, return_counts=True)
    some = sorted_order([found[k] for k in seen])[stride(len(seen), _EXAMINED)]
    values = [found[k] for k in seen[some]]
    if are_dates(values):
        return "dates"
    measured = are_measurements(values, numbers[filled[first[some]]], counts[some])
    return "measurements" if measured else ""


def _fault(kind: str, column: pd.Series, unread: BoolArray) -> Finding:
    cell = cells.point_at(column.to_frame(column.name), 0, unread)
    if kind == "dates":
        message = (
            f"{cell}, and holds dates or times. Turn it into a number, such as an age or the days "
            "since enrolment, or drop it."
        )
        return _error("dates", column, message)
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = "If the numbers only name categories, rename them, as in 'group 1'"
    else:
        categories = "For categories use .astype('category')"
    advice = cells.not_detected_advice(column.iloc[int(unread.argmax())]) or (
        " Make every cell a plain number or a gap (read_csv has decimal=, thousands= and "
        f"na_values=). {categories}; an identifier can be dropped or be groups=."
    )
    return _error("text among numbers", column, f"{cell}, but otherwise looks numeric.{advice}")


def _error(kind: str, column: pd.Series, message: str) -> Finding:
    return Finding("error", kind, (column.name,), message)
