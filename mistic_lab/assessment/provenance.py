"""Whether a result is about a given model: its settings, its table or its very coefficients."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from pandas.util import hash_array

from mistic_lab.arrays import AnyArray, blocks
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.settings import comparable_settings
from mistic_lab.events import Event, shaping_runs
from mistic_lab.interface import MisticModel
from mistic_lab.model.stamp import Stamp, other_threshold
from mistic_lab.tables.notices import listing


@dataclass(frozen=True)
class Fingerprint:
    """A digest of each column together with the target. The order of rows and columns is lost."""

    rows: int
    target: int
    columns: dict[Hashable, int]

    @classmethod
    def of(cls, table: pd.DataFrame, observed: AnyArray) -> Self:
        target, sums = _hashes(observed) | 1, np.zeros(table.shape[1], np.uint64)
        numeric = np.array([dtype.kind in "biuf" for dtype in table.dtypes])
        for part in blocks(table.shape[1], len(table), 1 << 22):
            for kind, own in ((float, numeric[part]), (object, ~numeric[part])):
                cells = table.iloc[:, part].iloc[:, own].to_numpy(kind, na_value=np.nan).T
                sums[part][own] = (_hashes(cells) * target).sum(axis=1)
        return cls(len(table), int(target.sum()), dict(zip(table, sums.tolist(), strict=True)))

    @classmethod
    def of_model(cls, model: MisticModel) -> Self | None:
        """Return that of the training table, which a loaded model no longer knows."""
        training = model.fitted_.training
        return None if training is None else cls.of(training.table, training.observed)

    def same_rows(self, other: Self) -> bool:
        """Whether the targets agree, and most of the columns that both tables have."""
        agree = [other.columns[k] == v for k, v in self.columns.items() if k in other.columns]
        return self.target == other.target and 2 * sum(agree) > len(agree)


def _hashes(cells: AnyArray) -> AnyArray:
    # In single precision, a trip through a CSV file changes nothing.
    with np.errstate(over="ignore"):
        plain = cells.astype(np.float32) + 0 if cells.dtype.kind in "biuf" else cells.astype(object)
    return np.asarray(hash_array(plain.ravel())).reshape(cells.shape)


@dataclass(frozen=True)
class Refitted:
    """What `assess` was given. With ``steps`` of a pipeline before it, the model sees no table."""

    settings: dict[str, Any]
    table: Fingerprint
    steps: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        # No headline score depends on these.
        settings = self.settings | {"threshold": None, "positive": None}
        return str(joblib.hash([settings, self.table, self.steps]))

    @property
    def thresholded(self) -> bool:
        return self.settings.get("threshold") is not None

    def mismatch(self, model: MisticModel) -> str:
        summary, own = model.fitted_.summary, Fingerprint.of_model(model)
        rows = summary.recipe.rows
        if rows != self.table.rows or not (own is None or self.steps or own.same_rows(self.table)):
            other = f"{rows:,}" if rows != self.table.rows else "other"
            raise ValueError(
                f"This assessment is of another table: it took {self.table.rows:,} rows, and the "
                f"model was fitted on {other} rows. Assess and fit on the same table, or score "
                "new rows with validate."
            )
        if not isinstance(model, MisticEstimator):
            return "it is an svmSet"
        return "; ".join(self._differences(model, own))

    def _differences(self, model: MisticEstimator, own: Fingerprint | None) -> Iterator[str]:
        settings = _settings(model)
        # Without a threshold, `positive` is no setting.
        names = [
            name for name, value in self.settings.items() if settings.get(name, value) != value
        ]
        if others := [name for name in names if name != "threshold"]:
            yield f"it differs in {', '.join(others)}"
        if changed_by_hand(model.history_):
            yield "its panel was set by hand, whereas an assessment repeats the search"
        if "threshold" in names and (now := model.predictor_.threshold) is not None:
            yield from _other_threshold(now, self.settings["threshold"])
        if self.steps:
            yield f"they include the steps {listing(self.steps)}, which the model may have lacked"
        elif own is None:
            yield "a saved model does not hold its table, so it may have had another of this size"
        else:
            ours, theirs = self.table.columns, own.columns
            if differing := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
                yield f"its table differs in {listing(differing)}"


def _other_threshold(now: float, assessed: object) -> Iterator[str]:
    """Say how a model's threshold differs from a number, a rule or the default, if it does."""
    then = 0.5 if assessed is None else assessed
    if not isinstance(then, float):
        yield f"its threshold is {100 * now:.3g}%, and not set by the rule that was assessed"
    elif words := other_threshold(now, then):
        yield words


@dataclass(frozen=True)
class Frozen:
    """What `validate` was given. ``trained_on`` says that the rows are its training table."""

    stamp: Stamp
    trained_on: bool

    @property
    def key(self) -> str:
        return self.stamp.key

    @property
    def kind(self) -> str:
        return "Training" if self.trained_on else "Validation"

    @property
    def thresholded(self) -> bool:
        return self.stamp.threshold not in (None, 0.5)

    def mismatch(self, model: MisticModel) -> str:
        refusal = "This validation is of another fitted model. Call validate again."
        return self.stamp.mismatch(model.predictor_.stamp, refusal)


def key_of(model: MisticModel) -> str:
    """Return the ``key`` that an assessment of a fitted model has; "" if that cannot be known."""
    table = Fingerprint.of_model(model)
    if table is None or not isinstance(model, MisticEstimator):
        return ""
    return Refitted(_settings(model), table).key


def _settings(model: MisticEstimator) -> dict[str, Any]:
    return comparable_settings(model.get_params(deep=False), model.fitted_.summary.recipe.kernel)


def changed_by_hand(history: Iterable[Event]) -> bool:
    """Say whether the panel was adopted, resized or set after the last search."""
    return [kind for kind, _ in shaping_runs(history)][-1:] == ["resize"]
