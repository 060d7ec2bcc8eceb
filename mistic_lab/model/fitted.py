"""A fitted model as one value: all that explanations, assessment, views and reports may read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.screening import Screening
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.threshold import boundary, check_threshold, cut_at


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model was made, with every default resolved.

    An `svmSet` takes its search with each call, so it leaves those names empty.

    Attributes
    ----------
    path : str
        Where the panel came from: for the "auto" search, "ridge" or "backward".
    per_fold : bool
        Whether each split repeated the search on its own training rows.
    candidates : int
        The size of the grid.
    rows, features, groups : int
        The size of the training table; ``groups`` is None without groups.
    search_rows : int or None
        For a tall table, the size of the sample that the search ran on.
    machine : dict
        Machine parameters that hold for the whole grid, such as ``class_weight`` and ``nu``.
    threshold : float, dict, str or None
        The rule that placed the boundary. `Predictor.threshold` is where it fell.
    keep : tuple
        The features that every panel had to hold.
    class_rows : tuple of int
        How many training rows each class had.
    class_names : tuple of str
        What the user's table calls a novelty detector's outliers and inliers, if it names them.
    settings : dict
        Each of the estimator's parameters at the time of the fit, as short text.
    """

    kernel: str
    scaling: str = "standard"
    search: str = ""
    path: str = ""
    ranker: str = ""
    scoring: str = ""
    size_rule: str = ""
    per_fold: bool = False
    refined: bool = False
    splits: int
    rows_per_split: int
    candidates: int
    rows: int
    features: int
    groups: int | None
    synthetic_outliers: int = 0
    search_rows: int | None = None
    machine: dict[str, Any] = field(default_factory=dict)
    threshold: Any = None
    keep: tuple[Hashable, ...] = ()
    class_rows: tuple[int, ...] = ()
    class_names: tuple[str, ...] = ()
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    """The facts about a fit that need no training row. ``panel`` is best first.

    ``deviation`` is how far a compact model strays from its original; others have None.
    ``held_out_quantiles`` sums up the out-of-fold log-odds of each of two classes.
    """

    panel: tuple[Hashable, ...]
    parameters: dict[str, Any]
    score: float
    ignored: dict[Hashable, str]
    recipe: Recipe
    deviation: float | None = None
    held_out_quantiles: list[list[float]] | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model learned from.

    Attributes
    ----------
    table : DataFrame
        Their cells as they came, in every column.
    index : pandas.Index
        The labels of all rows that were passed, empty ones too. `Machine.rows` counts in these.
    rows : ndarray of int
        The positions in ``index`` of the rows of ``table``.
    observed, groups : ndarray
        Each row's label or value, and its group; ``groups`` is None without groups.
    space : FeatureSpace
        Every feature, chosen or not.
    encoded : ndarray
        The rows as ``space`` encodes them.
    screen : callable or None
        Screens the table as it was read. An `svmSet` reads none.
    independent : bool
        Whether ``groups=False`` was given.
    """

    table: pd.DataFrame
    index: pd.Index
    rows: IntArray
    observed: AnyArray
    groups: AnyArray | None
    space: FeatureSpace
    encoded: FloatArray
    screen: Callable[[], Screening] | None = None
    independent: bool = False

    def as_passed(self, part: Any) -> Any:
        """Lay a Series or table of these rows out as ``fit`` got them, the empty ones too."""
        return part.set_axis(self.rows).reindex(range(len(self.index))).set_axis(self.index)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What both doors and a loaded file provide. A loaded model has no ``training``."""

    predictor: Predictor
    summary: Summary
    find_evidence: Callable[[], pd.DataFrame]
    training: Training | None = None

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """The feature table. It is made on first use: `assess` and grid searches never ask."""
        return self.find_evidence()

    @cached_property
    def screening(self) -> Screening | None:
        """What `mistic_lab.screen` finds in the training table, if the model holds one."""
        return self.training.screen() if self.training and self.training.screen else None

    def with_threshold(self, rule: Any) -> Self:
        """Return the classifier whose boundary follows another rule."""
        predictor, summary = self.predictor, self.summary
        rule = check_threshold(rule, predictor.classes, predictor.positive)
        if rule is None and summary.recipe.threshold is None:
            return self
        cut = boundary(rule, summary.held_out_quantiles, predictor.positive)
        final, *members = ((cut_at(m, cut),) for (m,) in (predictor.machines, *predictor.members))
        return replace(
            self,
            predictor=replace(predictor, machines=final, members=tuple(members)),
            summary=replace(summary, recipe=replace(summary.recipe, threshold=rule)),
        )

    def support(self) -> pd.DataFrame:
        """Return a row for each support vector."""
        if (training := self.training) is None:
            return support_table(self.predictor)
        # Empty rows take any label: none of them is a support vector.
        place = np.zeros(len(training.index), np.intp)
        place[training.rows] = np.arange(len(training.rows))
        return support_table(self.predictor, training.index, training.observed[place])


def support_table(predictor: Predictor, row_labels: Any = None, y: Any = None) -> pd.DataFrame:
    """Return a row for each support vector of the final model.

    ``row_labels`` and ``y`` are the training table's. Without them positions label the rows, and
    a class that a coefficient's sign does not reveal is missing.

    Returns
    -------
    DataFrame
        ``position`` in the training table; ``coefficient``; ``class``, or ``target`` for
        regression; ``at_bound``, whether the coefficient is at its limit; and ``members``, how
        many ensemble members have the row as a support vector too (a loaded model has none).
        With three or more classes, ``machine`` names the class whose machine uses the row.

        A model over centres has a row for each centre instead, with its ``coefficient`` and the
        number of ``rows`` that it is the mean of.
    """
    classes, several, parts = predictor.classes, len(predictor.machines) > 1, []
    if predictor.has_centres:
        return _centre_table(predictor)
    for index, machine in enumerate(predictor.machines):
        part: dict[str, Any] = {"position": machine.rows, "coefficient": machine.coef}
        if classes is None:
            part["target"] = np.nan if y is None else np.asarray(y)[machine.rows]
        elif y is not None and not predictor.task.one_class:
            part["class"] = np.asarray(y)[machine.rows]
        elif several:
            part["class"] = pd.Series(classes[index], range(len(machine.coef)), object)
            part["class"][machine.coef < 0] = None
        else:
            part["class"] = classes[(machine.coef > 0).astype(np.intp)]
        part["at_bound"] = machine.at_bound
        uses = (np.isin(machine.rows, member[index].rows) for member in predictor.members)
        if predictor.members:
            part["members"] = sum(uses, np.zeros(len(machine.rows), dtype=np.intp))
        if classes is not None and several:
            part["machine"] = classes[index]
        parts.append(pd.DataFrame(part).sort_values("position", kind="stable"))
    table = pd.concat(parts)
    positions = table["position"].to_numpy()
    if row_labels is None:
        return table.set_axis(positions)
    labels = row_labels if isinstance(row_labels, pd.Index) else pd.Index(row_labels)
    return table.set_axis(labels[positions])


def _centre_table(predictor: Predictor) -> pd.DataFrame:
    parts = [pd.DataFrame({"coefficient": m.coef, "rows": m.sizes}) for m in predictor.machines]
    if len(parts) > 1 and (classes := predictor.classes) is not None:
        parts = [part.assign(machine=label) for part, label in zip(parts, classes, strict=True)]
    return pd.concat(parts).rename_axis("centre")
