"""A search repeated on each split's training rows, so that its score on the others is honest."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.selection.groups import union
from mistic_lab.selection.needs import Needs, joint_needs
from mistic_lab.selection.search import Search, Strategy
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.folds import folds_within
from mistic_lab.svm.problem import Candidate, Split

_INNER_FOLDS = 3


def scoreless(search: Search, train: IntArray, needs: Needs) -> Search:
    """Return a search of the rows ``train``, which trains only the machine that it ranks by."""
    study = search.study

    @cache
    def grid(size: int) -> list[Candidate]:
        usual = study.grid(size)[0]
        return [needs.machine(study, size, usual) if needs.machine else usual]

    problem = replace(study.problem, probability=False)
    plain = replace(study, problem=problem, splits=(Split(train, train[:0]),), grid=grid)
    return search.beside(plain)


def blind_to_others(search: Search, train: IntArray) -> Search:
    """Return a search that knows only the rows ``train``, and validates within them."""
    study, problem = search.study, search.study.problem
    # Other rows become copies of training rows. Positions hold, and a plugin that reads the whole
    # table still learns nothing of the rows that will score it.
    source = np.resize(train, len(problem.X))
    source[train] = train
    problem = problem.take(source)
    splits = folds_within(problem, train, _INNER_FOLDS) or [Split(train, train)]
    return search.beside(replace(study, problem=problem, splits=tuple(splits)))


def held_out(search: Search, final: IntArray | None = None) -> Search:
    """Return the search that tunes a panel for each split, as the ``final`` panel's will be."""
    study = replace(search.study, separate_features=True)
    if final is not None:
        study = replace(study, problem=study.problem.robust(study.groups.columns(final)))
    return search.beside(study, search.silent)


class FoldRun:
    """One run of a strategy, which goes only as far as it is asked to."""

    def __init__(self, search: Search, steps: Iterable[Ensemble | IntArray]) -> None:
        self.search, self._steps = search, iter(steps)
        self.panels: list[IntArray] = []
        self.sizes: list[int] = []

    def advance(self, count: int = 1) -> bool:
        """Take up to ``count`` more steps, and say whether there was one."""
        before = len(self.panels)
        for step in islice(self._steps, count):
            self.panels += self.search.panels(step)
            self.sizes.append(self.search.study.groups.size(self.panels[-1]))
            self.search.run.check()
        return len(self.panels) > before

    def panel(self, size: int, visit: int) -> IntArray:
        """Return its ``visit``-th panel of ``size`` features, or else the nearest smaller one."""
        sizes = self.sizes
        while sizes.count(size) <= visit and not (sizes and min(sizes) < size < max(sizes)):
            if not self.advance():
                break
        nearest = max((each for each in sizes if each <= size), default=min(sizes))
        visits = [k for k, each in enumerate(sizes) if each == nearest]
        return self.panels[visits[min(visit, len(visits) - 1)]]


def fold_runs(search: Search, strategy: Strategy) -> tuple[Search, list[FoldRun]]:
    """Return the search for the joint run, and a run for each split if the study asks."""
    every = [split.train for split in search.study.splits]
    sets = every if search.study.per_fold else []
    if (needs := joint_needs(strategy, search.options.ranker)).scores:
        joint, own = search.beside(search.study), [blind_to_others(search, rows) for rows in sets]
    else:
        joint, *own = (scoreless(search, rows, needs) for rows in (union(every), *sets))
    return joint, [FoldRun(each, strategy(each)) for each in own]
