"""The frozen records that a model emits while it works."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NoReturn

import numpy as np


class FrozenDict(dict[str, Any]):
    """A dictionary that cannot be changed, yet pickles and compares like any other."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("This mapping is read-only; copy it with dict(...) to change it.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return type(self), (dict(self),)


def jsonable(value: object) -> Any:
    """Convert to strict JSON types: NaN and infinity become None, unknown objects text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Event:
    """What every event carries.

    Attributes
    ----------
    run_id : str
        The same for all events of one call.
    seq : int
        Position within the run, from 0.
    elapsed : float
        Seconds since the run started.
    """

    run_id: str = ""
    seq: int = 0
    elapsed: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if type(value) is dict:
                object.__setattr__(self, name, FrozenDict(value))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as strict JSON types, with the class name under ``"type"``."""
        content = {item.name: jsonable(getattr(self, item.name)) for item in fields(self)}
        return {"type": type(self).__name__, **content}

    def to_json(self) -> str:
        """Return `to_dict` as JSON text."""
        return json.dumps(self.to_dict(), allow_nan=False)


@dataclass(frozen=True, kw_only=True)
class RunStarted(Event):
    """A call began.

    Attributes
    ----------
    kind : str
        The search's name (``"auto"``, ``"ridge"``,
        ``"backward"``, ``"forward"``, ``"none"``, ``"stochastic"``,
        ``"ensemble_stochastic"`` or a plugin's), or ``"tune"``, ``"resize"``, ``"threshold"``,
        ``"assess"`` or ``"chance"``.
    """

    kind: str


# The kinds of run that measure a model, and leave it as it was.
MEASURING = ("assess", "chance")


@dataclass(frozen=True, kw_only=True)
class CandidatesScored(Event):
    """One pass over the grid ended; ``scores`` has each candidate's mean over the members."""

    num_features: int
    scores: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class StepCompleted(Event):
    """A greedy search scored one panel. Its scores steer selection and are not blind.

    Attributes
    ----------
    step : int
        0 for the starting model; it counts on through all of a run's paths.
    path : str
        The search's name or, where it follows two paths, ``"backward"`` or ``"ridge"``.
    num_features : int
        The panel's size (the largest, where members differ).
    score : float
        The mean of ``scores``.
    scores : tuple of float
        The selection score of each member.
    metrics : mapping
        Each of the scorer's metrics, as a tuple with a value per member.
    added, removed, panel : tuple of str
        Names of the groups just moved, and of those that any member now uses.
    parameters : mapping
        The winning grid values (a tuple per name where members differ).
    eligible : bool
        False for a panel that is shown for comparison but breaks a limit on its size.
    """

    step: int
    num_features: int
    score: float
    scores: tuple[float, ...]
    metrics: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    panel: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    eligible: bool = True
    path: str = ""


@dataclass(frozen=True, kw_only=True)
class MoveProposed(Event):
    """An annealed search tried one move.

    ``operation`` is ``"add"``, ``"remove"``, ``"swap"`` or ``"mixed"``. ``score`` is the
    proposal's; ``current_score`` and ``best_score`` are the search's after the verdict.
    """

    iteration: int
    operation: str
    num_features: int
    score: float
    accepted: bool
    current_score: float
    best_score: float
    temperature: float
    members: tuple[int, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class KneeChosen(Event):
    """A panel was chosen from the curve that the run ``search_id`` drew."""

    num_features: int
    score: float
    search_id: str = ""
    panel: tuple[str, ...] = ()
    path: str = ""


@dataclass(frozen=True, kw_only=True)
class FoldCompleted(Event):
    """`assess` finished an outer fold; ``score`` is ``metric`` on rows that the fold never saw."""

    fold: int
    num_features: int
    metric: str
    score: float
    panel: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Assessed(Event):
    """`assess` has its headline score on ``rows`` rows. ``key`` is that of its result."""

    metric: str
    estimate: float
    low: float
    high: float
    confidence: float
    rows: int
    key: str


@dataclass(frozen=True, kw_only=True)
class ChanceScored(Event):
    """On shuffled targets, a search scored from ``low`` to ``high`` at each of ``sizes``."""

    search_id: str
    sizes: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Progress(Event):
    """``done`` of ``total`` units of a ``stage`` are finished."""

    done: int
    total: int
    stage: str = ""
    seconds_left: float = math.nan


@dataclass(frozen=True, kw_only=True)
class RunFinished(Event):
    """A call ended. Unless it is ``"done"``, the model is as it was before the call."""

    status: Literal["done", "stopped", "failed"]
    message: str = ""


def shaping_runs(history: Iterable[Event]) -> list[tuple[str, list[Event]]]:
    """Return the kind and events of each run that made a model what it is, oldest first."""
    return [
        (kind, run)
        for run in by_run(history).values()
        if isinstance(end := run[-1], RunFinished) and end.status == "done"
        if (kind := getattr(run[0], "kind", "")) not in (*MEASURING, "threshold")
    ]


def by_run(history: Iterable[Event]) -> dict[str, list[Event]]:
    """Split a log into its runs, oldest first."""
    runs: dict[str, list[Event]] = {}
    for event in history:
        runs.setdefault(event.run_id, []).append(event)
    return runs
