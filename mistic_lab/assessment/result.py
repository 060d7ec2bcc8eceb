"""The result of `assess` and of `validate`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment import curves, prognosis, wording
from mistic_lab.assessment.class_auc import Standing, class_standings
from mistic_lab.assessment.cohort import Cohort, check_prevalence
from mistic_lab.assessment.intervals import Bootstrap, difference
from mistic_lab.assessment.provenance import Frozen, Refitted, Source
from mistic_lab.assessment.study_size import rows_needed
from mistic_lab.checks import check_number
from mistic_lab.interface import MisticModel
from mistic_lab.plot_method import PlotMethod
from mistic_lab.tables.targets import as_column
from mistic_lab.tasks import task_named
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.tasks.survival.proportionality import proportional_hazards
from mistic_lab.wording import listing, quote

_MOST_SUBGROUPS = 50
# Scores closer than this differ by rounding alone.
_TIED = 1e-12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment:
    """How a model does on rows that it never saw. Each table read is a copy.

    Attributes
    ----------
    task : {"classification", "regression", "novelty", "survival"}
    classes : tuple or None
        The sorted labels.
    positive_place : int or None
        Where ``positive`` is in ``classes``.
    confidence : float
        The level of the intervals.
    prevalence : float or None
        The positive class's share that predictive values and net benefit assume, if one was given.
    stability : DataFrame or None
        By feature: its ``selection_frequency`` over the folds, its strongly correlated
        ``stand_ins``, and the share of folds that chose it or one of them (``with_stand_ins``).
        A validation has none.
    permutation_scores : ndarray
        The headline metric on each shuffle of the target.
    held_out, rivals, rival_words, cohort, origin
        For views: the predictions as arrays, those of the compared models by name, what each of
        these is, the rows, and what was scored.
    """

    task: str
    classes: tuple[Hashable, ...] | None
    positive_place: int | None
    confidence: float
    prevalence: float | None = None
    stability: pd.DataFrame | None
    permutation_scores: FloatArray
    held_out: HeldOut
    rivals: dict[Hashable, HeldOut]
    rival_words: dict[Hashable, str]
    cohort: Cohort
    origin: Refitted | Frozen
    _full: HeldOut | None = None
    _panels: tuple[tuple[Hashable, ...], ...]
    _seed: int
    _model: Source

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            value = object.__getattribute__(self, name)
            return value.copy() if isinstance(value, pd.DataFrame | np.ndarray) else value

    @property
    def nested(self) -> bool:
        """Whether the model was refitted in folds by `assess`, or scored frozen by `validate`."""
        return isinstance(self.origin, Refitted)

    @property
    def kind(self) -> str:
        """How the scores were earned, in a word: "Nested", "Validation" or "Training"."""
        return self.origin.kind

    @property
    def model(self) -> MisticModel | None:
        """The model that was passed, while it exists in this process."""
        return self._model.get()

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of the call after ``model``, ``X`` and ``y``. A copy has none."""
        return dict(self._model.options)

    @property
    def key(self) -> str:
        """A digest of what was scored: the settings and table, or the frozen model."""
        return self.origin.key

    @property
    def num_rows(self) -> int:
        """How many rows were scored."""
        return len(self.cohort.positions_of(self.held_out.rows))

    @property
    def num_groups(self) -> int | None:
        """How many groups those are in; None without groups."""
        groups = self.cohort.rows.groups
        return None if groups is None else len(pd.unique(groups[self.held_out.rows]))

    @property
    def metric(self) -> str:
        """The headline metric, which folds and permutations are scored by."""
        return str(self.metrics.index[0])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """``estimate``, ``low`` and ``high`` of each metric; NaN where one is undefined."""
        return self._bootstrap.table(self.held_out, self._draws)

    @cached_property
    def baseline(self) -> pd.DataFrame | None:
        """The metrics of a model tuned on all features, on the same folds."""
        return None if self._full is None else self._bootstrap.table(self._full)

    @cached_property
    def compared(self) -> pd.DataFrame | None:
        """The metrics of each model in ``compare``, by name and metric."""
        return _stacked({name: self.against(name)[0] for name in self.rivals}, "name")

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """Our score less theirs, by name and metric, with intervals from paired resamples."""
        return _stacked({name: self.against(name)[1] for name in self.rivals}, "name")

    def against(self, name: Hashable) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return one compared model's metrics, and ours less those."""
        table, draws = self._theirs[name]
        return table.copy(), difference(self.metrics, table, self._draws, draws)

    def standings(self, place: int | None = None) -> list[Standing]:
        """For views: each model's metrics and our lead over it, or just one class's own AUC."""
        if place is None:
            return [(self.metrics, None), *map(self.against, self.rivals)]
        return class_standings(self._bootstrap, [self.held_out, *self.rivals.values()], place)

    @property
    def predictions(self) -> pd.DataFrame:
        """By row: ``position``, ``fold``, ``observed``, ``predicted``, the positive's ``score``.

        Of survival, ``time`` and ``event`` are observed, and ``risk`` and ``high_risk`` follow.
        """
        held = self.held_out
        columns = {
            "position": self.cohort.rows.positions[held.rows],
            "fold": held.folds,
            **held.columns(),
        }
        if self.positive_place is not None:
            columns["score"] = held.scores[:, self.positive_place]
        return pd.DataFrame(columns, self.cohort.labels(held))

    @property
    def probabilities(self) -> pd.DataFrame | None:
        """The same rows, with a column for each class."""
        held, labels = self.held_out, self.cohort.labels(self.held_out)
        if not (self.classes and held.probabilities.size):
            return None
        return pd.DataFrame(held.probabilities, labels, list(self.classes))

    @cached_property
    def folds(self) -> pd.DataFrame:
        """Each outer fold's ``num_features``, ``score``, ``panel`` and any ``threshold``."""
        rows, metrics = [], task_named(self.task).metrics
        for number, panel in enumerate(self._panels):
            held = self.held_out.take(self.held_out.folds == number)
            row = {"num_features": len(panel), "score": metrics.score(held)[1], "panel": panel}
            threshold = held.fold_threshold(self.positive_place, self.origin.thresholded)
            rows.append(row if threshold is None else row | {"threshold": threshold})
        return pd.DataFrame(rows).rename_axis("fold")

    def by(self, column: Any) -> pd.DataFrame:
        """Return the metrics within each subgroup, with its ``rows`` and any ``positives``.

        ``column`` has a value for each row that was passed, as ``X["sex"]`` has. With
        ``unit="group"`` both counts are of groups, and the first is named ``groups``.
        """
        if isinstance(column, str):
            raise ValueError(f"A result does not hold the table: pass X[{quote(column)}].")
        values = as_column("column", column, self.cohort.index).iloc[self.cohort.rows.positions]
        self.cohort.require_alike("column", values.to_numpy())
        if (count := values.nunique()) > _MOST_SUBGROUPS:
            raise ValueError(
                f"column has {count:,} values, and the limit is {_MOST_SUBGROUPS} subgroups. "
                "Bin numbers first, as with pd.cut(X.age, [0, 50, 65, 120])."
            )
        return self.within(values)

    @cached_property
    def by_batch(self) -> pd.DataFrame | None:
        """Each batch's own metrics, laid out as `by` does. ``metrics`` holds their means."""
        batches = self.cohort.rows.batches
        return None if batches is None else self.within(pd.Series(batches, name="batch"))

    def within(self, values: pd.Series) -> pd.DataFrame:
        """Do what `by` does, for checked values: one for each row of the ``cohort``."""
        codes, found = pd.factorize(values.iloc[self.held_out.rows], sort=True)
        names = dict(enumerate(found))
        if codes.min() < 0:
            names[-1] = "missing"
        tables = {}
        for code, name in names.items():
            held = self.held_out.take(codes == code)
            bootstrap = replace(self._bootstrap, units=self.cohort.units(held))
            counts = self.cohort.counts(held, self.positive_place)
            tables[name] = bootstrap.table(held).assign(**counts)
        return _stacked(tables, "subgroup" if values.name is None else values.name)

    def rows_needed(
        self, width: float = 0.1, metric: str | None = None, prevalence: float | None = None
    ) -> int:
        """Return how many rows a validation study needs, for an interval of this full width.

        It assumes that the model does there as it does here, with as many rows to a subject.

        Parameters
        ----------
        width : float
            From the interval's low end to its high end, at this result's ``confidence``.
        metric : str, optional
            Any of ``metrics``. By default the headline, which for two classes is "roc_auc".
        prevalence : float, optional
            The positive class's share of the study's rows. By default this result's
            ``prevalence``, or else the weighted share of its own rows.
        """
        metric = self.metric if metric is None else metric
        if metric not in (defined := self.metrics["estimate"].dropna().index):
            raise ValueError(f"metric must be one of {listing(defined, 30)}, not {quote(metric)}.")
        least, most = self._bootstrap.metrics.limits(metric)
        if check_number("width", width, 0, most - least) in (0, most - least):
            raise ValueError(f"width must be above 0, and less than the range of {metric}.")
        prevalence = check_prevalence(prevalence, self.positive_place) or self.prevalence
        return rows_needed(self, self._bootstrap, metric, width, prevalence)

    def decision_curve(self, thresholds: Any = None) -> pd.DataFrame:
        """Return the net benefit of acting from each probability on: by default, each percent.

        The columns are "model", each compared model with probabilities, "treat all" and
        "treat none".
        """
        if not self.held_out.probabilities.size:
            raise ValueError(f"A {self.task} model without probabilities has no decision curve.")
        levels = (
            np.arange(100) / 100 if thresholds is None else np.array(thresholds, float, ndmin=1)
        )
        if not ((levels >= 0) & (levels < 1)).all():
            raise ValueError(f"thresholds must be probabilities below 1; got {quote(thresholds)}.")
        if (cases := self.held_out.case_column(self.positive_place)) is None:
            raise ValueError("A decision curve needs the positive class; name it with positive=.")
        models = {"model": self.held_out, **self.rivals}
        return curves.net_benefits(models, cases, levels, self.prevalence)

    @property
    def curves(self) -> tuple[str, ...]:
        """The names of the plots that describe a result of this task."""
        return task_named(self.task).curves

    @property
    def horizon(self) -> float | None:
        """The time by which a survival model's risks are scored, the same in every fold."""
        return self.held_out.horizon

    @property
    def by_horizon(self) -> str:
        """For views: the words that follow any mention of a probability."""
        return self.held_out.by_horizon

    def risk_groups(self, threshold: float | None = None) -> prognosis.RiskGroups:
        """Part a survival model's rows into low and high risk, by cut-offs that never saw them.

        ``threshold`` is another risk by the horizon to part them at. Choosing it by these groups
        flatters them.
        """
        held = self._survival("risk groups")
        if threshold is not None:
            check_number("threshold", threshold, 0, 1)
        return prognosis.RiskGroups(held, held.high_risk(threshold), self._bootstrap)

    @property
    def proportional_hazards(self) -> pd.Series:
        """The ``drift`` of a survival model's effect over time, and its ``p_value``.

        The drift is the change in log hazard for one standard deviation of the prediction, from
        the first events to the last.
        """
        return proportional_hazards(self._survival("hazards"), self._bootstrap.units)

    def _survival(self, wanted: str) -> HeldOutSurvival:
        if not isinstance(self.held_out, HeldOutSurvival):
            raise ValueError(f"A {self.task} model has no {wanted}; MisticSurvival has.")
        return self.held_out

    def mismatch(self, model: MisticModel, steps: tuple[str, ...] = ()) -> str:
        """Say in words why these may not be a fitted model's scores, or return "".

        Raises `ValueError` if they are of another task, training table or frozen model.
        ``steps`` name those of a pipeline that the model is known to stand behind.
        """
        predictor = model.predictor_
        classes = predictor.readout.labels or None
        if (self.task, self.classes) != (predictor.task.name, classes):
            raise ValueError("This assessment is of another model: its task or its classes differ.")
        return self.origin.mismatch(model, steps)

    @property
    def description(self) -> str:
        """The design, in words."""
        return wording.description(self)

    @property
    def positive(self) -> Hashable:
        """The class that sensitivity, specificity and their like refer to, or None."""
        return None if self.positive_place is None else (self.classes or ())[self.positive_place]

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(
            metrics=task_named(self.task).metrics,
            units=self.cohort.units(self.held_out),
            positive=self.positive_place,
            confidence=self.confidence,
            refitted=self.nested,
            threshold_chosen=self.origin.threshold_chosen,
            seed=self._seed,
            prevalence=self.prevalence,
        )

    @cached_property
    def _draws(self) -> pd.DataFrame:
        return self._bootstrap.draw(self.held_out)

    @cached_property
    def _theirs(self) -> dict[Hashable, tuple[pd.DataFrame, pd.DataFrame]]:
        draws = {name: self._bootstrap.draw(held) for name, held in self.rivals.items()}
        return {k: (self._bootstrap.table(self.rivals[k], own), own) for k, own in draws.items()}

    @property
    def p_value(self) -> float | None:
        """The chance of so high a headline score if the target were unrelated to the features."""
        scores, estimate = self.permutation_scores, self.metrics.loc[self.metric, "estimate"]
        if not len(scores):
            return None
        # A shuffle that could not be scored counts against the model.
        return float((1 + (~(scores < estimate - _TIED)).sum()) / (1 + len(scores)))

    def roc_curve(self, label: Hashable = None) -> tuple[FloatArray, FloatArray]:
        """Return the false and true positive rates of the folds' mean ROC curve for one class.

        Its area is that class's AUC as reported. The default class is ``positive``, or the
        event by the horizon.
        """
        held = self.held_out.as_classes()
        label = self.positive if label is None else label
        if not held.classes:
            raise ValueError("A regression has no ROC curve.")
        if label is None and len(held.classes) == 2:
            label = held.classes[1]
        if label not in held.classes:
            raise ValueError(f"label must be one of {listing(held.classes)}, not {quote(label)}.")
        return curves.mean_roc(held, held.classes.index(label))

    plot_kaplan_meier = PlotMethod("kaplan_meier_plot")
    """Draw the survival of the two risk groups, with numbers at risk and the hazard ratio."""
    plot_roc = PlotMethod("roc_plot")
    """Draw the mean of the folds' ROC curves."""
    plot_precision_recall = PlotMethod("precision_recall_plot")
    """Draw precision against recall."""
    plot_calibration = PlotMethod("calibration_plot")
    """Draw how often a class occurred, against its predicted probability."""
    plot_decision_curve = PlotMethod("decision_curve_plot")
    """Draw the net benefit at each threshold, beside treating all and treating none."""
    plot_residuals = PlotMethod("residual_plot")
    """Draw a regression's errors against its predictions."""
    plot_stability = PlotMethod("stability_plot")
    """Draw how often the folds chose each feature."""
    plot_permutations = PlotMethod("permutation_plot")
    """Draw the score among those of shuffled targets."""

    def __repr__(self) -> str:
        return f"<{wording.heading(self)}>"

    def _repr_html_(self) -> str:
        return wording.html(self)


def _stacked(tables: dict[Hashable, pd.DataFrame], level: Hashable) -> pd.DataFrame | None:
    keys = pd.Index(list(tables), tupleize_cols=False)
    return pd.concat(tables.values(), keys=keys, names=[level, "metric"]) if tables else None
