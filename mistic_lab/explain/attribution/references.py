"""What rows are compared with: the default, the named references, and rows that a user gives."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain.attribution.explainers import Explainer, IntegratedGradients, Shapley
from mistic_lab.explain.attribution.shapley import has_shapley_values
from mistic_lab.explain.outputs import OutputKind
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor


def resolve(
    predictor: Predictor, reference: Any, method: str | Explainer | None, kind: OutputKind
) -> tuple[Any, Explainer, str]:
    """Fill in the reference and the explainer, and say why if the population had to give way."""
    if reference is None:
        reference = predictor.default_reference if method is None else "boundary"
        if reference == "boundary":
            reference = predictor.readout.references[-1]
    explainer = plugins.get("explainer", IntegratedGradients.name if method is None else method)
    if not isinstance(reference, str) or reference != "population":
        return reference, explainer, ""
    if method is not None and not isinstance(explainer, Shapley):
        raise ValueError("reference='population' needs method='shapley'; try reference='median'.")
    if not (reason := obstacle(predictor, kind)):
        return reference, Shapley(), ""
    if method is not None:
        raise ValueError(f"There are no exact Shapley values against the population: {reason}.")
    return "median", explainer, f"The median stands in for the population, because {reason}."


def obstacle(predictor: Predictor, kind: OutputKind) -> str:
    """Say why values against the population cannot be exact; or return ""."""
    if predictor.marginals is None:
        return "this model's file does not describe its training data"
    if not has_shapley_values(machine := predictor.machines[0]):
        return f"the {machine.kernel.name} kernel has no exact Shapley values"
    return "" if kind == "decision" else "a probability has no exact Shapley values"


def read_reference(
    predictor: Predictor, reference: Any, explainer: Explainer, num_rows: int
) -> tuple[AnyArray | None, FloatArray | Marginals | None]:
    """Return a reference's cells in real units, if it has any, and what `attribute` takes."""
    space = predictor.space
    if not isinstance(reference, str):
        single = isinstance(reference, np.ndarray | list | tuple) and np.ndim(reference) == 1
        try:
            table = space.read([reference] if single else reference)
        except ValueError as error:
            raise ValueError(f"The reference must be laid out like X. {error}") from error
    elif reference == "median":
        names = pd.Index(space.names, tupleize_cols=False)
        table = pd.DataFrame([[feature.typical for feature in space.features]], columns=names)
    elif reference == "population":
        return None, predictor.marginals
    elif reference != "boundary":
        raise ValueError(
            f"reference must be 'population', 'median', 'boundary' or rows, not {reference!r}."
        )
    elif reference in predictor.readout.references:
        return None, None
    else:
        raise ValueError(
            f"A {predictor.task} model has no boundary; use reference='median', or rows."
        )
    background = getattr(explainer, "background", False)
    references, cells = stacked(space.encode(table), num_rows, background), table.to_numpy()
    return cells if background else np.broadcast_to(cells, (num_rows, cells.shape[1])), references


def stacked(references: FloatArray, num_rows: int, background: bool) -> FloatArray:
    """Lay encoded references out as an `Explainer` takes them."""
    if background:
        return references[None]
    if len(references) not in (1, num_rows):
        raise ValueError(
            f"Give one reference, or one for each of the {num_rows} rows, not {len(references)}. "
            "Only Shapley values take a background set."
        )
    return references[:, None]
