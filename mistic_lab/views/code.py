"""The Python that repeats what was done by clicking."""

import ast
import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mistic_lab.views.labels import format_label
from mistic_lab.wording import in_words

_EARLIER = "_assessed"
_WIDTH = 88


@dataclass
class Script:
    """Lines of code. A value that has no literal becomes a variable, named in a first comment."""

    needs: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def call(self, start: str, /, *arguments: str, **values: Any) -> None:
        """Add ``start(arguments, name=value)``, on several lines if it is long."""
        parts = [*arguments, *(f"{name}={self.literal(name, v)}" for name, v in values.items())]
        line = f"{start}({', '.join(parts)})"
        if len(line) > _WIDTH:
            line = "\n".join([f"{start}(", *(f"    {part}," for part in parts), ")"])
        self.lines.append(line)

    def variable(self, name: str, meaning: str) -> str:
        self.needs.setdefault(name, meaning)
        return name

    def design(self, given: Mapping[str, Any], suffix: str, meaning: str) -> list[str]:
        """Write the arguments for groups, batches and weights. Values become the user's variables.

        ``meaning`` describes such a variable, with {} for the argument's name.
        """
        return [
            f"{name}={value!r}"
            if isinstance(value, str) or value is False
            else f"{name}={self.variable(name + suffix, meaning.format(name))}"
            for name, value in given.items()
            if value is not None
        ]

    def literal(self, name: str, value: Any) -> str:
        text = repr(_plain(value))
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            meaning = f"your {' '.join(in_words(value).split())}"
            taken = self.needs.get(name, meaning) != meaning
            return self.variable(f"assessed_{name}" if taken else name, meaning)
        return text

    def __str__(self) -> str:
        notes = ["# Define these variables first, under these names:"] if self.needs else []
        notes += [f"#   {name}: {meaning}" for name, meaning in self.needs.items()]
        return "\n".join([*notes, "import mistic_lab as ml", "", *self.lines])


@dataclass(frozen=True, eq=False)
class FitRecord:
    """How an estimator was made, at one moment.

    Attributes
    ----------
    suffix : str
        Ends the names of its rows: "" for those shown, and another for each other table.
    design : mapping
        Its groups, batches and weights, as `Script.design` takes them.
    panel : tuple
        Empty before a fit.
    repeats : bool
        Whether fitting again finds that panel, or does after a resize.
    edited : {"", "size", "panel"}
        What was set by hand.
    training : tuple
        All that it was fitted on, if its rows are not those shown.
    """

    kind: type
    parameters: Mapping[str, Any]
    suffix: str
    labelled: bool
    design: Mapping[str, Any]
    panel: tuple[Hashable, ...]
    repeats: bool
    edited: str
    training: tuple[Any, ...]

    def apart_from(self, later: Self) -> Self:
        """Rename the rows, if a later model's other rows would go by the same names."""
        pairs = zip(self.training, later.training, strict=False)
        return self if all(a.equals(b) for a, b in pairs) else replace(self, suffix=_EARLIER)

    def rows(self, script: Script, name: str) -> list[str]:
        """Return the arguments of ``fit``."""
        earlier = self.suffix == _EARLIER
        fitted = "the model had when it was assessed" if earlier else f"`{name}` is fitted on"
        rows = [script.variable(f"X{self.suffix}", f"the table that {fitted}")]
        rows += [script.variable(f"y{self.suffix}", "its target")] if self.labelled else []
        return rows + script.design(self.design, self.suffix, "what you passed to {}= for its rows")

    def write(self, script: Script, name: str, *, fit: bool = True) -> Script:
        """Add the lines that make the estimator under ``name``, and fit it."""
        kind = self.kind.__name__
        ours = self.kind.__module__.startswith("mistic_lab.")
        kind = f"ml.{kind}" if ours else script.variable(kind, "your class")
        script.call(f"{name} = {kind}", **changed_arguments(self.kind, self.parameters))
        if fit:
            script.call(f"{name}.fit", *self.rows(script, name))
            if self.repeats and self.edited == "size":
                script.call(f"{name}.set_num_features", str(len(self.panel)))
            if self.panel and self.repeats:
                script.lines.append(panel_comment(self.panel))
            elif self.panel:
                script.call(f"{name}.set_panel", script.literal("panel", list(self.panel)))
        return script


def panel_comment(panel: tuple[Hashable, ...]) -> str:
    return f"# Its panel: {', '.join(map(format_label, panel))}"


def changed_arguments(function: Callable[..., object], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that ``function`` takes, and that differ from its defaults."""
    parameters = inspect.signature(function).parameters

    def text(value: Any) -> str:
        plain = _plain(value)
        return repr(None if isinstance(plain, list | tuple | dict) and not plain else plain)

    given = (name for name in parameters if name in values)
    return {n: values[n] for n in given if text(values[n]) != text(parameters[n].default)}


class _Infinity(float):
    def __repr__(self) -> str:
        return "1e999" if self > 0 else "-1e999"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return _Infinity(value) if isinstance(value, float) and np.isinf(value) else value
