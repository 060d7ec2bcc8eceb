"""The columns of X that must not be features, and why."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.tables.categories import factorise
from mistic_lab.tables.cells import parse_column
from mistic_lab.tables.design import Design
from mistic_lab.tables.identifiers import identifiers
from mistic_lab.tables.leaks import holders, leaks
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.outcome_leaks import follow_up_times, outcome_leaks
from mistic_lab.tables.outline import ranks_of
from mistic_lab.tables.table import Table
from mistic_lab.wording import listing


def suspect_columns(table: Table, design: Design, weights: FloatArray | None) -> dict[int, str]:
    """Find the identifiers, and the columns that hold the groups, the batches or the weights."""
    # Mistyped numbers are mostly distinct too, so only its name clears a faulty column.
    found = identifiers(table)
    reasons = {k: "identifier" for k, by_name in found.items() if by_name or k not in table.faults}
    for argument in ("batches", "groups"):
        if (column := design[argument]) is not None:
            same = holders(table, parse_column(column), factorise(column)[0])
            reasons |= dict.fromkeys(same, f"same as {argument}")
    if (column := design["sample_weight"]) is not None and weights is not None:
        # Weights often follow the class, by design.
        same = holders(table, parse_column(column), pd.factorize(weights)[0])
        reasons |= {k: "same as sample_weight" for k in same if table.numeric[k]}
    return reasons


def leak_findings(
    table: Table,
    y: pd.Series | pd.DataFrame | None,
    classes: bool,
    decided: set[int],
    left_out: Collection[int],
) -> Iterator[Finding]:
    """Point out the columns that give the target away, but for those that the user ``decided``."""
    if isinstance(y, pd.DataFrame):
        yield from outcome_leaks(table, y, decided)
    elif y is not None and (codes := ranks_of(y)).max() > 0:
        yield from leaks(table, y, codes, classes, {*decided, *left_out})
        if classes:
            yield from follow_up_times(table, codes, {*decided, *left_out})


def unused_columns(
    table: Table, suspected: dict[int, str], keep: Collection[int], excluded: Collection[int]
) -> dict[int, str]:
    """Say, by position, why some columns are no features."""
    low, high, present, _ = table.survey
    constant = np.flatnonzero(low == high).tolist()
    reasons = {k: "constant" for k in constant if not table.has_low_gaps(k)}
    reasons |= dict.fromkeys(np.flatnonzero(present == 0).tolist(), "empty") | suspected
    reasons |= dict.fromkeys(excluded, "excluded")
    return {k: reason for k, reason in reasons.items() if k not in keep}


def identifier_findings(
    table: Table, left_out: Mapping[int, str], told: Collection[int]
) -> Iterator[Finding]:
    found = [k for k in sorted(left_out) if left_out[k] == "identifier" and k not in told]
    if names := [table.names[k] for k in found]:
        yield Finding(
            "warning",
            "identifier",
            tuple(names),
            f"Left out as identifiers, because they name or count the rows: {listing(names)}. "
            "Drop such columns from X, or list a real feature in keep=.",
        )
