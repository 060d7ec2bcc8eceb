"""What a report is about: a model and some rows, checked once and in the user's own words."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, IntArray
from mistic_lab.assessment.frozen import validate
from mistic_lab.assessment.inheriting import DESIGN, Design, inherited
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.wrappers import steps_in_words
from mistic_lab.interface import MisticModel
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.pipelines import split_pipeline
from mistic_lab.tables.containers import as_frame, as_row
from mistic_lab.tables.outcomes import as_table
from mistic_lab.tasks.threshold import positive_position
from mistic_lab.views.attribution.heatmap import MAX_CELLS


@dataclass(frozen=True, eq=False)
class Topic:
    """A model with the rows to show. Empty rows are left out.

    Attributes
    ----------
    predictor : Predictor
        The model's, pointed at the report's positive class.
    positions : ndarray of int
        Where the rows of ``frame`` are in the table that was passed.
    groups, batches, sample_weight : ndarray, False or None
        Those of each row, as `validate` takes them.
    given : DataFrame
        The rows as they were passed. ``frame`` has them after a pipeline's ``steps``.
    """

    model: MisticModel
    predictor: Predictor
    frame: pd.DataFrame
    named: bool
    positions: IntArray
    y: pd.Series | pd.DataFrame | None
    groups: AnyArray | Literal[False] | None
    batches: AnyArray | Literal[False] | None
    sample_weight: AnyArray | Literal[False] | None
    given: pd.DataFrame
    steps: tuple[str, ...]

    @classmethod
    def read(cls, whole: Any, X: Any, y: Any, design: Design, positive: Hashable) -> Self:
        """Read the arguments of `report`. ``whole`` is a model, or a pipeline that ends in one."""
        steps, model = split_pipeline(whole)
        predictor = narrowed(model.predictor_)
        X = as_row(X) if isinstance(X, pd.Series) else X
        as_read = X if steps is None else steps.transform(X)
        design = inherited(model.fitted_, X, design, as_read)
        read = predictor.read_rows(X, y, **design)
        rows, frame, named = read.rows, read.table.frame, read.table.named
        if steps is not None:
            frame, named = as_frame(as_read)
            frame = frame.iloc[rows.positions].set_axis(read.table.frame.index)
        if (cells := len(frame) * len(predictor.space.features)) > MAX_CELLS:
            raise ValueError(f"A report takes {MAX_CELLS:,} cells, not {cells:,}; pass a sample.")
        if positive is not None:
            spoken = _spoken(predictor, model)
            known = (spoken if positive in spoken.readout.labels else predictor).classes
            predictor = replace(
                predictor, positive=positive_position(predictor.task, known, positive)
            )
        # What was given and came to nothing, as equal weights do, must not be inherited later.
        for name, values in rows.design.items():
            design[name] = False if values is None and design[name] is not None else values
        return cls(
            model=model,
            predictor=predictor,
            frame=frame,
            named=named,
            positions=rows.positions,
            y=rows.truth,
            **design,
            given=read.table.frame,
            steps=steps_in_words(steps),
        )

    def score(self, rows: BoolArray, unit: str = "row") -> Assessment:
        """Score some of the rows, in the report's labels: by ``unit``, where they allow it."""
        assert self.y is not None
        design: Design = {
            name: own[rows] if isinstance(own := getattr(self, name), np.ndarray) else own
            for name in DESIGN
        }
        y, groups = self.y[rows], design["groups"]
        if not isinstance(groups, np.ndarray) or (
            not self.predictor.task.metrics.averages_truth
            and np.any(y.groupby(groups).nunique() > 1)
        ):
            unit = "row"
        return self.retold(validate(self.model, self.X[rows], y, **design, unit=unit))

    def is_scored_by(self, result: Assessment) -> bool:
        """Whether a result is of just these rows, in this order."""
        cohort, theirs = result.cohort, result.held_out
        if self.scored is None or len(cohort.rows) != len(self.frame):
            return False
        if result.nested:
            labels = cohort.index[cohort.rows.positions]
            return self.scored.kind == "Training" and labels.equals(self.frame.index)
        ours = cohort.in_units(self.scored.held_out)
        pairs = [(as_table(ours.observed), as_table(theirs.observed))]
        pairs += [(ours.predicted, theirs.predicted), (ours.scores, theirs.scores)]
        return all(
            np.allclose(np.asarray(a, float), np.asarray(b, float), rtol=1e-9, atol=1e-9)
            for a, b in pairs
        )

    @cached_property
    def scored(self) -> Assessment | None:
        """The model's answers for all the rows, if their truth is known."""
        plain = replace(self, groups=False, batches=False, sample_weight=False)
        return None if self.y is None else plain.score(np.ones(len(self.frame), bool))

    @property
    def X(self) -> Any:
        """The rows, as the model takes them."""
        return self.frame if self.named else self.frame.to_numpy()

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The panel's columns."""
        return self.predictor.space.read(self.X).set_axis(self.frame.index)

    @cached_property
    def spoken(self) -> Predictor:
        """The predictor, answering in the user's labels."""
        return _spoken(self.predictor, self.model)

    @property
    def positive(self) -> Hashable:
        """The class that the report speaks of, in the user's label; None if there is none."""
        place = self.spoken.positive
        return None if place is None else self.spoken.readout.labels[place]

    @cached_property
    def observed(self) -> AnyArray | None:
        """The rows' truth, in the labels of `spoken`."""
        if self.scored is None:
            return None
        observed = self.scored.held_out.observed
        labels = self.spoken.readout.labels_at(observed)
        return observed if labels is None else labels

    def retold(self, result: Assessment) -> Assessment:
        """Have a result use the report's labels and positive class."""
        if not (labels := self.spoken.readout.labels):
            return result
        held = replace(result.held_out, classes=labels)
        place = self.spoken.positive
        # A prevalence is that of the class which was positive when it was given.
        share = result.prevalence if place == result.positive_place else None
        return replace(
            result, classes=labels, held_out=held, positive_place=place, prevalence=share
        )


def _spoken(predictor: Predictor, model: MisticModel) -> Predictor:
    """Have a predictor call each class as the user does: a novelty detector answers 1 and -1."""
    names = model.fitted_.summary.recipe.class_names
    return replace(predictor, classes=predictor.task.spoken_labels(predictor.classes, names))
