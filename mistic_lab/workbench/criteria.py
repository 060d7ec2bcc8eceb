"""The MISTIC API's scorers and ranker. Searches run their engine forms on whole grids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count, check_seed, check_share
from mistic_lab.runs import Run
from mistic_lab.selection.probe import Probe
from mistic_lab.selection.rankers import BlendRanker
from mistic_lab.svm.scores import ClassScore, NoveltyScore, RegressionScore
from mistic_lab.svm.scoring import Scorer, score_fit
from mistic_lab.svm.workers import open_workers
from mistic_lab.tasks import CLASSIFICATION, NOVELTY, REGRESSION, Task
from mistic_lab.workbench.reader import Reader


@dataclass
class BuiltInScore(ABC):
    weight: float = 0.5
    task: ClassVar[Task]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_share(name, value)

    @abstractmethod
    def engine(self) -> Scorer: ...

    def require_task(self, task: object) -> None:
        if task != self.task:
            raise ValueError(f"score_method is for {self.task}, but the SVM is for {task}.")

    def score(self, svmSet: Reader, model_index: int) -> dict[str, float]:
        """Return one member's metrics on its validation rows, with their blend as ``"score"``."""
        fitted, member = svmSet.members_, svmSet.members_.index(model_index)
        self.require_task(fitted.study.problem.task)
        rows = fitted.study.splits[member].test
        return score_fit(self.engine(), fitted.study.problem, fitted.fits, member, rows)


@dataclass
class score_svc(BuiltInScore):
    """Scores a classifier: ``f1``, ``auc``, ``brier``, ``calibration`` and ``score``.

    Parameters
    ----------
    weight : float
        AUC's share of the blend with F1.
    calibration_weight : float
        The share that 1 - Brier takes from that blend, where there are probabilities.
    """

    calibration_weight: float = 0.2
    task = CLASSIFICATION

    def engine(self) -> Scorer:
        return ClassScore(self.weight, self.calibration_weight)


class score_ocsvm(BuiltInScore):
    """Scores a one-class SVM: ``inlier_rate``, ``f1``, ``auc`` and ``score``.

    With no outliers among the validation rows, ``score`` is the share of them kept inside. That
    says nothing of accuracy; `MisticNoveltyDetector` has a criterion for unlabelled data.

    Parameters
    ----------
    weight : float
        AUC's share of the blend with the inliers' F1.
    """

    task = NOVELTY

    def engine(self) -> Scorer:
        return NoveltyScore(self.weight)


class score_svr(BuiltInScore):
    """Scores a regression: ``rmse``, ``pearson`` (squared), ``r2`` and ``score``.

    Parameters
    ----------
    weight : float
        The squared correlation's share of the blend with R². Either counts as 0 if negative.
    """

    task = REGRESSION

    def engine(self) -> Scorer:
        return RegressionScore(self.weight)


@dataclass
class combined_rank:
    """Ranks groups by a blend of their contribution and importance ranks.

    Parameters
    ----------
    weight : float
        The contribution's share.
    number_samples, random_seed : int
        How many rows ``set_for_rank="sample"`` draws, and from which seed.
    """

    weight: float = 0.75
    number_samples: int = 100
    random_seed: int | None = 0

    def __post_init__(self) -> None:
        check_share("weight", self.weight)
        check_count("number_samples", self.number_samples, 2)
        check_seed("random_seed", self.random_seed)

    def engine(self) -> BlendRanker:
        return BlendRanker(self.weight, self.number_samples, self.random_seed)

    def compute(self, svmSet: Reader, model_index: int, set_for_rank: str = "train") -> IntArray:
        """Return a rank for each of a member's `active_groups`; 0 is the least useful.

        ``set_for_rank`` is ``"train"``, ``"test"`` or ``"sample"``.
        """
        fitted, member = svmSet.members_, svmSet.members_.index(model_index)
        study = fitted.study
        with open_workers(Run(), study.n_jobs) as workers:
            panel = study.groups.panel(fitted.fits[member].columns)
            probe = Probe(
                study, fitted.fits, panel, (member,), member, fitted.adding, set_for_rank, workers
            )
            return self.engine()(probe)
