"""The built-in search strategies."""

from collections.abc import Iterator

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import IntArray
from mistic_lab.selection.groups import union
from mistic_lab.selection.medoids import association, feature_medoids
from mistic_lab.selection.search import Search
from mistic_lab.svm.fit import Ensemble, first_best

_MEDOID_SEEDS = 20
_ASSOCIATED_SEEDS = 5


def _stride(search: Search, candidates: int) -> int:
    options = search.options
    halving = options.halve_above is not None and candidates > options.halve_above
    return max(1, int((0.5 if halving else options.factor) * candidates + 1e-9))


def _count_steps(search: Search, candidates: int, left_over: int) -> int:
    steps = 1
    while candidates > left_over:
        candidates -= _stride(search, candidates)
        steps += 1
    return steps


def backward(search: Search) -> Iterator[Ensemble]:
    """Start from every group, and drop the least useful until one is left."""
    study, groups = search.study, search.study.groups
    floor = 0 if len(study.keep) else 1
    search.expected_steps = _count_steps(search, len(groups) - len(study.keep), floor)

    def shrunk(order: IntArray) -> IntArray:
        order = order[~np.isin(order, study.keep)]
        count = max(floor, len(order) - _stride(search, len(order)))
        room = search.limit - groups.size(study.keep)
        fitting = len(groups.leading(order, room))
        if not fitting and floor:
            # The last group standing must be one that max_features allows.
            order = order[np.argsort(groups.sizes[order] > room, kind="stable")]
        # A stride does not jump over the largest panel that max_features allows.
        return order[: fitting if count < fitting < len(order) else count]

    ensemble = search.tune(np.arange(len(groups)))
    yield ensemble
    while max(map(len, study.panels(ensemble))) > len(study.keep) + floor:
        ensemble = search.tune(*map(shrunk, search.rank(ensemble)))
        yield ensemble


def forward(search: Search) -> Iterator[Ensemble]:
    """Start from the best single group, and add the most useful up to ``max_features``."""
    study, groups = search.study, search.study.groups

    def grown(panel: IntArray, order: IntArray) -> IntArray:
        room = search.limit - groups.size(panel)
        fitting = order[groups.sizes[order] <= room][: _stride(search, len(order))]
        return np.concatenate([panel, groups.leading(fitting, room)])

    capped = search.limit < groups.sizes.sum()
    first, left_over = max(1, len(study.keep)), max(0, len(groups) - search.limit)
    search.expected_steps = _count_steps(search, len(groups) - first, left_over) + int(capped)
    ensemble = search.tune(study.keep) if len(study.keep) else _best_single(search)
    while True:
        yield ensemble
        panels = study.panels(ensemble)
        larger = list(map(grown, panels, search.rank(ensemble, adding=True)))
        if list(map(len, larger)) == list(map(len, panels)):
            break
        ensemble = search.tune(*larger)
    if capped:
        yield search.tune(np.arange(len(groups)))


def no_search(search: Search) -> Iterator[Ensemble]:
    """Tune on every group and rank once; with ``max_features``, cut straight to that size."""
    study, groups = search.study, search.study.groups
    ensemble = search.tune(np.arange(len(groups)))
    yield ensemble
    orders = search.rank(ensemble)
    if study.size(ensemble) > search.limit:
        room = search.limit - groups.size(study.keep)
        free = [order[~np.isin(order, study.keep)] for order in orders]
        yield search.tune(*(groups.leading(o[groups.sizes[o] <= room], room) for o in free))


def _best_single(search: Search) -> Ensemble:
    """Tune on each seed group alone, and give each team the one that scored best for it."""
    seeds, tuned = _seeds(search), []
    for seed in seeds:
        search.tuner.trainer.forget()
        tuned.append(search.tune([seed]))
        search.run.progress(len(tuned), len(seeds), "first feature")
    if not search.study.separate_features:
        return tuned[first_best(np.array([ensemble.score for ensemble in tuned]))]
    by_member = np.array([ensemble.scores for ensemble in tuned]).T
    return search.tune(*([seeds[first_best(scores)]] for scores in by_member))


def _seeds(search: Search) -> IntArray:
    study, groups = search.study, search.study.groups
    allowed = np.flatnonzero(groups.sizes <= search.limit)
    if len(allowed) <= _MEDOID_SEEDS + _ASSOCIATED_SEEDS:
        return allowed
    X, targets = study.problem.X[study.development], study.problem.targets[:, study.development]
    given = search.options.medoids
    medoids = groups.owner[given() if given else feature_medoids(X, _MEDOID_SEEDS)]
    strength = np.zeros(len(groups))
    np.maximum.at(strength, groups.owner, association(X, targets))
    associated = allowed[np.argsort(-strength[allowed], kind="stable")[:_ASSOCIATED_SEEDS]]
    return union([medoids[np.isin(medoids, allowed)], associated])


plugins.register("search", "backward", backward)
plugins.register("search", "forward", forward)
plugins.register("search", "none", no_search)
