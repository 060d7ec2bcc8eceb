"""What of a model would give single subjects' values away, and how a saved file remembers it."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.model.fitted import Fitted, Recipe, Summary
from mistic_lab.model.rarity import FEWEST_PEOPLE, people
from mistic_lab.model.training_cells import training_cells
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.features import Numeric
from mistic_lab.wording import listing


def summary_to_save(fitted: Fitted) -> Summary:
    """Add to a summary what only the training table can tell."""
    return replace(
        fitted.summary, rarely_varying=rarely_varying(fitted), most_repeats=_most_repeats(fitted)
    )


def rests_on_subjects(fitted: Fitted) -> bool:
    """Whether the machines' points are training rows, or centres that one subject can fill."""
    if fitted.summary.deviation is not None:
        return False
    return not fitted.predictor.has_centres or _most_repeats(fitted) >= LEAST_ROWS


def _most_repeats(fitted: Fitted) -> int:
    """Return the most rows that one subject has, or else the least that this can be."""
    if fitted.training is not None:
        return int(np.unique(people(fitted.training.rows), return_counts=True)[1].max())
    recipe = fitted.summary.recipe
    return fitted.summary.most_repeats or math.ceil(recipe.rows / _subjects(recipe))


def _subjects(recipe: Recipe) -> int:
    """Count the subjects. As in `people`, a few groups are sites."""
    return recipe.groups if recipe.groups and recipe.groups >= FEWEST_PEOPLE else recipe.rows


def refuse_to_disclose(fitted: Fitted) -> None:
    """Stop a model from being written out if it has a `rarely_varying` number."""
    if names := rarely_varying(fitted):
        raise ValueError(
            f"So few subjects differ in {listing(names)} that its scale and range could give their "
            "values away. Use the copy that compact() makes of the fitted model, or pass "
            "include_rows=True if the readers may see those values."
        )


def rarely_varying(fitted: Fitted) -> tuple[Hashable, ...]:
    """Name the panel's numbers in which too few subjects differ from the rest to hide among.

    They are counted in the training table, and a saved file remembers them. If it does not, any
    number of which it cannot show enough such subjects is named.
    """
    summary = fitted.summary
    if summary.deviation is not None:  # A compact copy has rounded them away.
        return ()
    if summary.rarely_varying is not None:
        return summary.rarely_varying
    space, training = fitted.predictor.space, fitted.training
    numbers = {
        at: feature
        for at, feature in enumerate(space.features)
        if isinstance(feature, Numeric) and feature.low < feature.high and not feature.two_valued
    }
    if training is None:
        return tuple(each.name for at, each in numbers.items() if _may_be_rare(fitted, at, each))
    table = training_cells(training, space).set_axis(people(training.rows))
    return tuple(each.name for at, each in numbers.items() if few_differ(each, table.iloc[:, at]))


def few_differ(feature: Numeric, values: pd.Series) -> bool:
    """Whether too few subjects have another value than the median. ``values`` are by subject."""
    return bool(values.index[values.notna() & (values != feature.typical)].nunique() < LEAST_ROWS)


def _may_be_rare(fitted: Fitted, at: int, feature: Numeric) -> bool:
    """Whether most rows tie, and a few subjects at the range's end would explain the others."""
    points, subjects = _spread(fitted, at)
    common = np.median(points)
    tied = np.isclose(points, common)
    farthest = np.abs(feature.to_kernel([feature.low, feature.high, feature.fill]) - common).max()
    fewest = round(subjects @ np.abs(points - common) / farthest)
    return bool(subjects[tied].sum() >= subjects[~tied].sum() and fewest < LEAST_ROWS)


def _spread(fitted: Fitted, at: int) -> tuple[FloatArray, FloatArray]:
    """Return what a file holds of a number's encoded values, and how many subjects have each."""
    predictor, recipe = fitted.predictor, fitted.summary.recipe
    column, marginals = predictor.space.starts[at], predictor.marginals
    count = _subjects(recipe)
    if marginals is None:  # Format 1 has none, but it holds its support vectors.
        points = predictor.machines[0].support[:, column]
        return points, np.full(len(points), count / recipe.rows)
    shares = marginals.shares[:, at]
    return marginals.points[shares > 0, column], count * shares[shares > 0]
