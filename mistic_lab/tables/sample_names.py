"""The part of a sample's name that may be its subject's, as "P07" is of "P07_week2"."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from mistic_lab.tables.table import Table, read_table
from mistic_lab.wording import quote

# What may name the visit: all that follows the first number, or the last part.
_ENDINGS = (r"(?<=\d)\D.*", r"[\W_][^\W_]*$")


@dataclass(frozen=True)
class Stem:
    """The names that the code in ``source`` gives, less what matches ``ending``."""

    source: str
    ending: str

    def __str__(self) -> str:
        return f"the first part of {self.source}"

    @property
    def code(self) -> str:
        return f"{self.source}.str.replace(r'{self.ending}', '', regex=True)"


def name_stems(table: Table, identifiers: Iterable[int]) -> Table | None:
    """Cut the endings off text identifiers and row labels. Each column is named by a `Stem`."""
    texts = [k for k in identifiers if k in table.categories]
    names = {f"X[{quote(table.names[k])}]": table.cells(k) for k in texts}
    if table.frame.index.inferred_type == "string":
        names["X.index"] = table.frame.index.to_numpy()
    stems: dict[Stem, pd.Series] = {}
    for source, cells in names.items():
        whole = pd.Series(cells, dtype="string[python]")
        for ending in _ENDINGS:
            stem = whole.str.replace(ending, "", regex=True)
            if stem.nunique() < whole.nunique():
                # The mark keeps a stem such as "007" from being read as a number.
                stems[Stem(source, ending)] = stem + "…"
    return read_table(pd.DataFrame(stems)) if stems else None
