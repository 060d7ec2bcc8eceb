"""The table that describes the training rows beside a report's own."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.model.training_cells import training_cells
from mistic_lab.reporting.listing import MOST_LISTED, Cell, Entry, Listing
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.features import Feature, Numeric
from mistic_lab.tasks.readout import Readout
from mistic_lab.views.assessment import bracket
from mistic_lab.views.attribution.order import fill_text
from mistic_lab.views.labels import (
    format_label,
    format_number,
)
from mistic_lab.wording import count_of

_MOST_CATEGORIES = 8
_NEARLY = {"0%": "< 1%", "100%": "> 99%"}


def characteristics(topic: Topic) -> Listing:
    """Describe the training rows beside the report's: their outcomes, panel values and gaps."""
    fitted, spoken = topic.model.fitted_, topic.spoken
    recipe, training, space = fitted.summary.recipe, fitted.training, spoken.space
    own = len(pd.unique(topic.groups)) if isinstance(topic.groups, np.ndarray) else None
    lines = [Entry("Rows", [_count(recipe.rows), _count(len(topic.frame))])]
    if recipe.groups or own:
        lines.append(Entry("Groups", [_count(recipe.groups), _count(own)]))

    learned = None if training is None else training.observed
    if not (labels := topic.predictor.readout.labels):
        lines += _outcome_lines(spoken.readout, [learned, topic.observed])
    elif spoken.task.needs_target or topic.observed is not None or all(recipe.class_rows):
        lines.append(Entry("Outcome"))
        for place, (label, name) in enumerate(zip(labels, spoken.readout.labels, strict=True)):
            first = _share(learned, label)
            if recipe.class_rows:
                first = _count(recipe.class_rows[place], recipe.rows)
            lines.append(Entry(format_label(name), [first, _share(topic.observed, name)], True))

    old = None if training is None else training_cells(training, space)
    gaps = [None if t is None else t.isna().any(axis=1).to_numpy() for t in (old, topic.cells)]
    lines.append(Entry("Any panel value missing", [_share(own, True) for own in gaps]))
    for name in fitted.summary.panel[:MOST_LISTED]:
        at = space.names.index(name)
        columns = [None if t is None else t.iloc[:, at].to_numpy() for t in (old, topic.cells)]
        lines += _feature_lines(space.features[at], columns)
    if (rest := len(fitted.summary.panel) - MOST_LISTED) > 0:
        lines.append(Entry(f"{count_of(rest, 'more feature')}, not listed"))
    return Listing(["", "Training", "This report"], lines)


def _outcome_lines(readout: Readout, truths: list[AnyArray | None]) -> Iterator[Entry]:
    for name, title in readout.truth_titles.items():
        columns = (None if own is None else readout.truth_parts(own)[name] for own in truths)
        yield Entry(title, list(map(_summary, columns)))


def _summary(values: AnyArray | None) -> Cell:
    is_yes_no = values is not None and values.dtype == bool
    return _share(values, True) if is_yes_no else _quartiles(values)


def _feature_lines(feature: Feature, columns: list[AnyArray | None]) -> Iterator[Entry]:
    if isinstance(feature, Numeric) and not feature.two_valued:
        yield Entry(format_label(feature.name), list(map(_quartiles, columns)))
    else:
        yield Entry(format_label(feature.name))
        labels = (feature.low, feature.high) if isinstance(feature, Numeric) else feature.categories
        yield from _category_lines(labels, columns)
    gaps = [None if own is None else pd.isna(own) for own in columns]
    if any(own is not None and own.any() for own in gaps):
        yield Entry("missing", [_share(own, True) for own in gaps], True)
        fills = [Cell() if own is None else Cell(fill_text(feature)) for own in gaps]
        yield Entry("a missing value is taken as", fills, True)


def _category_lines(labels: Sequence[Hashable], columns: list[AnyArray | None]) -> Iterator[Entry]:
    """Count the commonest categories, and then all other values, unseen ones included."""
    known = pd.concat([pd.Series(own, dtype=object) for own in columns if own is not None])
    commonest = sorted(labels, key=lambda label: -known.isin([label]).sum())[:_MOST_CATEGORIES]
    for label in (label for label in labels if label in commonest):
        yield Entry(format_label(label), [_share(own, label) for own in columns], True)
    if kinds := known[~known.isin(commonest)].nunique():
        others = [
            None if own is None else pd.notna(own) & ~pd.Series(own).isin(commonest).to_numpy()
            for own in columns
        ]
        yield Entry(count_of(kinds, "other value"), [_share(own, True) for own in others], True)


def _count(count: int | None, total: int = 0) -> Cell:
    if count is None or not total:
        return Cell() if count is None else Cell(f"{count:,}")
    # Rounding must not turn a few into none, or most into all.
    some, share = 0 < count < total, f"{count / total:.0%}"
    return Cell(f"{count:,}", f"({_NEARLY.get(share, share) if some else share})")


def _share(values: AnyArray | None, label: Hashable) -> Cell:
    return Cell() if values is None else _count(pd.Series(values).isin([label]).sum(), len(values))


def _quartiles(values: AnyArray | None) -> Cell:
    if values is None or pd.isna(values).all():
        return Cell()
    low, middle, high = map(format_number, np.nanquantile(values.astype(float), [0.25, 0.5, 0.75]))
    return Cell(middle, bracket(low, high))
