"""What a search moves: the groups that ``feature_groups``, ``keep`` and ``max_features`` give."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.selection.groups import Groups
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.wording import quote


def in_own_order(groups: Groups, X: FloatArray) -> Groups:
    """Order the groups by their values, so that the table's order decides no tie or rounding."""
    marks = np.bincount(groups.owner, np.sin(np.arange(len(X))) @ X).round(6)
    return replace(groups, precedence=np.argsort(np.lexsort((np.array(groups.names), marks))))


def read_choices(
    params: dict[str, Any], data: Dataset, space: FeatureSpace
) -> tuple[Groups, IntArray, int | None]:
    """Return what a search moves, what it must keep, and the largest panel allowed."""
    groups = _feature_groups(params["feature_groups"], data, space)
    group_of = groups.owner[space.starts]
    keep = np.unique(group_of[np.searchsorted(space.positions, data.keep)])
    if (limit := params["max_features"]) is not None:
        check_count("max_features", limit, groups.size(keep) or 1, len(data.table.names))
        limit = min(int(limit), len(space.features))
    return groups, keep, limit


def _feature_groups(given: Any, data: Dataset, space: FeatureSpace) -> Groups:
    """Make one group of each listed set of columns, and one of every other feature."""
    names = data.table.names
    leader, titles = np.arange(len(names)), [str(name) for name in names]
    listed = [] if given is None else given
    if not is_list_like(listed) or not (
        isinstance(listed, Mapping) or all(map(is_list_like, listed))
    ):
        raise ValueError(
            "feature_groups must map names to lists of columns, or be a list of such lists; "
            f"got {quote(given)}."
        )
    pairs = listed.items() if isinstance(listed, Mapping) else ((None, own) for own in listed)
    taken: set[int] = set()
    for title, columns in pairs:
        positions = find_columns("feature_groups", columns, data.table.names)
        if twice := taken.intersection(positions):
            raise ValueError(f"feature_groups lists {quote(names[min(twice)])} in two groups.")
        if not positions:
            raise ValueError("feature_groups has a group without columns.")
        taken.update(positions)
        first = leader[positions] = min(positions)
        titles[first] = " + ".join(titles[k] for k in positions) if title is None else str(title)
    leaders, group_of = np.unique(leader[space.positions], return_inverse=True)
    return Groups(group_of[space.owner], tuple(titles[k] for k in leaders), np.bincount(group_of))
