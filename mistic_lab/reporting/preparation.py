"""How a model's table was read and encoded, in plain words for a report's methods."""

from collections.abc import Iterator

from mistic_lab.model.fitted import Fitted
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.views.labels import joined
from mistic_lab.wording import count_of

_MOST_NAMED = 12


def about_preparation(topic: Topic) -> Iterator[str]:
    fitted = topic.model.fitted_
    yield from _steps(topic)
    yield from _rows(fitted)
    yield from _encoding(fitted)


def _steps(topic: Topic) -> Iterator[str]:
    if topic.steps:
        yield (
            f"Every row first passes through {joined(topic.steps)}. The features and values in "
            "this report are as they leave that pipeline."
        )


def _rows(fitted: Fitted) -> Iterator[str]:
    recipe = fitted.summary.recipe
    grouped = (
        f" in {count_of(recipe.groups, 'group')}, which no split parted," if recipe.groups else ""
    )
    yield (
        f"The model was developed on {count_of(recipe.rows, 'row')}{grouped} with "
        f"{count_of(recipe.features, 'candidate feature')}."
    )
    if ignored := fitted.summary.ignored:
        yield f"It left out {count_of(len(ignored), 'other column')}, named under Data."
    if fitted.training is not None and (empty := len(fitted.training.index) - recipe.rows):
        yield f"It skipped {count_of(empty, 'row')} with no values or a weight of 0."
    rows = None if fitted.training is None else fitted.training.rows
    if rows and rows.batches is not None:
        yield f"Selection and training compared rows within {len(set(rows.batches)):,} batches."
    if rows and rows.weights is not None:
        yield "Rows counted by their sampling weights."


def _encoding(fitted: Fitted) -> Iterator[str]:
    recipe, predictor = fitted.summary.recipe, fitted.predictor
    if recipe.scaling == "none":
        yield "The values were used as given."
        return
    features = [predictor.space.features[k] for k in predictor.panel]
    numbers = [each for each in features if isinstance(each, Numeric)]
    if recipe.scaling == "standard":
        yield "Each number was standardised to mean 0 and variance 1."
    else:
        if bent := [each.name for each in numbers if each.knee]:
            which = joined(bent) if len(bent) <= _MOST_NAMED else f"{len(bent)} features"
            yield (
                "Skewed numbers were put on a log-like scale, the inverse hyperbolic sine; in the "
                f"panel, that applied to {which}."
            )
        softened = any(each.softness for each in numbers)
        pulled = ", and far values were pulled in smoothly" if softened else ""
        yield f"Each number was standardised without regard to its extremes{pulled}."
    yield from _gap_filling(numbers)
    if any(isinstance(each, Categorical) for each in features):
        yield "Categories were one-hot encoded, and a missing one was filled with the commonest."
    yield "All of this was learned from the training rows alone."


def _gap_filling(numbers: list[Numeric]) -> Iterator[str]:
    low = [each for each in numbers if each.gaps == "low"]
    if low:
        where = f" in {joined([each.name for each in low])}" if len(low) < len(numbers) else ""
        yield (
            f"A missing number{where} was taken to lie below the detection limit, and filled with "
            "half the least measured value, or with a step below it if that was not positive."
        )
    if len(low) < len(numbers):
        yield f"{'Any other' if low else 'A'} missing number was filled with the median."
    if any(each.gap_share and each.gaps != "low" for each in numbers):
        yield (
            "Where a column's gaps followed the outcome, they were filled for training with random "
            "values of that column, so that being missing predicts nothing."
        )
    if any(each.stand_ins and each.gaps != "low" for each in numbers):
        yield "A value given as below a limit was read as half that limit, or half the least value."
