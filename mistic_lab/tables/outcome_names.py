"""What a column's name says of it: a length of follow-up, an event, or the lack of one."""

import re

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
_SAYS_EVENT = re.compile(rf"(.* )?({_EVENTS}|f?stat(us)?|outcome|e)( .*)?")
# In the CDISC tables of clinical trials, CNSR is 1 for a censored row.
_SAYS_CENSORED = re.compile(r"(is )?(censored|cnsr|alive|living|survived|survivor|(\w+ )+free)")
# Alone, these name markers too: testosterone, monocytes, transthyretin and a time to peak.
_SYMBOLS = {"t", "mo", "ttr", "ttp"}
# For `Table.named_with`. A short form only counts at the end of a word.
TIME_HINTS = (
    *("time", "day", "week", "month", "year", "yr", "duration", "fol", "tte", "surv"),
    *(f"{short}t?(?![a-z])" for short in ("mo", "os", "fs", "dss", "fup?", "tt[pr]")),
)


def says_time(name: object) -> bool:
    """Whether a name can hardly be other than a length of follow-up, like "days_to_death"."""
    return bool(_SAYS_FOLLOW_UP.fullmatch(_words(name)))


def may_say_time(name: object) -> bool:
    """Whether it could be one, like "days" or "OS"."""
    words = _words(name)
    return bool(_MAY_SAY_FOLLOW_UP.fullmatch(words) or _SAYS_FOLLOW_UP.fullmatch(words))


def may_say_marker(name: object) -> bool:
    """Whether a name that may say a time is also written like a marker's: "T", or "OS9"."""
    return _words(name) in _SYMBOLS or bool(re.search(r"\d", str(name)))


def says_event(name: object) -> bool:
    return bool(_SAYS_EVENT.fullmatch(_words(name)))


def says_censored(name: object) -> bool:
    return bool(_SAYS_CENSORED.fullmatch(_words(name)))


def _words(name: object) -> str:
    return " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))
