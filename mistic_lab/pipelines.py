"""Taking a scikit-learn pipeline apart."""

from typing import Any

from sklearn.pipeline import Pipeline


def split_pipeline(model: Any) -> tuple[Pipeline | None, Any]:
    """Return the steps that come before a model, if there are any, and the model."""
    steps: list[Any] = []
    while isinstance(model, Pipeline):
        steps, model = [*steps, *(step for _, step in model.steps[:-1])], model.steps[-1][1]
    return Pipeline([(f"step{k}", step) for k, step in enumerate(steps)]) if steps else None, model
