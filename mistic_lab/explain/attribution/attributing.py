"""Attributions of a model's predictions on a user's table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray, blocks
from mistic_lab.explain.attribution.blends import boundary_points
from mistic_lab.explain.attribution.explainers import Explainer
from mistic_lab.explain.attribution.references import obstacle, read_reference, resolve
from mistic_lab.explain.attribution.result import (
    EXPLAINED,
    NO_BOUNDARY,
    NOT_CONVERGED,
    IntegratedGradientsResult,
)
from mistic_lab.explain.attribution.shapley import population_values
from mistic_lab.explain.counterfactual.aims import class_positions, default_classes
from mistic_lab.explain.counterfactual.crossings import Crossings
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult
from mistic_lab.explain.outputs import Output, OutputKind
from mistic_lab.explain.records import categories_of, per_row
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.svm.workers import single_threaded_blas
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.wording import in_words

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
    method: str | Explainer | None = None,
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
    reference : {"population", "median", "boundary"}, row or table, optional
        By default the training population, or the median where that cannot be exact. For an
        `svmSet`, or with a ``method``, the default is each row's nearest point on the boundary, or
        for regression the median. A table holds a reference for each row, in order; for Shapley
        values it is one background set.
    method : {"shapley", "integrated_gradients"}, or a plugin explainer or its name, optional
        By default Shapley values against the population, and otherwise integrated gradients.
    output : {"decision", "probability"}
    target : array-like, optional
        Your labels for the rows. They only annotate plots.
    toward : class label, or one for each row, optional
        The class to explain: by default the positive one of two, or the predicted one of more.

    Examples
    --------
    >>> from mistic_lab import MisticClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    >>> model = MisticClassifier(search="none", random_state=0).fit(X, X.a + X.b > 0)
    >>> result = explain(model.predictor_, X)
    >>> np.allclose(result.base_values + result.values.sum(axis=1), model.decision_function(X))
    True
    """
    predictor = narrowed(predictor)
    table = predictor.space.read(X)
    return _explain(predictor, table, reference, method, read_output(output), target, toward)


def references_for(result: IntegratedGradientsResult) -> list[str]:
    """Name the references that `against` can measure a result's rows from."""
    if (predictor := result.predictor) is None:
        return []
    exact, points = not obstacle(predictor, _kind_of(result)), list(predictor.readout.references)
    return ["population", *points] if exact else points


def against(result: IntegratedGradientsResult, reference: str) -> IntegratedGradientsResult:
    """Explain a result's rows and output again, from one of `references_for`."""
    assert result.predictor is not None
    table, kind = result.inputs_frame(), _kind_of(result)
    return _explain(result.predictor, table, reference, None, kind, result.target, result.toward)


def mean_abs_attribution(predictor: Predictor, encoded: FloatArray) -> pd.Series:
    """Return ``explain(...).importance`` for an even sample of encoded rows, by feature name."""
    columns, predictor = np.unique(predictor.machines[0].columns), narrowed(predictor)
    rows = encoded[:: -(-len(encoded) // _EVIDENCE_ROWS)][:, columns]
    reference, explainer, _ = resolve(predictor, None, None, "decision")
    references = read_reference(predictor, reference, explainer, len(rows))[1]
    shares = attribute(predictor, rows, references, explainer, "decision", _toward(predictor, rows))
    names = pd.Index(predictor.space.names, tupleize_cols=False)
    return pd.DataFrame(shares.values, columns=names).abs().mean()


def _explain(
    predictor: Predictor,
    table: pd.DataFrame,
    reference: Any,
    method: str | Explainer | None,
    kind: OutputKind,
    target: Any,
    toward: Any,
) -> IntegratedGradientsResult:
    space, count = predictor.space, len(table)
    reference, explainer, note = resolve(predictor, reference, method, kind)
    encoded, target = space.encode(table), per_row("target", target, count)
    if toward is None:
        positions = _toward(predictor, encoded)
    else:
        positions = class_positions(predictor, toward, count, "toward")
    points, references = read_reference(predictor, reference, explainer, count)
    shares = attribute(predictor, encoded, references, explainer, kind, positions)

    inputs, categories = table.to_numpy(), categories_of(space)
    facts: dict[str, Any] = {"row_labels": table.index, "categories": categories, "target": target}
    facts["stamp"] = predictor.stamp
    if shares.boundary is not None:
        points = _boundary_cells(space, shares.boundary)[None]
        if not categories:
            found = shares.boundary.found
            moves = np.where(found[:, None], shares.boundary.points - encoded, np.nan)
            facts["counterfactuals"] = BoundaryCounterfactualResult(
                np.where(found[:, None], points, inputs),
                inputs,
                space.names,
                (),
                shares.boundary.decisions[None],
                found[None],
                scaled_deltas=moves[None],
                **facts,
            )
    facts |= {"inputs": inputs, "feature_names": space.names, "reference_points": points}
    facts |= {"note": note, "predictor": predictor}
    for field, name in {"reference": reference, "method": method}.items():
        if isinstance(name, str):
            facts[field] = name
    return assemble([predictor], [shares], explainer, kind, positions, "reference", **facts)


def _toward(predictor: Predictor, encoded: FloatArray) -> IntArray:
    if len(predictor.machines) == 1:
        return np.full(len(encoded), predictor.toward, dtype=np.intp)
    return default_classes(predictor.decision(encoded))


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
    values, readout = np.zeros((len(toward), len(used))), models[0].readout
    for model, own in zip(models, shares, strict=True):
        values[:, np.searchsorted(used, model.space.positions)] += own.values / len(models)
    values[~np.isfinite(values).all(axis=1)] = np.nan
    base_values = np.mean([own.base_values for own in shares], axis=0)
    given = "background" if getattr(explainer, "background", False) else "given"
    reference = given if shares[0].boundary is None else "boundary"
    return IntegratedGradientsResult(
        values=values,
        feature_indices=used,
        num_steps=getattr(explainer, "num_steps", 0),
        outputs=np.mean([own.outputs for own in shares], axis=0),
        base_values=base_values,
        output=readout.output if kind == "decision" else kind,
        task=models[0].task.name,
        toward=readout.labels_at(toward),
        many_classes=len(models[0].machines) > 1,
        status=_statuses(values, base_values, argument),
        **{"method": _name_of(explainer), "reference": reference, "model_indices": (), **facts},
    )


@single_threaded_blas
def attribute(
    predictor: Predictor,
    encoded: FloatArray,
    references: FloatArray | Marginals | None,
    explainer: Explainer,
    kind: OutputKind,
    toward: IntArray,
) -> Shares:
    """Explain encoded rows under a `narrowed` predictor. No ``references`` means the boundary."""
    count, starts, boundary = len(encoded), predictor.space.starts.copy(), None
    values = np.full((count, len(starts)), np.nan)
    outputs, base_values = np.full((2, count), np.nan)
    classes = {
        at: Output(predictor.machines, kind, at, predictor.risks)
        for at in np.unique(toward).tolist()
    }
    for position, output in classes.items():
        outputs[toward == position] = output(encoded[toward == position])
    usable = np.ones(count, dtype=bool)
    if references is None:
        boundary = boundary_points(predictor, encoded, toward)
        references, usable = boundary.points[:, None], boundary.found

    for position, output in classes.items():
        mine = np.flatnonzero((toward == position) & usable)
        if isinstance(references, Marginals):
            values[mine], base_values[mine] = population_values(
                output.machine, encoded[mine], references, starts
            )
            continue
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


def _kind_of(result: IntegratedGradientsResult) -> OutputKind:
    return "probability" if result.output == "probability" else "decision"


def _name_of(explainer: object) -> str:
    return str(getattr(explainer, "name", in_words(explainer)))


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
            warnings.warn(message, RuntimeWarning, stacklevel=6)
    return np.array([EXPLAINED, NOT_CONVERGED, NO_BOUNDARY], object)[failed * 1 + no_boundary]


def _boundary_cells(space: FeatureSpace, boundary: Crossings) -> AnyArray:
    """Decode boundary points. These blend categories, so no single category is given."""
    cells: AnyArray = space.decode(boundary.points).to_numpy(copy=True)
    cells[:, ~space.numeric] = np.nan
    cells[~boundary.found] = np.nan
    return cells
