"""What a model answers as one row's values change: the data behind the counterfactual sliders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.explain.counterfactual.aims import linked
from mistic_lab.model.predictor import Predictor
from mistic_lab.tasks.held_out import EVEN_ODDS
from mistic_lab.views.counterfactual.dial import Dial
from mistic_lab.views.labels import format_label, format_number, sentence_case
from mistic_lab.views.palette import NEGATIVE, POSITIVE, category_colours, legend


def states(predictor: Predictor) -> list[dict[str, str]]:
    """Name and colour what a row can be: a class, or a side of a regression's target."""
    names = list(map(format_label, predictor.readout.states))
    colours = category_colours(len(predictor.readout.labels)) or [NEGATIVE, POSITIVE]
    if len(names) == 2 and predictor.readout.worse == 0:
        colours.reverse()
    return legend(names, colours)


@dataclass(frozen=True)
class Gauge:
    """Reads one output off a `narrowed` predictor. The prediction changes at ``threshold``.

    ``origin`` is the observed row, encoded, and ``aimed`` the position of a class to reach.
    ``side`` is that of the class to show a single machine's output toward, if not the model's own.
    """

    predictor: Predictor
    origin: FloatArray
    threshold: float = 0.0
    aimed: int | None = None
    side: int | None = None

    @cached_property
    def toward(self) -> int:
        """The class that a high output means. Of two it is the same for every row."""
        if len(self.predictor.machines) == 1:
            return self.predictor.toward if self.side is None else self.side
        predicted = int(self.predictor.decision(self.origin).argmax())
        return predicted if self.aimed is None else self.aimed

    @property
    def focus(self) -> int:
        """The class whose probability is read."""
        return self.toward if self.aimed is None else self.aimed

    def describe(self) -> dict[str, Any]:
        predictor, names = self.predictor, [state["name"] for state in states(self.predictor)]
        probability = sentence_case(predictor.readout.chance_of(names[self.focus]))
        if (level := predictor.threshold) is not None and round(level, 9) != EVEN_ODDS:
            level = level if self.focus == predictor.toward else 1 - level
            probability += f" (threshold {format_number(100 * level)}%)"
        return {
            "output": predictor.readout.in_words(names[self.toward]),
            "probability": probability if predictor.has_chances else None,
            "regression": not predictor.readout.own_states,
            "target": predictor.readout.target_title,
            "several": len(predictor.machines) > 1 and predictor.has_probability,
            "threshold": self.threshold,
        }

    def read(self, encoded: FloatArray) -> dict[str, list[Any]]:
        """Return each row's output, probability (if any), position in `states` and distance.

        Of three or more classes, ``rival`` is the likeliest but for the `focus`, and so the one
        predicted unless the focus is.
        """
        predictor = self.predictor
        decisions = np.nan_to_num(predictor.decision(encoded))
        output = linked(predictor, decisions, "lead", np.full(len(encoded), self.toward))
        several = decisions.shape[1] > 1
        state = decisions.argmax(axis=1) if several else decisions[:, 0] > self.threshold
        shares: Any = []
        rivals: Any = []
        rival_shares: Any = []
        if predictor.has_chances:
            chances = predictor.chances(decisions)
            shares = chances[:, self.focus if predictor.has_probability else 0]
            if several:
                others = np.where(np.arange(chances.shape[1]) == self.focus, -1, chances)
                rivals, rival_shares = others.argmax(axis=1).tolist(), others.max(axis=1)
        return {
            "output": output.tolist(),
            "probability": np.round(shares, 7).tolist(),
            "rival": rivals,
            "rivalProbability": np.round(rival_shares, 7).tolist(),
            "state": np.asarray(state, dtype=int).tolist(),
            "distance": np.linalg.norm(encoded - self.origin, axis=1).round(4).tolist(),
        }

    def curves(self, encoded: FloatArray, dials: Sequence[Dial]) -> list[dict[str, list[Any]]]:
        """`read` one row with each dial in turn set to each of its stops."""
        curves = []
        for dial in dials:
            rows = np.repeat(encoded, len(dial.stops), axis=0)
            rows[:, self.predictor.space.spans[dial.position]] = dial.encoded
            curves.append(self.read(rows))
        return curves


def agreement(predictor: Predictor, encoded: FloatArray) -> list[float]:
    """Return each member's answer for one row: a position in `states`, or a regression's value."""
    outputs = [[machine.decision(encoded)[0] for machine in own] for own in predictor.members]
    shaped = np.nan_to_num(np.reshape(outputs, (-1, len(predictor.machines))))
    return list(predictor.readout.votes(shaped).tolist())
