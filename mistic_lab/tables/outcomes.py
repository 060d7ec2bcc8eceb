"""A ``y`` of times and events: which column is which, and whether X gives either away."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import comb
from scipy.stats import rankdata

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.tables import cells
from mistic_lab.tables.frames import as_pandas, loose
from mistic_lab.tables.notices import Finding, listing, quote
from mistic_lab.tables.table import Table
from mistic_lab.tables.targets import as_column, describe

# FUT8 and OST4 are genes.
_UNITS = r"time|(?<!fu)(?<!os)t|days?|weeks?|months?|mo|years?|yrs?|duration"
_ENDPOINTS = r"os|pfs|dfs|rfs|dss|efs|dmfs|mfs|ttp|ttr|surv|survival|fu|fup|followup"
_EVENTS = r"events?|death|dead|died|relapse|recurrence|progression|censor(ed|ing)?|contact"
# These match a name's words, joined by single spaces.
_SAYS_FOLLOW_UP = re.compile(
    rf"(.* )?(({_ENDPOINTS}|follow up|{_EVENTS}) ?(in )?({_UNITS})"
    rf"|({_UNITS}) ?(of |to |until )?(last )?({_ENDPOINTS}|follow up|{_EVENTS}|followed|survived)"
    rf"|follow ?up|lenfol|tte)( .*)?"
)
_MAY_SAY_FOLLOW_UP = re.compile(
    rf"(overall |disease free |progression free )?({_UNITS}|{_ENDPOINTS}|[dst]time)"
    rf"( (in )?({_UNITS}))?"
)
# Every name that may match holds one of these.
_HINTS = (
    *("time", "day", "week", "mo", "year", "yr", "duration", "fol", "tt", "surv", "fu"),
    *("os", "fs", "dss", "\0t\0"),
)
_SAYS_EVENT = re.compile(rf"(.* )?({_EVENTS}|f?stat(us)?|outcome|e)( .*)?")
# In the CDISC tables of clinical trials, CNSR is 1 for a censored row.
_SAYS_CENSORED = re.compile(r"(is )?(censored|cnsr|alive|living|survived|survivor|(\w+ )+free)")
_TRUTHS = {"true": 1.0, "false": 0.0}
_FORMS = (
    "y must hold each row's time and event: a table of those two columns, such as "
    'table[["years", "died"]], or a structured array'
)
# With fewer rows, honest measurements fall into these patterns by chance.
_ENOUGH_ROWS = 20
# So many rows show whether a column rises with the time. Rounding may cost it a little.
_ROWS_COMPARED, _SAME_ORDER = 500, 0.95
# So many steps against the others, as a share of those, may be typing errors.
_EXCEPTIONS = 0.15
# With few events, one of many columns marks just those rows by chance. It may do so this often.
_FALSE_ALARMS = 1e-4
# A column with fewer values is a visit or a stage, and no length of follow-up.
_FEWEST_TIMES = 6
# How many standard errors apart the classes must be, in a column whose name leaves doubt.
_APART = 2.0


def as_truth(y: Any, index: pd.Index, width: int = -1) -> pd.Series | pd.DataFrame:
    """Return any task's ``y`` with X's row labels: one column, or a time and an event."""
    if _as_pair(y) is None:
        return as_column("y", y, index, width)
    return as_outcomes(y, index)


def as_outcomes(y: Any, index: pd.Index | None = None) -> pd.DataFrame:
    """Return the column of times, then that of events. Their cells are not checked yet."""
    if (pair := _as_pair(y)) is None:
        shape = np.shape(np.asarray(as_pandas(y), object))
        raise ValueError(f"{_FORMS}. This one has the shape {shape}.")
    index = pair.index if index is None else index
    is_labelled = isinstance(y, pd.DataFrame)
    columns = [
        as_column("y", column if is_labelled else column.to_numpy(), index).rename(name)
        for name, column in pair.items()
    ]
    first, second = map(_likeness_to_events, columns)
    if first == second:
        raise ValueError(
            f"Which of y's columns {listing(pair.columns)} is the time cannot be told. Name them "
            "'time' and 'event', with the event as 0 and 1."
        )
    return pd.concat(columns if second > first else columns[::-1], axis=1)


def read_outcomes(pair: pd.DataFrame) -> tuple[FloatArray, BoolArray]:
    """Check what `as_outcomes` returned, and return the times and the events."""
    return _read_times(pair.iloc[:, 0]), _read_events(pair.iloc[:, 1])


def as_table(observed: AnyArray) -> Any:
    """Return a Series of labels or values, or a DataFrame of times and events."""
    return pd.DataFrame(observed) if observed.dtype.names else pd.Series(observed)


def as_marks(y: Any) -> Any:
    """Return what marks each row in a plot: its label or value, or how its follow-up ended."""
    if _as_pair(y) is None:
        return y
    events = _event_codes(as_outcomes(y).iloc[:, 1])
    return np.array(["censored", "event", None])[np.nan_to_num(events, nan=2).astype(np.intp)]


def columns_of(truth: pd.Series | pd.DataFrame | None) -> list[pd.Series]:
    """Return the columns of a truth. The last is the one that sorts rows into kinds."""
    if isinstance(truth, pd.DataFrame):
        return [column for _, column in truth.items()]
    return [] if truth is None else [truth]


def _as_pair(y: Any) -> pd.DataFrame | None:
    y = as_pandas(y)
    if isinstance(y, Mapping):
        y = pd.DataFrame(y)
    elif isinstance(y, list | np.ndarray):
        array = y if isinstance(y, np.ndarray) else np.array(y, dtype=object)
        if array.ndim == 2 or array.dtype.names:
            y = pd.DataFrame(array).infer_objects()
    return y if isinstance(y, pd.DataFrame) and y.shape[1] == 2 else None


def _words(name: object) -> str:
    return " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _likeness_to_events(column: pd.Series) -> tuple[bool, bool, int, int]:
    """Rank a column by its type, then its values, then its name, then how little it varies."""
    values, words = column.dropna().unique(), _words(column.name)
    binary = len(values) <= 4 and not np.isnan(_event_codes(pd.Series(values))).any()
    timed = bool(_SAYS_FOLLOW_UP.fullmatch(words) or _MAY_SAY_FOLLOW_UP.fullmatch(words))
    named = -1 if timed else int(bool(_SAYS_EVENT.fullmatch(words)))
    return column.dtype.kind == "b", binary, named, -len(values)


def _event_codes(column: pd.Series) -> FloatArray:
    """Return 0 and 1, and NaN for any other cell."""
    codes, found = cells.factorise(column.to_numpy(object))
    spelled = pd.Series([_TRUTHS.get(loose(cell), cell) for cell in found], dtype=object)
    numbers = np.asarray(pd.to_numeric(spelled, errors="coerce"), float)
    return np.append(np.where(np.isin(numbers, (0, 1)), numbers, np.nan), np.nan)[codes]


def _refuse(what: str, column: pd.Series, fault: str, rows: BoolArray, advice: str) -> None:
    if rows.any():
        raise ValueError(
            f"The {what} in {describe('y', column)} is {fault} in {rows.sum():,} row(s): "
            f"{listing(column.index[rows])}. {advice}"
        )


def _read_times(column: pd.Series) -> FloatArray:
    if column.dtype.kind in "mM":
        raise ValueError(
            f"The time in {describe('y', column)} holds dates or durations. Give a number in one "
            "unit, such as (end - start).dt.days."
        )
    numbers, unread = cells.parse_numbers(column.to_frame())
    times, texts = numbers[:, 0], unread.get(0, np.zeros(len(column), bool))
    advice = "Each row needs the time from the start to its event or its last visit."
    _refuse("time", column, "not a number", texts, advice)
    _refuse("time", column, "missing (NaN or blank)", np.isnan(times), advice)
    _refuse("time", column, "negative", times < 0, advice)
    _refuse("time", column, "infinite", np.isinf(times), advice)
    return times


def _read_events(column: pd.Series) -> BoolArray:
    codes, found = cells.factorise(column.to_numpy(object))
    advice = "Give 1 where the event happened and 0 where it had not yet, or drop those rows."
    _refuse("event", column, "missing (NaN or blank)", codes < 0, advice)
    events = _event_codes(column)
    if np.isnan(events).any():
        found = [found[k] for k in cells.sorted_order(found)]
        if set(found) <= {1, 2}:
            advice = "If 2 is the event, as in R, pass the column == 2."
        elif len(found) > 2:
            advice = (
                "Competing causes are not modelled: pass the column == the cause of interest, "
                "which censors the others."
            )
        else:
            advice = "Pass the column == the value that means the event."
        raise ValueError(
            f"The event in {describe('y', column)} must be 1 (or True) where it happened and 0 "
            f"(or False) where the row was censored, but it has {listing(found)}. {advice}"
        )
    if _SAYS_CENSORED.fullmatch(_words(column.name)):
        raise ValueError(
            f"The event in {describe('y', column)} is named as if 1 meant no event. Pass its "
            "opposite under another name, or just rename it if 1 does mean the event."
        )
    return np.asarray(events == 1)


def outcome_leaks(table: Table, pair: pd.DataFrame, exempt: Collection[int]) -> Iterator[Finding]:
    """Refuse the columns of X that are the time or the event, in any unit or coding."""
    time, event = columns_of(pair)
    some = np.linspace(0, len(pair) - 1, min(len(pair), _ROWS_COMPARED)).astype(np.intp)
    times, events = cells.parse_numbers(time.to_frame())[0][:, 0], _event_codes(event)
    copies = np.zeros((2, len(table.names)), bool)
    if len(pair) >= _ENOUGH_ROWS and not np.isnan(times + events).any():
        copies[0] = _in_order_of(times[some], table.values[some])
        copies[0, list(table.categories)] = False
        copies[1] = _recode(events, table.values, some)
    for found, what, column in zip(copies, ("time", "event"), (time, event), strict=True):
        if table.named and isinstance(column.name, str) and column.name in table.names:
            place = table.names.index(column.name)
            found[place] |= np.array_equal(table.frame.iloc[:, place], column)
        if names := tuple(table.names[k] for k in np.flatnonzero(found) if k not in exempt):
            message = (
                f"Column {listing(names)} of X is the outcome itself: the {what} of y. Drop it "
                "from X, or list it in keep= if it really is known at the start."
            )
            yield Finding("error", "gives away the target", names, message)


def _in_order_of(times: FloatArray, values: FloatArray) -> BoolArray:
    """Mark the columns that rise or fall with the times, wherever they have a value."""
    order = np.argsort(times, kind="stable")
    steps = np.diff(values[order], axis=0)[np.diff(times[order]) > 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    # From one time to the next, even a very strong marker goes up about as often as down.
    marked = np.minimum(rises, falls) < _EXCEPTIONS * np.maximum(rises, falls)
    for position in np.flatnonzero(marked).tolist():
        known = ~np.isnan(values[:, position])
        ranks = rankdata([times[known], values[known, position]], axis=1)
        marked[position] = (
            known.sum() >= _ENOUGH_ROWS and abs(np.corrcoef(ranks)[0, 1]) > _SAME_ORDER
        )
    return np.asarray(marked)


def _recode(events: FloatArray, values: FloatArray, some: IntArray) -> BoolArray:
    """Mark the columns that have one value in all the censored rows and no other, or the reverse.

    The rest may vary, as a cause of death does. A blank counts as a value.
    """
    found = np.zeros(values.shape[1], bool)
    if comb(len(events), events.sum()) * _FALSE_ALARMS < values.shape[1]:
        return found
    for side in (events == 0, events == 1):
        example, marked = np.nan_to_num(values[side.argmax()], nan=np.inf), ~found
        for rows in (some, slice(None)):
            same = np.nan_to_num(values[rows][:, marked], nan=np.inf) == example[marked]
            marked[marked] = (same == side[rows, None]).all(axis=0)
        found |= marked
    return found


def follow_up_times(table: Table, codes: IntArray, exempt: Collection[int]) -> Iterator[Finding]:
    """Point out a length of follow-up among the features of a table with two classes."""
    if not table.named or codes.max() != 1:
        return
    found = []
    for position in table.named_with(_HINTS):
        words = _words(name := table.names[position])
        timed = _SAYS_FOLLOW_UP.fullmatch(words) or _MAY_SAY_FOLLOW_UP.fullmatch(words)
        if not timed or position in exempt or position in table.categories:
            continue
        column = table.values[:, position]
        known = ~np.isnan(column)
        if table.survey.low[position] < 0 or len(np.unique(column[known])) < _FEWEST_TIMES:
            continue
        if _SAYS_FOLLOW_UP.fullmatch(words) or (
            not re.search(r"\d", str(name)) and _differs(column[known], codes[known])
        ):
            found.append(name)
    if found:
        message = (
            f"Column {listing(found)} looks like a follow-up time, which is part of the outcome "
            "and no biomarker. To learn who has the event sooner, drop it from X and fit "
            f"MisticSurvival on y = table[[{quote(found[0])}, <event>]]. If it is known at the "
            "start, list it in keep=."
        )
        yield Finding("warning", "follow-up time", tuple(found), message)


def _differs(column: FloatArray, codes: IntArray) -> bool:
    """Whether two classes differ in a column's ranks, beyond chance."""
    if not np.ptp(codes):
        return False
    return bool(abs(np.corrcoef(rankdata(column), codes)[0, 1]) * len(codes) ** 0.5 > _APART)
