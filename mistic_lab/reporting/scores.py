"""Every score in a report, each under the name of how it was earned."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mistic_lab.assessment.result import Assessment
from mistic_lab.model.fitted import Training
from mistic_lab.reporting.overlap import TRAINING, Part, parts_of
from mistic_lab.reporting.subject import Subject
from mistic_lab.views.labels import count_of, format_label


@dataclass(frozen=True, eq=False)
class Scores:
    """A column of the performance table.

    Attributes
    ----------
    caution : str
        Why these may not be the scores of the report's model.
    table : DataFrame
        The rows that were scored, with whichever columns are known.
    own : bool
        Whether they are the report's own rows, which it may show one by one.
    """

    heading: str
    result: Assessment
    meaning: str
    caution: str
    table: pd.DataFrame
    own: bool

    @property
    def prefix(self) -> str:
        """What the names of its figures start with."""
        return self.heading.lower().replace(" ", "_").replace("-", "_") + "_" if self.own else ""


def assessed(subject: Subject, result: Assessment) -> Scores:
    """Take over the result of `assess` or `validate`."""
    model, meaning = subject.model, ""
    difference = result.mismatch(model)
    if result.p_value is not None:
        shuffles = count_of(len(result.permutation_scores), "shuffle")
        meaning = f"Against {shuffles} of the target, p = {result.p_value:.2g}."
    if not result.nested and result.kind != TRAINING:
        meaning = "The report has not seen these rows, and cannot check that they were held out."
    caution = f"These scores may not be those of the model in this report: {difference}."
    table = _assessed_rows(model.fitted_.training, result)
    result = subject.retold(result)
    meaning = f"{_design(result)} {meaning}".strip()
    return Scores(result.kind, result, meaning, caution if difference else "", table, False)


def of_own_rows(subject: Subject, held_out: bool | None, confidence: float) -> list[Scores]:
    """Score the report's rows, with those that the model has seen apart from the others."""
    X = subject.frame
    if subject.scored is None:
        return []
    if subject.scored.kind == TRAINING:
        parts = [Part(TRAINING, np.ones(len(X), bool), "")]
    else:
        parts = parts_of(subject, held_out)
    scores = []
    for part in parts:
        result = subject.score(part.rows, confidence)
        share = (
            ""
            if part.rows.all()
            else f"{part.rows.sum():,} of this report's {len(X):,} rows were scored apart. "
        )
        meaning = f"{share}{_design(result)} {part.grounds}".strip()
        scores.append(Scores(part.heading, result, meaning, "", X[part.rows], True))
    return scores


def by_subgroup(scores: Sequence[Scores], names: Sequence[Hashable]) -> pd.DataFrame | None:
    """Return the metrics by kind, column, subgroup and metric, wherever the column is known."""
    tables = {}
    for name in names:
        if not (knowing := [each for each in scores if name in each.table.columns]):
            raise ValueError(f"subgroups names {name!r}, which no table with scores has.")
        for each in knowing:
            table = each.result.by(each.table[name]).rename_axis(["subgroup", "metric"])
            tables[each.heading, format_label(name)] = table
    return pd.concat(tables, names=["kind", "column"]) if tables else None


def _design(result: Assessment) -> str:
    """Describe a result, but for its positive class, which the page names once for all."""
    return replace(result, positive=None).description


def _assessed_rows(training: Training | None, result: Assessment) -> pd.DataFrame:
    """Return the training table, if the assessment took it in the very same order."""
    if training is None or not (result.nested and training.index.equals(result.cohort.index)):
        return pd.DataFrame()
    seen = result.predictions
    observed = pd.Series(training.observed, training.rows).reindex(seen["position"])
    if (observed.to_numpy() != seen["observed"].to_numpy()).any():
        return pd.DataFrame()
    return training.as_passed(training.table)
