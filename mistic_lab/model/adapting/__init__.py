"""A model taken to another site: the same panel, in that site's units and for its patients."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.checks import listed
from mistic_lab.model.adaptation import Adaptation
from mistic_lab.model.adapting.features import move_features
from mistic_lab.model.adapting.site_rows import (
    first_measurements,
    merged_copies,
    read_cells,
    require_enough,
)
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.identity import recognise
from mistic_lab.model.predictor import Predictor
from mistic_lab.rows import Rows
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.frames import locate
from mistic_lab.tables.notices import notify, quietly
from mistic_lab.tables.reading import Reading
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.recalibration import Baseline, Update
from mistic_lab.weights import relative_weights
from mistic_lab.wording import listing

# So many made-up rows give the training population's mean output to 2% of its spread.
_POPULATION_ROWS = 2500


def adapt(
    fitted: Fitted,
    X: Any,
    y: Any,
    *,
    paired: Any,
    features: Any,
    prevalence: Any,
    groups: Any,
    sample_weight: Any,
    read_truth: Callable[[Any], AnyArray],
) -> Fitted:
    """Move the features, recalibrate and shift the prevalence, as far as each is asked for."""
    record, task = Adaptation(), fitted.predictor.task
    if X is None:
        needing = {"y": y, "paired": paired, "features": features, "groups": groups}
        if prevalence is None or any(v is not None for v in (*needing.values(), sample_weight)):
            raise ValueError("adapt needs the new rows as X, unless it is given prevalence= alone.")
    else:
        groups = _own_column(fitted, X, "groups") if groups is None else groups
        if sample_weight is None:
            sample_weight = _own_column(fitted, X, "sample_weight")
        read = fitted.predictor.read_rows(X, y, groups=groups, sample_weight=sample_weight)
        rows = merged_copies(read, read_truth)
        with read.naming_weights():
            fitted, record = _moved(fitted, read, rows, paired, features)
            if y is not None:
                fitted, update = _recalibrated(fitted, rows)
                record = replace(record, recalibration=update.words, shares=update.shares)
    if prevalence is not None:
        update = task.recalibration.at_prevalence(_baseline(fitted, record), prevalence)
        fitted, labels = _updated(fitted, update), fitted.predictor.readout.labels
        asked = dict(zip(labels, update.shares, strict=True))
        record = replace(record, prevalence=asked, shares=update.shares)
    summary = replace(fitted.summary, adaptations=(*fitted.summary.adaptations, record))
    return replace(fitted, summary=summary)


def _own_column(fitted: Fitted, X: Any, argument: str) -> str | None:
    """Name the column that ``fit`` took an argument from, if the new rows have it too."""
    name = fitted.summary.recipe.design_columns.get(argument)
    return name if name is not None and name in as_frame(X)[0].columns else None


def _moved(
    fitted: Fitted, read: Reading, rows: Rows[Any], paired: Any, features: Any
) -> tuple[Fitted, Adaptation]:
    predictor = fitted.predictor
    space = _to_move(predictor.space, features)
    # A new assay's table may hold only the columns that were named.
    alone = features is not None and space.features and rows.truth is None
    cells = read_cells(space if alone else predictor.space, rows.cells, rows.truth is None)
    require_enough(predictor, read, cells)
    record = Adaptation(len(rows), paired is not None)
    if not space.features:
        return fitted, record
    old = None
    if paired is not None:
        old = first_measurements(space, paired, read.index).iloc[rows.positions]
    weights = relative_weights(rows.weights, len(rows))
    if paired is None and rows.truth is not None:
        weights = predictor.task.recalibration.case_mix(_baseline(fitted), rows)
    new = cells if alone else space.read(rows.cells)
    predictor, moves = move_features(predictor, new, old, weights)
    return replace(fitted, predictor=predictor), replace(record, moves=moves)


def _to_move(space: FeatureSpace, features: Any) -> FeatureSpace:
    """Return the panel's numbers, or those of them that were named."""
    numeric = np.flatnonzero(space.numeric)
    if features is None:
        return space.subset(numeric)
    names: list[Hashable] = listed(features)
    # Another column of the training table is no misspelling of a feature.
    others = set(space.table_names) - set(space.names)
    places = np.where([name in others for name in names], -1, locate(names, list(space.names)))
    if not space.named:
        places = np.where(places < 0, locate(names, space.positions.tolist()), places)
    # A whole assay's columns may be named, of which the panel holds only some.
    columns = space.table_names if space.named else range(space.table_width)
    outside = [name for name, place in zip(names, places, strict=True) if place < 0]
    if unknown := [name for name in outside if name not in columns]:
        raise ValueError(
            f"features names {listing(unknown)}, which the model does not know. Its panel is "
            f"{listing(space.names, 10)}."
        )
    if len(labels := np.setdiff1d(places[places >= 0], numeric)):
        raise ValueError(
            f"features names {listing(space.names[at] for at in labels)}, whose categories have no "
            "units. Rename them to those that the model knows."
        )
    return space.subset(np.intersect1d(places, numeric))


def _recalibrated(fitted: Fitted, rows: Rows[Any]) -> tuple[Fitted, Update]:
    predictor, space = fitted.predictor, fitted.predictor.space
    known = recognise(replace(fitted, adapted_on=()), rows.cells)
    if count := int(known.learned.sum()):
        notify(
            f"{count:,} of these rows are training rows. The model does too well on them, so the "
            "recalibration will be overconfident. Adapt on rows that it has not seen."
        )
    with quietly():
        encoded = predictor.encode(rows.cells)
    outputs = rows.with_cells(predictor.decision(encoded))
    update = predictor.task.recalibration.fit(_baseline(fitted), outputs)
    cells = space.select(rows.cells).set_axis(pd.Index(space.names, tupleize_cols=False), axis=1)
    own = replace(space, positions=np.arange(len(space.features)), table_width=cells.shape[1])
    seen = Training(
        rows.with_cells(cells.copy(), positions=np.arange(len(rows))), cells.index, own, encoded
    )
    return replace(_updated(fitted, update), adapted_on=(*fitted.adapted_on, seen)), update


def _updated(fitted: Fitted, update: Update) -> Fitted:
    """Change the machines, and apply the threshold's rule again."""
    predictor, summary = fitted.predictor, fitted.summary
    final, *members = map(update.change, (predictor.machines, *predictor.members))
    predictor = replace(predictor, machines=final, members=tuple(members), risks=update.risks)
    summary = replace(summary, held_out_quantiles=update.quantiles)
    fitted = replace(fitted, predictor=predictor, summary=summary)
    return fitted.with_threshold(summary.recipe.threshold)


def _baseline(fitted: Fitted, *pending: Adaptation) -> Baseline:
    predictor, summary = fitted.predictor, fitted.summary
    mix = np.array(summary.class_shares or summary.recipe.class_rows, np.float64)
    shares = _class_weighted(mix, summary.recipe.machine.get("class_weight"), predictor)
    for record in (*summary.adaptations, *pending):
        shares = np.array(record.shares) if record.shares else shares
    return Baseline(
        machines=predictor.machines,
        classes=predictor.classes,
        positive=predictor.positive,
        mix=mix / mix.sum(),
        shares=shares / shares.sum(),
        quantiles=summary.held_out_quantiles,
        settings=summary.recipe.machine | summary.parameters,
        usual_outputs=partial(_usual_outputs, predictor),
        risks=predictor.risks,
    )


def _class_weighted(mix: FloatArray, class_weight: Any, predictor: Predictor) -> FloatArray:
    """Return how common each class was to the calibration, up to a factor."""
    if isinstance(class_weight, dict) and len(mix):
        weights = [class_weight.get(label, 1.0) for label in predictor.readout.labels]
        return np.asarray(mix * weights)
    return np.ones(len(mix)) if class_weight == "balanced" else mix


def _usual_outputs(predictor: Predictor) -> FloatArray:
    if predictor.marginals is None:
        return predictor.decision(np.zeros((1, len(predictor.space.owner))))[:, 0]
    return predictor.decision(predictor.marginals.sample(predictor.space, _POPULATION_ROWS))[:, 0]
