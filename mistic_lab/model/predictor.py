"""A final model, in the one form that explanations, views and saved files use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.model.machines import JointOutputs
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.region import Region
from mistic_lab.model.stamp import Stamp
from mistic_lab.svm.machine import Machine
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.reading import Reading, read_training
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks import Task
from mistic_lab.tasks.readout import Readout
from mistic_lab.tasks.survival.risks import Risks
from mistic_lab.tasks.threshold import positive_position


@dataclass(frozen=True, eq=False)
class Predictor:
    """Machines, with the features that they read and the labels that they give.

    Methods take encoded rows: ``space.encode(space.read(X))``, or `encode` for short.

    Attributes
    ----------
    machines : tuple of Machine
        One, which points toward ``classes[1]`` or outputs the target in its own units; or one
        for each of three or more classes.
    classes : ndarray or None
        Sorted labels; (-1, 1) for outlier and inlier; None for regression and survival.
    members : tuple of tuple of Machine
        The ensemble behind the selection, each member laid out like ``machines``. A loaded
        model has none.
    positive : int or None
        The position in ``classes`` of the class that sensitivity and the threshold refer to. It
        is None where nobody named one and the labels do not say.
    region : Region or None
        Where the training rows lie, in the `panel`'s columns. A version-1 file has none.
    marginals : Marginals or None
        How the features of ``space`` were distributed in training. Version-1 files lack them.
    default_reference : {"population", "boundary"}
        What attributions start from, unless a call says otherwise.
    risks : Risks or None
        For survival, what turns the log relative hazard into risks. It is also the `readout`.
    """

    task: Task
    space: FeatureSpace
    machines: tuple[Machine, ...]
    classes: AnyArray | None
    members: tuple[tuple[Machine, ...], ...] = ()
    positive: int | None = None
    region: Region | None = None
    marginals: Marginals | None = None
    default_reference: str = "population"
    risks: Risks | None = None

    def __post_init__(self) -> None:
        if self.positive is None:
            object.__setattr__(self, "positive", positive_position(self.task, self.classes, None))

    @cached_property
    def readout(self) -> Readout:
        """What the machines' outputs mean, and what they are called."""
        return self.task.readout(self)

    @property
    def toward(self) -> int:
        """The class that a single machine's output is shown toward: a classifier's positive one."""
        return self.readout.toward

    @property
    def threshold(self) -> float | None:
        """The risk, or the probability of the class `toward`, on the boundary, if there is one."""
        if self.risks is not None:
            return self.risks.threshold
        if len(self.machines) > 1 or not self.has_probability:
            return None
        return float(self.probabilities(np.zeros((1, 1)))[0, self.toward])

    @cached_property
    def panel(self) -> IntArray:
        """Positions in ``space.features`` of those that ``machines`` read.

        The rest, if any, are read only by members with their own feature sets.
        """
        used = np.concatenate([machine.columns for machine in self.machines])
        return np.flatnonzero(np.isin(self.space.starts, used))

    @cached_property
    def stamp(self) -> Stamp:
        """The model's identity, which results carry."""
        return Stamp.of(
            [self.space.features[k] for k in self.panel], self.machines, self.threshold, self.risks
        )

    @property
    def has_probability(self) -> bool:
        return self.machines[0].calibration is not None

    @property
    def has_chances(self) -> bool:
        """Whether outputs can be read as probabilities of classes, or as risks by a horizon."""
        return self.has_probability or self.risks is not None

    @property
    def has_centres(self) -> bool:
        """Whether the machines rest on means of several rows, and on no row itself."""
        return self.machines[0].sizes is not None

    def read_rows(
        self, X: Any, y: Any, tell: Callable[[Finding], None] = lambda finding: None, **design: Any
    ) -> Reading:
        """Line new rows up with their ``y``, groups, batches and weights.

        Findings are dropped by default: only the panel's columns have to be fit for use, and
        `encode` checks those.
        """
        classes = bool(self.readout.labels)
        return read_training(X, y, **design, classes=classes, read_y=self.task.read_y, tell=tell)

    def encode(self, X: Any) -> FloatArray:
        """Read and encode a user's table."""
        return self.space.encode(self.space.read(X))

    def decision(self, encoded: FloatArray) -> FloatArray:
        """Return the outputs, with shape (rows, machines)."""
        return self._outputs(encoded)

    @cached_property
    def _outputs(self) -> JointOutputs:
        return JointOutputs(self.machines)

    def labels(self, decision: FloatArray) -> AnyArray:
        """Turn outputs into predictions."""
        return self.readout.predict(decision)

    def probabilities(self, decision: FloatArray) -> FloatArray:
        """Turn outputs into a probability for each class."""
        calibration = self.machines[0].calibration
        if calibration is None:
            raise ValueError("This model has no probabilities.")
        if decision.shape[1] == 1:
            positive = calibration(decision[:, 0])
            return np.column_stack([1 - positive, positive])
        # With several classes each calibration is folded in, so the outputs are log-odds.
        return np.asarray(softmax(decision, axis=1))

    def chances(self, decision: FloatArray) -> FloatArray:
        """Turn outputs into a column for each class's probability, or into one of risks."""
        return self.probabilities(decision) if self.risks is None else self.risks.risk(decision)

    def predict(self, encoded: FloatArray) -> AnyArray:
        return self.labels(self.decision(encoded))


def narrowed(predictor: Predictor) -> Predictor:
    """Return the final model as a predictor that knows only the features it reads."""
    columns = np.unique(predictor.machines[0].columns)
    features, marginals = np.unique(predictor.space.owner[columns]), predictor.marginals
    return replace(
        predictor,
        space=predictor.space.subset(features),
        marginals=None if marginals is None else marginals.subset(features, columns),
        machines=tuple(machine.within(columns) for machine in predictor.machines),
        members=(),
    )
