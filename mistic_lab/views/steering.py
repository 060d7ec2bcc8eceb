"""Which features were forced, banned or left out, and what could replace one, in words."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from mistic_lab.events import Event, KneeChosen, shaping_runs
from mistic_lab.interface import MisticModel
from mistic_lab.views.evidence import group_names
from mistic_lab.views.labels import format_fixed, format_label, shorten

Names = Sequence[Hashable]


@dataclass(frozen=True)
class Steering:
    """A fitted model's constraints. ``possible`` says that it can be refitted under others.

    Attributes
    ----------
    groups : dict
        What a search calls each feature.
    swapped_in, swapped_out : list
        The features that swaps have exchanged since the last search.
    most : int or None
        The model's ``max_features``.
    """

    keep: Names = ()
    exclude: Names = ()
    ignored: dict[Hashable, str] = field(default_factory=dict)
    possible: bool = False
    groups: dict[Hashable, str] = field(default_factory=dict)
    swapped_in: Names = ()
    swapped_out: Names = ()
    most: int | None = None

    @classmethod
    def of(cls, model: MisticModel) -> Self:
        fitted = model.fitted_
        recipe, ignored = fitted.summary.recipe, fitted.summary.ignored
        groups = group_names(fitted.ranking)
        joined, left = _swaps(model.history_)
        return cls(
            keep=recipe.keep,
            exclude=[name for name, reason in ignored.items() if reason == "excluded"],
            ignored=ignored,
            possible=model.as_estimator() is not None and fitted.retrainable,
            groups=groups,
            swapped_in=[name for name, group in groups.items() if group in joined],
            swapped_out=[name for name, group in groups.items() if group in left],
            most=getattr(model, "max_features", None),
        )

    @property
    def constraints(self) -> tuple[list[Hashable], list[Hashable]]:
        return list(self.keep), list(self.exclude)

    def holding_swaps(self, keep: Names, exclude: Names) -> dict[str, list[Hashable]]:
        """Add to a user's constraints those without which a new search would undo the swaps."""
        named = {self.groups[name] for name in (*keep, *exclude)}
        swapped_in, swapped_out = (
            [name for name in names if self.groups[name] not in named]
            for names in (self.swapped_in, self.swapped_out)
        )
        return {"keep": [*keep, *swapped_in], "exclude": [*exclude, *swapped_out]}

    def overfull(self, keep: Names, exclude: Names) -> str:
        """Say so if more features are forced in than the model may have; else ""."""
        forced = {self.groups[name] for name in self.holding_swaps(keep, exclude)["keep"]}
        count = sum(group in forced for group in self.groups.values())
        if self.most is None or count <= self.most:
            return ""
        return (
            f"That would force in {count} features, and max_features allows {self.most}. "
            "Free or ban another one first."
        )

    def rank(self, name: Hashable, rank: object) -> str:
        """A feature that never had to compete has no rank."""
        return "–" if name in self.keep or name in self.ignored else format_label(rank)

    def tags(self, name: Hashable, group: str) -> list[str]:
        tags = {"forced": name in self.keep, group: group != str(name)}
        return [tag for tag, due in tags.items() if due]

    def reason(self, name: Hashable) -> str:
        """Say why a column is no feature; "" if it is one."""
        if name in self.exclude:
            return "Banned"
        return f"Left out: {self.ignored[name]}" if name in self.ignored else ""

    def describe(self, name: Hashable, inside: bool, group: str) -> str:
        state = "In the panel" if inside else "Not in the panel"
        state = "Forced into the panel" if name in self.keep else self.reason(name) or state
        return state + (f", with its group {group}" if group != str(name) else "")

    def describe_changes(self, keep: Names, exclude: Names) -> str:
        """Say how these constraints differ from the model's; "" if they do not."""
        changes = {
            "force in": [name for name in keep if name not in self.keep],
            "ban": [name for name in exclude if name not in self.exclude],
            "free": [name for name in (*self.keep, *self.exclude) if name not in (*keep, *exclude)],
        }
        parts = [f"{verb} {', '.join(map(shorten, ns))}" for verb, ns in changes.items() if ns]
        if not parts:
            return ""
        held = self.holding_swaps(keep, exclude)
        swapped = [name for name in held["keep"] if name not in keep]
        note = f" Swapped in, and kept: {', '.join(map(shorten, swapped))}." if swapped else ""
        return f"Not fitted yet: {'; '.join(parts)}.{note}"


def _swaps(history: Iterable[Event]) -> tuple[set[str], set[str]]:
    """Return what swaps since the last search have brought into the panel, and taken out of it."""
    moved: set[str] = set()
    panel: set[str] = set()
    for kind, run in shaping_runs(history):
        chosen = [event for event in run if isinstance(event, KneeChosen)]
        before, panel = panel, set(chosen[-1].panel if chosen else ())
        if kind != "resize":
            moved = set()
        elif len(panel - before) == len(before - panel) == 1:
            moved |= panel ^ before
        else:  # Another edit undoes a swap only for the features that it moves.
            moved -= panel ^ before
    return moved & panel, moved - panel


def substitute_lines(table: pd.DataFrame, name: Hashable, group: str) -> list[dict[str, str]]:
    """Write the rows of ``model.substitutes()`` that could replace a feature, or its group."""
    return [
        {
            "name": format_label(row["substitute"]),
            "correlation": format_fixed(row["correlation"], 2),
            "change": format_fixed(row["score_change"], 3, signed=True),
        }
        for row in table.to_dict("records")
        if row["feature"] in (name, group)
    ]
