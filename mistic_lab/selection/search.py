"""The tools that a search strategy works with."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import IntArray, read_only
from mistic_lab.checks import check_count
from mistic_lab.events import CandidatesScored
from mistic_lab.runs import Run
from mistic_lab.selection.probe import Probe, check_row_set
from mistic_lab.selection.rankers import DEFAULT_RANKER, Ranker, best_first
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.gram import Grams, memory_budget
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.rough import RoughTrainer
from mistic_lab.svm.tuning import Tuner
from mistic_lab.svm.workers import Workers, open_workers

# In cells that one step fills. Below this, threads would only wait for each other's Python.
_LIGHT_WORK = 350_000

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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
    rough : bool
        Whether `RoughTrainer` suits the problem: its kernel, on scaled columns.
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
    rough: bool = False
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
        self._grams = grams
        self.expected_steps = 0
        self.places = [np.zeros(len(groups), np.intp) for _ in study.teams]
        # The step whose winners later steps keep, where they are not tuned again.
        self.first: Ensemble | None = None
        self.silent = False
        self._visited: IntArray | None = None

    @cached_property
    def tuner(self) -> Tuner:
        study = self.study
        return Tuner(
            study.problem, study.splits, study.scorer, self._grams, self.workers, study.pooled
        )

    @cached_property
    def rough(self) -> list[RoughTrainer]:
        """A rough trainer for each member, or none where they do not suit the problem."""
        splits = self.study.splits if self.options.rough else ()
        problem, stop = self.study.problem, self.run.stop_flag
        return [RoughTrainer(problem, split, self._grams, stop) for split in splits]

    def side_by_side(
        self, task: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> list[_Result]:
        """Map a task that fills kernel matrices: over the threads, if each can afford its own."""
        return list((self.workers.map if self._grams.side_by_side else map)(task, items))

    def beside(self, study: Study, silent: bool = True) -> "Search":
        """Return a separate search of ``study``, on the same threads and buffers."""
        other = Search(study, self.options, self.workers, self._grams)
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

    def visit(self, *panels: ArrayLike) -> Ensemble | IntArray:
        """Return a step to yield and to `rank`: as `tune`, but untrained if nothing scores it."""
        if len(self.study.splits[0].test):
            return self.tune(*panels)
        (panel,) = panels
        self._visited = read_only(self._checked(panel))
        return self._visited

    def panels(self, step: Ensemble | IntArray) -> list[IntArray]:
        """Return each team's panel at a step that a strategy yielded."""
        return self.study.panels(step) if isinstance(step, Ensemble) else [self._checked(step)]

    def rank(self, step: Ensemble | IntArray, adding: bool = False) -> list[IntArray]:
        """Return, for each team, the groups in its panel (or outside it), most useful first."""
        return [self.rank_team(step, team, adding) for team in range(len(self.places))]

    def rank_team(self, step: Ensemble | IntArray, team: int, adding: bool) -> IntArray:
        """Return one team's part of `rank`."""
        members = self.study.teams[team]
        if isinstance(step, Ensemble):
            fits: Sequence[Fit] = step.members
            panel = self.study.groups.panel(fits[members[0]].columns)
        else:
            fits, panel = _TrainedOnDemand(self, step), self._checked(step)
        probe = Probe(
            self.study,
            fits,
            panel,
            members,
            members[0],
            adding,
            self.options.row_set,
            self.workers,
            self.tuner.trainer,
            self.rough,
        )
        others = (replace(probe, member=each) for each in members[1:])
        order = best_first(self.options.ranker, [probe, *others])
        self.places[team][order] = np.arange(len(order))
        return order

    def _checked(self, panel: ArrayLike) -> IntArray:
        if self._visited is not None and panel is self._visited:
            return self._visited
        groups = np.concatenate([np.asarray(panel, dtype=np.intp), self.study.keep])
        groups.sort()
        if not len(groups) or groups[0] < 0 or groups[-1] >= len(self.study.groups):
            last = len(self.study.groups) - 1
            raise ValueError(f"A panel must hold one or more group numbers from 0 to {last}.")
        return np.bincount(groups).nonzero()[0]

    def _carried_over(self, first: Fit, size: int) -> Candidate:
        """Keep a member's first winner, with gamma scaled to hold the typical distance."""
        kernel, groups = dict(first.candidate.kernel), self.study.groups
        if kernel.get("gamma") is not None:
            kernel["gamma"] *= groups.size(groups.panel(first.columns)) / size
        return Candidate(first.candidate.model, kernel)


class _TrainedOnDemand(Sequence[Fit]):
    """A panel's members, which are trained only if a ranker looks at them."""

    def __init__(self, search: Search, panel: IntArray) -> None:
        self._search, self._panel = search, panel

    @cached_property
    def _members(self) -> tuple[Fit, ...]:
        return self._search.tune(self._panel).members

    def __getitem__(self, index: Any) -> Any:
        return self._members[index]

    def __len__(self) -> int:
        return len(self._search.study.splits)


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
