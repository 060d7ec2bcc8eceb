"""What a person may enter for each feature, and what is said of anything else."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from mistic_lab.expressions import Expression
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.features import Categorical, Feature
from mistic_lab.tables.scaling import rounded_outward
from mistic_lab.tables.text_patterns import spelling

# Every calculator's notes. All but the last two follow the name of a feature.
NOTES = {
    "blank": "is blank",
    "code": "is a code for a missing value",
    "text": "is not a number",
    "unknown": "is not one of its categories",
    "outside": "is outside",
    "empty": "No value was entered",
    "overflow": "The values are too large to compute with",
}
# An exact range ends at two patients' values. It is widened by at most this share at each end.
_RANGE_STEP = 0.05


class Spelling(NamedTuple):
    """A way to write the category at ``position``, counted from 1."""

    text: str
    position: int
    any_case: bool


@dataclass(frozen=True)
class Entry:
    """One feature of the panel: a number with its ``span``, or one of some ``categories``.

    Attributes
    ----------
    encoded : list of Expression
        Its encoded columns, in terms of `VALUE`.
    blank : float or None
        The `VALUE` of a blank cell, where a blank means something.
    codes : tuple of float
        Numbers, such as -9999, that are read as blanks.
    """

    name: str
    encoded: list[Expression]
    blank: float | None
    span: tuple[float, float] | None = None
    codes: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()

    @property
    def allowed(self) -> str:
        """The range or the categories, in words."""
        if self.span is None:
            return ", ".join(self.categories)
        return "{:.12g} to {:.12g}".format(*self.span)

    @property
    def blank_means(self) -> str:
        """What a blank stands for, in words; nothing where it gives no result."""
        if self.blank is None:
            return ""
        if self.span is None:
            return "a blank counts as no"
        return f"a blank counts as below the detection limit ({self.blank:.6g})"

    @property
    def hint(self) -> str:
        """All that a person needs to know to fill it in."""
        return f"{self.allowed}; {self.blank_means}" if self.blank_means else self.allowed


def entry_of(feature: Feature) -> Entry:
    name, encoded = str(feature.name), feature.expressions()
    if isinstance(feature, Categorical):
        categories = feature.categories
        blank = categories.index(BLANK) + 1 if BLANK in categories else None
        labels = tuple(map(spelling, categories))
        return Entry(name, encoded, blank, categories=labels, spellings=_ways(categories))
    span = feature.low, feature.high
    if feature.low < feature.high:
        span = rounded_outward(*span, _RANGE_STEP * (feature.high - feature.low))
    return Entry(
        name, encoded, feature.fill if feature.gaps == "low" else None, span, feature.codes
    )


def _ways(categories: tuple[Hashable, ...]) -> tuple[Spelling, ...]:
    """List the categories, then other spellings. Case counts only where it tells two apart."""
    positions = {spelling(each): place for place, each in enumerate(categories, 1)}
    for place, each in enumerate(categories, 1):
        if each in (0, 1):  # As in Python, True is 1 and False is 0.
            positions.setdefault("1" if each else "0", place)
            positions.setdefault("True" if each else "False", place)
    alike = Counter(text.lower() for text in positions)
    return tuple(
        Spelling(text, place, alike[text.lower()] == 1) for text, place in positions.items()
    )
