"""The explainer protocol, and the two built-in explainers."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from mistic_lab import plugins
from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.explain.attribution.quadrature import integrate
from mistic_lab.explain.attribution.shapley import shapley_values
from mistic_lab.explain.outputs import Output


class Explainer(Protocol):
    """A way to share a model's output among its features.

    With an attribute ``background = True``, a table of references is one background set for all
    rows. Otherwise each row has a single reference.
    """

    def __call__(
        self, output: Output, X: FloatArray, references: FloatArray, starts: IntArray, /
    ) -> FloatArray:
        """Return attributions of shape (rows, features). NaN marks a row that failed.

        Parameters
        ----------
        output : Output
            ``output(X)`` is the number to explain; ``output.with_gradient(X)`` adds its gradient.
        X : ndarray of shape (rows, columns)
            Encoded rows: scaled, without gaps, and with a column for each category.
        references : ndarray of shape (1 or rows, references, columns)
        starts : ndarray of int
            Each feature's first column, as `numpy.add.reduceat` takes them.
        """


@dataclass(frozen=True)
class IntegratedGradients:
    """Integrates the gradient along the straight path from the reference to the row.

    ``num_steps`` is the starting node count wherever the integral has no exact form.
    """

    num_steps: int = 20
    name: ClassVar[str] = "integrated_gradients"

    def __post_init__(self) -> None:
        check_count("num_steps", self.num_steps, 1)

    def __call__(
        self, output: Output, X: FloatArray, references: FloatArray, starts: IntArray, /
    ) -> FloatArray:
        origins, machine = np.broadcast_to(references[:, 0], X.shape), output.machine
        shares, exact = None, machine.kernel.path_integrals
        if output.is_decision and len(machine.coef):
            shares = exact(origins, X, machine.support, machine.coef, **machine.params)
        if shares is None:
            # Nodes cost their count cubed to find, and halving the path does more than extra nodes.
            shares = integrate(output, origins, X, min(self.num_steps, 256))
        return np.add.reduceat(shares, starts, axis=1)


@dataclass(frozen=True)
class Shapley:
    """Averages a feature's effect over every order in which features could leave the background."""

    name: ClassVar[str] = "shapley"
    background: ClassVar[bool] = True

    def __call__(
        self, output: Output, X: FloatArray, references: FloatArray, starts: IntArray, /
    ) -> FloatArray:
        if not output.is_decision:
            raise ValueError(
                "Shapley values are exact only for output='decision'. "
                "Use integrated gradients to explain a probability."
            )
        return shapley_values(output.machine, X, references, starts)


plugins.register("explainer", IntegratedGradients.name, IntegratedGradients())
plugins.register("explainer", Shapley.name, Shapley())
