"""The work of an assessment, in pieces that any process can do."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.estimators.splits import lists_rows, make_splits, restrict
from mistic_lab.events import FoldCompleted
from mistic_lab.model.predictor import Predictor
from mistic_lab.runs import Run
from mistic_lab.svm.problem import Split
from mistic_lab.tables.notices import quietly
from mistic_lab.tasks.metrics import HeldOut

_ALL_FEATURES = {"search": "none", "max_features": None, "refine": False}


@dataclass(frozen=True, eq=False)
class FoldResult:
    event: FoldCompleted
    panel: tuple[Hashable, ...]
    held_out: HeldOut
    baseline: HeldOut | None


@dataclass(frozen=True, eq=False)
class OuterFolds:
    """A model and its data. The result of each piece depends on its arguments alone.

    The data travels inside the task: a cluster can then redo the work of a worker that dies,
    which it cannot if that worker held the only copy.
    """

    model: MisticEstimator
    data: Dataset
    cv: Any
    seed: int
    run: Run

    def fold(self, number: int, split: Split, baseline: bool = False) -> FoldResult:
        """Repeat the whole selection on a split's training rows, and predict the others."""
        model, held_out = self._fit_and_predict(number, split, {})
        full = self._fit_and_predict(number, split, _ALL_FEATURES)[1] if baseline else None
        metric, score = self.data.task.metrics.score(held_out)
        names = tuple(map(str, model.selected_features_))
        event = FoldCompleted(
            fold=number, num_features=len(names), metric=metric, score=score, panel=names
        )
        return FoldResult(event, tuple(model.selected_features_), held_out, full)

    def permutation(self, number: int) -> tuple[int, float]:
        """Return the headline score of a whole assessment on shuffled targets."""
        rng = np.random.default_rng([self.seed, number])
        order = shuffled_rows(self.data.target.outputs, self.data.subjects, rng)
        data = replace(self.data, target=self.data.target.reordered(order))
        shuffled, splits = replace(self, data=data), make_splits(self.cv, data, self.seed)
        parts = [shuffled.fold(*numbered).held_out for numbered in enumerate(splits)]
        return number, data.task.metrics.score(HeldOut.joined(parts))[1]

    def _fit_and_predict(
        self, number: int, split: Split, changes: dict[str, Any]
    ) -> tuple[MisticEstimator, HeldOut]:
        data, (train, test) = self.data, split
        model = clone(self.model).set_params(**changes)
        if lists_rows(model.cv):
            model.set_params(cv=restrict(model.cv, data.rows[train], len(data.index)))
        y, classes = data.target.observed, data.target.classes
        groups = None if data.subjects is None else data.subjects[train]
        with quietly(), self.run.reaching(model):
            try:
                labels = y[train] if classes is None else pd.Categorical(y[train])
                model.fit(self._rows(train), labels, groups)
                if classes is not None and len(model.predictor_.classes) < len(classes):
                    raise ValueError("They lack a class.")
            except ValueError as error:
                raise ValueError(
                    f"Outer fold {number} could not be fitted on its {len(train):,} training "
                    f"rows. {error}"
                ) from error
            held_out = predict_rows(model.predictor_, self._rows(test), y[test])
        return model, replace(held_out, rows=test, folds=np.full(len(test), number))

    def _rows(self, rows: IntArray) -> Any:
        """Return rows of the table. What the whole table showed to be no feature is blank."""
        table = self.data.table
        frame = table.frame.iloc[rows].copy()
        for position, reason in self.data.left_out.items():
            if reason not in ("constant", "empty"):
                frame.isetitem(position, np.full(len(rows), np.nan))
        return frame if table.named else frame.to_numpy()


def predict_rows(predictor: Predictor, X: Any, y: AnyArray) -> HeldOut:
    """Return one fold: a model's answers for ``X``, whose true labels or values are ``y``."""
    decision, classes = predictor.decision(predictor.encode(X)), predictor.classes
    predicted, scores = predictor.labels(decision), np.empty((len(y), 0))
    chances = predictor.probabilities(decision) if predictor.has_probability else scores
    if classes is not None:
        y, predicted = (pd.Index(classes).get_indexer(labels) for labels in (y, predicted))
        scores = np.hstack([-decision, decision]) if len(classes) == 2 else chances
    return HeldOut(np.arange(len(y)), np.zeros(len(y), np.intp), y, predicted, scores, chances)


def shuffled_rows(
    outputs: FloatArray, subjects: IntArray | None, rng: np.random.Generator
) -> IntArray:
    """Return the row from which each row takes its target, if the target means nothing.

    Groups that each have one target swap them whole. Otherwise rows swap within their group.
    """
    count = outputs.shape[1]
    if subjects is None:
        return rng.permutation(count)
    first = np.unique(subjects, return_index=True)[1]
    if np.array_equal(outputs, outputs[:, first[subjects]]):
        return np.asarray(rng.permutation(first)[subjects])
    order = np.empty(count, np.intp)
    order[np.argsort(subjects, kind="stable")] = np.lexsort((rng.permutation(count), subjects))
    return order
