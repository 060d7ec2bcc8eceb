"""What a statistician looks at before fitting."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables.cells import BLANK, factorise, parse_numbers, sorted_order
from mistic_lab.tables.copies import twin_columns
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.lookalikes import SHORT_LIST
from mistic_lab.tables.notices import Finding, as_html, listing, quietly, quote
from mistic_lab.tables.reading import FEW_GROUPS, Reading, read_training
from mistic_lab.tables.table import Table
from mistic_lab.tables.targets import holds_classes, read_labels, read_quantity

_LEVELS = ["error", "warning", "note"]
_USUAL_CODES = re.compile(r"-9+|9{2,}|-1|0")
# A mark of one set of rows is in at least the first share of them, and at most the second of all
# others.
_INSIDE, _OUTSIDE = 0.9, 0.25
_ENOUGH_ROWS, _WIDE = 10, 100
# Findings of one kind beyond these are counted, and tables are shown up to so many rows.
_MOST_OF_A_KIND, _ROWS_SHOWN = 8, 30


@dataclass(frozen=True, eq=False, repr=False)
class Screening:
    """What `screen` found. In a notebook it shows as its three tables.

    Attributes
    ----------
    findings : DataFrame
        The ``level``, ``kind``, ``columns`` and ``message`` of each finding, gravest first.
        ``fit`` stops at an "error" and warns of a "warning"; a "note" is for you to judge.
    columns : DataFrame
        For each column, what it is ``read_as``, its ``gaps``, its number of ``distinct`` values,
        its ``values`` in brief, and a likely ``sentinel``.
    classes : DataFrame or None
        The rows of each class, by group if there are groups. None without classes.
    summary : str
        The table's size, in one sentence.
    """

    findings: pd.DataFrame
    columns: pd.DataFrame
    classes: pd.DataFrame | None
    summary: str

    def _parts(self) -> Iterator[tuple[str, pd.DataFrame]]:
        if len(self.findings):
            yield "Findings", self.findings.set_index("level")[["message"]]
        # Of a wide table, the columns that something was found about come first.
        named = {name for own in self.findings["columns"] for name in own}
        plain = [
            name not in named and len(self.columns) > _ROWS_SHOWN for name in self.columns.index
        ]
        columns = self.columns.iloc[np.argsort(plain, kind="stable")]
        sentinels = [f"{value:g}" if value == value else "" for value in columns["sentinel"]]
        shown = columns.assign(sentinel=sentinels).rename(columns={"read_as": "read as"})
        for title, table in {"Columns": shown, "Classes": self.classes}.items():
            if table is not None:
                part = f" ({_ROWS_SHOWN} of {len(table):,} rows)" * (len(table) > _ROWS_SHOWN)
                yield title + part, table.head(_ROWS_SHOWN)

    def __repr__(self) -> str:
        lines = [self.summary]
        for title, table in self._parts():
            found = (f"{level}: {text}" for level, text in table.iloc[:, 0].items())
            lines += ["", title, *(found if title == "Findings" else [table.to_string()])]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        style = (
            "<style>.mistic-screen table.dataframe :is(td, th) {text-align: left}"
            ".mistic-screen table.dataframe {margin: 0 0 1em; table-layout: auto}"
            ".mistic-screen table.dataframe tbody th {overflow-wrap: break-word; max-width: 24em}"
            ".mistic-screen p {margin: 0.5em 0}</style>"
        )
        with pd.option_context("display.max_colwidth", None):
            tables = "".join(
                f"<p><b>{title}</b></p>"
                + table.to_html(border=0, header=title != "Findings", index_names=False)
                for title, table in self._parts()
            )
        body = f"{style}<p>{escape(self.summary)}</p>{tables}"
        return as_html(f'<div class="mistic-screen">{body}</div>')


def screen(
    X: Any, y: Any = None, groups: Any = None, *, keep: Any = None, exclude: Any = None
) -> Screening:
    """Show how ``fit`` would read a table, and what deserves a look first.

    What ``fit`` would refuse in a column is listed with everything else, not raised.

    Parameters
    ----------
    X, y, groups
        As for ``fit``. ``y`` counts as a quantity if it has more than ten distinct numbers.
    keep, exclude : list of column names, optional
        Columns that are features, or are none, whatever they look like.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": ["1.5", "ND", "2.5"], "smoker": ["x", None, "x"]})
    >>> result = screen(X, ["ill", "well", "ill"])
    >>> result.columns["read_as"].tolist(), result.findings["kind"].tolist()
    (['left out: unreadable', 'yes/no'], ['text among numbers'])
    """
    with quietly():
        return screening_of(read_training(X, y, groups, keep, exclude, tell=lambda finding: None))


def screening_of(read: Reading, scaling: str = "auto", classes: bool | None = None) -> Screening:
    """Add to what reading found the checks that a fit does not wait for."""
    table, y, findings = read.table, read.y, [*read.findings, *read.unusable()]
    used = np.delete(np.arange(len(table.names)), list(read.left_out))
    classes = y is None or (holds_classes(y) if classes is None else classes)
    columns, counts = _columns(read, scaling, classes), None
    findings += _first_few(_sentinel_notes(columns, table))
    findings += _first_few(_stray_categories(table, used))
    findings += _first_few(_twin_notes(table, used))
    labels = None if y is None else factorise(y.to_numpy(object))
    groups = None if read.groups is None else factorise(read.groups)
    if y is not None and labels is not None:
        findings += _target_faults(y, classes)
        if classes:
            known = {name for each in findings if each.level != "note" for name in each.columns}
            unknown = used[[table.names[k] not in known for k in used.tolist()]]
            findings += _first_few(_marks(table, unknown, *labels, "target", "class"))
            counts = _class_counts(labels, groups)
            findings += _lopsided(counts)
    if groups is not None:
        findings += _first_few(_marks(table, used, *groups, "group", "group"))
    findings.sort(key=lambda finding: _LEVELS.index(finding.level))
    skipped = len(read.index) - len(read.rows)
    summary = (
        f"{len(read.rows):,} rows{f' in {len(groups[1]):,} groups' if groups else ''}"
        f"{f', not counting {skipped:,} empty' if skipped else ''}; "
        f"{len(used):,} of {len(table.names):,} columns can be features."
    )
    return Screening(pd.DataFrame(findings, columns=Finding._fields), columns, counts, summary)


def _columns(read: Reading, scaling: str, classes: bool) -> pd.DataFrame:
    table, (low, high, present, _) = read.table, read.table.survey
    quantity = None
    if read.y is not None and not classes:
        numbers = parse_numbers(read.y.to_frame())[0]
        quantity = numbers[np.isfinite(numbers)]
    space = learn_space(table, read.left_out, None, scaling, quantity)
    kinds = {k: f"left out: {reason}" for k, reason in read.left_out.items()}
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
            if distinct > SHORT_LIST and position not in read.left_out:
                sentinel = _sentinel(ordered, len(table.names) > _WIDE)
        rows.append((kinds[position], len(column) - len(ordered), distinct, values, sentinel))
    index = pd.Index(table.names, name="column", tupleize_cols=False)
    return pd.DataFrame(rows, index, ["read_as", "gaps", "distinct", "values", "sentinel"])


def _sentinel(ordered: FloatArray, wide: bool) -> float:
    """Return an extreme value that looks like a code, and lies well apart from all the others."""
    for end in (0, -1):
        value = ordered[end]
        code = bool(_USUAL_CODES.fullmatch(f"{value:.10g}"))
        repeated = value == ordered[2 if end == 0 else -3] and value.is_integer()
        if not (code or repeated):
            continue
        rest = ordered[ordered != value]
        if repeated:
            # Several need only lie beyond the middle half, or be negative where nothing else is.
            needed = np.ptp(rest[[len(rest) // 4, -1 - len(rest) // 4]])
            needed *= not (code and value < 0 <= rest[0])
        else:
            # In a wide table, some column's one extreme cell equals a code by chance.
            needed = np.ptp(rest) * (3 if wide else 0.5)
        if abs(value - rest[end]) > max(needed, float(value >= 0)):
            return float(value)
    return np.nan


def _sentinel_notes(columns: pd.DataFrame, table: Table) -> Iterator[Finding]:
    for position in np.flatnonzero(columns["sentinel"].notna()).tolist():
        name, code = table.names[position], columns["sentinel"].iloc[position]
        column = table.values[:, position]
        rest = column[column != code]
        message = (
            f"{quote(name)} is {code:.10g} in {len(column) - len(rest):,} of the rows, apart from "
            f"its other values ({np.nanmin(rest):g} to {np.nanmax(rest):g}). If that stands for a "
            "missing value, replace it with NaN."
        )
        yield Finding("note", "sentinel", (name,), message)


def _stray_categories(table: Table, used: IntArray) -> Iterator[Finding]:
    """Point out a category of one row among categories of many, which may be a typing error."""
    for position in sorted(table.categories.keys() & set(used.tolist())):
        codes, name = table.values[:, position], table.names[position]
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
        once = [table.categories[position][code] for code in np.flatnonzero(counts == 1)]
        if once and (counts > 1).sum() > 1 and counts[counts > 1].min() >= _ENOUGH_ROWS:
            message = f"{quote(name)} has {listing(once)} in one row only. Is that a typing error?"
            yield Finding("note", "stray category", (name,), message)


def _twin_notes(table: Table, used: IntArray) -> Iterator[Finding]:
    # Sparse counts and categories are often equal by chance.
    for twins in twin_columns(table.values, used[~table.survey.whole[used]]):
        names = tuple(table.names[k] for k in twins.tolist())
        yield Finding("note", "equal columns", names, f"{listing(names)} are equal in every row.")


def _target_faults(y: pd.Series, classes: bool) -> Iterator[Finding]:
    try:
        (read_labels if classes else read_quantity)(y)
    except ValueError as error:
        yield Finding("error", "target", (), str(error))


def _marks(
    table: Table, used: IntArray, codes: IntArray, labels: list[Hashable], told: str, noun: str
) -> Iterator[Finding]:
    """Find columns in which one class or site has its own value, gaps or range."""
    found: dict[int, str] = {}
    numeric = ~np.isin(used, list(table.categories))
    for code, label in enumerate(labels if len(labels) <= FEW_GROUPS else ()):
        inside, outside = (table.values[own][:, used] for own in (codes == code, codes != code))
        if min(len(inside), len(outside)) < _ENOUGH_ROWS:
            continue
        where, usual = f"{noun} {quote(label)}", np.sort(inside, axis=0)[len(inside) // 2]
        tests = {
            "blank": (np.isnan(inside), np.isnan(outside)),
            "present": (~np.isnan(inside), ~np.isnan(outside)),
            "": (inside == usual, outside == usual),
        }
        for state, (own, others) in tests.items():
            within, beyond = own.mean(axis=0), others.mean(axis=0)
            # A good marker is often one value in one class; only all or nothing is suspect there.
            least, most = (_INSIDE, _OUTSIDE) if state or told == "group" else (1, 0)
            for k in np.flatnonzero((within >= least) & (beyond <= most)).tolist():
                levels = table.categories.get(used[k])
                value = state or (quote(levels[int(usual[k])]) if levels else f"{usual[k]:g}")
                shares = (
                    f"{within[k]:.0%} of the rows of {where}, and in {beyond[k]:.0%} of the rest"
                )
                found.setdefault(k, f"is {value} in {shares}")
        ranges = [(np.fmin.reduce(own), np.fmax.reduce(own)) for own in (inside, outside)]
        measured = np.minimum(*((~np.isnan(own)).sum(axis=0) for own in (inside, outside)))
        # Among many columns and few rows, some are apart by chance.
        unlikely = numeric & (measured > np.log2(len(used) + 1) + _ENOUGH_ROWS)
        for side, (upper, lower) in {"higher": ranges, "lower": ranges[::-1]}.items():
            for k in np.flatnonzero(unlikely & (upper[0] > lower[1])).tolist():
                found.setdefault(k, f"is {side} in every row of {where} than in any other")
    for k, fact in sorted(found.items()):
        name = table.names[used[k]]
        message = f"{quote(name)} {fact}, so it gives the {told} away."
        yield Finding("note", f"gives away the {told}", (name,), message)


def _class_counts(
    labels: tuple[IntArray, list[Hashable]], groups: tuple[IntArray, list[Hashable]] | None
) -> pd.DataFrame:
    codes, classes = labels
    of_row, names = groups or (np.zeros_like(codes), ["all rows"])
    counts = np.zeros((len(names), len(classes)), np.intp)
    np.add.at(counts, (of_row[codes >= 0], codes[codes >= 0]), 1)
    order = sorted_order(classes)
    return pd.DataFrame(counts, pd.Index(names, name="group", tupleize_cols=False), classes).iloc[
        :, order
    ]


def _lopsided(counts: pd.DataFrame) -> Iterator[Finding]:
    """Point out a site whose rows are nearly all of one class, unlike the rest."""
    total = counts.sum()
    for name, own in counts.iterrows() if 1 < len(counts) <= FEW_GROUPS else ():
        label, rest = own.idxmax(), total - own
        if min(own.sum(), rest.sum()) < _ENOUGH_ROWS:
            continue
        share, elsewhere = own[label] / own.sum(), rest[label] / rest.sum()
        if share >= _INSIDE and elsewhere <= 1 - _OUTSIDE:
            message = (
                f"{share:.0%} of the rows of group {quote(name)} are {quote(label)}, and "
                f"{elsewhere:.0%} of the rest. Whatever marks that group will seem to predict it."
            )
            yield Finding("note", "lopsided group", (), message)


def _first_few(findings: Iterator[Finding]) -> list[Finding]:
    found = list(findings)
    if len(found) <= _MOST_OF_A_KIND:
        return found
    first, rest = found[: _MOST_OF_A_KIND - 1], found[_MOST_OF_A_KIND - 1 :]
    names = tuple(name for finding in rest for name in finding.columns)
    return [*first, rest[0]._replace(columns=names, message=f"Likewise {listing(names)}.")]
