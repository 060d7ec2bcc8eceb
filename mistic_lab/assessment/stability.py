"""How often each feature is chosen, and which others could take its place."""

from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray, blocks, unit_columns
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.selection.chance import chance_frequency
from mistic_lab.selection.groups import Groups
from mistic_lab.svm.problem import Problem, Split
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.space import FeatureSpace

_LEAST_CORRELATION = 0.8
_MOST_STAND_INS = 5
# Beyond this many chosen features there is no panel to speak of, only a large product.
_MOST_EXAMINED = 500
_BLOCK_CELLS = 1 << 22


def stability_table(
    data: Dataset, panels: Sequence[Sequence[Hashable]], splits: Sequence[Split]
) -> pd.DataFrame:
    """Return a row for each feature, the most often chosen first.

    Two features stand in for each other if they are strongly correlated and a fold chose either.
    """
    space = learn_space(data.table, data.left_out)
    rows = data.encoded(space)
    # A pipeline's steps may make features of their own.
    names = list(dict.fromkeys([*space.names, *chain(*panels)]))
    chosen = np.array([[name in own for name in names] for own in map(set, panels)])
    frequency, covered = chosen.mean(axis=0), chosen.copy()
    count = min(chosen.any(axis=0).sum(), _MOST_EXAMINED)
    partners = _partners(
        rows.cells, space, np.argsort(-frequency, kind="stable")[:count], len(names)
    )
    stand_ins = []
    for feature, own in enumerate(partners):
        covered[:, feature] |= chosen[:, list(own)].any(axis=1)
        closest = sorted(own, key=lambda other: (-frequency[other], -own[other]))
        stand_ins.append(tuple(space.names[other] for other in closest[:_MOST_STAND_INS]))
    table = pd.DataFrame(
        {
            "selection_frequency": frequency,
            "chance_frequency": _by_chance(data, space, rows, panels, splits),
            "with_stand_ins": covered.mean(axis=0),
            "stand_ins": stand_ins,
        },
        pd.Index(names, name="feature", tupleize_cols=False),
    )
    return table.sort_values(["selection_frequency", "with_stand_ins"], ascending=False)


def _partners(
    encoded: FloatArray, space: FeatureSpace, examined: IntArray, count: int
) -> list[dict[int, float]]:
    """Return each of ``count`` features' strong correlations, in pairs with an examined one."""
    unit = unit_columns(encoded)
    columns = np.flatnonzero(np.isin(space.owner, examined))
    partners: list[dict[int, float]] = [{} for _ in range(count)]
    for part in blocks(len(columns), unit.shape[1], _BLOCK_CELLS):
        strength = np.abs(unit[:, columns[part]].T @ unit)
        for row, column in np.argwhere(strength >= _LEAST_CORRELATION).tolist():
            one, other = space.owner[[columns[part][row], column]].tolist()
            if one != other:
                best = max(strength[row, column], partners[one].get(other, 0))
                partners[one][other] = partners[other][one] = best
    return partners


def _by_chance(
    data: Dataset,
    space: FeatureSpace,
    rows: Rows[FloatArray],
    panels: Sequence[Sequence[Hashable]],
    splits: Sequence[Split],
) -> float:
    groups = Groups(space.owner, tuple(map(str, space.names)), np.ones(len(space.names), np.intp))
    keep, size = np.searchsorted(space.positions, data.keep), round(np.mean(list(map(len, panels))))
    return chance_frequency(
        Problem(data.task, rows, get_kernel("linear")), groups, splits, keep, size
    )
