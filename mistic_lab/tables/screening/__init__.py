"""What a statistician looks at before fitting."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.tables.categories import factorise, sorted_order
from mistic_lab.tables.leaks import GIVES_AWAY
from mistic_lab.tables.notices import Finding, quietly
from mistic_lab.tables.outcomes import columns_of, read_outcomes
from mistic_lab.tables.outline import outline_of
from mistic_lab.tables.reading import Reading, read_training
from mistic_lab.tables.screening import notes
from mistic_lab.tables.screening.columns import column_table
from mistic_lab.tables.screening.confounders import confounders
from mistic_lab.tables.screening.result import Screening
from mistic_lab.tables.targets import holds_classes, read_labels, read_quantity
from mistic_lab.wording import listing

__all__ = ["Screening", "screen", "screening_of"]

_LEVELS = ["error", "warning", "note"]
# Findings of one kind beyond these are counted.
_MOST_OF_A_KIND = 8


def screen(
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    batches: Any = None,
    keep: Any = None,
    exclude: Any = None,
    gaps: Any = "typical",
) -> Screening:
    """Show how ``fit`` would read a table, and what deserves a look first.

    What ``fit`` would refuse in a column is listed with everything else, not raised.

    Parameters
    ----------
    X, y, groups, batches
        As for ``fit``. ``y`` counts as a quantity if it has more than ten distinct numbers.
    keep, exclude : list of column names, optional
        Columns that are features, or are none, whatever they look like.
    gaps : "typical", "low" or mapping
        What a blank means, as for the estimators.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": ["1.5", "ND", "2.5"], "smoker": ["x", None, "x"]})
    >>> result = screen(X, ["ill", "well", "ill"])
    >>> result.columns["read_as"].tolist(), result.findings["kind"].tolist()
    (['left out: unreadable', 'yes/no'], ['text among numbers'])
    """
    with quietly():
        read = read_training(
            X, y, groups, keep, exclude, gaps=gaps, batches=batches, tell=lambda finding: None
        )
        return screening_of(read)


def screening_of(read: Reading, scaling: str = "auto", classes: bool | None = None) -> Screening:
    """Add to what reading found the checks that a fit does not wait for."""
    table, y, findings = read.table, read.y, [*read.findings, *read.unusable()]
    used = table.all_but(read.left_out)
    classes = y is None or (holds_classes(y) if classes is None else classes)
    columns, counts = column_table(read, scaling, classes), None
    findings += _first_few(notes.sentinels(columns, read))
    findings += _first_few(notes.strays(read))
    findings += _first_few(notes.stray_categories(table, used))
    findings += _first_few(notes.equal_columns(table, used))
    labels = None if y is None else factorise(y)
    groups = None if read.rows.groups is None else factorise(read.rows.groups)
    if y is not None and labels is not None:
        findings += _target_faults(read.rows.truth, classes)
        if classes:
            known = _giving_away(findings, *_LEVELS)
            unknown = used[[table.names[k] not in known for k in used.tolist()]]
            findings += _first_few(notes.marks(table, unknown, *labels, "target", "class"))
            counts = _class_counts(labels, groups)
            findings += notes.lopsided(counts)
    if groups is not None:
        findings += _first_few(notes.marks(table, used, *groups, "group", "group"))
    if target := outline_of(columns_of(read.rows.truth), classes):
        batches = None if read.rows.batches is None else factorise(read.rows.batches)[0]
        # What was derived from the target is no plate.
        skipped = _giving_away(findings, "error", "warning")
        findings += _first_few(confounders(table, read.side, used, skipped, target, batches))
    named = {name for each in findings for name in each.columns}
    findings += notes.mostly_blank(table, [k for k in used.tolist() if table.names[k] not in named])
    findings.sort(key=lambda finding: _LEVELS.index(finding.level))
    summary = f"{len(read.rows):,} rows"
    if groups:
        summary += f" in {len(groups[1]):,} groups"
    if empty := len(read.index) - len(read.rows):
        summary += f", not counting {empty:,} empty"
    summary += f"; {len(used):,} of {len(table.names):,} columns can be features."
    return Screening(pd.DataFrame(findings, columns=Finding._fields), columns, counts, summary)


def _giving_away(findings: list[Finding], *levels: str) -> set[Hashable]:
    found = (each for each in findings if each.kind == GIVES_AWAY and each.level in levels)
    return {name for each in found for name in each.columns}


def _class_counts(
    labels: tuple[IntArray, list[Hashable]], groups: tuple[IntArray, list[Hashable]] | None
) -> pd.DataFrame:
    codes, classes = labels
    of_row, names = groups or (np.zeros_like(codes), ["all rows"])
    counts = np.zeros((len(names), len(classes)), np.intp)
    np.add.at(counts, (of_row[codes >= 0], codes[codes >= 0]), 1)
    index = pd.Index(names, name="group", tupleize_cols=False)
    return pd.DataFrame(counts, index, classes).iloc[:, sorted_order(classes)]


def _target_faults(y: pd.Series | pd.DataFrame, classes: bool) -> Iterator[Finding]:
    try:
        if isinstance(y, pd.DataFrame):
            read_outcomes(y)
        elif classes:
            read_labels(y)
        else:
            read_quantity(y)
    except ValueError as error:
        yield Finding("error", "target", (), str(error))


def _first_few(findings: Iterator[Finding]) -> list[Finding]:
    found = list(findings)
    if len(found) <= _MOST_OF_A_KIND:
        return found
    first, rest = found[: _MOST_OF_A_KIND - 1], found[_MOST_OF_A_KIND - 1 :]
    names = tuple(name for finding in rest for name in finding.columns)
    return [*first, rest[0]._replace(columns=names, message=f"Likewise {listing(names)}.")]
