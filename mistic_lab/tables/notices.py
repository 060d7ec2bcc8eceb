"""Warnings about a table, and the wording that messages share."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Literal, NamedTuple

import numpy as np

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


def quote(value: object) -> str:
    """Show a name or a cell as a user would type it."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    # Long names, such as a species' lineage, often differ only at their end.
    return text if len(text) <= 80 else f"{text[:39]}...{text[-38:]}"


def listing(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values, and count the rest.

    Examples
    --------
    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def conjoined(words: Iterable[str], last: str = "and") -> str:
    """Join words as in a sentence.

    Examples
    --------
    >>> conjoined(["age", "sex", "site"]), conjoined(["age"])
    ('age, sex and site', 'age')
    """
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def count_of(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun.

    Examples
    --------
    >>> count_of(1, "row"), count_of(1200, "other feature"), count_of(2, "batch", "batches")
    ('1 row', '1,200 other features', '2 batches')
    """
    several = plural or f"{noun}s"
    return f"{count:,} {noun if count == 1 else several}"


def in_digits(numbers: Iterable[float]) -> str:
    """List the first few distinct numbers, as they stand in a table."""
    distinct = dict.fromkeys(map(float, numbers))
    return listing((int(x) if x.is_integer() else float(f"{x:.6g}") for x in distinct), 3)


def in_words(value: object) -> str:
    """Name a setting, whether it was given as a name, a function or an object."""
    if isinstance(value, str):
        return value
    if type(value).__module__.startswith("sklearn."):
        return " ".join(repr(value).split())
    return str(getattr(value, "__name__", type(value).__name__))


def as_html(body: str) -> str:
    """Wrap markup so that no notebook typesets the text between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
