"""Turning a finished selection into the `Fitted` that a user sees."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.explain import mean_abs_attribution
from mistic_lab.model.fitted import Fitted, Recipe, Summary, Training
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region_learning import learn_region
from mistic_lab.selection.outcome import Selection, group_evidence
from mistic_lab.selection.path import consensus
from mistic_lab.selection.significance import p_values
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Problem

# So many rows give the ratio of two outputs' spreads closely enough for a table.
_SPREAD_ROWS = 500


def recipe_of(study: Study, **settings: Any) -> Recipe:
    """Describe a study. ``settings`` are what only its caller knows."""
    problem, features = study.problem, int(study.groups.sizes.sum())
    facts: dict[str, Any] = {
        "kernel": problem.kernel.name,
        "splits": len(study.splits),
        "rows_per_split": max(len(split.train) for split in study.splits),
        "candidates": len(study.grid(features)),
        "rows": len(problem.X),
        "features": features,
        "groups": None if problem.rows.subjects is None else int(problem.rows.subjects.max()) + 1,
    }
    return Recipe(**facts | settings)


def fitted_from(
    selection: Selection,
    predictor: Predictor,
    training: Training,
    recipe: Recipe,
    ignored: dict[Hashable, str] | None = None,
    tested: Callable[[], Problem] | None = None,
) -> Fitted:
    """Present a selection in the user's features, labels and units.

    ``tested`` gives the rows on which the panel's features are tested against chance.
    """
    space = training.space
    group_of = selection.study.groups.owner[space.starts]
    panel = np.unique(space.owner[selection.unified.columns])
    place = np.argsort(consensus(selection.rankings))[group_of[panel]]
    summary = Summary(
        panel=tuple(space.names[k] for k in panel[np.argsort(place, kind="stable")]),
        parameters={**selection.unified.candidate.model, **predictor.machines[0].params},
        score=selection.ensemble.score,
        ignored=ignored or {},
        recipe=recipe,
        class_shares=_class_shares(predictor, training),
    )
    seen = training.encoded[:, space.columns_of(predictor.space)]
    ordinary = np.flatnonzero(predictor.task.ordinary(training.observed))
    population = training.rows.with_cells(seen).take(ordinary)
    marginals = Marginals.learn(predictor.space, population.cells, population.weights)
    predictor = replace(predictor, region=learn_region(predictor, training), marginals=marginals)
    table = partial(_feature_table, selection, predictor, training, summary, tested)
    return Fitted(predictor, summary, table, training)


def _class_shares(predictor: Predictor, training: Training) -> tuple[float, ...]:
    if (weights := training.rows.weights) is None:
        return ()
    classes = (training.observed == label for label in predictor.readout.labels)
    return tuple(float(np.average(rows, weights=weights)) for rows in classes)


def _feature_table(
    selection: Selection,
    predictor: Predictor,
    training: Training,
    summary: Summary,
    tested: Callable[[], Problem] | None,
) -> pd.DataFrame:
    space, groups = training.space, selection.study.groups
    group_of, ignored = groups.owner[space.starts], list(summary.ignored)
    table = group_evidence(selection)
    if tested is not None:
        order = table.query("selected").sort_values("rank").index.to_numpy()
        table["p_value"] = pd.Series(p_values(selection, tested(), order), order)
    table = table.iloc[group_of]
    table = table.set_axis(pd.Index(space.names, tupleize_cols=False))
    read = space.columns_of(predictor.space)
    # Contributions are in the engine's units, and the outputs' spread leads to the user's.
    X = selection.study.problem.X
    some = slice(None, None, len(X) // _SPREAD_ROWS + 1)
    raw = selection.unified.decision[:, some].std(axis=1).sum()
    shown = predictor.decision(X[some][:, read]).std(axis=0).sum()
    table["contribution"] *= shown / raw if raw > 1e-12 else 1.0
    table["mean_abs_attribution"] = mean_abs_attribution(predictor, training.encoded[:, read])
    if len(groups) < len(table):
        table["group"] = groups.label(group_of)
    if ignored:
        never = 0 * table["selection_frequency"].iloc[0]  # Or NaN, like the others.
        blank = {"selected": False, "rank": len(groups) + 1, "selection_frequency": never}
        table = pd.concat([table, pd.DataFrame(blank, pd.Index(ignored, tupleize_cols=False))])
    return table.sort_values("rank", kind="stable").rename_axis("feature")
