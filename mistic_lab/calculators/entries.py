"""What a person may enter for each feature, and what is said of anything else."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from mistic_lab.expressions import Expression
from mistic_lab.rounding import rounded_outward
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.features import Categorical, Feature, Numeric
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
    blank_means : str
        The same in words; nothing where a blank gives no result.
    codes : tuple of float
        Numbers, such as -9999, that are read as blanks.
    """

    name: str
    encoded: list[Expression]
    blank: float | None = None
    blank_means: str = ""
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
    def hint(self) -> str:
        """All that a person needs to know to fill it in."""
        return f"{self.allowed}; {self.blank_means}" if self.blank_means else self.allowed


def entry_of(feature: Feature) -> Entry:
    entry = Entry(str(feature.name), feature.expressions())
    if isinstance(feature, Categorical):
        if BLANK in feature.categories:
            blank = feature.categories.index(BLANK) + 1
            entry = replace(entry, blank=blank, blank_means="a blank counts as no")
        return _as_choice(entry, feature.categories)
    if feature.gaps == "low":
        means = f"a blank counts as below the detection limit ({feature.fill:.6g})"
        entry = replace(entry, blank=feature.fill, blank_means=means)
    entry = replace(entry, codes=feature.codes)
    if feature.two_valued:
        return _as_one_of_two(entry, feature)
    span = feature.low, feature.high
    if feature.low < feature.high:
        span = rounded_outward(*span, _RANGE_STEP * (feature.high - feature.low))
    return replace(entry, span=span)


def _as_choice(entry: Entry, categories: tuple[Hashable, ...]) -> Entry:
    return replace(entry, categories=tuple(map(spelling, categories)), spellings=_ways(categories))


def _as_one_of_two(entry: Entry, feature: Numeric) -> Entry:
    """Offer a yes/no number as a choice, whose `VALUE` is then its position: 1 or 2."""
    shift = 1 - feature.low
    encoded = replace(feature, origin=feature.origin + shift).expressions()
    blank = None if entry.blank is None else entry.blank + shift
    both = int(feature.low), int(feature.high)
    return _as_choice(replace(entry, encoded=encoded, blank=blank), both)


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
