"""An assessment in words, and as a notebook shows it."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from mistic_lab.assessment.provenance import Frozen, Refitted
from mistic_lab.tasks import task_named
from mistic_lab.wording import as_html, count_of, quote

if TYPE_CHECKING:
    from mistic_lab.assessment.result import Assessment

_HANDFUL = 10
# A notebook shows so many features, and `stability` has the rest.
_STABLEST = 10


def description(result: "Assessment") -> str:
    """Say what was scored, and how."""
    cohort, folds, groups = result.cohort, len(result.folds), result.num_groups
    rows = count_of(result.num_rows, "row")
    if groups is not None:
        rows += f" in {count_of(groups, 'group')}"
    resampled_units = cohort.units(result.held_out)
    units = len(np.unique(resampled_units))
    tied = units < result.num_rows
    resampled = "Intervals resample " + ("groups" if tied and groups else "rows")
    if isinstance(origin := result.origin, Frozen):
        sentences = [*_about_frozen(origin, rows), f"{resampled}."]
    else:
        whole = rows if groups is None else f"{rows}, each kept whole"
        sentences = [
            *_about_refitting(origin, whole, folds),
            *_about_edits(origin, result.metric),
            f"{resampled}, and are widened for the variation that refitting adds.",
        ]
    if tied and groups and units < _HANDFUL:
        sentences.append("With so few groups, they leave much doubt about the next one.")
    if tied and not groups:
        sentences.append("Copied rows stay together.")
    if cohort.unit == "group":
        sentences.append("Each group's outputs are averaged into one prediction.")
    if cohort.rows.weights is not None:
        sentences.append("Rows count by their sampling weights.")
    sentences += _about_batches(result)
    if result.prevalence is not None:
        sentences.append(
            "Predictive values and net benefit are for a prevalence of "
            f"{100 * result.prevalence:.3g}%, and the other metrics for these rows."
        )
    if result.positive is not None:
        sentences.append(f"The positive class is {quote(result.positive)}.")
    sentences += task_named(result.task).metrics.notes(result.held_out, resampled_units, folds)
    return " ".join(sentences)


def _about_frozen(origin: Frozen, rows: str) -> Iterator[str]:
    scored = f"The fitted model was scored, unchanged, on {rows}"
    if origin.learned == origin.rows:
        yield f"{scored}. They are its own training rows, so the scores are optimistic."
        return
    yield f"{scored}."
    if origin.learned:
        yield (
            f"It was trained on {origin.learned:,} of them, so the scores are optimistic. Leave "
            "those out to validate it."
        )
    if origin.doubt:
        yield f"{origin.doubt}."


def _about_refitting(origin: Refitted, rows: str, folds: int) -> Iterator[str]:
    refitted = ", ".join([*origin.steps, "preprocessing, selection and tuning"])
    if origin.thresholded and origin.fixed_threshold is None:
        refitted += ", with the choice of threshold,"
    where = f"in each of {folds} outer folds" if folds > 1 else "on the training rows alone"
    design = "Nested cross-validation of" if folds > 1 else "One split scored"
    yield f"{design} {rows}: {refitted} were repeated {where}."
    if origin.fixed_threshold is not None:
        threshold = f"The threshold of {100 * origin.fixed_threshold:.3g}%"
        if origin.by_eye:
            yield (
                f"{threshold} was fixed after seeing these rows, so the metrics that follow it "
                "are somewhat optimistic."
            )
        else:
            yield f"{threshold} was given, and stayed fixed."


def _about_edits(origin: Refitted, metric: str) -> Iterator[str]:
    if origin.edit is None:
        return
    size = count_of(origin.edit.size, "feature")
    if not origin.scores:
        yield f"Each fold's search was cut to {size}, the size that was set by hand."
        return
    panel, search = origin.scores["panel"], origin.scores["search"]
    reported = "that panel, the lower of the two"
    if search < panel:
        reported = "the search, the lower of the two, so a better panel does not raise them"
    yield (
        f"The panel was set by hand, after seeing these rows. That panel has a {metric} of "
        f"{panel:.3f}, and the search, cut to {size}, of {search:.3f}. These are the scores of "
        f"{reported}."
    )


def _about_batches(result: "Assessment") -> Iterator[str]:
    if result.cohort.rows.batches is None:
        return
    held = result.held_out
    scored, present = len(held.scored_batches), len(np.unique(held.batches))
    if present > 1:
        yield f"Each metric is computed within batches, and averaged over {scored:,} of them."
    if scored < present:
        alike = count_of(present - scored, "batch", "batches")
        yield f"That leaves out {alike} whose rows all have the same outcome."


def heading(result: "Assessment") -> str:
    """Give the headline score with its interval."""
    estimate, low, high = result.metrics.loc[result.metric]
    test = "" if result.p_value is None else f", permutation p = {result.p_value:.3g}"
    interval = f"{result.confidence * 100:g}% interval {low:.3f} to {high:.3f}"
    return f"{result.kind} {result.metric} {estimate:.3f} ({interval}){test}{_whose_score(result)}"


def _whose_score(result: "Assessment") -> str:
    """Say so if the score is not that of the panel that was set by hand."""
    scores = result.origin.scores if isinstance(result.origin, Refitted) else {}
    if not (scores and scores["search"] < scores["panel"]):
        return ""
    return (
        f". This is the search's score. Your own panel scores {scores['panel']:.3f}, which may be "
        "too high, since you chose it after seeing these rows"
    )


def html(result: "Assessment") -> str:
    """Return the heading, the description and the main tables."""
    metrics = result.metrics
    if result.baseline is not None:
        metrics["all features"] = result.baseline["estimate"]
    shown = [metrics]
    if "kaplan_meier" in result.curves:
        shown.append(result.risk_groups().table)
    if (comparison := result.comparison) is not None:
        ahead = comparison.xs(result.metric, level="metric")
        shown.append(ahead.rename_axis(index=None, columns=f"{result.metric}, ours less theirs"))
    if (batches := result.by_batch) is not None:
        own = batches.xs(result.metric, level="metric")
        shown.append(own.rename_axis(index=None, columns=f"{result.metric}, by batch"))
    if result.stability is not None:
        chosen = result.stability.query("selection_frequency > 0").head(_STABLEST)
        names = [", ".join(map(str, own)) for own in chosen["stand_ins"]]
        shown.append(chosen.assign(stand_ins=names))
    tables = (table.to_html(border=0, float_format="{:.3f}".format) for table in shown)
    text = f"<p><b>{escape(heading(result))}</b></p><p>{escape(result.description)}</p>"
    return as_html(f"{text}{''.join(tables)}")
