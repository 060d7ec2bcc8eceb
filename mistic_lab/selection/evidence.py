"""What selection knows about each group, side by side."""

import numpy as np
import pandas as pd

from mistic_lab.runs import Run
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import consensus
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.svm.workers import open_workers

_MOST_ROWS = 2000


def group_evidence(selection: Selection) -> pd.DataFrame:
    """Return a row for each group, in group order.

    ``importance`` and ``contribution`` describe the unified model, so they are NaN outside its
    panel. ``contribution`` is the standard deviation of the change in the decision value.
    """
    study, panel, problem = selection.study, selection.panel, selection.study.problem
    count = len(study.groups)
    order = consensus(selection.rankings)
    order = order[np.argsort(~np.isin(order, panel), kind="stable")]
    panels = [study.groups.panel(member.columns) for member in selection.ensemble.members]

    rows = np.flatnonzero(problem.learnable)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    perturber = Perturber(study, [selection.unified], panel, adding=False)
    importance, contribution = np.full((2, count), np.nan)
    with open_workers(Run(), study.n_jobs) as workers:
        importance[panel] = perturber.importance(workers)
        contribution[panel] = perturber.contributions(problem.X[rows]).std(axis=2).mean(axis=1)
    return pd.DataFrame(
        {
            "selected": np.isin(np.arange(count), panel),
            "rank": np.argsort(order) + 1,
            "selection_frequency": np.bincount(np.concatenate(panels), minlength=count)
            / len(panels),
            "importance": importance,
            "contribution": contribution,
        }
    )
