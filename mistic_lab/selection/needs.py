"""What a search or a ranker asks of the engine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Candidate

_Plugin = TypeVar("_Plugin")


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a search or ranker declares in its attribute ``needs``. The defaults are always safe.

    Attributes
    ----------
    scores : bool
        Whether validation scores can change its answers, as they do through a tuned machine.
        Without them a fold's search learns from all of the fold's training rows, and is faster.
    one_thread : bool
        Whether the folds must take turns, because it keeps state between calls.
    ranker : bool
        For a search: whether it calls ``search.rank``, and so has the ranker's needs too.
    curved_machine : bool
        For a search: whether its panels can hold interactions, which a nearly linear machine
        would score as noise.
    machine : callable or None
        For a ranker that needs no scores: given the study, a panel's size and the grid's first
        candidate, it returns the candidate that the members are trained with.

    Examples
    --------
    >>> @Needs(scores=False, ranker=False)
    ... def first_two(search):
    ...     yield search.tune([0, 1])
    >>> first_two.needs.scores
    False
    """

    scores: bool = True
    one_thread: bool = True
    ranker: bool = True
    curved_machine: bool = True
    machine: Callable[[Study, int, Candidate], Candidate] | None = None

    def __call__(self, plugin: _Plugin) -> _Plugin:
        """Declare these needs for a function or a class, as its decorator."""
        plugin.needs = self  # type: ignore[attr-defined]
        return plugin


def needs_of(plugin: object) -> Needs:
    """Return what a search or ranker declares."""
    needs = getattr(plugin, "needs", Needs())
    if not isinstance(needs, Needs):
        raise TypeError(f"A plugin's needs must be a mistic_lab.protocols.Needs, not {needs!r}.")
    return needs


def joint_needs(strategy: object, ranker: object) -> Needs:
    """Return the needs of a search, with those of the ranker if the search asks it."""
    own, theirs = needs_of(strategy), needs_of(ranker)
    if not own.ranker:
        return own
    return replace(
        own,
        scores=own.scores or theirs.scores,
        one_thread=own.one_thread or theirs.one_thread,
        machine=theirs.machine,
    )
