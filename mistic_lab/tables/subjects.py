"""Which rows belong together: those that share an identifier, and copies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables import suspects
from mistic_lab.tables.cells import BLANK
from mistic_lab.tables.copies import find_copies, joined
from mistic_lab.tables.notices import Finding, listing, quote
from mistic_lab.tables.table import Table

# Up to so many groups are sites or batches. A copied row must not make one of two.
FEW_GROUPS = 20
# Fewer copies than this share of the rows move no score, and are tied without a word.
_NOTABLE_COPIES = 0.05
_SWITCH = "If the rows are independent, pass groups=False."


def as_groups(table: Table, position: int) -> pd.Series:
    """Return an identifier's values. A row without one is a group of its own."""
    values = table.values[:, position]
    cells = table.cells(position) if position in table.categories else values.astype(object)
    gaps = np.flatnonzero(np.isnan(values))
    cells[gaps] = [f"{BLANK} {row}" for row in gaps]
    return pd.Series(cells, table.frame.index, name=table.names[position])


def repeated_identifiers(table: Table, identifiers: list[int]) -> list[int]:
    """Return the identifiers that rows share; of those that group the rows alike, the first."""
    found: dict[bytes, int] = {}
    for position in identifiers:
        codes, distinct = pd.factorize(table.values[:, position])
        shared = len(distinct) < table.survey.present[position]
        if shared and not suspects.counts_rows(table.names[position]):
            found.setdefault(codes.tobytes(), position)
    return list(found.values())


def grouping_notes(table: Table, repeated: list[int]) -> Iterator[Finding]:
    names = tuple(table.names[k] for k in repeated)
    if len(names) == 1:
        yield Finding(
            "warning",
            "groups",
            names,
            f"Repeated identifiers mark rows that belong together, so {listing(names)} serves as "
            f"the groups and is no feature. Pass groups={listing(names)} to confirm it. {_SWITCH}",
        )
    elif names:
        yield Finding(
            "error",
            "groups",
            names,
            f"Rows share values of several identifiers: {listing(names)}. Name the one whose rows "
            f"must stay together, as in groups={quote(names[0])}. {_SWITCH}",
        )


def straddling_notes(table: Table, identifiers: list[int], groups: IntArray) -> Iterator[Finding]:
    """Point out a patient whose rows the given groups part."""
    for position in identifiers:
        if suspects.names_beings(name := table.names[position]):
            spread = pd.Series(groups).groupby(table.values[:, position]).nunique()
            if count := int((spread > 1).sum()):
                message = (
                    f"{count:,} of the values of {quote(name)} occur in more than one group. If "
                    f"those rows are one subject's, scores will be too high: "
                    f"pass groups={quote(name)}."
                )
                yield Finding("warning", "groups", (name,), message)


def with_copies(
    groups: IntArray | None, copies: IntArray, values: FloatArray, features: IntArray
) -> IntArray:
    """Join the subjects that share a copied row. Sites stay apart: `make_splits` minds those."""
    if groups is None or groups.max() < FEW_GROUPS:
        return copies if groups is None else groups
    # Repeats within a group are no sign that rows of different groups agree beyond chance.
    once = np.unique(copies * len(groups) + groups, return_index=True)[1]
    return groups if find_copies(values[once], features) is None else joined(groups, copies)


def copy_notes(copies: IntArray, index: pd.Index, groups: IntArray | None) -> Iterator[Finding]:
    first = np.unique(copies, return_index=True)[1][copies]
    repeats = first != np.arange(len(copies))
    apart = repeats if groups is None else groups[first] != groups
    example = int(repeats.argmax())
    yield Finding(
        "warning" if apart.mean() >= _NOTABLE_COPIES else "note",
        "copied rows",
        (),
        f"{repeats.sum():,} of {len(copies):,} rows repeat an earlier row in every feature, as "
        f"row {quote(index[example])} repeats row {quote(index[first[example]])}. No row is scored "
        f"by a model that trained on its copy.{'' if groups is not None else ' ' + _SWITCH}",
    )
