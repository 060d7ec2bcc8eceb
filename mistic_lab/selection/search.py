"""The tools that a search strategy works with, and the record of what it did."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count
from mistic_lab.events import CandidatesScored, StepCompleted
from mistic_lab.runs import Run
from mistic_lab.selection.groups import union
from mistic_lab.selection.path import Path, Step, rankings_from
from mistic_lab.selection.rankers import DEFAULT_RANKER, Probe, Ranker, best_first, check_row_set
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.gram import memory_budget
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.tuning import Tuner
from mistic_lab.svm.workers import Workers, open_workers


@dataclass(frozen=True)
class Options:
    """How a search moves.

    Attributes
    ----------
    factor : float
        The share of the candidate groups that a greedy step moves; at least one moves.
    retune : bool
        Whether every step tries the whole grid, or carries over the first step's winners.
    paced : bool
        Whether ``factor`` is a share of the panel instead, in either direction, and rises to a
        half for a panel of hundreds. Small panels then get fine steps however wide the table is.
    witnessed : bool
        Whether each member repeats the search alone, so that a step is scored on rows that had
        no say in the panel. The strategy must take the same number of steps for every member.
    medoids : callable or None
        Returns representative columns for a forward search, in place of the usual 20.
    """

    ranker: Ranker = DEFAULT_RANKER
    row_set: str = "train"
    factor: float = 0.1
    max_features: int | None = None
    retune: bool = True
    paced: bool = False
    witnessed: bool = False
    medoids: Callable[[], IntArray] | None = None

    def __post_init__(self) -> None:
        check_row_set(self.row_set)


class Strategy(Protocol):
    """A search: it decides which panels are tried."""

    def __call__(self, search: "Search", /) -> Iterable[Ensemble]:
        """Yield ``search.tune(panel)`` for each panel that should be a step of the curve."""


class Search:
    """One run's tuner and ranker.

    Attributes
    ----------
    study : Study
    options : Options
    limit : int
        The most features that the chosen panel may have.
    expected_steps : int
        A strategy may set this, for progress reports.
    """

    def __init__(self, study: Study, options: Options, workers: Workers, tuner: Tuner) -> None:
        self.study, self.options, self.workers, self.run = study, options, workers, workers.run
        groups = study.groups
        self.limit = total = int(groups.sizes.sum())
        if options.max_features is not None:
            least = groups.size(study.keep) or int(groups.sizes.min())
            self.limit = check_count("max_features", options.max_features, least, total)
        self.tuner = tuner
        self.expected_steps = 0
        self._witness: Ensemble | None = None
        self._steps: list[Step] = []
        self._places = [np.zeros(len(groups), np.intp) for _ in study.teams]

    def tune(self, *panels: ArrayLike, whole_grid: bool = False) -> Ensemble:
        """Tune the members on one panel of group numbers, or on one for each of `Study.teams`."""
        study, groups = self.study, self.study.groups
        chosen = [self._checked(panel) for panel in panels]
        columns, sizes = list(map(groups.columns, chosen)), list(map(groups.size, chosen))
        grids = [study.grid(size) for size in sizes]
        if len(panels) not in (1, len(study.teams)):
            raise ValueError(f"tune() takes 1 or {len(study.teams)} panels, not {len(panels)}.")
        requests = []
        for member in range(len(study.splits)):
            own = member % len(panels)
            grid = grids[own]
            if self._witness is not None:
                grid = [self._witness.consensus]
            elif self._steps and not (self.options.retune or whole_grid):
                grid = [self._carried_over(self._steps[0].ensemble.members[member], sizes[own])]
            requests.append((columns[own], grid))
        ensemble, scores = self.tuner.tune(requests, study.separate_parameters, study.slack)
        if self._witness is None:
            self.run.emit(CandidatesScored(num_features=max(sizes), scores=tuple(scores.tolist())))
        return ensemble

    def rank(self, ensemble: Ensemble, adding: bool = False) -> list[IntArray]:
        """Return, for each team, the groups in its panel (or outside it), most useful first."""
        return [self.rank_team(ensemble, team, adding) for team in range(len(self.study.teams))]

    def rank_team(self, ensemble: Ensemble, team: int, adding: bool) -> IntArray:
        """Return one team's part of `rank`."""
        members, row_set = self.study.teams[team], self.options.row_set
        fits, tools = ensemble.members, (self.workers, self.tuner.trainer)
        probe = Probe(self.study, fits, members, members[0], adding, row_set, *tools)
        order = best_first(self.options.ranker, [replace(probe, member=each) for each in members])
        self._places[team][order] = np.arange(len(order))
        return order

    def follow(self, strategy: Strategy) -> Path:
        """Record and announce each step of a strategy."""
        for ensemble in self._witnessed(strategy) if self.options.witnessed else strategy(self):
            event = self._describe(ensemble)
            self._steps.append(Step(ensemble, event, self.options.retune or not self._steps))
            self.run.emit(event)
            done = len(self._steps)
            self.run.progress(done, max(done, self.expected_steps), "search")
            self.run.check()
        return self.path()

    def path(self) -> Path:
        """Return the steps finished so far."""
        ensembles = [step.ensemble for step in self._steps]
        rankings = rankings_from(self.study, ensembles, self._places)
        witnesses = [ensemble.witness for ensemble in ensembles if ensemble.witness]
        own = rankings_from(self.solo.study, witnesses, self.solo._places) if witnesses else ()
        return Path(self.run.id, self.study, tuple(self._steps), rankings, own)

    @cached_property
    def solo(self) -> "Search":
        """This search, with each member on its own."""
        study = replace(self.study, separate_features=True)
        return Search(study, self.options, self.workers, self.tuner)

    @contextmanager
    def following(self, witness: Ensemble) -> Iterator[None]:
        """Let `tune` skip the grid for a while, and take the witness's winner."""
        self._witness = witness
        try:
            yield
        finally:
            self._witness = None

    def _witnessed(self, strategy: Strategy) -> Iterator[Ensemble]:
        together = iter(strategy(self))
        for witness in strategy(self.solo):
            with self.following(witness):
                ensemble = next(together)
            yield replace(ensemble, witness=witness)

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

    def _describe(self, ensemble: Ensemble) -> StepCompleted:
        study, groups, members = self.study, self.study.groups, ensemble.judges
        now = study.panels(ensemble)
        before = study.panels(self._steps[-1].ensemble) if self._steps else now

        def moved(into: Sequence[IntArray], out_of: Sequence[IntArray]) -> tuple[str, ...]:
            pairs = zip(into, out_of, strict=True)
            return groups.label(union([new[~np.isin(new, old)] for new, old in pairs]))

        return StepCompleted(
            step=len(self._steps),
            num_features=study.size(ensemble),
            score=ensemble.score,
            scores=ensemble.scores,
            metrics={
                name: tuple(member.metrics.get(name, np.nan) for member in members)
                for name in members[0].metrics
            },
            added=moved(now, before),
            removed=moved(before, now),
            panel=groups.label(union(now)),
            parameters=_winning_parameters(members),
            eligible=study.size(ensemble) <= self.limit,
        )


def _winning_parameters(members: Sequence[Fit]) -> dict[str, Any]:
    each = [member.candidate.parameters for member in members]
    values = {name: tuple(one.get(name) for one in each) for own in each for name in own}
    return {name: v[0] if v.count(v[0]) == len(v) else v for name, v in values.items()}


@contextmanager
def open_search(study: Study, run: Run, options: Options | None = None) -> Iterator[Search]:
    """Start the threads and buffers of a run, and release them after."""
    with open_workers(run, study.n_jobs) as workers:
        budget = memory_budget(len(study.problem.X), study.memory_limit)
        tuner = Tuner(study.problem, study.splits, study.scorer, budget, workers)
        yield Search(study, options or Options(), workers, tuner)
