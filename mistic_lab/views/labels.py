"""Numbers and names as a reader wants them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from mistic_lab.wording import conjoined

NAME_LIMIT = 28
_LEVEL = re.compile(r"[;|]| > ")  # Parts the levels of a path.
_METRICS = {
    "auc": "AUC",
    "roc_auc": "AUC",
    "roc_auc_ovr": "mean AUC",
    "synthetic_auc": "AUC against made-up outliers",
    "f1": "F1",
    "f1_macro": "mean F1",
    "npv": "NPV",
    "r2": "R²",
    "rmse": "RMSE",
    "root_mean_squared_error": "RMSE",
    "pearson": "Pearson correlation",
    "brier": "Brier score",
    "brier_score": "Brier score",
    "matthews_corrcoef": "Matthews correlation",
    "concordance_uno": "Uno's concordance",
}
# Python rounds a tie to even and a browser rounds it up. Nudged by this, no number is a tie.
_NUDGE = 1 + 2**-52


def format_number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """Write a number to ``digits`` significant figures, keeping every digit before the point.

    >>> [format_number(value) for value in (0.012345, -2.5, 12345.6, 3e-9, float("nan"))]
    ['0.0123', '−2.5', '12,346', '3e−9', 'missing']
    >>> format_number(0.5, signed=True)
    '+0.5'
    """
    if math.isnan(value):
        return "missing"
    size = abs(float(value)) * _NUDGE
    if 10**digits - 0.5 <= size < 1e7:
        text = f"{size:,.0f}"
    else:
        text = f"{size:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    plus = "+" if signed and value > 0 else ""
    sign = "−" if value < 0 else plus
    return sign + text.replace("-", "−").replace("inf", "∞")


def format_fixed(value: float, decimals: int, *, signed: bool = False) -> str:
    """Write a number with so many decimals, and zero without a minus."""
    sign = "+" if signed else ""
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def format_percent(share: float) -> str:
    """Write a probability in percent, never rounded to a certainty."""
    if math.isnan(share):
        return "missing"
    if share < 0.001:
        return "< 0.1%"
    return "> 99.9%" if share > 0.999 else f"{100 * share * _NUDGE:.1f}%"


def format_label(label: object) -> str:
    """Write a row label, class or column name in full, on one line.

    >>> format_label(("site A", 7)), format_label(2.0), format_label(None)
    ('site A, 7', '2', 'missing')
    """
    if isinstance(label, tuple):
        return ", ".join(map(format_label, label))
    if pd.isna(label) is True:
        return "missing"
    if isinstance(label, float):
        return str(label).removesuffix(".0")
    return " ".join(str(label).splitlines())


def joined(labels: Iterable[object], last: str = "and") -> str:
    """Write labels as in a sentence."""
    return conjoined(map(format_label, labels), last)


def row_names(labels: pd.Index) -> list[str]:
    """Write row labels. Rows that share one also get their positions.

    >>> row_names(pd.Index(["p1", "p2", "p1"]))
    ['p1 (#0)', 'p2', 'p1 (#2)']
    """
    return list(map(_row_name, labels, range(len(labels)), labels.duplicated(keep=False)))


def row_name(labels: pd.Index, position: int) -> str:
    """Return one of `row_names`."""
    shared = not labels.is_unique and labels.duplicated(keep=False)[position]
    return _row_name(labels[position], position, shared)


def _row_name(label: object, position: int, shared: bool) -> str:
    return f"{format_label(label)} (#{position})" if shared else format_label(label)


def format_value(value: object, digits: int = 4) -> str:
    """Write one cell of a user's table: a number, a category or a gap.

    >>> format_value(63.0), format_value("male"), format_value(True), format_value(None)
    ('63', 'male', 'True', 'missing')
    """
    if isinstance(value, Real) and not isinstance(value, bool | np.bool_):
        return format_number(float(value), digits)
    return format_label(value)


def shorten(name: object, limit: int = NAME_LIMIT) -> str:
    """Cut a name to ``limit`` characters, and keep what tells it from others.

    A path, such as a taxon's, shares its start with its relatives, and loses that. Any other name
    may differ at either end, and loses its middle.

    >>> shorten("Bacteria; Firmicutes; Clostridia; Blautia", 20)
    '…Clostridia; Blautia'
    >>> shorten("concentration of serum protein 17", 16)
    'concentra…ein 17'
    """
    text = format_label(name)
    if len(text) <= limit:
        return text
    tail = limit - 1 if len(_LEVEL.findall(text)) > 1 else (limit - 1) * 2 // 5
    return text[: limit - 1 - tail] + "…" + text[len(text) - tail :]


def shorten_all(names: Iterable[object], limit: int = NAME_LIMIT) -> list[str]:
    """Shorten names, and number any different ones that would then look alike.

    >>> shorten_all(["level of A in blood", "level of B in blood", "age"], 10)
    ['level …ood (1)', 'level …ood (2)', 'age']
    """
    full = [format_label(name) for name in names]
    short = {text: shorten(text, limit) for text in full}
    clashes, seen = Counter(short.values()), Counter[str]()
    for text, cut in short.items():
        if clashes[cut] > 1:
            seen[cut] += 1
            short[text] = f"{cut} ({seen[cut]})"
    return [short[text] for text in full]


def metric_name(metric: str) -> str:
    """Name a metric within a sentence. A loss is named as it is shown, without its minus."""
    metric = metric.removeprefix("neg_")
    return _METRICS.get(metric.lower(), metric.replace("_", " "))


def sentence_case(text: str) -> str:
    """Capitalise the first letter, and leave the others alone.

    >>> sentence_case("probability of AML")
    'Probability of AML'
    """
    return text[:1].upper() + text[1:]
