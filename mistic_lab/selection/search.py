"""The tools that a search strategy works with."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count
from mistic_lab.events import CandidatesScored
from mistic_lab.runs import Run
from mistic_lab.selection.groups import union
from mistic_lab.selection.rankers import DEFAULT_RANKER, Probe, Ranker, best_first, check_row_set
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.gram import Grams, memory_budget
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.tuning import Tuner
from mistic_lab.svm.workers import Workers, open_workers

# In cells that one step fills. Below this, threads would only wait for each other's Python.
_LIGHT_WORK = 1_200_000


@dataclass(frozen=True)
class Stepping:
    """How a search moves.

    Attributes
    ----------
    factor : float
        The share of the candidate groups that a greedy step moves; at least one moves.
    retune : bool
        Whether every step tries the whole grid, or carries over the first step's winners.
    paced : bool
        Whether steps go through a ladder of sizes instead: fine for small panels, however wide
        the table is.
    medoids : callable or None
        Returns representative columns for a forward search, in place of the usual 20.
    """

    ranker: Ranker = DEFAULT_RANKER
    row_set: str = "train"
    factor: float = 0.1
    max_features: int | None = None
    min_features: int = 1
    retune: bool = True
    paced: bool = False
    medoids: Callable[[], IntArray] | None = None

    def __post_init__(self) -> None:
        check_row_set(self.row_set)


class Strategy(Protocol):
    """A search: it decides which panels are tried."""

    def __call__(self, search: "Search", /) -> Iterable[Ensemble | IntArray]:
        """Yield ``search.tune(panel)``, or the panel's array, for each step of the curve."""


class Search:
    """One run's tuner and ranker.

    Attributes
    ----------
    study : Study
    options : Stepping
    limit : int
        The most features that the chosen panel may have.
    expected_steps : int
        A strategy may set this, for progress reports.
    places : list of ndarray
        For each team, where the ranker last placed each group.
    """

    def __init__(self, study: Study, options: Stepping, workers: Workers, grams: Grams) -> None:
        self.study, self.options, self.workers, self.run = study, options, workers, workers.run
        groups = study.groups
        self.limit = total = int(groups.sizes.sum())
        if options.max_features is not None:
            least = groups.size(study.keep) or int(groups.sizes.min())
            self.limit = check_count("max_features", options.max_features, least, total)
        self.tuner = Tuner(study.problem, study.splits, study.scorer, grams, workers, study.pooled)
        self.expected_steps = 0
        self.places = [np.zeros(len(groups), np.intp) for _ in study.teams]
        # The step whose winners later steps keep, where they are not tuned again.
        self.first: Ensemble | None = None
        self.silent = False

    def beside(self, study: Study, silent: bool = True) -> "Search":
        """Return a separate search of ``study``, on the same threads and buffers."""
        other = Search(study, self.options, self.workers, self.tuner.grams)
        other.silent = silent
        return other

    def tune(self, *panels: ArrayLike, whole_grid: bool = False) -> Ensemble:
        """Tune the members on one panel of group numbers, or on one for each of `Study.teams`."""
        study, groups = self.study, self.study.groups
        chosen = [self._checked(panel) for panel in panels]
        columns, sizes = list(map(groups.columns, chosen)), list(map(groups.size, chosen))
        grids = {size: study.grid(size) for size in set(sizes)}
        if len(panels) not in (1, len(study.teams)):
            raise ValueError(f"tune() takes 1 or {len(study.teams)} panels, not {len(panels)}.")
        if not len(study.splits[0].test):
            # With no rows to score on, there is one member and nothing to choose.
            fit = self.tuner.trainer.train([0], columns[0], grids[sizes[0]])[0].fit(0)
            return Ensemble((fit,), fit.candidate)
        requests = []
        for member in range(len(study.splits)):
            own = member % len(panels)
            grid = grids[sizes[own]]
            if self.first and not (self.options.retune or whole_grid):
                grid = [self._carried_over(self.first.members[member], sizes[own])]
            requests.append((columns[own], grid))
        ensemble, scores = self.tuner.tune(requests, study.separate_parameters, study.margin)
        if not self.silent:
            self.run.emit(CandidatesScored(num_features=max(sizes), scores=tuple(scores.tolist())))
        return ensemble

    def panels(self, step: Ensemble | IntArray) -> list[IntArray]:
        """Return each team's panel at a step that a strategy yielded."""
        return self.study.panels(step) if isinstance(step, Ensemble) else [self._checked(step)]

    def rank(self, ensemble: Ensemble, adding: bool = False) -> list[IntArray]:
        """Return, for each team, the groups in its panel (or outside it), most useful first."""
        return [self.rank_team(ensemble, team, adding) for team in range(len(self.study.teams))]

    def rank_team(self, ensemble: Ensemble, team: int, adding: bool) -> IntArray:
        """Return one team's part of `rank`."""
        members, row_set = self.study.teams[team], self.options.row_set
        fits, tools = ensemble.members, (self.workers, self.tuner.trainer)
        probe = Probe(self.study, fits, members, members[0], adding, row_set, *tools)
        others = (replace(probe, member=each) for each in members[1:])
        order = best_first(self.options.ranker, [probe, *others])
        self.places[team][order] = np.arange(len(order))
        return order

    def _checked(self, panel: ArrayLike) -> IntArray:
        groups = np.concatenate([np.asarray(panel, dtype=np.intp), self.study.keep])
        if not len(groups) or groups.min() < 0 or groups.max() >= len(self.study.groups):
            last = len(self.study.groups) - 1
            raise ValueError(f"A panel must hold one or more group numbers from 0 to {last}.")
        return union([groups])

    def _carried_over(self, first: Fit, size: int) -> Candidate:
        """Keep a member's first winner, with gamma scaled to hold the typical distance."""
        kernel, groups = dict(first.candidate.kernel), self.study.groups
        if kernel.get("gamma") is not None:
            kernel["gamma"] *= groups.size(groups.panel(first.columns)) / size
        return Candidate(first.candidate.model, kernel)


@contextmanager
def open_search(study: Study, run: Run, options: Stepping | None = None) -> Iterator[Search]:
    """Start the threads and buffers of a run, and release them after."""
    rows, columns = study.problem.X.shape
    work = rows**2 * max(3, len(study.grid(int(study.groups.sizes.sum())))) + rows * columns
    with open_workers(run, study.n_jobs, work < _LIGHT_WORK) as workers:
        budget = memory_budget(rows, study.memory_limit)
        study.problem.check(study.splits)
        grams = Grams(study.problem.kernel, rows, budget, workers)
        yield Search(study, options or Stepping(), workers, grams)
