"""The work of an assessment, in pieces that any process can do."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.assessment.cohort import Cohort
from mistic_lab.assessment.predicting import predict_rows, split_pipeline
from mistic_lab.assessment.rivals import Rival, predict_foreign
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.estimators.splits import lists_rows, make_splits, restrict
from mistic_lab.events import FoldCompleted
from mistic_lab.runs import Run
from mistic_lab.svm.problem import Split
from mistic_lab.tables.notices import quietly, quote
from mistic_lab.tasks.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class FoldResult:
    event: FoldCompleted
    panel: tuple[Hashable, ...]
    held_out: HeldOut
    rivals: dict[Hashable, HeldOut]


@dataclass(frozen=True, eq=False)
class OuterFolds:
    """A model, its rivals and their data. The result of each piece depends on its arguments alone.

    The data travels inside the task: a cluster can then redo the work of a worker that dies,
    which it cannot if that worker held the only copy.

    Attributes
    ----------
    rivals : dict
        By name. The one with all features is named None.
    raw : DataFrame or None
        The rows that a pipeline gets, if they are not those of ``data``.
    """

    model: Any
    rivals: dict[Hashable, Rival]
    data: Dataset
    raw: Any
    cohort: Cohort
    cv: Any
    seed: int
    run: Run

    def fold(self, number: int, split: Split) -> FoldResult:
        """Repeat the whole selection on a split's training rows, and predict the others."""

        def placed(held: HeldOut) -> HeldOut:
            folds = np.full(len(split.test), number)
            return self.cohort.in_units(replace(held, rows=split.test, folds=folds))

        with self._blaming(f"Outer fold {number}", split):
            steps, model, test = self._fit(self.model, split)
            held = placed(predict_rows(model.predictor_, test, self._truth(split)))
        rivals = {}
        for name, rival in self.rivals.items():
            who = "the model with all features" if name is None else f"compare[{quote(name)}]"
            with self._blaming(f"In outer fold {number}, {who}", split):
                rivals[name] = placed(self._predict(rival, split, model, test))
        panel, (metric, score) = _panel(steps, model), self.data.task.metrics.score(held)
        names = tuple(map(str, panel))
        event = FoldCompleted(
            fold=number, num_features=len(names), metric=metric, score=score, panel=names
        )
        return FoldResult(event, panel, held, rivals)

    def permutation(self, number: int) -> tuple[int, float]:
        """Return the headline score of a whole assessment on shuffled targets."""
        rng = np.random.default_rng([self.seed, number])
        order = shuffled_rows(
            self.data.target.outputs, self.data.rows.subjects, rng, self.data.rows.groups is None
        )
        data = self.data.shuffled(order)
        shuffled, splits = (
            replace(self, data=data, rivals={}),
            make_splits(self.cv, data, self.seed, nested=True),
        )
        parts = [shuffled.fold(*numbered).held_out for numbered in enumerate(splits)]
        return number, data.task.metrics.score(HeldOut.joined(parts))[1]

    @contextmanager
    def _blaming(self, who: str, split: Split) -> Iterator[None]:
        self.run.check()
        try:
            with quietly():
                yield
        except ValueError as error:
            rows = f"{len(split.train):,} training rows"
            raise ValueError(f"{who} could not be fitted on its {rows}. {error}") from error

    def _truth(self, split: Split) -> Any:
        return self.data.target.observed[split.test]

    def _fit(
        self, template: Any, split: Split, columns: list[int] | None = None
    ) -> tuple[Any, MisticEstimator, Any]:
        """Fit one of ours. Return the steps before it, the model, and the test rows as it reads."""
        data, (steps, model) = self.data, split_pipeline(clone(template))
        y, classes = data.target.observed[split.train], data.target.classes
        if classes is not None and len(pd.unique(y)) < len(classes):
            raise ValueError("They lack a class.")
        if columns is not None:
            names, given = data.table.names, set(columns)
            others = [name for k, name in enumerate(names) if k not in given]
            model.set_params(keep=[names[k] for k in given & data.suspects.keys()], exclude=others)
        if lists_rows(model.cv):
            model.set_params(
                cv=restrict(model.cv, data.rows.positions[split.train], len(data.index))
            )
        with self.run.reaching(model):
            if steps is None:
                return steps, model.fit(data.part(split.train)), data.table.take(split.test).frame
            # Copies are still copies after the steps, and the fit finds them again.
            groups: Any = False if data.rows.subjects is None else None
            groups = groups if data.rows.groups is None else data.rows.groups[split.train]
            train = steps.fit_transform(self._raw(split.train), y)
            model.fit(train, y if classes is None else pd.Categorical(y), groups)
        return steps, model, steps.transform(self._raw(split.test))

    def _predict(self, rival: Rival, split: Split, ours: MisticEstimator, test: Any) -> HeldOut:
        """Fit a rival and predict. ``ours`` is the fold's model, and ``test`` its unseen rows."""
        if not rival.foreign:
            _, model, test = self._fit(rival.model, split, rival.columns)
            return predict_rows(model.predictor_, test, self._truth(split))
        raw, test = (None, test) if rival.encoded else map(self._raw, split)
        subjects = None if self.data.rows.subjects is None else self.data.rows.subjects[split.train]
        return predict_foreign(rival, ours.fitted_, raw, test, self._truth(split), subjects)

    def _raw(self, rows: IntArray) -> Any:
        """Return rows as they came, but for numbered identifiers, which would give y away."""
        if self.raw is not None:
            return self.raw.take(rows, axis=0)
        frame = self.data.table.frame.iloc[rows].copy()
        for position in self.data.left_out.keys() - self.data.table.categories.keys():
            if self.data.left_out[position] == "identifier":
                frame.isetitem(position, np.zeros(len(rows)))
        return frame if self.data.table.named else frame.to_numpy()


def _panel(steps: Any, model: MisticEstimator) -> tuple[Hashable, ...]:
    """Return the panel, under the names that a pipeline's steps know, if they hand on none."""
    space, panel = model.predictor_.space, model.selected_features_
    if steps is not None and not space.named:
        with suppress(AttributeError):
            names = dict(zip(space.table_names, steps.get_feature_names_out(), strict=True))
            panel = [names[name] for name in panel]
    return tuple(panel)


def shuffled_rows(
    outputs: FloatArray, subjects: IntArray | None, rng: np.random.Generator, copies: bool = False
) -> IntArray:
    """Return the row from which each row takes its target, if the target means nothing.

    Groups that each have one target swap them whole, and so do ``copies`` of a row. Otherwise
    rows swap within their group.
    """
    count = outputs.shape[1]
    if subjects is None:
        return rng.permutation(count)
    first = np.unique(subjects, return_index=True)[1]
    if copies or np.array_equal(outputs, outputs[:, first[subjects]]):
        return np.asarray(rng.permutation(first)[subjects])
    order = np.empty(count, np.intp)
    order[np.argsort(subjects, kind="stable")] = np.lexsort((rng.permutation(count), subjects))
    return order
