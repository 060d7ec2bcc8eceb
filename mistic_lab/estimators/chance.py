"""The scores that a fit's search reaches when its target is shuffled."""

import numpy as np
import pandas as pd

from mistic_lab.estimators.plan import Plan
from mistic_lab.estimators.planning import make_plan
from mistic_lab.runs import Run
from mistic_lab.selection.path import Path
from mistic_lab.tables.notices import quietly


def chance_scores(plan: Plan, shuffles: int, run: Run) -> pd.DataFrame:
    """Return the lowest and highest score of the repeated searches, by the panel's size."""
    rng, steps = np.random.default_rng(0), []
    for done in range(shuffles):
        run.progress(done, shuffles, "shuffles")
        paths: list[Path] = []
        with quietly():
            shuffled = make_plan(plan.params, plan.data.shuffled(rng))
            with shuffled.followed(run.unheard(), paths):
                steps += [step.event for path in paths for step in path.steps]
    scores = pd.Series([step.score for step in steps], [step.num_features for step in steps])
    return scores.groupby(level=0).agg(low="min", high="max").rename_axis("num_features")
