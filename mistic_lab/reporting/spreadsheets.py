"""Tables as CSV in which no text can become a formula."""

import csv
import re
from os import PathLike

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mistic_lab.files import replacing

# Spreadsheets skip leading blanks, and some read the full-width signs as the plain ones.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Return the content that `to_csv` writes."""
    safe = table.copy()
    for position in np.flatnonzero([not is_numeric_dtype(dtype) for dtype in table.dtypes]):
        safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    safe = safe.rename(index=_as_text, columns=_as_text)
    safe = safe.rename_axis(index=_as_text, columns=_as_text)
    # Quoting all text also disarms a formula after a semicolon, where that is the separator.
    text: str = safe.to_csv(quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def to_csv(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table that is safe to open in a spreadsheet.

    Text that would be read as a formula, in a cell or a label, gets an apostrophe in front.
    Numbers, negative ones included, are written as they are.

    Examples
    --------
    >>> csv_bytes(pd.DataFrame({"=1+1": [-2.5]})).decode("utf-8-sig").split()
    ['"","\\'=1+1"', '0,-2.5']
    """
    with replacing(path) as file:
        file.write(csv_bytes(pd.DataFrame(table)))


def _as_text(cell: object) -> object:
    if isinstance(cell, int | float | np.number) or not _FORMULA.match(str(cell)):
        return cell
    return f"'{cell}"
