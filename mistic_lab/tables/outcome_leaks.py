"""Columns of X that give a time or an event away."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy.special import comb
from scipy.stats import rankdata

from mistic_lab.arrays import BoolArray, FloatArray, IntArray, even_positions
from mistic_lab.tables import cells
from mistic_lab.tables.identifiers import ENOUGH_ROWS
from mistic_lab.tables.leaks import GIVES_AWAY
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.outcome_names import TIME_HINTS, may_say_marker, may_say_time, says_time
from mistic_lab.tables.outcomes import columns_of, event_codes
from mistic_lab.tables.table import Table
from mistic_lab.wording import listing, quote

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


def outcome_leaks(table: Table, pair: pd.DataFrame, exempt: Collection[int]) -> Iterator[Finding]:
    """Refuse the columns of X that are the time or the event, in any unit or coding."""
    time, event = columns_of(pair)
    some = even_positions(len(pair), _ROWS_COMPARED)
    times, events = cells.parse_column(time), event_codes(event)
    copies = np.zeros((2, len(table.names)), bool)
    if len(pair) >= ENOUGH_ROWS and not np.isnan(times + events).any():
        copies[0] = _in_order_of(times[some], table.values[some]) & table.numeric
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
            yield Finding("error", GIVES_AWAY, names, message)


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
            known.sum() >= ENOUGH_ROWS and abs(np.corrcoef(ranks)[0, 1]) > _SAME_ORDER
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
    hinted = (k for k in table.named_with(TIME_HINTS) if k not in exempt)
    found = [table.names[k] for k in hinted if _is_follow_up(table, k, codes)]
    if found:
        message = (
            f"Column {listing(found)} looks like a follow-up time, which is part of the outcome "
            "and no biomarker. To learn who has the event sooner, drop it from X and fit "
            f"MisticSurvival on y = table[[{quote(found[0])}, <event>]]. If it is known at the "
            "start, list it in keep=."
        )
        yield Finding("warning", "follow-up time", tuple(found), message)


def _is_follow_up(table: Table, position: int, codes: IntArray) -> bool:
    name, column = table.names[position], table.values[:, position]
    if not (table.numeric[position] and table.survey.low[position] >= 0 and may_say_time(name)):
        return False
    known = ~np.isnan(column)
    times, codes = column[known], codes[known]
    if len(np.unique(times)) < _FEWEST_TIMES:
        return False
    if says_time(name):
        return True
    if may_say_marker(name) or not np.ptp(codes):
        return False
    return bool(abs(np.corrcoef(rankdata(times), codes)[0, 1]) * len(codes) ** 0.5 > _APART)
