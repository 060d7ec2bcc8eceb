"""Yes/no columns, and the families of them that spell one category."""

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, IntArray, stride
from mistic_lab.model.fitted import Training
from mistic_lab.tables.features import Feature, Numeric

_WIDEST_FAMILY = 60
_ENOUGH_ROWS = 20_000
# Unrelated columns would be "yes" together in this many rows, so that none is no luck.
_CHANCE_PAIRS = 5
# Rows with no dummy on are a dropped category, not gaps, if as common as this or as another one.
_REFERENCE_SHARE = 0.05


def is_yes_no(feature: Feature) -> bool:
    if isinstance(feature, Numeric):
        return (feature.low, feature.high) == (0, 1)
    return feature.categories == (False, True)


def dummy_families(training: Training, chosen: BoolArray) -> tuple[tuple[Hashable, ...], ...]:
    """Find the families of yes/no columns that have a member in the panel.

    None stands for a reference category, which has no column.
    """
    space = training.space
    flags = np.flatnonzero([is_yes_no(item) for item in space.features])
    cells = training.encoded[:, [space.spans[at].stop - 1 for at in flags]]
    cells = cells[stride(len(cells), _ENOUGH_ROWS)]
    on = cells == cells.max(axis=0)
    binary = (on | (cells == cells.min(axis=0))).all(axis=0)
    flags, on = flags[binary], on[:, binary]
    names, counts = np.array([str(space.names[at]) for at in flags]), on.sum(axis=0)
    families, free, tried = [], np.ones(len(flags), dtype=bool), set[str]()
    for at in np.flatnonzero(chosen[flags]).tolist():
        family = _by_name(names, on, at, tried) if free[at] else None
        family = _by_place(on, counts, at) if free[at] and family is None else family
        if family is not None and free[family].all():
            free[family] = False
            rows = Counter({space.names[flags[member]]: counts[member] for member in family})
            if (rest := len(on) - rows.total()) >= min(_REFERENCE_SHARE * len(on), *rows.values()):
                rows[None] = rest
            families.append(tuple(name for name, _ in rows.most_common()))
    return tuple(families)


def _by_name(names: AnyArray, on: BoolArray, at: int, tried: set[str]) -> IntArray | None:
    """Return the columns that share a prefix, if no row has two and that is unlikely to be luck."""
    for separator in re.finditer(r"[\W_]", names[at]):
        if (prefix := names[at][: separator.end()]) in tried:
            continue
        tried.add(prefix)
        family = np.flatnonzero(np.char.startswith(names, prefix))
        held, counts = on[:, family].sum(axis=1), on[:, family].sum(axis=0)
        by_chance = (counts.sum() ** 2 - counts @ counts) / 2 / len(on)
        if held.max() == 1 and (held.all() or by_chance >= _CHANCE_PAIRS):
            return family
    return None


def _by_place(on: BoolArray, counts: IntArray, at: int) -> IntArray | None:
    """Return the neighbouring columns of which every row has exactly one."""
    first = max(at - _WIDEST_FAMILY, 0)
    totals = np.cumsum([0, *counts[first : at + _WIDEST_FAMILY]])
    for start, stop in np.argwhere(totals - totals[:, None] == len(on)) + first:
        if start <= at < stop and on[:, start:stop].any(axis=1).all():
            return np.arange(start, stop)
    return None
