"""The model as one function in base R."""

import textwrap
from collections.abc import Iterable

from mistic_lab.calculators.description import Description
from mistic_lab.calculators.templating import filled
from mistic_lab.expressions import Language

# A list is a column, and a matrix has one for each sample, so all samples are scored at once.
_R = Language(
    {
        "square": "({0})^2",
        "power": "({0})^{1}",
        "max": "pmax({0}, {1})",
        "min": "pmin({0}, {1})",
        "where": "ifelse({0}, {1}, {2})",
        "is_category": "({0} == {1})",
        "total": "colSums(as.matrix({0}))",
        "largest": "rep(apply({0}, 2, max), each = nrow({0}))",
        "position_of_largest": 'max.col(t({0}), "first")',
    }
)
_WIDTH = 100


def content(model: Description) -> bytes:
    script = filled("panel.R", model, r=_R.write, text=_text, numbers=_numbers, comment=_comment)
    return script.encode()


def _text(value: str) -> str:
    """Quote text in ASCII, which R reads alike in every locale."""
    plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in value)
    return f'"{"".join(plain)}"'


def _numbers(values: Iterable[float]) -> str:
    lines = textwrap.wrap(
        ", ".join(map(_R.number, values)),
        _WIDTH - 4,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return "c(\n" + "".join(f"    {line}\n" for line in lines) + "  )"


def _comment(value: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in value)
    return textwrap.fill(printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ")
