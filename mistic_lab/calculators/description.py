"""The one description of a model that every calculator, and its formula, is printed from."""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.calculators.entries import Entry, entry_of
from mistic_lab.expressions import ROW, Expression, total
from mistic_lab.model.disclosure import rests_on_subjects
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.machines import shared_support
from mistic_lab.model.predictor import Predictor
from mistic_lab.tasks.answer import Answer

RESEARCH_USE = "For research use only. Not for use in diagnosis or treatment decisions."


@dataclass(frozen=True, eq=False)
class Description:
    """A row is encoded, compared with each centre, scored by each machine, and answered.

    Attributes
    ----------
    title : str
        What the result is called: the user's words, or else the answer's own.
    entries : list of Entry
        The panel, best first. Their encoded columns, end to end, are the `ROW`.
    kernel : Expression or None
        The similarity of the `ROW` to one of the ``centres``; None for a linear model.
    intercepts, slopes, coefficients : ndarray
        A row for each machine. A kernel's linear part is folded into the slopes.
    holds_rows : bool
        Whether the ``centres`` give away training rows.
    facts : dict
        What every calculator states about the model, by heading.
    predictor : Predictor
        The same model, with its features in the order of ``entries``.
    """

    title: str
    entries: list[Entry]
    kernel: Expression | None
    centres: FloatArray
    intercepts: FloatArray
    slopes: FloatArray
    coefficients: FloatArray
    answer: Answer
    holds_rows: bool
    facts: dict[str, str]
    predictor: Predictor

    trend = Expression("intercept") + total(Expression("slopes") * ROW)
    curve = total(Expression("coefficients") * Expression("similarities"))

    @property
    def score(self) -> Expression:
        """One machine's output."""
        return self.trend if self.kernel is None else self.trend + self.curve


def describe(fitted: Fitted, title: str = "") -> Description:
    """Describe exactly this model. A kernel that has no expression is refused."""
    predictor, summary = _in_panel_order(fitted), fitted.summary
    machines = predictor.machines
    parts = machines[0].kernel.parts(machines[0].params)
    curved = [weight * kernel.expression(own) for weight, kernel, own in parts if not kernel.linear]
    trend = sum(weight for weight, kernel, _ in parts if kernel.linear)
    centres, coefficients = shared_support(machines)
    slopes = trend * coefficients @ centres
    if not curved:
        centres, coefficients = centres[:0], coefficients[:, :0]
    answer = predictor.readout.answer(machines[0].calibration, summary.recipe.class_names)
    holds_rows = bool(curved) and rests_on_subjects(fitted)
    return Description(
        title=title or answer.title,
        entries=[entry_of(feature) for feature in predictor.space.features],
        kernel=sum(curved[1:], curved[0]) if curved else None,
        centres=centres,
        intercepts=np.array([machine.intercept for machine in machines]),
        slopes=slopes,
        coefficients=coefficients,
        answer=answer,
        holds_rows=holds_rows,
        facts=_facts(fitted, title, answer, holds_rows),
        predictor=predictor,
    )


def _in_panel_order(fitted: Fitted) -> Predictor:
    """Return the predictor with its features best first, and each machine reading all in turn."""
    predictor, space = fitted.predictor, fitted.predictor.space
    order = np.array([space.names.index(name) for name in fitted.summary.panel])
    columns = np.concatenate([np.flatnonzero(space.owner == feature) for feature in order])
    machines = []
    for machine in predictor.machines:
        support = machine.support[:, np.argsort(machine.columns)][:, columns]
        machines.append(replace(machine, columns=np.arange(len(columns)), support=support))
    return replace(
        predictor,
        space=space.subset(order),
        machines=tuple(machines),
        members=(),
        region=None,
        marginals=predictor.marginals.subset(order, columns) if predictor.marginals else None,
    )


def _facts(fitted: Fitted, title: str, answer: Answer, holds_rows: bool) -> dict[str, str]:
    predictor, summary = fitted.predictor, fitted.summary
    model = (
        f"A support vector machine with the {predictor.machines[0].kernel.name} kernel, "
        f"trained on {summary.recipe.rows:,} rows."
    )
    if summary.deviation is not None:
        model += (
            f" This compact copy strayed from its original by up to {summary.deviation:g}."
            " Its ranges leave out the few most extreme training values."
        )
    privacy = "This file holds no training row."
    if holds_rows:
        privacy = "This file holds the values of training rows. Share it as you would those data."
    adapted = " ".join(each.description for each in summary.adaptations)
    facts = {
        "Title": title,
        "Result": f"{answer.title}.",
        "Threshold": answer.rule,
        "Model": model,
        "Adapted": adapted,
        "Privacy": privacy,
        "Version": f"Written by mistic-lab {version('mistic-lab')}.",
    }
    return {heading: fact for heading, fact in facts.items() if fact}
