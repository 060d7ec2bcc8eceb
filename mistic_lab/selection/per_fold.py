"""A search repeated on each split's training rows, so that its score on the others is honest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.greedy import backward, no_search
from mistic_lab.selection.rankers import SoftMarginRanker
from mistic_lab.selection.search import Search, Strategy
from mistic_lab.svm.calibration import folds_within
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.problem import Candidate, Split
from mistic_lab.svm.scoring import Trial

_INNER_FOLDS = 3


def is_scoreless(search: Search, strategy: Strategy) -> bool:
    """Whether no score can change where a search goes, so that it needs no validation rows."""
    return strategy in (backward, no_search) and isinstance(search.options.ranker, SoftMarginRanker)


def scoreless(search: Search, splits: Sequence[Split]) -> Search:
    """Return a search that trains only the machine that its ranker asks."""
    study, ranker = search.study, search.options.ranker
    assert isinstance(ranker, SoftMarginRanker)

    def grid(size: int) -> list[Candidate]:
        return [ranker.candidate(study, size, study.grid(size)[0])]

    def no_score(trial: Trial) -> FloatArray:
        return np.zeros(1)

    problem = replace(study.problem, probability=False)
    plain = replace(study, problem=problem, splits=tuple(splits), grid=grid, scorer=no_score)
    return search.beside(replace(plain, slack=0.0))


def confined(search: Search, train: IntArray) -> Search:
    """Return a search that knows only the rows ``train``, and validates within them."""
    study, problem = search.study, search.study.problem
    # Other rows become copies of training rows. Positions hold, and a plugin that reads the whole
    # table still learns nothing of the rows that will score it.
    source = np.resize(train, len(problem.X))
    source[train] = train
    labels = None if problem.labels is None else problem.labels[source]
    problem = replace(
        problem, X=problem.X[source], targets=problem.targets[:, source], labels=labels
    )
    splits = folds_within(problem, train, _INNER_FOLDS) or [Split(train, train)]
    return search.beside(replace(study, problem=problem, splits=tuple(splits)))


def held_out(search: Search) -> Search:
    """Return the search that tunes and scores a panel for each split."""
    return search.beside(replace(search.study, separate_features=True), silent=False)


class FoldRun:
    """One split's own run of a strategy, which goes only as far as it is asked to."""

    def __init__(self, search: Search, steps: Iterable[Ensemble]) -> None:
        self.search, self._steps = search, iter(steps)
        self.panels: list[IntArray] = []
        self._sizes: list[int] = []

    def panel(self, size: int, visit: int) -> IntArray:
        """Return its ``visit``-th panel of ``size`` features, or else the nearest smaller one."""
        sizes, study = self._sizes, self.search.study
        while sizes.count(size) <= visit and not (sizes and min(sizes) < size < max(sizes)):
            if (ensemble := next(self._steps, None)) is None:
                break
            self.panels.append(study.panels(ensemble)[0])
            sizes.append(study.size(ensemble))
        nearest = max((each for each in sizes if each <= size), default=min(sizes))
        visits = [k for k, each in enumerate(sizes) if each == nearest]
        return self.panels[visits[min(visit, len(visits) - 1)]]


def fold_runs(search: Search, strategy: Strategy) -> tuple[Search, list[FoldRun]]:
    """Return the search for the joint run, and a run for each split."""
    splits = search.study.splits
    if is_scoreless(search, strategy):
        joint, own = scoreless(search, splits), [scoreless(search, [split]) for split in splits]
    else:
        joint, own = search.beside(search.study), [confined(search, s.train) for s in splits]
    return joint, [FoldRun(each, strategy(each)) for each in own]
