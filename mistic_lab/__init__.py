"""Interpretable SVMs for Jupyter."""

from importlib.metadata import version

from mistic_lab import events, plugins
from mistic_lab.assessment.frozen import validate
from mistic_lab.assessment.learning import LearningCurve, learning_curve
from mistic_lab.assessment.nested import assess
from mistic_lab.assessment.result import Assessment
from mistic_lab.estimators import (
    MisticClassifier,
    MisticNoveltyDetector,
    MisticRegressor,
    MisticSurvival,
    load,
)
from mistic_lab.events import (
    Assessed,
    CandidatesScored,
    ChanceScored,
    Event,
    FoldCompleted,
    KneeChosen,
    MoveProposed,
    Progress,
    RunFinished,
    RunStarted,
    StepCompleted,
)
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.progress import ProgressBar
from mistic_lab.reporting import report
from mistic_lab.runs import Stopped
from mistic_lab.selection.rankers import rank_items
from mistic_lab.tables.notices import TableWarning
from mistic_lab.tables.screening import Screening, screen
from mistic_lab.workbench.criteria import combined_rank, score_ocsvm, score_svc, score_svr
from mistic_lab.workbench.cvset import cvSet
from mistic_lab.workbench.reader import svc_dec2
from mistic_lab.workbench.svmset import svmSet
from mistic_lab.workbench.utility import dotdict, kernelWrapper, paramSet, perDiff

__version__ = version("mistic-lab")

__all__ = [
    "Assessed",
    "Assessment",
    "BoundaryCounterfactualResult",
    "CandidatesScored",
    "ChanceScored",
    "Event",
    "FoldCompleted",
    "IntegratedGradientsResult",
    "KneeChosen",
    "LearningCurve",
    "MisticClassifier",
    "MisticNoveltyDetector",
    "MisticRegressor",
    "MisticSurvival",
    "MoveProposed",
    "Progress",
    "ProgressBar",
    "RunFinished",
    "RunStarted",
    "Screening",
    "StepCompleted",
    "Stopped",
    "TableWarning",
    "assess",
    "combined_rank",
    "cvSet",
    "dotdict",
    "events",
    "kernelWrapper",
    "learning_curve",
    "load",
    "paramSet",
    "perDiff",
    "plugins",
    "rank_items",
    "report",
    "score_ocsvm",
    "score_svc",
    "score_svr",
    "screen",
    "svc_dec2",
    "svmSet",
    "validate",
]
