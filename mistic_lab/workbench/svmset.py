"""The MISTIC API's ensemble."""

from typing import Any

import numpy as np

from mistic_lab.kernels import KernelPlugin
from mistic_lab.selection.groups import Normalisation
from mistic_lab.workbench import cvset
from mistic_lab.workbench.arguments import as_groups
from mistic_lab.workbench.candidates import Scene, engine_scorer
from mistic_lab.workbench.libsvm import task_of
from mistic_lab.workbench.searches import Searches
from mistic_lab.workbench.stochastic import StochasticSearches
from mistic_lab.workbench.summaries import Summaries
from mistic_lab.workbench.utility import kernelWrapper


class svmSet(Searches, StochasticSearches, Summaries):
    """An SVM for each split of a `cvSet`, and one unified SVM that predicts.

    Parameters
    ----------
    SVM : SVC, SVR or OneClassSVM
        The prototype, with ``kernel="precomputed"``.
    cvSet : cvSet
    score_method : callable or str
        ``score_method(svm_set, model_index)`` returns metrics that include ``"score"``, as
        ``score_svc().score`` does. A plugin's name also works.
    kernel : kernelWrapper, str or KernelPlugin, optional
        rbf by default.
    separate_feature_sets, separate_parameters : bool
        Whether each member picks its own features, and its own parameters.
    perturbation_sets : list of lists, optional
        Columns that move together. A column that is not listed moves alone.
    perturbation_normalization : {"per_feature", "sqrt", "none"}
        Divide a group's importance and contribution by its size, by the root of that, or not.
    probability : bool
        Calibrate an SVC's probabilities. A prototype with ``probability=True`` asks for this too.
    n_jobs : int, optional
        Threads; one for each core by default. Results do not depend on it.
    memory_limit : float, optional
        GiB for kernel matrices; half of the available memory by default.

    Attributes
    ----------
    models : list
        The members, as scikit-learn estimators fitted on precomputed kernels.
    features, feature_rank, sorted_features : ndarray, or a list with one for each member
        The columns in use, each column's rank (0 is best), and all columns from best to worst.
        Assign ``features`` to give `tune_models` or a stochastic search a panel of your own.
    unified_features, unified_sorted_features : ndarray
        The columns that any member uses, and all columns by mean rank.
    parameters_ : paramSet, or a list with one for each member
    performance_ : dotdict, or a list with one for each member
        Validation metrics and parameters. They steered the fit, so they are optimistic.
    feature_performance_ : dict
        For each step of the last greedy search, ``num_features``, the metrics and the parameters.
    knee_num_features_ : int or None
    unified_model_, unified_parameters_, unified_prediction_features_
        The estimator fitted on every row (every inlier), its paramSet, and its columns.
    decision_value_cutoff_ : float
        What the members' mean must exceed to predict the second class.
    stochastic_performance_, ensemble_stochastic_performance_ : list of dotdict
        A row for each proposal of those searches.
    stochastic_best_score_, ensemble_stochastic_best_score_ : float or None
        The score that each ended on.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from mistic_lab import cvSet, paramSet, score_svc
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> cv = cvSet(X, X[:, 2] + X[:, 5] > 0)
    >>> cv.classification()
    >>> model = svmSet(SVC(kernel="precomputed"), cv, score_svc().score)
    >>> model.greedy_backward_selection([paramSet({"C": 4}, {"gamma": 0.1})])
    >>> model.features.tolist()
    [2, 5]
    """

    def __init__(
        self,
        SVM: Any,
        cvSet: cvset.cvSet,
        score_method: Any,
        kernel: kernelWrapper | KernelPlugin | str | None = None,
        separate_feature_sets: bool = False,
        separate_parameters: bool = False,
        perturbation_sets: Any = None,
        perturbation_normalization: Normalisation = "per_feature",
        probability: bool = False,
        n_jobs: int | None = None,
        memory_limit: float | None = None,
    ) -> None:
        if not isinstance(cvSet, cvset.cvSet):
            raise TypeError(f"cvSet must be a cvSet, not {type(cvSet).__name__}.")
        engine_scorer(score_method, task_of(SVM), Scene({}, cvSet))
        groups = as_groups(cvSet, perturbation_sets, perturbation_normalization)
        self.SVM, self.cv, self.score_method = SVM, cvSet, score_method
        self.kernel = (
            kernel if isinstance(kernel, kernelWrapper) else kernelWrapper(kernel or "rbf")
        )
        self.separate_feature_sets = bool(separate_feature_sets)
        self.separate_parameters = bool(separate_parameters)
        self.perturbation_sets = [columns.tolist() for columns in groups.members]
        self.perturbation_normalization = perturbation_normalization
        self.probability = bool(probability) or getattr(SVM, "probability", None) is True
        self.n_jobs, self.memory_limit = n_jobs, memory_limit

        self.num_models = len(cvSet.train)
        self.unified_features = np.arange(cvSet.X.shape[1])
        everything = [self.unified_features.copy() for _ in range(max(1, self.num_models))]
        self.features = everything if separate_feature_sets else self.unified_features.copy()
        self.models: list[Any] = []
        self.feature_performance_ = {}
        self.stochastic_performance_: list[Any] = []
        self.ensemble_stochastic_performance_: list[Any] = []
        self.stochastic_best_score_ = self.ensemble_stochastic_best_score_ = None
        self.parameters_ = self.performance_ = self.knee_num_features_ = None
        self.feature_rank = self.sorted_features = self.unified_sorted_features = None
        self.unified_model_ = self.unified_parameters_ = self.unified_prediction_features_ = None

    def __repr__(self) -> str:
        panel = self.unified_prediction_features_
        state = "not fitted" if panel is None else f"{len(panel)} of {self.cv.X.shape[1]} features"
        return f"<svmSet of {self.num_models} {type(self.SVM).__name__}, {self.kernel!r}, {state}>"
