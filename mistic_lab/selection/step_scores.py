"""The members' validation scores at the steps of a path."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.search import Search
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.scoring import Trial, evaluate_members


class StepScores(NamedTuple):
    """Each member's panel, candidate and metrics at one step, and the members if they are kept."""

    panels: Sequence[IntArray]
    candidates: Sequence[Candidate]
    metrics: Sequence[Mapping[str, float]]
    ensemble: Ensemble | None = None

    @classmethod
    def of(cls, search: Search, ensemble: Ensemble) -> "StepScores":
        members = ensemble.members
        panels = [search.study.groups.panel(member.columns) for member in members]
        return cls(panels, [m.candidate for m in members], [m.metrics for m in members], ensemble)


def rough_scores(search: Search, steps: Sequence[Sequence[IntArray]]) -> list[StepScores]:
    """Score the grid's first candidate at several steps, each of which has a panel for each member.

    A member trains on all of its panels in one call, and the scorer takes them as one grid.
    """
    study, groups = search.study, search.study.groups
    candidates = [[study.grid(groups.size(panel))[0] for panel in step] for step in steps]

    def answers(member: int) -> FloatArray:
        columns = [groups.columns(step[member]) for step in steps]
        return search.rough[member].held_out(columns, [own[member] for own in candidates])

    decisions = search.side_by_side(answers, range(len(study.splits)))
    trials = [
        Trial.of(study.problem, split.test, decision, member=member)
        for member, (split, decision) in enumerate(zip(study.splits, decisions, strict=True))
    ]
    scored = evaluate_members(study.scorer, trials, study.pooled, search.run.check)
    listed = [{name: values.tolist() for name, values in own.items()} for own in scored]
    return [
        StepScores(step, candidates[k], [{name: own[name][k] for name in own} for own in listed])
        for k, step in enumerate(steps)
    ]
