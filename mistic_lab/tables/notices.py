"""Findings about a table, and how they reach the user as warnings or errors."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Literal, NamedTuple

# Not warnings.catch_warnings, which would silence every thread.
_quiet = ContextVar("quiet", default=False)


class TableWarning(UserWarning):
    """A table was read, but perhaps not as its author meant."""


class Finding(NamedTuple):
    """Something about a table. ``fit`` raises an error, issues a warning and passes over a note."""

    level: Literal["error", "warning", "note"]
    kind: str
    columns: tuple[Hashable, ...]
    message: str


def announce(finding: Finding) -> None:
    if finding.level == "error":
        raise (TypeError if finding.kind == "nested cells" else ValueError)(finding.message)
    if finding.level == "warning":
        notify(finding.message)


def notify(message: str) -> None:
    """Issue a `TableWarning`, unless inside `quietly`."""
    if not is_quiet():
        # The warning points at the user's line, however deep it was raised.
        modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
        depth = len(list(takewhile(lambda name: name.startswith("mistic_lab."), modules)))
        warnings.warn(message, TableWarning, stacklevel=depth + 1)


def is_quiet() -> bool:
    return _quiet.get()


@contextmanager
def quietly() -> Iterator[None]:
    """Drop warnings, for parts of a table that passed them as a whole."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)
