"""Classification, regression, novelty detection and survival: one object for each."""

from mistic_lab.tasks.base import Target, Task
from mistic_lab.tasks.classification import Classification
from mistic_lab.tasks.novelty import Novelty
from mistic_lab.tasks.regression import Regression
from mistic_lab.tasks.survival.task import Survival

__all__ = [
    "CLASSIFICATION",
    "NOVELTY",
    "REGRESSION",
    "SURVIVAL",
    "TASKS",
    "Target",
    "Task",
    "task_named",
]

CLASSIFICATION, REGRESSION, NOVELTY = Classification(), Regression(), Novelty()
SURVIVAL = Survival()
TASKS = CLASSIFICATION, REGRESSION, NOVELTY, SURVIVAL


def task_named(name: str) -> Task:
    """Return the task that a result, a saved file or a user names."""
    known = {task.name: task for task in TASKS}
    if name not in known:
        raise ValueError(f"task must be one of {list(known)}, not {name!r}.")
    return known[name]
