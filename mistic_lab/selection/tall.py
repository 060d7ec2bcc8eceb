"""Tall tables: a search runs on a sample, and all rows then widen its panel and train on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.selection.path import consensus
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.study import Study
from mistic_lab.svm.calibration import fit_sigmoids
from mistic_lab.svm.centres import Centres, cluster
from mistic_lab.svm.fit import Ensemble, Fit, first_best
from mistic_lab.svm.problem import Candidate, Split
from mistic_lab.svm.reduced import Basis, Hinges, ReducedFit
from mistic_lab.svm.scoring import Scorer, Trial, evaluate
from mistic_lab.svm.workers import Workers
