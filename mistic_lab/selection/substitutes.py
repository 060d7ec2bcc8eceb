"""Which other groups could stand in for each of a panel's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import unit_columns
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.search import Search
from mistic_lab.svm.problem import FixedGrid

_LEAST_CORRELATION = 0.3


def substitutes(search: Search, selection: Selection, count: int) -> pd.DataFrame:
    """Score the panel with each group exchanged for the ``count`` that it correlates with most.

    Groups are given by number, in the order of the selection's ranking.
    """
    study, groups, panel = search.study, search.study.groups, selection.panel
    fixed = search.beside(replace(study, grid=FixedGrid([selection.unified.candidate])))
    before, rows = fixed.tune(panel).score, []
    units = unit_columns(study.problem.X[study.problem.learnable]).T
    for group in selection.rankings[0][np.isin(selection.rankings[0], panel)]:
        if group in study.keep:
            continue
        each = units @ units[groups.members[group]].T
        by_column = each[np.arange(len(each)), np.abs(each).argmax(axis=1)]
        # A group of several columns goes by its strongest pair: the last one written.
        weakest_first, correlation = np.argsort(np.abs(by_column)), np.zeros(len(groups))
        correlation[groups.owner[weakest_first]] = by_column[weakest_first]
        alike = np.setdiff1d(np.flatnonzero(np.abs(correlation) >= _LEAST_CORRELATION), panel)
        found = [
            (
                group,
                other,
                correlation[other],
                fixed.tune([*panel[panel != group], other]).score - before,
            )
            for other in groups.best_first(alike, np.abs(correlation[alike]))[:count]
        ]
        rows += sorted(found, key=lambda row: -row[-1])
    return pd.DataFrame(rows, columns=["feature", "substitute", "correlation", "score_change"])
