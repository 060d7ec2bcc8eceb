"""Telling novel rows from ordinary ones."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import OneClassSVM

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.kernels import Kernel, Params
from mistic_lab.svm.fit import Ensemble, Fit, out_of_fold
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.problem import Dual, Problem, Split
from mistic_lab.svm.scores import NoveltyScore
from mistic_lab.svm.scoring import Scorer
from mistic_lab.tables.frames import loose
from mistic_lab.tables.notices import notify
from mistic_lab.tables.targets import describe, read_codes
from mistic_lab.tasks.base import Machines, Model, Target, units_holding
from mistic_lab.tasks.classification import LabelTask
from mistic_lab.tasks.defaults import Defaults
from mistic_lab.tasks.readout import Labels, Readout
from mistic_lab.tasks.recalibration import Boundary
from mistic_lab.tasks.scorers import Separation
from mistic_lab.weights import (
    effective_rows,
    new_row_quantiles,
    relative_weights,
    weighted_quantiles,
)
from mistic_lab.wording import listing, quote

_NAMES: dict[Hashable, str] = {-1: "outlier", 1: "inlier"}


class Novelty(LabelTask):
    name, machine_name, prototype = "novelty", "one-class support vector machine", OneClassSVM
    parameters = frozenset({"nu", "tol", "max_iter"})
    published_scorer = NoveltyScore()
    # It gives no risk, so its hinge stays plain.
    # Far values are its evidence, and the folds hold too few outliers to search by.
    defaults = Defaults(presets=(), rounding=0.0, reach=math.inf, per_fold=False, widens=False)
    recalibration = Boundary()
    responses = frozenset({"predict", "decision_function"})
    needs_target = False
    trusts_far_rows = True  # They are what it is there to find.
    one_class = True

    def dual(self, problem: Problem, train: IntArray, output: int, settings: Params) -> Dual:
        zeros = np.zeros(len(train))
        start = np.clip(settings["nu"] * len(train) - np.arange(len(train)), 0, 1)
        return Dual(train, zeros, zeros, zeros + 1, start)

    def read_target(self, y: Any, count: int, inlier_label: Hashable = None) -> Target:
        return Inliers(y, count, inlier_label)

    def scorer(self, target: Target, mixed: bool) -> Scorer:
        return Separation("" if target.labelled else "synthetic_")

    def readout(self, model: Model) -> Readout:
        assert model.classes is not None
        return Verdicts(model.classes, model.positive)

    def example(self, signal: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, Any]:
        y = np.resize([1, 1, -1], len(signal))
        return signal / 2 + 1 - y, y

    def ordinary(self, observed: AnyArray) -> BoolArray:
        return np.asarray(observed > 0)

    def scaled_by(self, observed: AnyArray) -> BoolArray:
        return self.ordinary(observed)

    def searches(self, labelled: bool, limited: bool, cases_a_feature: float) -> tuple[str, ...]:
        # Without known outliers, nothing says in which features the next one will stand out.
        return ("backward",) if labelled or limited else ("none",)

    def method_notes(self, parameters: Params, synthetic: bool) -> list[str]:
        notes = [
            "No outliers were known, so validation used synthetic ones."
            if synthetic
            else "The known outliers among the rows were used to validate, and never to train."
        ]
        if nu := parameters.get("nu"):
            notes.append(f"Its boundary is meant to leave out {100 * nu:g}% of ordinary rows.")
        return notes

    def check_kernel(self, kernel: Kernel) -> None:
        rows = np.array([[1.0, 0.5], [50.0, 25.0]])
        likeness = kernel.values(rows[:1], rows, **kernel.resolve(kernel.grid(2)[0], 2))[0]
        if not likeness[1] < likeness[0] * (1 - 1e-9):
            raise ValueError(
                f"Under the {kernel.name} kernel a far-out row looks no less ordinary than a "
                "typical one, so it cannot detect novelty. Use kernel='rbf' or 'laplacian'."
            )

    def ranker(self, labelled: bool) -> str:
        return "validation" if labelled else "importance"

    def class_name(self, label: Hashable) -> Hashable:
        return _NAMES.get(label, label)

    def spoken_labels(self, labels: AnyArray | None, names: Sequence[str]) -> AnyArray:
        return np.array(names or list(_NAMES.values()), object)

    def default_positive(self, classes: Sequence[Hashable]) -> int | None:
        return 0


class Verdicts(Labels):
    """Outliers and inliers. The output is shown toward inliers, though outliers are positive."""

    @property
    def toward(self) -> int:
        return 1

    @property
    def worse(self) -> int:
        return 0

    @property
    def states(self) -> tuple[Hashable, ...]:
        return tuple(_NAMES.get(label, label) for label in self.labels)

    def truth_columns(self, machine: Machine, index: int, known: AnyArray | None) -> dict[str, Any]:
        return super().truth_columns(machine, index, None)

    def truth_in(self, table: pd.DataFrame) -> None:
        return None


class Inliers(Target):
    """Ordinary rows (+1), perhaps with known outliers (-1) to validate against."""

    strata: IntArray

    def __init__(self, y: pd.Series | None, count: int, inlier_label: Hashable) -> None:
        inside = np.ones(count, bool) if y is None else read_inliers(y, inlier_label)
        self.observed, self.classes = np.where(inside, 1, -1), np.array([-1, 1])
        self.outputs, self.strata = self.observed[None].astype(np.float64), 1 - inside
        if y is not None and inlier_label is not None:
            others = read_codes("y", y[~inside])[1] if not inside.all() else []
            self.names = (
                str(others[0] if len(others) == 1 else f"not {inlier_label}"),
                str(inlier_label),
            )

    def needed(self, units: IntArray, least: int, noun: str, action: str) -> BoolArray:
        return units_holding(self.observed > 0, units, least, noun, action)

    def finish(
        self, problem: Problem, splits: Sequence[Split], tuned: Ensemble, fits: Sequence[Fit]
    ) -> list[Machines]:
        """Move the boundary to where it leaves out a share ``nu`` of unseen inliers.

        The solver's own boundary does that for its training rows, and rejects far more new ones.
        """
        members = tuned.members
        likeness = [(m.decision - m.intercepts[0]) / m.mass for m in members]
        rows, held_out = out_of_fold(likeness, splits)
        inside = problem.targets[0, rows] > 0
        ordinary, weights = held_out[0, inside], problem.weights_of(rows[inside])
        if not len(ordinary):
            raise ValueError("cv holds out no inlier, so the boundary cannot be placed.")
        nu = problem.settings(tuned.consensus.model)["nu"]
        # Where many rows are equal, a boundary that runs through them would flag them all.
        own = (fits[0].decision[0, problem.learnable] - fits[0].intercepts[0]) / fits[0].mass
        cases = effective_rows(relative_weights(weights, len(ordinary)))
        unseen = new_row_quantiles(ordinary, nu, cases, weights)
        say = problem.weights_of(np.flatnonzero(problem.learnable))
        seen = (
            np.quantile(own, nu, method="lower")
            if say is None
            else weighted_quantiles(own, nu, say)
        )
        threshold = min(float(unseen), float(seen)) * (1 - 1e-5)
        scaled = (fit.machines(problem)[0].rescaled(1 / fit.mass, 0) for fit in fits)
        return [(replace(machine, intercept=-threshold),) for machine in scaled]


def read_inliers(y: pd.Series, inlier_label: Hashable, training: bool = True) -> AnyArray:
    """Mark the ordinary rows. Unless they are for training, all of them may be outliers."""
    codes, found = read_codes("y", y)
    advice = "Mark inliers 1 and outliers -1, or name the ordinary rows' label in inlier_label=."
    if inlier_label is None and not all(v in (1, -1) and v is not True for v in found):
        if any(isinstance(label, str | bool) for label in found):
            raise ValueError(f"{describe('y', y)} has the labels {listing(found)}. {advice}")
        # scikit-learn hands any y to an outlier detector, and expects it to be ignored.
        notify(f"y is ignored and every row counts as ordinary: it has {listing(found)}. {advice}")
        return np.ones(len(y), bool)
    wanted = 1 if inlier_label is None else inlier_label
    inside = np.array([label == wanted or loose(label) == loose(wanted) for label in found])
    recoded = isinstance(found[0], str) != isinstance(wanted, str)
    if not inside.any() and (training or recoded):
        raise ValueError(f"No row has the inlier label {quote(wanted)}; y has {listing(found)}.")
    return inside[codes]
