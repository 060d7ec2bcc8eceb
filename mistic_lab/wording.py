"""The wording that messages share: names, lists and counts."""

from collections.abc import Iterable

import numpy as np

# Long names, such as a species' lineage, often differ only at their end, so both ends are shown.
_LONGEST, _START, _END = 80, 39, 38


def quote(value: object) -> str:
    """Show a name or a cell as a user would type it."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= _LONGEST else f"{text[:_START]}...{text[-_END:]}"


def listing(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values, and count the rest.

    Examples
    --------
    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    items = list(values)
    return with_rest(map(quote, items[:most]), len(items) - most)


def with_rest(words: Iterable[str], rest: int) -> str:
    """Join the first few words of a list, and count the ``rest`` if there are any."""
    return ", ".join(words) + (f" and {rest:,} more" if rest > 0 else "")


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
