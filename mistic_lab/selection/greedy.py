"""The built-in search strategies."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import IntArray, unit_columns
from mistic_lab.selection.groups import union
from mistic_lab.selection.medoids import feature_medoids
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.search import Search
from mistic_lab.svm.comparing import first_best
from mistic_lab.svm.fit import Ensemble

_MEDOID_SEEDS = 20
_ASSOCIATED_SEEDS = 5
# The sizes that a paced search visits. Beyond them it moves by a factor of 2, then of 4.
RUNGS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30)


def _stride(search: Search, inside: int, adding: bool) -> int:
    """Return how many groups to move, given how many movable ones the panel holds."""
    options, study = search.options, search.study
    if not options.paced:
        outside = len(study.groups) - len(study.keep) - inside
        return max(1, int(options.factor * (outside if adding else inside) + 1e-9))
    return _to_next_rung(inside + len(study.keep), adding)


@cache
def _to_next_rung(size: int, adding: bool) -> int:
    rungs = [0, *RUNGS, 2 * RUNGS[-1], *(RUNGS[-1] * 4**k for k in range(1, size.bit_length() + 1))]
    return min(abs(rung - size) for rung in rungs if (rung > size if adding else rung < size))


def _count_steps(search: Search, first: int, last: int) -> int:
    adding, inside, steps = last > first, first, 1
    while inside < last if adding else inside > last:
        inside += _stride(search, inside, adding) * (1 if adding else -1)
        steps += 1
    return steps


@Needs(scores=False, one_thread=False)
def backward(search: Search) -> Iterator[Ensemble | IntArray]:
    """Start from every group, and drop the least useful until one is left."""
    study, groups = search.study, search.study.groups
    floor, kept = 0 if len(study.keep) else 1, groups.holds(study.keep)
    search.expected_steps = _count_steps(search, len(groups) - len(study.keep), floor)
    room = search.limit - groups.size(study.keep)

    def shrunk(order: IntArray) -> IntArray:
        order = order[~kept[order]]
        count = max(floor, len(order) - _stride(search, len(order), adding=False))
        fitting = groups.sizes[order].cumsum().searchsorted(room, "right")
        if not fitting and floor:
            # The last group standing must be one that max_features allows.
            order = order[np.argsort(groups.sizes[order] > room, kind="stable")]
        # A stride does not jump over the largest panel that max_features allows.
        return order[: fitting if count < fitting < len(order) else count]

    step = search.visit(np.arange(len(groups)))
    yield step
    while max(map(len, search.panels(step))) > len(study.keep) + floor:
        step = search.visit(*map(shrunk, search.rank(step)))
        yield step


def forward(search: Search) -> Iterator[Ensemble]:
    """Start from the best single group, and add the most useful up to ``max_features``."""
    study, groups = search.study, search.study.groups

    def grown(panel: IntArray, order: IntArray) -> IntArray:
        room = search.limit - groups.size(panel)
        stride = _stride(search, len(panel) - len(study.keep), adding=True)
        fitting = order[groups.sizes[order] <= room][:stride]
        return np.concatenate([panel, groups.leading(fitting, room)])

    capped = search.limit < groups.sizes.sum()
    last = min(len(groups), search.limit) - len(study.keep)
    search.expected_steps = _count_steps(search, 0 if len(study.keep) else 1, last) + int(capped)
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


@Needs(scores=False, one_thread=False)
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
        if not search.silent:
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
    rows, given = study.development, search.options.medoids
    columns = given() if given else feature_medoids(study.problem.X[rows], _MEDOID_SEEDS)
    medoids = np.intersect1d(groups.owner[columns], allowed)
    return union([medoids, _associated(search, rows)[:_ASSOCIATED_SEEDS]])


def _associated(search: Search, rows: IntArray) -> IntArray:
    """Order the groups that fit by their strongest correlation with the target, on ``rows``."""
    problem, groups = search.study.problem, search.study.groups
    strength = np.zeros(len(groups))
    correlations = unit_columns(problem.X[rows]).T @ unit_columns(problem.targets.T[rows])
    np.maximum.at(strength, groups.owner, np.abs(correlations).max(axis=1))
    order = np.argsort(-strength, kind="stable")
    return order[groups.sizes[order] <= search.limit]


plugins.register("search", "backward", backward)
plugins.register("search", "forward", forward)
plugins.register("search", "none", no_search)
