"""Text that would pass for categories, but holds dates or measurements."""

import datetime
import re
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray

# So many values, such as "10 mg" and "20 mg" or the grades of a tumour, are a list of categories.
SHORT_LIST = 10

_MOMENTS = datetime.date | datetime.time | datetime.timedelta | pd.Period
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?"
    r"|(19|20)\d\d([-/](0?[1-9]|1[0-2])|[- ]?[QW]\d\d?)|(0?[1-9]|1[0-2])[-/](19|20)\d\d"
    rf"|(?=.*\d\d)([a-z]+,? )?(\d+(st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/., ]*\d[-/.,:\d apmstndrh]*",
    re.IGNORECASE,
)
# "1,5", "1 200", "<0.01", "12%", "$3": a person sees a number, but which one is a guess.
_DIGITS = r"[-+−–<>≤≥=~$€£¥('\s]*[.,]?\d[\d\s.,'’]*(?:[eE][-+]?\d+)?[-+%$€£)*\s]*"
_NEAR_NUMBER = re.compile(_DIGITS)
# "age: 54", "pH 7.35", "12 mg", "120/80"; but not "patient 12", "P012" or "309_1".
_WORDED = re.compile(
    rf"(\D*(?:=|: |[a-z]:)|\D+ (?=\d+[.,]\d))?{_DIGITS}((?:[/±]|(?<= ))\S.*|[^\d_]*)"
)
_CODE = re.compile(r"[-+<>≤≥= ]*(\d+)\+*")
_CHROMOSOME = re.compile(r"[1-3]?\d|[XYWZM]|MT|XY|Un", re.IGNORECASE)


def are_dates(values: Sequence[Hashable]) -> bool:
    """Whether most of a column's distinct values are dates or times."""
    dates = sum(isinstance(cell, _MOMENTS) or bool(_DATE.fullmatch(str(cell))) for cell in values)
    return 2 * dates > len(values)


def are_measurements(values: Sequence[Hashable], numbers: FloatArray, counts: IntArray) -> bool:
    """Whether a column's distinct values are measurements, some of which are no plain number.

    ``numbers`` is NaN where a value is text. How many rows hold text decides nothing.
    """
    plain = ~np.isnan(numbers)
    texts = [spelling(cell) for cell in values]
    like = plain | [bool(_NEAR_NUMBER.fullmatch(text)) for text in texts]
    if len(values) > SHORT_LIST:
        matches = map(_WORDED.fullmatch, texts)
        wordings = [match and (match[1], re.sub(r"\d+", "", match[2])) for match in matches]
        shared = Counter(wordings)
        like |= [wording is not None and shared[wording] > 2 for wording in wordings]
    count = int(like.sum())
    if not count or all(map(_CHROMOSOME.fullmatch, texts)):
        return False
    if (numbers % 1 > 0).sum() > SHORT_LIST / 2:
        return True
    if len(values) - count > max(count, 3):
        return False
    # A spreadsheet's "#DIV/0!" and a laboratory's "<LOD" are never codes.
    if plain.any() and any(text.startswith(("#", "<")) for text in texts):
        return True
    codes = [_CODE.fullmatch(texts[k]) for k in np.flatnonzero(like)]
    if count > SHORT_LIST or not all(codes):
        return True
    small = all(int(code[1]) <= SHORT_LIST for code in codes if code)
    return not (small or count == 1 or counts[like].sum() >= 2 * count)


def spelling(cell: object) -> str:
    """Return a cell as text. A whole number is spelled alike as a float and as an integer."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
