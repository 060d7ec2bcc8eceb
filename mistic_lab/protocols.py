"""The six kinds of plugin, and the records that they are handed.

A plugin inherits from nothing: any object with the right methods will do. These types are for
annotations and for reference. `mistic_lab.testing` checks a plugin against them.

Examples
--------
>>> from mistic_lab.protocols import Scorer, Trial
>>> def mean_margin(trial: Trial):
...     return (trial.truth * trial.decision).mean(axis=(1, 2))
>>> scorer: Scorer = mean_margin
"""

from typing import TYPE_CHECKING, Any, Protocol

from mistic_lab.explain import Explainer, Output
from mistic_lab.kernels import KernelPlugin
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.probe import Probe
from mistic_lab.selection.rankers import Ranker
from mistic_lab.selection.search import Search, Strategy
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.scoring import Scorer, Trial

if TYPE_CHECKING:
    from ipywidgets import DOMWidget

__all__ = [
    "Ensemble",
    "Explainer",
    "KernelPlugin",
    "Needs",
    "Output",
    "Panel",
    "Probe",
    "Ranker",
    "Scorer",
    "Search",
    "Strategy",
    "Trial",
]


class Panel(Protocol):
    """A function or class that makes one of a `Lab`'s views.

    The Lab calls it again after each change to the model, and closes the old widget. Any of the
    traits ``selected_sample``, ``selected_rows`` and ``selected_feature`` that the widget has
    join the shared selection.
    """

    def __call__(self, model: Any, X: Any, y: Any, /) -> "DOMWidget | None":
        """Return a widget for a fitted model and the Lab's rows, or None to show nothing.

        ``y`` may be None.
        """
