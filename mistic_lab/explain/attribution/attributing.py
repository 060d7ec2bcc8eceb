"""Attributions of a model's predictions on a user's table."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray, FloatArray, IntArray, blocks
from mistic_lab.explain.attribution.explainers import Explainer, IntegratedGradients
from mistic_lab.explain.attribution.result import (
    EXPLAINED,
    NO_BOUNDARY,
    NOT_CONVERGED,
    IntegratedGradientsResult,
)
from mistic_lab.explain.counterfactual.aims import across, class_positions, default_classes
from mistic_lab.explain.counterfactual.crossings import Crossings, find_crossings
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult
from mistic_lab.explain.outputs import Output, OutputKind, narrowed
from mistic_lab.explain.records import categories_of, per_row
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.workers import single_threaded_blas
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.space import FeatureSpace

_EVIDENCE_ROWS = 128


@dataclass(frozen=True)
class Shares:
    """One model's attributions. ``boundary`` holds the references, if it had to find them."""

    values: FloatArray
    outputs: FloatArray
    base_values: FloatArray
    boundary: Crossings | None


def explain(
    predictor: Predictor,
    X: Any,
    reference: Any = None,
    method: str | Explainer = "integrated_gradients",
    output: str = "decision",
    target: Any = None,
    toward: Any = None,
) -> IntegratedGradientsResult:
    """Share the gap between each row's output and a reference's among the panel's features.

    Parameters
    ----------
    predictor : Predictor
        A fitted model's ``predictor_``.
    X : DataFrame or array-like
        The rows to explain, in real units.
    reference : {"boundary", "median"}, row or table, optional
        By default each row's nearest point on the boundary, or for regression the training
        medians. A table holds a reference for each row, in order; for Shapley values it is one
        background set.
    method : {"integrated_gradients", "shapley"}, or a plugin explainer or its name
    output : {"decision", "probability"}
    target : array-like, optional
        Your labels for the rows. They only annotate plots.
    toward : class label, or one for each row, optional
        The class to explain: by default the second of two, or the predicted one of three or more.

    Examples
    --------
    >>> from mistic_lab import MisticClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    >>> model = MisticClassifier(search="none", random_state=0).fit(X, X.a + X.b > 0)
    >>> result = explain(model.predictor_, X)
    >>> np.allclose(result.values.sum(axis=1), model.decision_function(X))
    True
    """
    predictor, explainer = narrowed(predictor), plugins.get("explainer", method)
    space, kind = predictor.space, read_output(output)
    table = space.read(X)
    encoded, target = space.encode(table), per_row("target", target, len(table))
    positions = None if toward is None else class_positions(predictor, toward, len(table), "toward")
    if positions is None:
        positions = default_classes(predictor.decision(encoded))

    background = getattr(explainer, "background", False)
    given = _read_reference(predictor, reference)
    references = None if given is None else stacked(space.encode(given), len(table), background)
    shares = attribute(predictor, encoded, references, explainer, kind, positions)

    inputs, categories = table.to_numpy(), categories_of(space)
    facts: dict[str, Any] = {"row_labels": table.index, "categories": categories, "target": target}
    if shares.boundary is None:
        assert given is not None
        points = given.to_numpy() if background else np.broadcast_to(given, inputs.shape)
    else:
        points = _boundary_cells(space, shares.boundary)[None]
        if not categories:
            found = shares.boundary.found
            moves = np.where(found[:, None], shares.boundary.points - encoded, np.nan)
            facts["counterfactuals"] = BoundaryCounterfactualResult(
                *(np.where(found[:, None], points, inputs), inputs, space.names, ()),
                *(shares.boundary.decisions[None], found[None]),
                scaled_deltas=moves[None],
                **facts,
            )
    facts |= {"inputs": inputs, "feature_names": space.names, "reference_points": points}
    if isinstance(method, str):
        facts["method"] = method
    return assemble([predictor], [shares], explainer, kind, positions, "reference", **facts)


def assemble(
    models: Sequence[Predictor],
    shares: Sequence[Shares],
    explainer: Explainer,
    kind: OutputKind,
    toward: IntArray,
    argument: str,
    **facts: Any,
) -> IntegratedGradientsResult:
    """Average some models' shares into a result, and warn of rows that failed.

    ``argument`` is the caller's name for a reference, and ``facts`` are the other fields.
    """
    used = np.unique(np.concatenate([model.space.positions for model in models]))
    values, classes = np.zeros((len(toward), len(used))), models[0].classes
    for model, own in zip(models, shares, strict=True):
        values[:, np.searchsorted(used, model.space.positions)] += own.values / len(models)
    values[~np.isfinite(values).all(axis=1)] = np.nan
    base_values = np.mean([own.base_values for own in shares], axis=0)
    return IntegratedGradientsResult(
        values=values,
        feature_indices=used,
        num_steps=getattr(explainer, "num_steps", 0),
        outputs=np.mean([own.outputs for own in shares], axis=0),
        base_values=base_values,
        output="prediction" if classes is None else kind,
        task=models[0].task.name,
        toward=None if classes is None else classes[toward],
        status=_statuses(values, base_values, argument),
        **{"method": _name_of(explainer), "model_indices": (), **facts},
    )


def mean_abs_attribution(predictor: Predictor, encoded: FloatArray) -> pd.Series:
    """Return ``explain(...).importance`` for an even sample of encoded rows, by feature name."""
    columns, predictor = np.unique(predictor.machines[0].columns), narrowed(predictor)
    rows = encoded[:: -(-len(encoded) // _EVIDENCE_ROWS)][:, columns]
    typical = _read_reference(predictor, None)
    references = None if typical is None else predictor.space.encode(typical)[None]
    toward = default_classes(predictor.decision(rows))
    shares = attribute(predictor, rows, references, IntegratedGradients(), "decision", toward)
    names = pd.Index(predictor.space.names, tupleize_cols=False)
    return pd.DataFrame(shares.values, columns=names).abs().mean()


@single_threaded_blas
def attribute(
    predictor: Predictor,
    encoded: FloatArray,
    references: FloatArray | None,
    explainer: Explainer,
    kind: OutputKind,
    toward: IntArray,
) -> Shares:
    """Explain encoded rows under a `narrowed` predictor. No ``references`` means the boundary."""
    count, boundary = len(encoded), None
    starts = np.array([span.start for span in predictor.space.spans])
    values = np.full((count, len(starts)), np.nan)
    outputs, base_values = np.full((2, count), np.nan)
    classes = {at: Output(predictor.machines, kind, at) for at in np.unique(toward).tolist()}
    for position, output in classes.items():
        outputs[toward == position] = output(encoded[toward == position])
    usable = np.ones(count, dtype=bool)
    if references is None:
        aim = across(predictor, predictor.decision(encoded), toward)
        boundary = find_crossings(predictor, encoded, aim)
        references, usable = boundary.points[:, None], boundary.found

    for position, output in classes.items():
        mine = np.flatnonzero((toward == position) & usable)
        for block in blocks(len(mine), encoded.shape[1], 1 << 18):
            rows = mine[block]
            own = references[rows] if len(references) > 1 else references
            base_values[rows] = output(own.reshape(-1, own.shape[2])).reshape(len(own), -1).mean(1)
            shares = explainer(output, encoded[rows], own, starts)
            if np.shape(shares) != (len(rows), len(starts)):
                raise ValueError(
                    f"The explainer {_name_of(explainer)} returned shape {np.shape(shares)}; "
                    f"expected {len(rows), len(starts)}: a row for each row, a column per feature."
                )
            values[rows] = shares
    return Shares(values, outputs, base_values, boundary)


def read_output(output: str) -> OutputKind:
    if output not in ("decision", "probability"):
        raise ValueError(f"output must be 'decision' or 'probability', not {output!r}.")
    return "decision" if output == "decision" else "probability"


def _name_of(explainer: object) -> str:
    return str(getattr(explainer, "name", getattr(explainer, "__name__", type(explainer).__name__)))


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


def _statuses(values: FloatArray, base_values: FloatArray, argument: str) -> AnyArray:
    """Return each row's status, and warn if any failed."""
    no_boundary, failed = np.isnan(base_values), np.isnan(values).any(axis=1)
    reasons = {
        f"no boundary was found for them. Pass {argument} to use another": no_boundary,
        "the integral did not converge. The output may jump along the path, as a cosine kernel's "
        "does at zero, or a plugin's gradient may not match its values": failed & ~no_boundary,
    }
    for reason, rows in reasons.items():
        if rows.any():
            message = f"{rows.sum()} of {len(rows)} rows have NaN attributions, because {reason}."
            warnings.warn(message, RuntimeWarning, stacklevel=5)
    return np.array([EXPLAINED, NOT_CONVERGED, NO_BOUNDARY], object)[failed * 1 + no_boundary]


def _read_reference(predictor: Predictor, reference: Any) -> pd.DataFrame | None:
    """Return the references in real units, or None for the boundary."""
    space = predictor.space
    if reference is None:
        reference = "median" if predictor.classes is None else "boundary"
    if not isinstance(reference, str):
        if isinstance(reference, np.ndarray | list | tuple) and np.ndim(reference) == 1:
            reference = [reference]
        try:
            return space.read(reference)
        except ValueError as error:
            raise ValueError(f"The reference must be laid out like X. {error}") from error
    if reference == "median":
        typical: list[Hashable] = [feature.typical for feature in space.features]
        return pd.DataFrame([typical], columns=pd.Index(space.names, tupleize_cols=False))
    if reference != "boundary":
        raise ValueError(f"reference must be 'boundary', 'median' or rows, not {reference!r}.")
    if predictor.classes is None:
        raise ValueError("A regression model has no boundary; use reference='median', or rows.")
    return None


def _boundary_cells(space: FeatureSpace, boundary: Crossings) -> AnyArray:
    """Decode boundary points. These blend categories, so no single category is given."""
    cells: AnyArray = space.decode(boundary.points).to_numpy(copy=True)
    cells[:, [isinstance(feature, Categorical) for feature in space.features]] = np.nan
    cells[~boundary.found] = np.nan
    return cells
