"""Which rows are one subject's, by the given groups or by what the table says."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.tables import identifiers
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.containers import annotations
from mistic_lab.tables.copies import FEW_GROUPS, IF_INDEPENDENT
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.resemblance import subject_columns
from mistic_lab.tables.sample_names import Stem, name_stems
from mistic_lab.tables.table import Table, read_table
from mistic_lab.tables.targets import read_groups
from mistic_lab.wording import listing, quote

_INDEX = "X.index"


class Marker(NamedTuple):
    """A column of X, its index or ``obs``, or a part of one, whose repeats mark a subject."""

    table: Table
    position: int

    @property
    def name(self) -> Hashable:
        return self.table.names[self.position]

    @property
    def values(self) -> FloatArray:
        return self.table.values[:, self.position]

    @property
    def is_text(self) -> bool:
        return self.position in self.table.categories

    @property
    def may_be_a_name(self) -> bool:
        return self.is_text or identifiers.hints_at_subjects(self.name)

    @property
    def is_measured(self) -> bool:
        """Whether it holds fractions, like a weight at entry, and so can be a feature too."""
        return not self.table.survey.whole[self.position]

    @property
    def in_code(self) -> str:
        if isinstance(self.name, Stem):
            return self.name.code
        return str(self.name) if str(self.name).startswith(_INDEX) else quote(self.name)

    def sorts_rows_as(self, other: FloatArray | IntArray) -> bool:
        """Whether ``other`` makes the same sets of the rows that have a value here."""
        known = ~np.isnan(self.values)
        return np.array_equal(pd.factorize(self.values[known])[0], pd.factorize(other[known])[0])

    def as_groups(self) -> tuple[IntArray, AnyArray]:
        """Return each row's subject as a number and a label. A blank is a subject of its own."""
        cells = self.table.cells(self.position) if self.is_text else self.values.astype(object)
        gaps = np.flatnonzero(np.isnan(self.values))
        cells[gaps] = [f"{BLANK} {row}" for row in gaps]
        return pd.factorize(cells)[0], cells


class Markers(NamedTuple):
    """The rival ways to sort rows into subjects, and the columns of X that spell any of them."""

    rivals: list[Marker]
    spellings: list[Marker]


class Grouping(NamedTuple):
    """Each row's subject and group, where rows belong together.

    ``identifiers`` are the columns that name subjects, and so are no features. The ``findings``
    speak of those that are ``serving`` as the groups; ``column`` is the name of the one that does.
    """

    identifiers: list[int]
    findings: list[Finding]
    subjects: IntArray | None = None
    groups: AnyArray | None = None
    serving: tuple[int, ...] = ()
    column: str | None = None


def side_table(X: Any, index: pd.Index, positions: IntArray, used: Collection[Any]) -> Table | None:
    """Read what X says of its rows outside its columns: an index with repeats, and ``obs``.

    The columns whose names are ``used`` for the target or the design are skipped.
    """
    columns: dict[Hashable, Any] = {}
    for level, name in enumerate(index.names):
        if (labels := index.get_level_values(level)).has_duplicates:
            code = _INDEX if index.nlevels == 1 else f"{_INDEX}.get_level_values({level})"
            columns[code if name is None else name] = labels.array
    if (obs := annotations(X)) is not None:
        columns |= {name: own.array for name, own in obs.items()}
    columns = {name: own for name, own in columns.items() if name not in used}
    return read_table(pd.DataFrame(columns).iloc[positions]) if columns else None


def find_markers(
    table: Table,
    side: Table | None,
    reasons: Mapping[int, str],
    kept: Collection[int],
    classes: IntArray | None,
    copies: IntArray | None,
) -> Markers:
    """Look for subjects. Of the columns with ``reasons`` to be left out, identifiers may serve."""
    named = [k for k in sorted(reasons) if reasons[k] == "identifier" and k not in kept]
    barred = {*kept, *(reasons.keys() - named)}
    once = np.arange(len(table.values))
    if copies is not None:
        once = np.unique(copies, return_index=True)[1]
    measurements = table.values if copies is None else table.values.T[:, once].T
    certain = [Marker(table, k) for k in named]
    if side is not None:
        certain += [Marker(side, k) for k in identifiers.named_as_identifiers(side)]
    certain = [each for each in certain if _has_repeats(each)]

    def passing(own: Table | None) -> dict[Marker, float]:
        if own is None or classes is None:
            return {}
        values = measurements if own is table else own.values[once]
        found = subject_columns(values, own, measurements, classes[once])
        return {Marker(own, k): found[k] for k in found if own is not table or k not in barred}

    tested = passing(table) | passing(side)
    if not (certain or tested):
        tested = passing(name_stems(table, named))

    def merit(each: Marker) -> tuple[float, bool, bool, bool]:
        return round(tested[each], 1), each.is_text, each.may_be_a_name, not each.is_measured

    rivals: list[Marker] = []
    for each in [*certain, *sorted(tested, key=merit)[-1:]]:
        if not any(each.sorts_rows_as(other.values) for other in rivals):
            rivals.append(each)
    # Beside a named identifier, another column that is constant within subjects is a measurement.
    if len(rivals) > 1 and rivals[-1] not in certain and not rivals[-1].may_be_a_name:
        rivals.pop()
    alike = [k for k in tested if any(k.sorts_rows_as(other.values) for other in rivals)]
    return Markers(rivals, [each for each in alike if each.table is table and not each.is_measured])


def group_rows(
    table: Table, markers: Markers, given: pd.Series | None, independent: bool
) -> Grouping:
    """Take the ``given`` groups, or else the one way in which the table marks its subjects."""
    rivals, spellings = markers
    if given is not None:
        subjects, groups = read_groups("groups", given)
        if subjects.max() >= FEW_GROUPS:
            # The subjects are known, so a number that is constant within them is a measurement.
            spellings = [each for each in spellings if each.may_be_a_name]
        named = [each.position for each in spellings]
        return Grouping(named, list(_straddling_notes(rivals, subjects)), subjects, groups)
    named = [each.position for each in spellings]
    if independent:
        return Grouping(named, [])
    serving = tuple(each.position for each in rivals if each.table is table)
    grouping = Grouping(named, list(_grouping_notes(table, rivals)), serving=serving)
    if len(rivals) != 1:
        return grouping
    (subjects, groups), name = rivals[0].as_groups(), rivals[0].name
    column = name if isinstance(name, str) and not name.startswith(_INDEX) else None
    return grouping._replace(subjects=subjects, groups=groups, column=column)


def _has_repeats(marker: Marker) -> bool:
    known = marker.values[~np.isnan(marker.values)]
    return len(pd.unique(known)) < len(known) and not identifiers.counts_rows(marker.name)


def _grouping_notes(table: Table, rivals: list[Marker]) -> Iterator[Finding]:
    names = tuple(each.name for each in rivals)
    if len(rivals) == 1:
        (marker,) = rivals
        who, role, advice = marker.in_code, "the groups", ""
        if isinstance(marker.name, Stem):
            who = str(marker.name)
            names = (who,)
        if marker.table is table:
            role = role if marker.is_measured else f"{role} and is no feature"
            advice = " If it is an ordinary feature, list it in keep=."
        message = (
            f"Repeated identifiers mark rows that belong together, so {who} serves as "
            f"{role}. Pass groups={marker.in_code} to confirm it.{advice} {IF_INDEPENDENT}"
        )
        yield Finding("warning", "groups", names, message)
    elif rivals:
        message = (
            f"Rows share values of several identifiers: {listing(names)}. Name the one whose rows "
            f"must stay together, as in groups={rivals[0].in_code}. {IF_INDEPENDENT}"
        )
        yield Finding("error", "groups", names, message)


def _straddling_notes(markers: list[Marker], groups: IntArray) -> Iterator[Finding]:
    """Point out a patient whose rows the given groups part."""
    for marker in markers:
        if identifiers.names_beings(marker.name) or identifiers.hints_at_subjects(marker.name):
            spread = pd.Series(groups).groupby(marker.values).nunique()
            if count := int((spread > 1).sum()):
                message = (
                    f"{count:,} of the values of {marker.in_code} occur in more than one group. If "
                    f"those rows are one subject's, scores will be too high: "
                    f"pass groups={marker.in_code}."
                )
                yield Finding("warning", "groups", (marker.name,), message)
