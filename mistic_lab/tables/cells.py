"""Cells as numbers and as categories, however they were typed."""

from collections import Counter
from collections.abc import Hashable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.tables.frames import loose
from mistic_lab.tables.notices import listing, notify, quote

_GAPS = {"", "?", "n/a", "#n/a", "nan", "null", "<na>"}
# Among categories these can mean something: a negative test, or no symptom.
_GAPS_AMONG_NUMBERS = _GAPS | {"-", "--", "–", "—", "na", "none", "missing", "unknown"}


def date_error(name: Hashable) -> ValueError:
    return ValueError(
        f"Column {quote(name)} holds dates or times. Turn it into a number, such as an age or "
        "the days since enrolment, or drop it."
    )


def parse_numbers(frame: pd.DataFrame) -> tuple[FloatArray, BoolArray]:
    """Return every cell as a number or NaN, and which cells are neither a number nor a gap."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()])
    if (kinds == "c").any():
        raise ValueError(f"Complex data not supported: {listing(frame.columns[kinds == 'c'])}.")
    if (dated := np.isin(kinds, ["M", "m"])).any():
        raise date_error(frame.columns[dated][0])
    plain = np.isin(kinds, list("biuf"))
    numbers, unread = np.empty(frame.shape, order="F"), np.zeros(frame.shape, bool, order="F")
    if plain.any():
        block = frame if plain.all() else frame.iloc[:, plain]
        numbers[:, plain] = block.to_numpy(np.float64, na_value=np.nan)
    if not plain.all():
        cells = frame.iloc[:, ~plain].to_numpy(object)
        _require_scalars(cells, frame.columns[~plain])
        # Each distinct cell is parsed once. A gap has code -1, which picks the appended entry.
        codes, distinct = pd.factorize(cells.ravel())
        parsed = np.asarray(pd.to_numeric(distinct, errors="coerce"), dtype=np.float64)
        failed = np.isnan(parsed)
        failed[failed] = [loose(cell) not in _GAPS_AMONG_NUMBERS for cell in distinct[failed]]
        numbers[:, ~plain] = np.append(parsed, np.nan)[codes].reshape(cells.shape)
        unread[:, ~plain] = np.append(failed, False)[codes].reshape(cells.shape)
    return numbers, unread


def read_numbers(frame: pd.DataFrame) -> FloatArray:
    """Return columns that must hold finite numbers or gaps."""
    numbers, unread = parse_numbers(frame)
    refuse_cells(frame, unread, "which is not a number.")
    refuse_infinities(frame, numbers)
    return numbers


def refuse_infinities(frame: pd.DataFrame, numbers: FloatArray) -> None:
    refuse_cells(frame, np.isinf(numbers), "and infinity is no measurement. Use NaN for a gap.")


def refuse_cells(frame: pd.DataFrame, faulty: BoolArray, reason: str) -> None:
    """Raise an error that points at the first faulty cell, if there is one."""
    if faulty.any():
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)
        raise ValueError(
            f"Column {quote(frame.columns[column])} has {quote(frame.iat[row, column])} in row "
            f"{quote(frame.index[row])}, {reason}"
        )


def _require_scalars(cells: AnyArray, names: pd.Index) -> None:
    for kind in set(map(type, cells.ravel())):
        if issubclass(kind, tuple | complex) or not issubclass(kind, Hashable):
            column = next(k for k, own in enumerate(cells.T) if kind in map(type, own))
            raise TypeError(
                f"Column {quote(names[column])} holds a {kind.__name__}; each cell of the table "
                "argument must be a string, a boolean or a number."
            )


def _tidy(cell: object) -> Hashable:
    """Return a category without stray spaces, or None for a gap."""
    if isinstance(cell, str):
        return None if loose(cell) in _GAPS else " ".join(normalize("NFC", cell).split())
    value: Hashable = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return value


def factorise(cells: AnyArray) -> tuple[IntArray, list[Hashable]]:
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


def check_spellings(subject: str, categories: Sequence[Hashable], declared: bool) -> None:
    """Refuse categories that differ only in case: "Male" may be "male", but "Aa" is not "AA".

    ``declared`` says that the user chose the categorical dtype, and so these categories.
    """
    seen: dict[str, Hashable] = {}
    for category in categories:
        if (twin := seen.setdefault(loose(category), category)) is not category:
            fact = f"{subject} has both {quote(twin)} and {quote(category)}"
            if not declared:
                raise ValueError(
                    f"{fact}. If they are one thing, spell them alike; if they differ, say so "
                    "with .astype('category')."
                )
            notify(f"{fact}, which count as different categories.")
            return


def read_categories(name: Hashable, cells: AnyArray, categories: Sequence[Hashable]) -> AnyArray:
    """Spell each cell as its known category. Gaps become NaN, and unknown values stay."""
    codes, found = factorise(cells)
    alike = Counter(map(loose, categories))
    known = {loose(each): each for each in categories if alike[loose(each)] == 1}
    exact = {each: each for each in categories}
    spelled = [exact.get(value, known.get(loose(value), value)) for value in found]
    if unknown := [value for value in spelled if value not in exact]:
        notify(
            f"Column {quote(name)} has {listing(unknown)}, which the training rows lacked; they "
            f"had {listing(categories)}. Such a cell counts as none of those."
        )
    return np.array([*spelled, np.nan], dtype=object)[codes]


def sorted_order(labels: Sequence[Hashable]) -> IntArray:
    """Return the positions that sort labels; by their text, where types are mixed."""
    cells = np.fromiter(labels, dtype=object)
    try:
        return np.argsort(cells, kind="stable")
    except TypeError:
        return np.argsort([str(label) for label in labels], kind="stable")
