"""Every score in a report, each under the name of how it was earned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mistic_lab.assessment.inheriting import Design
from mistic_lab.assessment.provenance import Frozen
from mistic_lab.assessment.result import Assessment
from mistic_lab.model.fitted import Training
from mistic_lab.reporting.overlap import Part, parts_of
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.outcomes import as_table
from mistic_lab.tasks import task_named
from mistic_lab.wording import count_of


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
    prefix : str
        What the names of its figures start with.
    """

    heading: str
    result: Assessment
    meaning: str
    caution: str
    table: pd.DataFrame
    own: bool
    prefix: str = ""


def with_known_design(topic: Topic, results: Sequence[Assessment]) -> Topic:
    """Give rows that came without groups, batches or weights those of a result of the same rows."""
    for cohort in (result.cohort for result in results if topic.is_scored_by(result)):
        known: Design = cohort.rows.design
        if known["groups"] is None:
            known["groups"] = False
        lacking = {name: own for name, own in known.items() if getattr(topic, name) is None}
        topic = replace(topic, **lacking)
    return topic


def all_scores(topic: Topic, results: Sequence[Assessment], held_out: bool | None) -> list[Scores]:
    """List the results, nested ones first, and then the report's own rows. None comes twice."""
    parts = [] if topic.scored is None else parts_of(topic, held_out)
    given = sorted(results, key=lambda own: not own.nested)
    unit = "group" if any(own.cohort.unit == "group" for own in given) else "row"
    repeats = [own for own in given if not own.nested and topic.is_scored_by(own)]
    if repeats and len(parts) == 1:
        own_rows = [_of_part(topic, parts[0], _relabelled(topic, own)) for own in repeats]
        given = [own for own in given if own not in repeats]
    else:
        prevalence = next(filter(None, (topic.retold(own).prevalence for own in given)), None)
        own_rows = [
            _of_part(topic, part, replace(topic.score(part.rows, unit), prevalence=prevalence))
            for part in parts
        ]
    scores = [*(_assessed(topic, own) for own in given), *own_rows]

    headings = [each.heading for each in scores]
    confidence = results[0].confidence if results else 0.95
    for k, each in enumerate(scores):
        heading = each.heading
        if headings.count(heading) > 1:
            heading += f" {headings[: k + 1].count(heading)}"
        prefix = re.sub(r"\W", "_", f"{heading.lower()} ") if k or each.own else ""
        result = replace(topic.retold(each.result), confidence=confidence)
        scores[k] = replace(each, heading=heading, result=result, prefix=prefix)
    return scores


def _assessed(topic: Topic, result: Assessment) -> Scores:
    """Take over the result of `assess` or `validate`."""
    meaning = ""
    if result.p_value is not None:
        shuffles = count_of(len(result.permutation_scores), "shuffle")
        meaning = f"Against {shuffles} of the target, p = {result.p_value:.2g}."
    caution = ""
    if difference := result.mismatch(topic.model, topic.steps):
        caution = f"These scores may not be those of the model in this report: {difference}."
    table = _assessed_rows(topic.model.fitted_.training, result)
    meaning = f"{_design(topic.retold(result))} {meaning}".strip()
    return Scores(result.kind, result, meaning, caution, table, False)


def _of_part(topic: Topic, part: Part, result: Assessment) -> Scores:
    X, share = topic.given, ""
    if not part.rows.all():
        share = f"{part.rows.sum():,} of this report's {len(X):,} rows were scored apart. "
    # The grounds say what is known of the rows, and they may include the author's word.
    assert isinstance(result.origin, Frozen)
    silent = replace(result, origin=replace(result.origin, learned=0, doubt=""))
    meaning = f"{share}{_design(silent)} {part.grounds}".strip()
    return Scores(part.heading, result, meaning, "", X[part.rows], True)


def _relabelled(topic: Topic, result: Assessment) -> Assessment:
    """Give a validation of the report's rows their labels, and their groups if it has none."""
    ours, theirs = topic.score(np.ones(len(topic.frame), bool)).cohort, result.cohort
    # Its predictions already carry its own weights and batches.
    rows = replace(ours.rows, weights=theirs.rows.weights, batches=theirs.rows.batches)
    if theirs.rows.groups is None:
        return replace(result, cohort=replace(ours, rows=rows))
    rows = replace(rows, groups=theirs.rows.groups, subjects=theirs.rows.subjects)
    return replace(result, cohort=replace(theirs, index=ours.index, rows=rows))


def _design(result: Assessment) -> str:
    """Describe a result, but for its positive class, which the page names once for all."""
    return replace(result, positive_place=None).description


def _assessed_rows(training: Training | None, result: Assessment) -> pd.DataFrame:
    """Return the training table, if the assessment took it in the very same order."""
    if training is None or not (result.nested and training.index.equals(result.cohort.index)):
        return pd.DataFrame()
    observed = as_table(training.observed).set_axis(training.rows.positions)
    if task_named(result.task).metrics.averages_truth and result.cohort.unit == "group":
        observed = observed.groupby(result.cohort.rows.groups).transform("mean")
    seen = result.predictions
    theirs = seen[getattr(observed, "columns", "observed")]
    if (observed.reindex(seen["position"]).to_numpy() != theirs.to_numpy()).any():
        return pd.DataFrame()
    return training.as_passed(training.table)
