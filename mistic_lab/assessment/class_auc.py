"""One class's AUC against the rest, to stand beside that class's curve."""

from dataclasses import dataclass, replace

import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment.intervals import Bootstrap, difference
from mistic_lab.tasks.held_out import HeldOut, Values
from mistic_lab.tasks.metrics import ClassMetrics

# A model's metrics, and the lead that ours has over it; ours has None.
Standing = tuple[pd.DataFrame, pd.DataFrame | None]


@dataclass(frozen=True)
class _ClassAuc(ClassMetrics):
    place: int

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        return {"roc_auc": held.auc(self.place, weights)}


def class_standings(bootstrap: Bootstrap, models: list[HeldOut], place: int) -> list[Standing]:
    """Return each model's ``roc_auc`` for one class. The first model is ours."""
    bootstrap = replace(bootstrap, metrics=_ClassAuc(place), positive=None, prevalence=None)
    draws = [bootstrap.draw(held) for held in models]
    ours, *theirs = map(bootstrap.table, models, draws)
    rivals = zip(theirs, draws[1:], strict=True)
    return [(ours, None), *((own, difference(ours, own, draws[0], its)) for own, its in rivals)]
