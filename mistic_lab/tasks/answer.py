"""How a model's outputs become a result and a call, in a form that other languages can print."""

from dataclasses import dataclass

from scipy.special import expit

from mistic_lab.expressions import (
    SCORE,
    SCORES,
    Expression,
    at_most,
    exp,
    largest,
    position_of_largest,
    total,
    where,
)
from mistic_lab.svm.machine import Calibration

# A spreadsheet gives an error, not infinity, for exp of more than about 709.
_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A result and a call, in terms of `SCORE` or, with several machines, `SCORES`.

    Attributes
    ----------
    column, title : str
        What a table's heading calls the result, and what a page does.
    chance : bool
        Whether the result lies between 0 and 1.
    call : Expression or None
        The position in ``calls``, from 1, of the one that is made.
    rule : str
        When each call is made, as a sentence.
    scales : tuple of str
        For each machine, what ``slope`` times its output plus ``offset`` is called. Formulas and
        contributions are on that scale.
    link : str
        How the result follows from that scale, if it is not the result itself.
    """

    column: str
    title: str
    result: Expression
    chance: bool = False
    call: Expression | None = None
    calls: tuple[str, ...] = ()
    rule: str
    scales: tuple[str, ...]
    slope: float = 1.0
    offset: float = 0.0
    link: str = ""


def bounded_exp(exponent: Expression) -> Expression:
    return exp(at_most(exponent, _LARGEST_EXPONENT))


def probability_of_one(calibration: Calibration, labels: tuple[str, ...], toward: int) -> Answer:
    """Return the probability of one of two classes, which is at the position ``toward``."""
    sign, name = 1 if toward else -1, labels[toward]
    slope, offset = sign * calibration.slope, sign * calibration.offset
    threshold = float(expit(offset))
    return Answer(
        column="probability",
        # "Probability of 1" would read as a certainty.
        title=f"Probability of {name}" if name[:1].isalpha() else f"Probability of class {name}",
        result=1 / (1 + bounded_exp(-slope * SCORE - offset)),
        chance=True,
        call=where(SCORE > 0, 2, 1),
        calls=labels,
        rule=f"The call is {name} if the probability is above {threshold:.6g}, and "
        f"{labels[1 - toward]} if it is below.",
        scales=(f"log-odds({name})",),
        slope=slope,
        offset=offset,
        link=f"The probability of {name} is 1 / (1 + exp(-log-odds)). At the threshold the "
        f"log-odds are {offset + 0:.6g}.",
    )


def likeliest_class(labels: tuple[str, ...]) -> Answer:
    """Return the likeliest of three or more classes, and its probability."""
    return Answer(
        column="probability",
        title="Probability of the likeliest class",
        result=1 / total(exp(SCORES - largest(SCORES))),
        chance=True,
        call=position_of_largest(SCORES),
        calls=labels,
        rule=f"There is no threshold: the call is the likeliest of {', '.join(labels)}.",
        scales=tuple(f"score({label})" for label in labels),
        link="A class's probability is exp(its score) divided by the sum of exp(score) of all.",
    )


def side_of_zero(labels: tuple[str, ...]) -> Answer:
    """Return a decision value, and the second of two labels where it is positive."""
    return Answer(
        column="prediction",
        title=f"Decision value toward {labels[1]}",
        result=SCORE,
        call=where(SCORE > 0, 2, 1),
        calls=labels,
        rule=f"The call is {labels[1]} if the value is above 0, and otherwise {labels[0]}.",
        scales=("decision",),
    )


def quantity() -> Answer:
    return Answer(
        column="prediction",
        title="Predicted outcome, in the study's own unit",
        result=SCORE,
        rule="There is no threshold, and so no call: the result is a quantity.",
        scales=("prediction",),
    )
