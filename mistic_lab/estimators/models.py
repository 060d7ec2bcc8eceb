"""The four scikit-learn estimators."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.defaults import KERNEL
from mistic_lab.estimators.plan import Plan
from mistic_lab.estimators.state import State
from mistic_lab.model import storage
from mistic_lab.model.trust import checked_outputs
from mistic_lab.runs import Channel
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.counted_rows import scored_rows
from mistic_lab.tasks import CLASSIFICATION, NOVELTY, REGRESSION, SURVIVAL, Task
from mistic_lab.tasks.survival.concordance import Pairs
from mistic_lab.tasks.survival.risks import Risks, risks_of
from mistic_lab.tasks.threshold import plain_threshold
from mistic_lab.weights import relative_weights


# The generated constructors only store their arguments, as scikit-learn asks.
@dataclass(kw_only=True, eq=False, repr=False)
class _Selecting(MisticEstimator):
    kernel: Any = KERNEL
    scaling: str = "auto"
    gaps: Any = "typical"
    search: Any = "auto"
    max_features: int | None = None
    min_features: int | None = None
    keep: Any = None
    exclude: Any = None
    feature_groups: Any = None
    size_rule: Any = "auto"
    step: float | str = "auto"
    refine: Any = False
    grid: Any = None
    cv: Any = None
    scoring: Any = None
    ranker: Any = "auto"
    n_jobs: int | None = None
    memory_limit: float | None = None
    random_state: Any = 0


class _Thresholded(_Selecting):
    threshold: Any

    def set_threshold(self, threshold: Any) -> Self:
        """Move the boundary without a refit. It takes what ``threshold`` does, and sets that too.

        Probabilities and risks stay as they are. Calls, counterfactuals and a saved file follow.
        """
        fitted = self.fitted_.with_threshold(threshold)
        with self.running("threshold"):
            assert self._state is not None
            self.threshold, self._state = threshold, replace(self._state, fitted=fitted)
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class MisticClassifier(ClassifierMixin, _Thresholded):  # type: ignore[misc]
    """A support vector classifier that chooses a compact panel of a table's columns.

    Its decision values are calibrated log-odds, so labels, probabilities and explanations agree.
    Three or more classes are each set against the rest, on one shared panel.

    Parameters
    ----------
    positive : label, optional
        The class that sensitivity, the threshold, explanations and views refer to. It goes without
        saying only for 0 and 1, -1 and 1, and booleans. ``classes_``, ``predict_proba`` and the
        sign of ``decision_function`` do not depend on it.
    threshold : float, mapping or "youden", optional
        From which probability a row is called positive: 0.5 by default. ``{"sensitivity": 0.95}``,
        ``{"specificity": 0.9}`` and "youden" choose it on rows that the folds held out.
    kernel : str or kernel plugin
        "linear+rbf", "rbf", "linear", "polynomial", "sigmoid", "laplacian", "cosine" or your own.
    scaling : {"auto", "standard"}
        "auto" puts skewed columns on a log-like axis and tames outliers. "standard" only gives
        each column mean 0 and variance 1.
    gaps : "typical", "low" or mapping
        What a blank means. "typical" fills it with the median, and lets no model learn from where
        the blanks are. "low" says that the value was below the detection limit. A mapping, such as
        ``{"crp": "low"}``, says it by column.
    search : {"auto", "ridge", "backward", "forward", "none"} or search plugin
        "auto" follows the ridge and the backward path, and their per-fold scores choose.
    max_features, min_features : int, optional
        The largest and smallest panel allowed. A categorical column counts as one feature.
    keep, exclude : list of column names, optional
        Features that every panel holds, and that none may.
    feature_groups : mapping or list of lists, optional
        Columns that join and leave together, such as ``{"lipids": ["hdl", "ldl"]}``.
    size_rule : {"auto", "knee", "best"} or callable
        Chooses among the panels visited. A callable takes their sizes and scores, and returns a
        position.
    step : float or "auto"
        The share of the candidates that a greedy step moves; 0 moves one at a time. "auto"
        goes through a ladder of sizes, which is finest for small panels.
    refine : bool or int
        Whether to anneal the chosen panel afterwards, or for how many moves.
    grid : mapping, list of mappings or callable, optional
        Values to try, such as ``{"C": [1, 10]}``; a callable gets the panel's size. Parameters
        that it leaves out keep their default values, which follow the panel's size.
    cv : int, splitter or iterable of (train, test), optional
        The splits that score each panel. With ``groups``, a splitter that ignores groups splits
        the groups instead of the rows.
    scoring : str, scorer plugin or scikit-learn scorer, optional
    ranker : str or ranker plugin
        "auto", or one of ``plugins.names("ranker")``.
    class_weight : "auto", "balanced", mapping or None
        "auto" weighs the classes equally in training, and leaves the probabilities true to the
        table. The others shape those too: "balanced" gives those of equally common classes.
    n_jobs : int, optional
        Threads; by default one for each core. Results do not depend on it.
    memory_limit : float, optional
        GiB for kernel matrices, or for a large table's copies; by default half of what is free.
    random_state : int, RandomState or None
        Seeds the splits and the refinement.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(max_features=4, keep=["alcohol"]).fit(X, y)
    >>> "alcohol" in model.selected_features_
    True
    >>> model.predict(X[model.selected_features_].head(2)).tolist()
    [0, 0]
    """

    task = CLASSIFICATION

    positive: Hashable = None
    threshold: Any = None
    class_weight: Any = "auto"

    @property
    def classes_(self) -> AnyArray:
        """The labels, sorted."""
        return np.array(self.predictor_.classes)

    @property
    def positive_(self) -> Hashable:
        """The positive class, or None if there is none."""
        place = self.predictor_.positive
        return None if place is None else self.classes_.tolist()[place]

    @property
    def threshold_(self) -> float | None:
        """The probability of ``positive_``, or else ``classes_[1]``, from which it is predicted."""
        return self.predictor_.threshold

    def decision_function(self, X: Any) -> FloatArray:
        """Return the log-odds of ``classes_[1]``, less the threshold's, so that 0 is the boundary.

        Three or more classes have a column each.
        """
        outputs = checked_outputs(self.predictor_, X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, skipping rows that have neither a value nor a label."""
        return float(super().score(*scored_rows(X, y, sample_weight, self.task.read_y)))

    def predict_proba(self, X: Any) -> FloatArray:
        """Return each row's probability of each of ``classes_``."""
        return self.predictor_.probabilities(checked_outputs(self.predictor_, X))


@dataclass(kw_only=True, eq=False, repr=False)
class MisticRegressor(RegressorMixin, _Selecting):  # type: ignore[misc]
    """A support vector regressor that chooses a compact panel of a table's columns.

    The parameters are those of `MisticClassifier`, but for those about classes. The target is
    scaled internally, so ``C`` and ``epsilon`` in a grid refer to a target of variance 1.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> sorted(MisticRegressor(max_features=2).fit(X, y).selected_features_)
    ['bmi', 's5']
    """

    task = REGRESSION

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², skipping rows that have neither a value nor a label."""
        return float(super().score(*scored_rows(X, y, sample_weight, self.task.read_y)))


@dataclass(kw_only=True, eq=False, repr=False)
class MisticNoveltyDetector(OutlierMixin, _Selecting):  # type: ignore[misc]
    """A one-class support vector machine: it predicts 1 for an ordinary row and -1 for a novel one.

    It trains on ordinary rows only. Known outliers in ``y`` steer the choice of panel and kernel.
    Without any, it is tuned against synthetic outliers, whose score says nothing of its accuracy,
    and it keeps every feature unless ``search`` or ``max_features`` asks for fewer.

    Parameters that are not listed here are those of `MisticClassifier`. The kernel must fall
    with distance, as "rbf" and "laplacian" do.

    Parameters
    ----------
    nu : float
        The share of new ordinary rows that may be called novel.
    inlier_label : label, optional
        The value of ``y`` that marks ordinary rows. By default they are 1 and outliers -1.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> MisticNoveltyDetector().fit(X).predict([[0, 0, 0], [0, 9, 0]]).tolist()
    [1, -1]
    """

    task = NOVELTY

    kernel: Any = "rbf"
    nu: float = 0.1
    inlier_label: Hashable = None

    @property
    def offset_(self) -> float:
        """The value of `score_samples` on the boundary."""
        return -self.predictor_.machines[0].intercept

    def decision_function(self, X: Any) -> FloatArray:
        """Return a value that is positive for ordinary rows and negative for novel ones."""
        return checked_outputs(self.predictor_, X)[:, 0]

    def score_samples(self, X: Any) -> FloatArray:
        """Return how much each row resembles the training rows."""
        return self.decision_function(X) + self.offset_

    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> AnyArray:
        """Fit, and predict the same rows."""
        return self.fit(X, y, **params).predict(X)


@dataclass(kw_only=True, eq=False, repr=False)
class MisticSurvival(_Thresholded):
    """A support vector machine for the time to an event, on a compact panel of a table's columns.

    ``y`` is a table of two columns in either order, or scikit-survival's structured array: the
    time to the event or to the last visit, and 1 (or True) where the event happened. `predict`
    gives the log relative hazard, which is 0 for the average training row. Higher is worse.

    Parameters that are not listed here are those of `MisticClassifier`.

    Parameters
    ----------
    horizon : float, optional
        The time that risks refer to, in the unit of ``y``. By default it is a round time near the
        median follow-up.
    threshold : float, mapping or "youden", optional
        The risk by the horizon above which a row is at high risk. By default it halves the
        training rows. ``{"sensitivity": 0.9}``, ``{"specificity": 0.9}`` and "youden" choose it
        on rows that the folds held out, allowing for censoring.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "d"])
    >>> years = rng.exponential(5 * np.exp(-X.b))
    >>> y = pd.DataFrame({"years": years.clip(max=8), "died": years < 8})
    >>> model = MisticSurvival(horizon=5, max_features=1).fit(X, y)
    >>> model.selected_features_
    ['b']
    >>> model.predict_high_risk(pd.DataFrame({"b": [-1, 1]})).tolist()
    [False, True]
    """

    task = SURVIVAL

    horizon: float | None = None
    threshold: Any = None

    @property
    def horizon_(self) -> float:
        """The time that risks refer to."""
        return self._risks.horizon

    @property
    def threshold_(self) -> float:
        """The risk by the horizon above which a row is at high risk."""
        return self._risks.threshold

    def predict_risk(self, X: Any) -> FloatArray:
        """Return each row's chance of the event by the horizon."""
        return self._risks.risk(self.predict(X))

    def predict_high_risk(self, X: Any) -> BoolArray:
        """Say of each row whether its risk is above the threshold."""
        return self._risks.is_high(self.predict(X))

    def predict_survival(self, X: Any, times: Any = None) -> pd.DataFrame:
        """Return each row's chance of no event yet, as a table of rows by times.

        Parameters
        ----------
        X : DataFrame or array-like
        times : number or list of numbers, optional
            From 0 to the last follow-up. By default, every time at which the curves change.
        """
        times = np.ravel(self._risks.times if times is None else times)
        chances = self._risks.survival(self.predict(X), times)
        return pd.DataFrame(chances, as_frame(X)[0].index, pd.Index(times, name="time"))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance, skipping rows that have neither a value nor an outcome."""
        X, y, weights = scored_rows(X, y, sample_weight, self.task.read_y)
        pairs = Pairs(self.predict(X), self._risks.read_truth(y))
        return float(pairs.harrell(relative_weights(weights, len(y))[None])[0])

    @property
    def _risks(self) -> Risks:
        return risks_of(self.predictor_)

    def _aims(self, plan: Plan) -> tuple[None, Any]:
        return None, plain_threshold(self.threshold)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def estimator_for(task: Task) -> type[MisticEstimator]:
    kinds = (MisticClassifier, MisticRegressor, MisticNoveltyDetector, MisticSurvival)
    return next(kind for kind in kinds if kind.task == task)


def load(path: str | PathLike[str]) -> Any:
    """Read an estimator that its ``save`` method wrote. Nothing in the file is run as code.

    The model predicts, explains and reports as before. What needs the training table, such as
    ``set_num_features``, says so.
    """
    state, params, history = storage.read(path)
    model = estimator_for(state.predictor.task)()
    model.set_params(**params)
    model._state, model._events = State(state), Channel(history)
    return model
