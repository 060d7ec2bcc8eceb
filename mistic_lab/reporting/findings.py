"""What reading the training table found, in words that quote no row."""

from collections.abc import Hashable, Sequence

from mistic_lab.model.fitted import Fitted
from mistic_lab.views.labels import joined

# A longer list of names would bury the rest of the page.
_MOST_NAMED = 12
# A finding's own message is for the analyst, and may quote a row. These are for the reader.
_FINDINGS = {
    "sentinel": "An extreme value of {} may be a code for a gap. It was read as a number.",
    "code": "{} has a value far from all others, which was read as a code for a gap.",
    "gaps follow the target": (
        "Whether {} is blank is linked to the outcome. The model was kept from using that link, "
        "which may reflect a site or a work-up and not the disease."
    ),
    "non-detects": "Blanks in {} may lie below a detection limit, but were read as typical.",
    "mostly blank": "Most cells of {} are blank.",
    "confounder": "{} predicts the outcome and shifts many other columns: a possible confounder.",
    "target code": "Rows whose outcome was a code for a missing value were left out.",
    "stray target": "An outcome far from all others was learned as the nearest ordinary one.",
    "skewed target": "The outcome is so skewed that its few largest values decide the scores.",
    "copied rows": (
        "Some rows are copies of others. Cross-validation held each out together with its copies, "
        "so they do not inflate its scores."
    ),
    "groups": "The repeated identifier {} served as the groups.",
    "identifier": "{} identifies rows, and was no feature.",
    "spelling": "{} has categories that differ only in spelling.",
}
_QUOTABLE = ("gives away the target", "gives away the group", "lopsided group")


def left_out(fitted: Fitted) -> dict[str, str]:
    """Name the columns that are no features, by reason."""
    reasons: dict[str, list[Hashable]] = {}
    for name, reason in fitted.summary.ignored.items():
        reasons.setdefault(reason, []).append(name)
    return {reason: _named(names) for reason, names in reasons.items()}


def findings(fitted: Fitted) -> list[str]:
    if fitted.screening is None:
        return []
    lines = []
    for _, kind, columns, message in fitted.screening.findings.itertuples(index=False):
        told = _FINDINGS.get(kind, f"{kind.capitalize()}: {{}}.")
        lines.append(
            message if kind in _QUOTABLE else told.format(_named(columns or ["the table"]))
        )
    return lines


def _named(names: Sequence[Hashable]) -> str:
    rest = len(names) - _MOST_NAMED
    return joined([*names[:_MOST_NAMED], f"{rest:,} more"] if rest > 0 else names)
