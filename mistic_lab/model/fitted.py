"""A fitted model as one value: all that explanations, assessment, views and reports may read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.model.adaptation import Adaptation
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.support import support_table
from mistic_lab.rows import Rows
from mistic_lab.tables.screening import Screening
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.threshold import boundary, check_threshold, cut_at, plain_threshold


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
        For a large table, the size of the sample that the search ran on.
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
    edited : {"", "size", "panel"}
        What was set by hand after the search: nothing, the panel's size, or its features.
    design_columns : dict
        The column that ``groups``, ``batches`` or ``sample_weight`` came from, by argument.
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
    edited: str = ""
    design_columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    """The facts about a fit that need no training row. ``panel`` is best first.

    ``deviation`` is how far a compact model strays from its original; others have None.
    ``held_out_quantiles`` sums up the out-of-fold log-odds of each of two classes.
    ``class_shares`` are those of weighted training rows, and empty without weights.
    ``rarely_varying`` and ``most_repeats`` are set in a saved file, by `summary_to_save`.
    """

    panel: tuple[Hashable, ...]
    parameters: dict[str, Any]
    score: float
    ignored: dict[Hashable, str]
    recipe: Recipe
    deviation: float | None = None
    held_out_quantiles: list[list[float]] | None = None
    class_shares: tuple[float, ...] = ()
    adaptations: tuple[Adaptation, ...] = ()
    rarely_varying: tuple[Hashable, ...] | None = field(default=None, compare=False)
    most_repeats: int | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model learned from.

    Attributes
    ----------
    rows : Rows
        With their cells as they came, in every column, and their truth as `predict` gives it.
    index : pandas.Index
        The labels of all rows that were passed, empty ones too. `Machine.rows` counts in these.
    space : FeatureSpace
        Every feature, chosen or not.
    encoded : ndarray
        The rows as ``space`` encodes them.
    screen : callable or None
        Screens the table as it was read. An `svmSet` reads none.
    independent : bool
        Whether ``groups=False`` was given.
    """

    rows: Rows[pd.DataFrame]
    index: pd.Index
    space: FeatureSpace
    encoded: FloatArray
    screen: Callable[[], Screening] | None = None
    independent: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return self.rows.cells

    @property
    def observed(self) -> AnyArray:
        truth: AnyArray = self.rows.truth
        return truth

    def as_passed(self, part: Any) -> Any:
        """Lay a Series or table of these rows out as ``fit`` got them, the empty ones too."""
        spread = part.set_axis(self.rows.positions).reindex(range(len(self.index)))
        return spread.set_axis(self.index)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What both interfaces and a loaded file provide. A loaded model has no ``training``.

    ``adapted_on`` holds the panel's columns of the rows whose outcomes have adapted it.
    """

    predictor: Predictor
    summary: Summary
    find_evidence: Callable[[], pd.DataFrame]
    training: Training | None = None
    adapted_on: tuple[Training, ...] = ()
    find_ranking: Callable[[], pd.DataFrame] | None = None

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """The feature table. It is made on first use: `assess` and grid searches never ask."""
        return self.find_evidence()

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The feature table's ``selected``, ``rank`` and ``group``, which cost next to nothing."""
        return (self.find_ranking or self.find_evidence)()

    @cached_property
    def screening(self) -> Screening | None:
        """What `mistic_lab.screen` finds in the training table, if the model holds one."""
        return self.training.screen() if self.training and self.training.screen else None

    @property
    def retrainable(self) -> bool:
        """Whether it holds its training table, and has no adaptation that training would lose."""
        return self.training is not None and not self.summary.adaptations

    def refuse_if_adapted(self, action: str) -> None:
        """Stop an action that trains on the first table again, and would lose an adaptation."""
        if self.summary.adaptations:
            raise ValueError(
                f"{action} trains the model again, and this one was adapted. Do it with the "
                "original model, and adapt that afterwards. To score an adapted model, call "
                "validate on rows that it has not seen."
            )

    def with_threshold(self, rule: Any) -> Self:
        """Return the model whose boundary follows another rule."""
        predictor, summary = self.predictor, self.summary
        if (risks := predictor.risks) is not None:
            rule = plain_threshold(rule)
            return replace(
                self,
                predictor=replace(predictor, risks=risks.cut_by(rule, summary.held_out_quantiles)),
                summary=replace(summary, recipe=replace(summary.recipe, threshold=rule)),
            )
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
        place[training.rows.positions] = np.arange(len(training.rows))
        return support_table(self.predictor, training.index, training.observed[place])
