"""Cells as categories, however they were spelled."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.tables.cells import GAPS
from mistic_lab.tables.frames import loose
from mistic_lab.tables.notices import Finding, notify
from mistic_lab.tables.text_patterns import spelling
from mistic_lab.wording import listing, quote

# The second category of a column that holds one value and blanks.
BLANK = "(blank)"
# Case tells short codes apart, such as the genotypes Aa and AA, or AaBb and AABB.
_SHORT_CODE = re.compile(r"(?!no$)..?|(?:([a-z])/?\1\W?)+")


def _tidy(cell: object) -> Hashable:
    """Return a category without stray spaces, or None for a gap."""
    if isinstance(cell, str):
        return None if loose(cell) in GAPS else " ".join(normalize("NFC", cell).split())
    value: Hashable = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return None if value != value else value


def factorise(cells: AnyArray | pd.Series) -> tuple[IntArray, list[Hashable]]:
    """Number the categories in order of first appearance, with -1 for a gap.

    Examples
    --------
    >>> codes, categories = factorise(np.array(["b", " a", "", "a"], dtype=object))
    >>> codes.tolist(), categories
    ([0, 1, -1, 1], ['b', 'a'])
    """
    codes, distinct = pd.factorize(cells)
    numbering: dict[Hashable, int] = {}
    merged = [
        -1 if cell is None else numbering.setdefault(cell, len(numbering))
        for cell in map(_tidy, distinct)
    ]
    return np.array([*merged, -1], dtype=np.intp)[codes], list(numbering)


def in_one_case(codes: IntArray, found: list[Hashable]) -> tuple[IntArray, list[Hashable]]:
    """Merge the categories of `factorise` that differ only in case, under the commonest spelling.

    Examples
    --------
    >>> in_one_case(np.array([0, 1, 1, 2, 3]), ["male", "Male", "Aa", "AA"])
    (array([0, 0, 0, 1, 2]), ['Male', 'Aa', 'AA'])
    """
    counts, alike = np.bincount(codes[codes >= 0]), dict[Hashable, list[int]]()
    for code, category in enumerate(found):
        word = isinstance(category, str) and not _SHORT_CODE.fullmatch(loose(category))
        alike.setdefault(loose(category) if word else code, []).append(code)
    merged = np.full(len(found) + 1, -1)
    for number, spellings in enumerate(alike.values()):
        merged[spellings] = number
    return merged[codes], [found[max(own, key=lambda k: counts[k])] for own in alike.values()]


def spelling_twins(
    subject: str, name: Hashable, categories: Sequence[Hashable], declared: bool
) -> Finding | None:
    """Find categories that differ only in case, where that may matter: "Aa" is not "AA".

    ``declared`` says that the user chose the categorical dtype, and so these categories.
    """
    seen: dict[str, Hashable] = {}
    for category in categories:
        if (twin := seen.setdefault(loose(category), category)) is not category:
            fact = f"{subject} has both {quote(twin)} and {quote(category)}"
            if declared:
                message = f"{fact}, which count as different categories."
                return Finding("warning", "spelling", (name,), message)
            message = (
                f"{fact}. If they are one thing, spell them alike; if they differ, say so with "
                ".astype('category')."
            )
            return Finding("error", "spelling", (name,), message)
    return None


def read_categories(name: Hashable, cells: AnyArray, categories: Sequence[Hashable]) -> AnyArray:
    """Spell each cell as its known category. Gaps become NaN or `BLANK`; unknown values stay."""
    codes, found = factorise(cells)
    spellings = [loose(spelling(each)) for each in categories]
    alike = Counter(spellings)
    known = {own: each for own, each in zip(spellings, categories, strict=True) if alike[own] == 1}
    exact = {each: each for each in categories}
    spelled = [exact.get(value, known.get(loose(spelling(value)), value)) for value in found]
    if unknown := [value for value in spelled if value not in exact]:
        notify(
            f"Column {quote(name)} has {listing(unknown)}, which the training rows lacked; they "
            f"had {listing(categories)}. Such a cell counts as none of those."
        )
    return np.array([*spelled, exact.get(BLANK, np.nan)], dtype=object)[codes]


def sorted_order(labels: Sequence[Hashable]) -> IntArray:
    """Return the positions that sort labels; by their text, where types are mixed."""
    cells = np.fromiter(labels, dtype=object)
    try:
        return np.argsort(cells, kind="stable")
    except TypeError:
        return np.argsort([str(label) for label in labels], kind="stable")
