"""A linear model, written out in the table's own units."""

import math
from collections.abc import Iterator

from mistic_lab.calculators.description import Description, describe
from mistic_lab.expressions import Language
from mistic_lab.model.compact.rounding import with_rounded_medians
from mistic_lab.model.disclosure import refuse_to_disclose
from mistic_lab.model.fitted import Fitted
from mistic_lab.tables.features import Feature, Numeric

_SPELLINGS = {"is_category": "({0} == {2})", "where": "({1} if {0} else {2})"}
_DIGITS = 6


def formula(fitted: Fitted, include_rows: bool) -> str:
    """Return an equation for each machine, a term to a line, and then all else that it needs."""
    if not (kernel := fitted.predictor.machines[0].kernel).linear:
        raise ValueError(
            f"Only a linear model has a formula, and this one's kernel is {kernel.name!r}. "
            "Fit with kernel='linear', or use explain or export."
        )
    if include_rows is not True:
        refuse_to_disclose(fitted)
    model = describe(fitted)
    equations = [_equation(model, machine) for machine in range(len(model.intercepts))]
    comments = (f"\n# {' '.join(line.split())}" for line in _notes(model) if line)
    return "\n\n".join(equations) + "".join(comments)


def _equation(model: Description, machine: int) -> str:
    answer, space = model.answer, model.predictor.space
    intercept = answer.slope * model.intercepts[machine] + answer.offset
    slopes = answer.slope * model.slopes[machine]
    lines = [f"{answer.scales[machine]} = {intercept:.{_DIGITS}g}"]
    for entry, feature, span in zip(model.entries, space.features, space.spans, strict=True):
        language = Language(_SPELLINGS, _digits(feature))
        for slope, column in zip(slopes[span].tolist(), feature.expressions(), strict=True):
            term = language.write(abs(slope) * column, value=entry.name)
            lines.append(f"{'-' if slope < 0 else '+'} {term}")
    return "\n    ".join(lines)


def _digits(feature: Feature) -> int:
    """A centre needs as many more digits as lie between it and the scale."""
    distance = abs(feature.centre) / feature.scale if isinstance(feature, Numeric) else 0
    return _DIGITS + int(math.log10(1 + distance))


def _notes(model: Description) -> Iterator[str]:
    yield model.answer.link
    yield model.answer.rule
    for entry, feature in zip(model.entries, model.predictor.space.features, strict=True):
        fill = repr(feature.fill)
        if isinstance(feature, Numeric):
            fill = f"{with_rounded_medians(feature).fill:.{_digits(feature)}g}"
        allowed = f"training range {entry.allowed}" if entry.span else f"one of {entry.allowed}"
        yield f"{entry.name}: {allowed}; {entry.blank_means or f'a blank counts as {fill}'}."
        for code in entry.codes:
            yield f"{entry.name}: the code {code:.15g} counts as a blank."
