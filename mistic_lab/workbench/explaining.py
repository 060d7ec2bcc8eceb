"""Attributions and counterfactuals for the members of an svmSet, or its unified model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.explain.attribution.attributing import assemble, attribute, read_output
from mistic_lab.explain.attribution.explainers import IntegratedGradients, Shapley
from mistic_lab.explain.attribution.references import stacked
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.crossings import Crossings, find_crossings
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.result import statuses
from mistic_lab.explain.records import per_row
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.selection.groups import union
from mistic_lab.tables.containers import as_row
from mistic_lab.workbench.members import Members, Mode

Names = Sequence[Hashable] | None


class Question:
    """Rows, and the models that are asked about them."""

    def __init__(
        self,
        members: Members,
        X: Any,
        names: Names,
        target: Any,
        model_index: int | None,
        mode: Mode,
    ) -> None:
        X = as_row(X) if isinstance(X, pd.Series) else X
        machines, rows = members.asked(model_index, mode), members.read(X)
        self.members, self.rows, self.given_names = members, rows, names
        space, task = members.whole_space, members.task
        models = [narrowed(Predictor(task, space, (each,), members.classes)) for each in machines]
        if model_index is not None:
            indices, words = [int(model_index)], f"member {model_index}"
        elif mode == "set":
            indices, words = list(range(len(models))), "the member set"
        else:
            indices, words = [], "the unified model"
        table = X if isinstance(X, pd.DataFrame) else None
        if names is None or len(names) != rows.shape[1]:
            names = space.names if space.named or table is None else table.columns
        self.models, self.names = models, tuple(names)
        self.facts: dict[str, Any] = {
            "model_indices": tuple(indices),
            "model": words,
            "target": per_row("target", target, len(rows)),
            "row_labels": None if table is None else table.index,
        }

    def counterfactuals(
        self,
        immutable: Hashable | Iterable[Hashable],
        bounds: Mapping[Hashable, Any] | None,
        max_changes: int | None,
        target_output: Any,
    ) -> BoundaryCounterfactualResult:
        known = self.members.whole_space.names
        if (names := self.given_names) is not None and len(names) != len(known):
            raise ValueError(f"feature_names has {len(names)} names for {len(known)} columns.")
        columns: dict[Hashable, Hashable] = dict(enumerate(known))
        columns.update(zip((*known, *self.names), known * 2, strict=True))
        constraints = read_constraints(immutable, bounds, max_changes, columns)
        binding = constraints.immutable or constraints.bounds or constraints.max_changes
        found = []
        for model in self.models:
            rows = self.rows[:, model.space.positions]
            aim = read_aim(model, model.decision(rows), target_output, "target_output")
            found.append(find_crossings(model, rows, aim, constraints if binding else None))
        return self.crossings(found)

    def crossings(self, found: Sequence[Crossings]) -> BoundaryCounterfactualResult:
        points = np.repeat(self.rows[None], len(found), axis=0)
        before, after = [], []
        for own, model, crossing in zip(points, self.models, found, strict=True):
            own[:, model.space.positions] = crossing.points
            before.append(model.predict(self.rows[:, model.space.positions]))
            after.append(model.labels(crossing.decisions[:, None]))
        success = np.array([crossing.found for crossing in found])
        return BoundaryCounterfactualResult(
            values=points,
            inputs=self.rows,
            feature_names=self.names,
            decision_values=np.array([crossing.decisions for crossing in found]),
            optimization_success=success,
            status=statuses(success, (points != self.rows).any(axis=2)),
            predictions=np.array(before),
            new_predictions=np.array(after),
            **self.facts,
        )

    def attribute(
        self, reference: Any, explainer: IntegratedGradients | Shapley, output: str
    ) -> IntegratedGradientsResult:
        rows, models = self.rows, self.models
        names = self.given_names
        used, kind = union([model.space.positions for model in models]), read_output(output)
        if names is None or len(names) == rows.shape[1]:
            names = [self.names[column] for column in used]
        if len(names) != len(used):
            raise ValueError(
                f"feature_names has {len(names)} names, but there are {rows.shape[1]} columns, "
                f"of which {len(used)} are in use."
            )
        background = isinstance(explainer, Shapley)
        references = None
        if reference is not None:
            single = np.ndim(reference) == 1 and not isinstance(reference, pd.Series)
            argument = "background" if background else "reference_point"
            given = self.members.read([reference] if single else reference, argument)
            references = stacked(given, len(rows), background)
        elif "boundary" not in models[0].readout.references:
            raise ValueError("A regression model has no boundary, so it needs a reference_point.")

        toward, shares = np.ones(len(rows), dtype=np.intp), []
        for model in models:
            own = model.space.positions
            starts = None if references is None else references[:, :, own]
            shares.append(attribute(model, rows[:, own], starts, explainer, kind, toward))

        inputs, facts = rows[:, used], dict(self.facts)
        if references is None:
            boundary = self.crossings([each.boundary for each in shares if each.boundary])
            success, facts["counterfactuals"] = boundary.optimization_success[..., None], boundary
            points = np.where(success, boundary.values[..., used], np.nan)
        else:
            points = given[:, used] if background else np.broadcast_to(given[:, used], inputs.shape)
        facts |= {"inputs": inputs, "feature_names": names, "reference_points": points}
        return assemble(models, shares, explainer, kind, toward, "reference_point", **facts)
