"""What a statistician looks at before fitting."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.tables.cells import BLANK, factorise, parse_numbers, sorted_order
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.notices import Finding, listing, quietly
from mistic_lab.tables.outcomes import columns_of, read_outcomes
from mistic_lab.tables.reading import Reading, read_training
from mistic_lab.tables.screening import notes
from mistic_lab.tables.screening.confounders import confounders
from mistic_lab.tables.screening.result import Screening
from mistic_lab.tables.strays import looks_like_code, set_apart
from mistic_lab.tables.target_checks import outline_of
from mistic_lab.tables.targets import holds_classes, read_labels, read_quantity
from mistic_lab.tables.text_patterns import SHORT_LIST

__all__ = ["Screening", "screen", "screening_of"]

_LEVELS = ["error", "warning", "note"]
_GIVES_AWAY = "gives away the target"
# From so many columns on, some pattern turns up in one of them by chance.
_WIDE = 100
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
    used = np.delete(np.arange(len(table.names)), list(read.left_out))
    classes = y is None or (holds_classes(y) if classes is None else classes)
    columns, counts = _columns(read, scaling, classes), None
    findings += _first_few(notes.sentinels(columns, read))
    findings += _first_few(notes.strays(read))
    findings += _first_few(notes.stray_categories(table, used))
    findings += _first_few(notes.equal_columns(table, used))
    labels = None if y is None else factorise(y.to_numpy(object))
    groups = None if read.rows.groups is None else factorise(read.rows.groups)
    if y is not None and labels is not None:
        findings += _target_faults(read.rows.truth, classes)
        if classes:
            known = {name for each in findings if each.kind == _GIVES_AWAY for name in each.columns}
            unknown = used[[table.names[k] not in known for k in used.tolist()]]
            findings += _first_few(notes.marks(table, unknown, *labels, "target", "class"))
            counts = _class_counts(labels, groups)
            findings += notes.lopsided(counts)
    if groups is not None:
        findings += _first_few(notes.marks(table, used, *groups, "group", "group"))
    if target := outline_of(columns_of(read.rows.truth), classes):
        batches = None if read.rows.batches is None else factorise(read.rows.batches)[0]
        # What was derived from the target is no plate.
        skipped = {
            name
            for each in findings
            if each.level != "note" and each.kind == _GIVES_AWAY
            for name in each.columns
        }
        findings += _first_few(confounders(table, read.side, used, skipped, target, batches))
    named = {name for each in findings for name in each.columns}
    findings += notes.mostly_blank(table, [k for k in used.tolist() if table.names[k] not in named])
    findings.sort(key=lambda finding: _LEVELS.index(finding.level))
    left = len(read.index) - len(read.rows)
    summary = (
        f"{len(read.rows):,} rows{f' in {len(groups[1]):,} groups' if groups else ''}"
        f"{f', not counting {left:,} empty' if left else ''}; "
        f"{len(used):,} of {len(table.names):,} columns can be features."
    )
    return Screening(pd.DataFrame(findings, columns=Finding._fields), columns, counts, summary)


def _columns(read: Reading, scaling: str, classes: bool) -> pd.DataFrame:
    table, (low, high, present, _) = read.table, read.table.survey
    quantity = None
    if read.y is not None and not classes:
        numbers = parse_numbers(read.y.to_frame())[0]
        quantity = numbers[np.isfinite(numbers)]
    # Not even keep can make a feature of a column without values.
    left_out = dict.fromkeys(np.flatnonzero(present == 0).tolist(), "empty") | read.left_out
    space = learn_space(table, left_out, None, scaling, quantity, strays=read.strays)
    kinds = {k: f"left out: {reason}" for k, reason in left_out.items()}
    for position, feature in zip(space.positions.tolist(), space.features, strict=True):
        if isinstance(feature, Numeric):
            kinds[position] = "number, log axis" if feature.knee else "number"
        else:
            kinds[position] = "yes/no" if BLANK in feature.categories else "category"
    rows = []
    for position, column in enumerate(table.values.T):
        ordered = np.sort(column)[: present[position]]
        distinct = int((ordered[1:] > ordered[:-1]).sum()) + bool(len(ordered))
        values, sentinel = "", np.nan
        if position in table.categories:
            values = listing(table.categories[position], 4)
        elif len(ordered):
            values = f"{low[position]:.6g} to {high[position]:.6g}"
            if position in table.far and table.far[position].codes:
                sentinel = table.far[position].codes[0]
            elif position in read.strays:
                sentinel = column[read.strays[position].marks(column)][0]
            elif distinct > 2 and position not in read.left_out:
                end = set_apart(ordered, len(table.names) > _WIDE)
                # The steps of a short scale may be uneven, so there only a usual code is suspect.
                if distinct > SHORT_LIST or looks_like_code(end):
                    sentinel = end
        rows.append((kinds[position], len(column) - len(ordered), distinct, values, sentinel))
    index = pd.Index(table.names, name="column", tupleize_cols=False)
    return pd.DataFrame(rows, index, ["read_as", "gaps", "distinct", "values", "sentinel"])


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
