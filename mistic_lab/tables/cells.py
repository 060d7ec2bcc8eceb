"""Cells as numbers, however they were typed."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.frames import loose
from mistic_lab.tables.limits import read_limit, says_not_detected
from mistic_lab.wording import listing, quote

GAPS = {"", "?", "n/a", "#n/a", "nan", "null", "<na>"}
# Among categories these can mean something: a negative test, or no symptom.
_GAPS_AMONG_NUMBERS = GAPS | {"-", "--", "–", "—", "na", "none", "missing", "unknown"}


def parse_numbers(frame: pd.DataFrame) -> tuple[FloatArray, dict[int, BoolArray]]:
    """Return every cell as a number or NaN, column by column in memory.

    Also return the cells that are neither a number nor a gap, for each column whose dtype is not
    that of numbers.
    """
    kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()], "U1")
    if (kinds == "c").any():
        raise ValueError(f"Complex data not supported: {listing(frame.columns[kinds == 'c'])}.")
    plain = np.isin(kinds, list("biuf"))
    unread = dict.fromkeys(np.flatnonzero(kinds == "b").tolist(), np.zeros(len(frame), bool))
    if plain.all():
        return np.asfortranarray(frame.to_numpy(np.float64)), unread
    numbers = np.empty(frame.shape, order="F")
    numbers[:, plain] = frame.take(np.flatnonzero(plain), axis=1).to_numpy(np.float64)
    cells = frame.take(np.flatnonzero(~plain), axis=1).astype(object).to_numpy()
    cells = as_scalars(cells)
    # Each distinct cell is parsed once. A gap has code -1, which picks the appended entry.
    codes, distinct = pd.factorize(cells.ravel())
    parsed = np.asarray(pd.to_numeric(distinct, errors="coerce"), dtype=np.float64)
    failed = np.isnan(parsed)
    failed[failed] = [loose(cell) not in _GAPS_AMONG_NUMBERS for cell in distinct[failed]]
    numbers[:, ~plain] = np.append(parsed, np.nan)[codes].reshape(cells.shape)
    texts = np.append(failed, False)[codes].reshape(cells.shape).T
    return numbers, unread | dict(zip(np.flatnonzero(~plain).tolist(), texts, strict=True))


def parse_column(column: pd.Series) -> FloatArray:
    """Return each cell as a number or NaN."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.asarray(column, np.float64)
    return parse_numbers(column.to_frame())[0][:, 0]


def read_numbers(frame: pd.DataFrame) -> FloatArray:
    """Return columns that must hold finite numbers or gaps."""
    numbers, unread = parse_numbers(frame)
    _refuse_infinity(frame, numbers)
    for position, faulty in unread.items():
        if faulty.any():
            raise ValueError(f"{point_at(frame, position, faulty)}, which is not a number.")
    return numbers


def read_measurements(frame: pd.DataFrame, features: Sequence[Numeric]) -> FloatArray:
    """Return a copy of a later table's numbers, with limits and codes read as in training."""
    numbers, unread = parse_numbers(frame)
    _refuse_infinity(frame, numbers)
    numbers = numbers.copy(order="F")
    for position, texts in unread.items():
        if texts.any():
            feature, cells = features[position], frame.iloc[:, position].to_numpy(object)
            limits, faulty = parse_limits(cells, texts, feature.gaps == "low")
            if faulty.any():
                advice = not_detected_advice(cells[faulty.argmax()])
                cell = point_at(frame, position, faulty)
                raise ValueError(f"{cell}, which is not a number.{advice}")
            numbers[texts, position] = with_stand_ins(limits[texts], feature.beyond)
    for column, feature in zip(numbers.T, features, strict=True):
        if feature.codes:
            column[np.isin(column, feature.codes)] = np.nan
    return numbers


def parse_limits(cells: AnyArray, texts: BoolArray, low_gaps: bool) -> tuple[FloatArray, BoolArray]:
    """Read a column's ``texts`` as `read_limit` does, and mark those that it cannot read.

    Where gaps are low, "ND" and its like are gaps.
    """
    codes, distinct = pd.factorize(cells[texts])
    limits, faulty = np.full(len(cells), np.nan), texts.copy()
    blank = np.array([low_gaps and says_not_detected(cell) for cell in distinct])
    limits[texts] = np.array([read_limit(cell) for cell in distinct])[codes]
    faulty[texts] = ~blank[codes]
    return limits, faulty & np.isnan(limits)


def with_stand_ins(limits: FloatArray, stand_ins: tuple[float, float]) -> FloatArray:
    """Put a number in place of each limit that its cell did not state."""
    return np.nan_to_num(limits, nan=np.nan, neginf=stand_ins[0], posinf=stand_ins[1])


def not_detected_advice(cell: object) -> str:
    if not says_not_detected(cell):
        return ""
    return ' If that means "below the detection limit", give the model gaps="low".'


def _refuse_infinity(frame: pd.DataFrame, numbers: FloatArray) -> None:
    for position in np.flatnonzero(np.isinf(numbers).any(axis=0)).tolist():
        raise ValueError(infinity(frame, position, numbers))


def infinity(frame: pd.DataFrame, position: int, numbers: FloatArray) -> str:
    cell = point_at(frame, position, np.isinf(numbers[:, position]))
    return f"{cell}, and infinity is no measurement. Use NaN for a gap."


def point_at(frame: pd.DataFrame, position: int, faulty: BoolArray) -> str:
    """Name a column's first faulty cell."""
    row, name = int(faulty.argmax()), quote(frame.columns[position])
    return f"Column {name} has {quote(frame.iat[row, position])} in row {quote(frame.index[row])}"


def _is_nested(kind: type) -> bool:
    return issubclass(kind, tuple | complex) or not issubclass(kind, Hashable)


def nested_type(cells: AnyArray) -> type | None:
    """Return the type of a cell that is no single value, such as a list, if there is one."""
    return next(filter(_is_nested, set(map(type, cells.ravel()))), None)


def nested_message(name: Hashable, kind: type) -> str:
    return (
        f"Column {quote(name)} holds a {kind.__name__}; each cell of the table argument must be a "
        "string, a boolean or a number."
    )


def as_scalars(cells: AnyArray) -> AnyArray:
    """Spell out lists and the like, so that cells can be compared."""
    if nested_type(cells) is None:
        return cells
    spell = np.vectorize(lambda cell: str(cell) if _is_nested(type(cell)) else cell, [object])
    return np.asarray(spell(cells))
