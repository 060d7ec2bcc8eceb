"""The work of an assessment, in pieces that any process can do."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mistic_lab.arrays import IntArray
from mistic_lab.assessment.cohort import Cohort
from mistic_lab.assessment.edits import Edit
from mistic_lab.assessment.predicting import predict_rows
from mistic_lab.assessment.rivals import Rival, predict_foreign
from mistic_lab.assessment.wrappers import names_before
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.estimators.splits import lists_rows, make_splits, restrict
from mistic_lab.events import FoldCompleted
from mistic_lab.pipelines import split_pipeline
from mistic_lab.runs import Run
from mistic_lab.svm.problem import Split
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.notices import quietly
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.wording import quote

# Columns that are no features for these reasons can give y away to a rival that gets them raw.
_TELLTALE = ("identifier", "same as sample_weight")


@dataclass(frozen=True, eq=False)
class Attempt:
    """One panel's answers for the rows that one fold held out."""

    event: FoldCompleted
    panel: tuple[Hashable, ...]
    held_out: HeldOut


@dataclass(frozen=True, eq=False)
class FoldResult:
    """``attempts`` has that of the "search" and, if one was set by hand, that of the "panel"."""

    number: int
    attempts: dict[str, Attempt]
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
    edit: Edit | None = None

    def fold(self, number: int, split: Split) -> FoldResult:
        """Repeat the whole selection on a split's training rows, and predict the others."""

        def placed(held: HeldOut) -> HeldOut:
            folds = np.full(len(split.test), number)
            return self.cohort.in_units(replace(held, rows=split.test, folds=folds))

        def attempt() -> Attempt:
            held = placed(predict_rows(model.predictor_, test, self._truth(split)))
            panel = tuple(names[name] for name in model.selected_features_)
            metric, score = self.data.task.metrics.score(held)
            event = FoldCompleted(
                fold=number,
                num_features=len(panel),
                metric=metric,
                score=score,
                panel=tuple(map(str, panel)),
            )
            return Attempt(event, panel, held)

        with self._blaming(f"Outer fold {number}", split):
            steps, model, test = self._fit(self.model, split)
            names = names_before(steps, model)
            with self.run.reaching(model):
                if self.edit:
                    self.edit.resize(model)
                attempts = {"search": attempt()}
                if self.edit and self.edit.panel:
                    self.edit.impose(model, names)
                    attempts["panel"] = attempt()
        rivals = {}
        for name, rival in self.rivals.items():
            who = "the model with all features" if name is None else f"compare[{quote(name)}]"
            with self._blaming(f"In outer fold {number}, {who}", split):
                rivals[name] = placed(self._predict(rival, split, model, test))
        return FoldResult(number, attempts, rivals)

    def scores(self, folds: Sequence[FoldResult]) -> dict[str, float]:
        """Return the headline score of each kind of attempt, over all folds."""
        metrics = self.data.task.metrics
        return {kind: metrics.score(joined(folds, kind))[1] for kind in folds[0].attempts}

    def permutation(self, number: int) -> tuple[int, float]:
        """Return the headline score of a whole assessment on shuffled targets."""
        data = self.data.shuffled(np.random.default_rng([self.seed, number]))
        cohort = Cohort.of(data, self.cohort.unit)
        shuffled = replace(self, data=data, rivals={}, cohort=cohort)
        splits = make_splits(self.cv, data, self.seed, nested=True)
        folds = [shuffled.fold(*numbered) for numbered in enumerate(splits)]
        return number, min(self.scores(folds).values())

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
        y, classes = data.target.observed[split.train], data.target.labels
        if classes and len(pd.unique(y)) < len(classes):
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
            rows = data.rows.take(split.train)
            groups = False if rows.subjects is None else rows.groups
            train = steps.fit_transform(self._raw(split.train), data.task.for_others(y))
            y = data.task.as_y(y).set_axis(as_frame(train)[0].index)
            model.fit(train, y, groups, batches=rows.batches, sample_weight=rows.weights)
        return steps, model, steps.transform(self._raw(split.test))

    def _predict(self, rival: Rival, split: Split, ours: MisticEstimator, test: Any) -> HeldOut:
        """Fit a rival and predict. ``ours`` is the fold's model, and ``test`` its unseen rows."""
        if not rival.foreign:
            _, model, test = self._fit(rival.model, split, rival.columns)
            return predict_rows(model.predictor_, test, self._truth(split), ours.predictor_)
        raw, test = (None, test) if rival.encoded else map(self._raw, split)
        return predict_foreign(rival, ours.fitted_, raw, test, self._truth(split))

    def _raw(self, rows: IntArray) -> Any:
        """Return rows as they came, but for numbered identifiers and the weights."""
        if self.raw is not None:
            return self.raw.take(rows, axis=0)
        frame = self.data.table.frame.iloc[rows].copy()
        for position in self.data.left_out.keys() - self.data.table.categories.keys():
            if self.data.left_out[position] in _TELLTALE:
                frame.isetitem(position, np.zeros(len(rows)))
        return frame if self.data.table.named else frame.to_numpy()


def joined(folds: Sequence[FoldResult], kind: str) -> HeldOut:
    """Put the folds' predictions for one kind of attempt together."""
    parts = [fold.attempts[kind].held_out for fold in folds]
    return parts[0].joined(parts)


def lowest(scores: dict[str, float]) -> str:
    """Name the kind of attempt that is reported: a panel that was set by hand, unless it leads."""
    return "panel" if "panel" in scores and not scores["search"] < scores["panel"] else "search"
