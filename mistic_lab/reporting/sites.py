"""A report's account of another site: how its rows differ, and how the model was adapted."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd
from markupsafe import Markup

from mistic_lab.events import jsonable
from mistic_lab.model.adaptation import Adaptation
from mistic_lab.model.identity import training_positions
from mistic_lab.reporting.embedding import live_view
from mistic_lab.reporting.listing import Cell, Entry, Listing
from mistic_lab.reporting.topic import Topic
from mistic_lab.views.labels import format_label, format_number
from mistic_lab.views.shift import shift_of, shift_scene

_HEADINGS = {"how": "Move", "rows": "Values", "error": "Error (SD)"}


@dataclass(frozen=True)
class Site:
    """The ``view`` of the shift, each adaptation with its moves, and ``sheets`` of both."""

    view: Markup | None
    adaptations: list[tuple[str, Listing]]
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, topic: Topic) -> Self:
        fitted, view, sheets = topic.model.fitted_, None, {}
        if (training_positions(fitted, topic.X) < 0).any():
            shift = shift_of(topic.spoken, topic.X)
            scene = shift_scene(shift)
            for line in scene["features"]:  # Their own wording quotes the training median.
                line["message"] = line["message"] and "It differs sharply from training."
            view = live_view("shift", {"scene": jsonable(scene), "_marked": -1})
            # A training median may be one patient's value. The Data table has it, rounded.
            sheets["shift"] = shift.table.drop(columns=["training_typical", "typical", "message"])
        adaptations = fitted.summary.adaptations
        if moves := {k: each.table for k, each in enumerate(adaptations, 1) if each.moves}:
            sheets["adaptations"] = pd.concat(moves, names=["adaptation"])
        return cls(view, [(each.description, _listing(each)) for each in adaptations], sheets)


def _listing(adaptation: Adaptation) -> Listing:
    table = adaptation.table
    headings = [_HEADINGS.get(name, name.capitalize()) for name in table.columns]
    lines = [
        Entry(format_label(name), [Cell(how), *map(_number, numbers)])
        for name, how, *numbers in table.itertuples()
    ]
    return Listing(["Feature", *headings], lines)


def _number(value: float) -> Cell:
    return Cell() if pd.isna(value) else Cell(format_number(value))
