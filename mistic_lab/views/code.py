"""The Python that repeats what was done by clicking."""

import ast
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mistic_lab.tables.notices import in_words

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
        self.needs[name] = meaning
        return name

    def literal(self, name: str, value: Any) -> str:
        text = repr(_plain(value))
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            return self.variable(name, f"your {' '.join(in_words(value).split())}")
        return text

    def __str__(self) -> str:
        notes = [f"# {name}: {meaning}" for name, meaning in self.needs.items()]
        return "\n".join([*notes, "import mistic_lab as ml", "", *self.lines])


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
