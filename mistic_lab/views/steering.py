"""Which features were forced, banned or left out, and what could replace one, in words."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.views.labels import format_fixed, format_label, shorten


@dataclass(frozen=True)
class Steering:
    """A fitted model's constraints. ``possible`` says that it can be refitted under others."""

    keep: Sequence[Hashable] = ()
    exclude: Sequence[Hashable] = ()
    ignored: dict[Hashable, str] = field(default_factory=dict)
    possible: bool = False

    @classmethod
    def of(cls, model: MisticModel) -> Self:
        fitted = model.fitted_
        recipe, ignored = fitted.summary.recipe, fitted.summary.ignored
        banned = [name for name, reason in ignored.items() if reason == "excluded"]
        possible = isinstance(model, MisticEstimator) and fitted.training is not None
        return cls(recipe.keep, banned, ignored, possible)

    @property
    def wishes(self) -> tuple[list[Hashable], list[Hashable]]:
        return list(self.keep), list(self.exclude)

    def rank(self, name: Hashable, rank: object) -> str:
        """A feature that never had to compete has no rank."""
        return "–" if name in self.keep or name in self.ignored else format_label(rank)

    def tags(self, name: Hashable, group: str) -> list[str]:
        return ["forced"] * (name in self.keep) + [group] * (group != str(name))

    def reason(self, name: Hashable) -> str:
        """Say why a column is no feature; "" if it is one."""
        if name in self.exclude:
            return "Banned"
        return f"Left out: {self.ignored[name]}" if name in self.ignored else ""

    def describe(self, name: Hashable, inside: bool, group: str) -> str:
        state = "In the panel" if inside else "Not in the panel"
        state = "Forced into the panel" if name in self.keep else self.reason(name) or state
        return state + (f", with its group {group}" if group != str(name) else "")

    def describe_changes(self, keep: Sequence[Hashable], exclude: Sequence[Hashable]) -> str:
        """Say how these wishes differ from the model's; "" if they do not."""
        changes = {
            "force in": [name for name in keep if name not in self.keep],
            "ban": [name for name in exclude if name not in self.exclude],
            "free": [name for name in (*self.keep, *self.exclude) if name not in (*keep, *exclude)],
        }
        parts = [f"{verb} {', '.join(map(shorten, ns))}" for verb, ns in changes.items() if ns]
        return f"Not fitted yet: {'; '.join(parts)}." if parts else ""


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
