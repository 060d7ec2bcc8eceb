"""A table of text, as a report's page lays it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A table names at most so many features. The spreadsheets have them all.
MOST_LISTED = 60


class Cell(NamedTuple):
    text: str = "–"
    aside: str = ""


class Entry(NamedTuple):
    """A row of text. One without cells heads those below it, which are ``inner``."""

    name: str
    cells: Sequence[Cell] = ()
    inner: bool = False


@dataclass(frozen=True)
class Listing:
    headings: Sequence[str]
    lines: Sequence[Entry]
