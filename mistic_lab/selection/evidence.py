"""What a finished selection says about each feature group. Tables are in group order."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import stride
from mistic_lab.runs import Run
from mistic_lab.selection.chance import chance_frequency
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import consensus
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.svm.workers import open_workers

# So many rows give a contribution closely enough for a table.
_MOST_ROWS = 2000


def group_ranking(selection: Selection) -> pd.DataFrame:
    """Return whether each group is ``selected``, and its ``rank``."""
    selected = selection.study.groups.holds(selection.panel)
    order = consensus(selection.rankings)
    order = order[np.argsort(~selected[order], kind="stable")]
    return pd.DataFrame({"selected": selected, "rank": np.argsort(order) + 1})


def group_evidence(selection: Selection) -> pd.DataFrame:
    """Return the ranking, with what was measured of each group.

    ``importance`` and ``contribution`` describe the unified model, so they are NaN outside its
    panel. ``contribution`` is the standard deviation of the change in the decision value.
    """
    study, panel, problem = selection.study, selection.panel, selection.study.problem
    count = len(study.groups)
    members = (selection.searched or selection.ensemble).members
    panels = [study.groups.panel(member.columns) for member in members]
    # Members that shared one search agree by construction, which is no evidence.
    searches = len(panels) if study.per_fold or study.separate_features else np.nan

    size = study.groups.size(panel)
    by_chance = np.nan
    if not np.isnan(searches):
        by_chance = chance_frequency(problem, study.groups, study.splits, study.keep, size)

    rows = np.flatnonzero(problem.learnable)
    rows = rows[stride(len(rows), _MOST_ROWS)]
    perturber = Perturber(study, [selection.unified], panel, adding=False)
    importance, contribution = np.full((2, count), np.nan)
    with open_workers(Run(), study.n_jobs) as workers:
        importance[panel] = perturber.importance(workers)
        contribution[panel] = perturber.contributions(problem.X[rows]).std(axis=2).mean(axis=1)
    return group_ranking(selection).assign(
        selection_frequency=np.bincount(np.concatenate(panels), minlength=count) / searches,
        chance_frequency=by_chance,
        importance=importance,
        contribution=contribution,
    )
