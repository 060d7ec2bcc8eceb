"""How a report's scores were earned, in plain words for its methods."""

from collections.abc import Iterable, Iterator, Sequence

from mistic_lab.assessment.result import Assessment
from mistic_lab.reporting.scores import Scores
from mistic_lab.tasks import task_named
from mistic_lab.views.labels import format_label


def stages(scores: Sequence[Scores]) -> dict[str, Iterable[str]]:
    """Return the sentences of each paragraph, by its title."""
    if not scores:
        return {}
    results = [each.result for each in scores]
    return {
        **{f"Scores, {each.heading.lower()}": [each.meaning, each.caution] for each in scores},
        "Metrics": _metrics(results[0]),
        "Comparisons": _comparisons(results),
    }


def _metrics(result: Assessment) -> Iterator[str]:
    if result.positive is not None:
        yield f"The positive class is {format_label(result.positive)}."
    yield task_named(result.task).metrics.methods(result.held_out, result.positive_place)
    yield "The metrics' intervals come from a bootstrap."
    if "roc" in result.curves:
        yield "The AUC and other shares get Wilson's interval for the standard error that it finds."


def _comparisons(results: Sequence[Assessment]) -> Iterator[str]:
    if not (rivals := dict.fromkeys(pair for own in results for pair in own.rival_words.items())):
        return
    for name, words in rivals:
        yield f"“{format_label(name)}” is {words}."
    thresholded = any(own.origin.thresholded for own in results)
    rule = ", under the same threshold rule" if thresholded else ""
    yield (
        f"A model that was not fitted beforehand learned from the same rows as this one{rule}. "
        "All were scored on the same rows, and each difference has Newcombe's interval, from "
        "paired resamples."
    )
