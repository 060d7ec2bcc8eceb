"""Each kind of output: what a model's numbers mean, and what they are called."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tables.targets import describe, read_codes, read_quantity
from mistic_lab.tasks import answer
from mistic_lab.tasks.answer import Answer
from mistic_lab.wording import listing


class Goal(NamedTuple):
    """A counterfactual's target in parts: a position in `Readout.states`, a number, or both."""

    state: int | None
    number: float | None


class SurvivalCurves(NamedTuple):
    """The chance of no event yet, by row and time. The ``horizon`` is among the ``times``."""

    times: FloatArray
    survival: FloatArray
    horizon: float


class Readout(ABC):
    """Reads the outputs of one model's machines, which have the shape (rows, machines).

    Attributes
    ----------
    output, title : str
        What results call a machine's output, and what an axis does.
    references : tuple of str
        The single points that attributions can start from. The last is MISTIC's own choice.
    rising : str
        What a higher output raises, where that is no class.
    own_states : bool
        Whether `states` are the model's own calls, and not just the two sides of a target.
    truth_titles : dict
        What a table calls each part of the truth.
    default_rule : str
        What the threshold does when no rule was given, if that needs saying.
    labels : tuple
        The classes that it predicts, if any.
    """

    output: ClassVar[str]
    title: ClassVar[str]
    references: ClassVar[tuple[str, ...]] = ("median",)
    rising: ClassVar[str] = "prediction"
    own_states: ClassVar[bool] = True
    truth_titles: ClassVar[dict[str, str]] = {"observed": "Outcome"}
    default_rule: ClassVar[str] = ""

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return ()

    @property
    def machine_labels(self) -> tuple[Hashable, ...]:
        """The class of each machine, where there are several."""
        return self.labels if len(self.labels) > 2 else ()

    @property
    def toward(self) -> int:
        """The position in `states` that a single machine's output is shown toward."""
        return 1

    @property
    def worse(self) -> int:
        """Which of two `states` is the one to look out for, and has the warm colour."""
        return self.toward

    @property
    @abstractmethod
    def states(self) -> tuple[Hashable, ...]:
        """Name what a row can be: a class, or a side of the `level`."""

    @abstractmethod
    def predict(self, outputs: FloatArray) -> AnyArray:
        """Turn outputs into predictions."""

    @abstractmethod
    def answer(self, calibration: Calibration | None, names: tuple[str, ...]) -> Answer:
        """Write out the result and the call. ``names`` are the user's for the `states`, if any."""

    def labels_at(self, positions: IntArray) -> AnyArray | None:
        """Return the classes at these positions, if there are any."""
        return None

    def votes(self, outputs: FloatArray) -> AnyArray:
        """Return each row's answer as a number: the prediction, or its position in `states`."""
        return outputs[:, 0]

    def in_words(self, side: str) -> str:
        """Say what the output is, when it is shown toward the state called ``side``."""
        return self.output.capitalize()

    @property
    def chance_name(self) -> str:
        """What the output is called once it is turned into a chance."""
        return "probability"

    def chance_of(self, state: str) -> str:
        """Name the chance of one of the `states`."""
        return f"probability of {state}"

    @property
    def target_title(self) -> str | None:
        """The label of a view's box for the target, where "Target" alone would not say enough."""
        return None

    def threshold_in_words(self, threshold: float, write: Callable[[float], str]) -> str:
        """Say where a call begins. ``write`` spells a number."""
        return f"from a probability of {write(threshold)}"

    def target_in_words(self, target: Any, write: Callable[[Any], str]) -> str:
        """Say what a counterfactual must reach: one value, or one for each row."""
        return "its own target" if np.ndim(target) else f"the target {write(target)}"

    def risk_columns(self, outputs: FloatArray) -> dict[str, AnyArray]:
        """Tabulate what outputs say about the event by a horizon, if there is one."""
        return {}

    def risk_changes(self, before: FloatArray, after: FloatArray) -> dict[str, Any]:
        """Return what a counterfactual's result holds about that event."""
        return {}

    def survival_curves(self, outputs: FloatArray, points: int) -> SurvivalCurves | None:
        """Return each row's curve at about so many times, if outputs tell of time."""
        return None

    def truth_parts(self, truth: AnyArray) -> dict[str, AnyArray]:
        """Split `Target.observed` into columns, under the names that `truth_titles` has."""
        return {"observed": truth}

    @abstractmethod
    def read_truth(self, y: Any) -> AnyArray:
        """Check the ``y`` of new rows, and return it as `Target.observed` would be."""

    @abstractmethod
    def truth_columns(self, machine: Machine, index: int, known: AnyArray | None) -> dict[str, Any]:
        """Tabulate the truth of one machine's support vectors, be it ``known`` or not."""

    @abstractmethod
    def truth_in(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame | None:
        """Return the `truth_columns` of a table of support vectors, if they tell rows apart."""

    @abstractmethod
    def levels(self, target: Any, name: str) -> FloatArray | None:
        """Return the outputs that a counterfactual's ``target`` stands for; None for classes."""

    def level(self, target: Any) -> float:
        """Return the output at which a row passes from one of two `states` to the other."""
        levels = self.levels(target, "target")
        return 0.0 if levels is None else float(levels.flat[0])

    def level_reached(self, output: float) -> float:
        """Return the `level` to draw for a counterfactual that ends at this output."""
        return float(output)

    def arrival(self, output: float, state: int) -> Hashable:
        """Return what a view says of one answer: a number, a class's name, or words."""
        return output

    def verdict(self, outputs: FloatArray) -> Hashable:
        """Return the first row's answer in brief: its state, or else its output."""
        return self.states[self.votes(outputs)[0]] if self.own_states else float(outputs[0, 0])

    def usual_target(self, suggested: Callable[[], Any]) -> Any:
        """Return a view's target when none is given: None, or the outputs that it suggests."""
        return None

    @abstractmethod
    def goal(self, target: Any) -> Goal:
        """Split a checked target into the parts that a view shows."""

    @abstractmethod
    def target(self, goal: Goal) -> Any:
        """Make a target of what a view's controls hold. They give chances in per cent."""


@dataclass(frozen=True, eq=False)
class Labels(Readout):
    """Classes on either side of a boundary, or three or more that have a machine each."""

    classes: AnyArray
    positive: int | None

    output, title, references = "decision", "Decision value", ("median", "boundary")

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return tuple(self.classes.tolist())

    @property
    def toward(self) -> int:
        return 1 if self.positive is None else self.positive

    @property
    def states(self) -> tuple[Hashable, ...]:
        return self.labels

    def predict(self, outputs: FloatArray) -> AnyArray:
        return self.labels_at(self.votes(outputs))

    def answer(self, calibration: Calibration | None, names: tuple[str, ...]) -> Answer:
        labels = names or tuple(map(str, self.states))
        if calibration is None:
            return answer.side_of_zero(labels)
        if self.machine_labels:
            return answer.likeliest_class(labels)
        return answer.probability_of_one(calibration, labels, self.toward)

    def labels_at(self, positions: IntArray) -> AnyArray:
        return np.asarray(self.classes[positions])

    def votes(self, outputs: FloatArray) -> AnyArray:
        if outputs.shape[1] == 1:
            return (outputs[:, 0] > 0).astype(np.intp)
        return np.asarray(outputs.argmax(axis=1))

    def in_words(self, side: str) -> str:
        return f"Lead of {side}" if self.machine_labels else f"Decision toward {side}"

    def read_truth(self, y: Any) -> AnyArray:
        codes, found = read_codes("y", y)
        known = [label.strip() if isinstance(label, str) else label for label in self.labels]
        if unknown := [label for label in found if label not in known]:
            raise ValueError(
                f"{describe('y', y)} has {listing(unknown)}, but the model knows only "
                f"{listing(self.classes)}."
            )
        return np.asarray(self.classes[[known.index(label) for label in found]][codes])

    def truth_columns(self, machine: Machine, index: int, known: AnyArray | None) -> dict[str, Any]:
        if known is not None:
            return {"class": known}
        if not self.machine_labels:
            return {"class": self.predict(machine.coef[:, None])}
        # A negative coefficient says only that the row is of some other class.
        own = pd.Series(self.classes[index], range(len(machine.coef)), object)
        own[machine.coef < 0] = None
        return {"class": own}

    def truth_in(self, table: pd.DataFrame) -> pd.Series | None:
        return table.get("class")

    def levels(self, target: Any, name: str) -> None:
        return None

    def level_reached(self, output: float) -> float:
        return 0.0

    def arrival(self, output: float, state: int) -> Hashable:
        return self.states[state]

    def goal(self, target: Any) -> Goal:
        if isinstance(target, Mapping):
            [(label, probability)] = target.items()
            return Goal(self.labels.index(label), float(probability))
        if target is None:
            return Goal(None, None)
        if (label := np.ravel(np.array(target, dtype=object))[0]) in self.labels:
            return Goal(self.labels.index(label), None)
        return Goal(self.toward, float(label))

    def target(self, goal: Goal) -> Any:
        if goal.state is None:
            return None
        label = self.labels[goal.state]
        return label if goal.number is None else {label: typed_chance(goal.number)}


class Amount(Readout):
    """A quantity, in its own units."""

    output, title = "prediction", "Predicted"
    own_states = False

    @property
    def states(self) -> tuple[Hashable, ...]:
        return "below the target", "above the target"

    def predict(self, outputs: FloatArray) -> AnyArray:
        return outputs[:, 0]

    def answer(self, calibration: Calibration | None, names: tuple[str, ...]) -> Answer:
        return answer.quantity()

    def read_truth(self, y: Any) -> AnyArray:
        return read_quantity(y)

    def truth_columns(self, machine: Machine, index: int, known: AnyArray | None) -> dict[str, Any]:
        return {"target": np.nan if known is None else known}

    def truth_in(self, table: pd.DataFrame) -> pd.Series | None:
        return table.get("target")

    def levels(self, target: Any, name: str) -> FloatArray:
        values = np.asarray(target)
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            raise ValueError(
                f"A regression model has no boundary, so {name} must be the finite value to "
                f"reach, or one for each row; got {target!r}."
            )
        return values.astype(np.float64)

    def usual_target(self, suggested: Callable[[], Any]) -> Any:
        return suggested()

    def goal(self, target: Any) -> Goal:
        return Goal(None, self.level(target))

    def target(self, goal: Goal) -> Any:
        return goal.number


def typed_chance(number: float) -> float:
    """Read a chance that was typed in per cent."""
    if not 0 < number < 100:
        raise ValueError(f"A probability must lie between 0 and 100%, not {number:g}.")
    return number / 100
