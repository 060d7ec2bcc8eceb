"""The part of a sample's name that may be its subject's, as "P07" is of "P07_week2"."""

from collections.abc import Hashable, Iterable

import pandas as pd

from mistic_lab.tables.notices import quote
from mistic_lab.tables.table import Table, read_table

# What may name the visit: all that follows the first number, or the last part.
_ENDINGS = (r"(?<=\d)\D.*", r"[\W_][^\W_]*$")


def name_stems(table: Table, identifiers: Iterable[int]) -> Table | None:
    """Cut the endings off text identifiers and row labels. A column's name is the code for it."""
    texts = [k for k in identifiers if k in table.categories]
    names = {f"X[{quote(table.names[k])}]": table.cells(k) for k in texts}
    if table.frame.index.inferred_type == "string":
        names["X.index"] = table.frame.index.to_numpy()
    stems: dict[Hashable, pd.Series] = {}
    for code, cells in names.items():
        whole = pd.Series(cells, dtype="string[python]")
        for ending in _ENDINGS:
            stem = whole.str.replace(ending, "", regex=True)
            if stem.nunique() < whole.nunique():
                # The mark keeps a stem such as "007" from being read as a number.
                stems[f"{code}.str.replace(r'{ending}', '', regex=True)"] = stem + "…"
    return read_table(pd.DataFrame(stems)) if stems else None
