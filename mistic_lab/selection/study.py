"""Everything that stays fixed while a search runs."""

from dataclasses import dataclass, field

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.selection.groups import Groups, union
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.problem import Grid, Problem, Split
from mistic_lab.svm.scoring import Scorer


@dataclass(frozen=True, eq=False)
class Study:
    """A problem, and how its panels are tuned and scored.

    Attributes
    ----------
    separate_features, separate_parameters : bool
        Whether each member chooses its own panel, and its own candidate.
    per_fold : bool
        Whether each split repeats a search on its training rows alone, to score it honestly.
    keep : ndarray of int
        Groups that every panel holds.
    margin : float
        The share by which a later candidate must lower the error to win.
    pooled : bool
        Whether all splits' validation rows are scored together, being too few to score apart.
    n_jobs : int or None
        Threads; None is one for each core.
    memory_limit : float or None
        GiB for kernel matrices; None is half of the available memory.
    """

    problem: Problem
    splits: tuple[Split, ...]
    groups: Groups
    grid: Grid
    scorer: Scorer
    separate_features: bool = False
    separate_parameters: bool = False
    per_fold: bool = False
    keep: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    margin: float = 0.0
    pooled: bool = False
    n_jobs: int | None = None
    memory_limit: float | None = None

    @property
    def teams(self) -> list[tuple[int, ...]]:
        """The sets of members that share a panel: each on its own, or all together."""
        members = tuple(range(len(self.splits)))
        return [(member,) for member in members] if self.separate_features else [members]

    @property
    def development(self) -> IntArray:
        """The rows that any split uses."""
        return union([rows for split in self.splits for rows in split])

    def panels(self, ensemble: Ensemble) -> list[IntArray]:
        """Return each team's panel."""
        return [self.groups.panel(ensemble.members[team[0]].columns) for team in self.teams]

    def size(self, ensemble: Ensemble) -> int:
        """Return the number of features in the largest member's panel."""
        return max(map(self.groups.size, self.panels(ensemble)))
