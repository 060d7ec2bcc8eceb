"""Turning a finished selection into the `Fitted` that a user sees."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import sampled_positions, stride
from mistic_lab.explain import mean_abs_attribution
from mistic_lab.model.fitted import Fitted, Recipe, Summary, Training
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region_learning import learn_region
from mistic_lab.selection.evidence import group_evidence, group_ranking
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import consensus
from mistic_lab.selection.significance import p_values
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Problem
from mistic_lab.tables.space import FeatureSpace

# So many rows give the ratio of two outputs' spreads closely enough for a table.
_SPREAD_ROWS = 500
# And so many give the quantiles of a population.
_POPULATION_ROWS = 100_000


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
    table = partial(_feature_table, selection, predictor, training, summary, tested)
    ranking = partial(_ranking, selection, space, summary)
    return Fitted(predictor, summary, table, training, find_ranking=ranking)


def with_population(predictor: Predictor, training: Training) -> Predictor:
    """Add the summaries of the training rows that explanations and checks need."""
    ordinary = np.flatnonzero(predictor.task.ordinary(training.observed))
    seen = training.rows.with_cells(training.encoded[:, training.space.columns_of(predictor.space)])
    population = seen.take(ordinary[sampled_positions(len(ordinary), _POPULATION_ROWS)])
    marginals = Marginals.learn(predictor.space, population.cells, population.weights)
    return replace(predictor, region=learn_region(predictor, training), marginals=marginals)


def _class_shares(predictor: Predictor, training: Training) -> tuple[float, ...]:
    if (weights := training.rows.weights) is None:
        return ()
    classes = (training.observed == label for label in predictor.readout.labels)
    return tuple(float(np.average(rows, weights=weights)) for rows in classes)


def _ranking(selection: Selection, space: FeatureSpace, summary: Summary) -> pd.DataFrame:
    return _by_feature(group_ranking(selection), selection.study.groups, space, summary)


def _feature_table(
    selection: Selection,
    predictor: Predictor,
    training: Training,
    summary: Summary,
    tested: Callable[[], Problem] | None,
) -> pd.DataFrame:
    table = group_evidence(selection)
    if tested is not None:
        order = table.query("selected").sort_values("rank").index.to_numpy()
        table["p_value"] = pd.Series(p_values(selection, tested(), order), order)
    read = training.space.columns_of(predictor.space)
    # Contributions are in the engine's units, and the outputs' spread leads to the user's.
    X = selection.study.problem.X
    some = stride(len(X), _SPREAD_ROWS)
    raw = selection.unified.decision[:, some].std(axis=1).sum()
    shown = predictor.decision(X[some][:, read]).std(axis=0).sum()
    table["contribution"] *= shown / raw if raw > 1e-12 else 1.0
    attributions = mean_abs_attribution(predictor, training.encoded[:, read])
    groups, space = selection.study.groups, training.space
    return _by_feature(table, groups, space, summary, mean_abs_attribution=attributions)


def _by_feature(
    table: pd.DataFrame, groups: Groups, space: FeatureSpace, summary: Summary, **more: pd.Series
) -> pd.DataFrame:
    """Give each feature its group's row and ``more`` of its own, best first. Ignored ones end."""
    group_of, ignored = groups.owner[space.starts], list(summary.ignored)
    table = table.iloc[group_of].set_axis(pd.Index(space.names, tupleize_cols=False))
    table = table.assign(**more)
    if len(groups) < len(table):
        table["group"] = groups.label(group_of)
    if ignored:
        blank: dict[str, Any] = {"selected": False, "rank": len(groups) + 1}
        if "selection_frequency" in table.dropna(axis=1):
            blank["selection_frequency"] = 0.0
        table = pd.concat([table, pd.DataFrame(blank, pd.Index(ignored, tupleize_cols=False))])
    return table.sort_values("rank", kind="stable").rename_axis("feature")
