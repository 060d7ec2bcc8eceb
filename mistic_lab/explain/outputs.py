"""The one number about a model that an explanation or a search concerns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit, logsumexp, xlogy

from mistic_lab.arrays import FloatArray
from mistic_lab.model.machines import JointOutputs
from mistic_lab.svm.machine import Machine
from mistic_lab.tasks.survival.risks import Risks

OutputKind = Literal["decision", "lead", "log_odds", "probability"]


@dataclass(frozen=True, eq=False)
class Output:
    """A differentiable function of encoded rows.

    Attributes
    ----------
    machines : tuple of Machine
        One, or one for each of three or more classes. Each reads all the columns, in order.
    kind : {"decision", "lead", "log_odds", "probability"}
        The lead is a class's decision value less its best rival's: positive where it wins.
    toward : int
        The position of the class that it favours. A single machine favours class 1, so 0 negates.
    risks : Risks or None
        What makes the probability a survival model's risk by its horizon.
    """

    machines: tuple[Machine, ...]
    kind: OutputKind = "decision"
    toward: int = 1
    risks: Risks | None = None

    def __call__(self, X: FloatArray) -> FloatArray:
        """Return the output at each row."""
        if self.is_decision:
            return self.machine.decision(X)
        return self.link(self.joint(X))[0]

    @cached_property
    def joint(self) -> JointOutputs:
        """All the machines' decision values, and the vectors that they rest on."""
        return JointOutputs(self.machines)

    def with_gradient(self, X: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the output at each row, and its gradient, shaped like ``X``."""
        if self.is_decision:
            return _with_gradient(self.machine, X)
        decisions, gradients = zip(
            *(_with_gradient(each, X) for each in self.machines), strict=True
        )
        values, weights = self.link(np.column_stack(decisions))
        return values, np.einsum("nk,knj->nj", weights, np.stack(gradients))

    @property
    def is_decision(self) -> bool:
        """Whether this is the plain output of `machine`, for which closed forms exist."""
        return self.kind == "decision" or (self.kind == "lead" and len(self.machines) == 1)

    @cached_property
    def machine(self) -> Machine:
        """The machine whose decision value favours the class."""
        if len(self.machines) > 1:
            return self.machines[self.toward]
        return self.machines[0] if self.toward else self.machines[0].rescaled(-1.0, 0.0)

    def link(self, decisions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Turn the machines' outputs into this one, and give its derivative by each of them."""
        if self.kind == "probability" and self.risks is not None:
            risk = self.risks.risk(decisions)
            return risk[:, 0], -xlogy(1 - risk, 1 - risk)
        if len(self.machines) == 1:
            values, weights = self._against_zero(decisions)
        else:
            values, weights = self._against_rivals(decisions)
        if self.kind == "probability":
            return expit(values), weights * (expit(values) * expit(-values))[:, None]
        return values, weights

    def _against_zero(self, decisions: FloatArray) -> tuple[FloatArray, FloatArray]:
        sign, slope, offset = (1.0 if self.toward else -1.0), 1.0, 0.0
        if not self.is_decision:
            calibration = self.machines[0].calibration
            if calibration is None:
                raise ValueError(
                    "This model has no probabilities: they need a classifier, and for an svmSet "
                    "probability=True."
                )
            slope, offset = calibration.slope, calibration.offset
        return sign * (slope * decisions[:, 0] + offset), np.full(decisions.shape, sign * slope)

    def _against_rivals(self, decisions: FloatArray) -> tuple[FloatArray, FloatArray]:
        own = np.arange(len(self.machines)) == self.toward
        rivals = np.where(own, -np.inf, decisions)
        if self.kind == "decision":
            bar, shares = np.zeros(len(decisions)), np.zeros(decisions.shape)
        elif self.kind == "lead":
            bar, shares = rivals.max(axis=1), np.eye(len(own))[rivals.argmax(axis=1)]
        else:
            bar = logsumexp(rivals, axis=1)
            shares = np.exp(rivals - bar[:, None])
        return decisions[:, self.toward] - bar, own - shares


def _with_gradient(machine: Machine, X: FloatArray) -> tuple[FloatArray, FloatArray]:
    both = machine.kernel.value_and_gradient(X, machine.support, machine.coef, **machine.params)
    return both[0] + machine.intercept, both[1]
