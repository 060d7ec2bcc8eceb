"""Names for kernels, scorers, rankers, searches, explainers and Lab panels.

Examples
--------
>>> from mistic_lab import plugins
>>> "rbf" in plugins.names("kernel")
True
"""

import warnings
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal, TypeVar

Kind = Literal["kernel", "scorer", "ranker", "search", "explainer", "panel"]
_Plugin = TypeVar("_Plugin")

# Each kind's entry-point group, and the methods that its protocol asks for.
_KINDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "kernel": ("mistic_lab.kernels", ("values", "gradient")),
    "scorer": ("mistic_lab.scorers", ("__call__",)),
    "ranker": ("mistic_lab.rankers", ("__call__",)),
    "search": ("mistic_lab.searches", ("__call__",)),
    "explainer": ("mistic_lab.explainers", ("__call__",)),
    "panel": ("mistic_lab.panels", ("__call__",)),
}
_registry: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}


def register(kind: Kind, name: str, plugin: _Plugin) -> _Plugin:
    """Make ``plugin`` available as ``name``. Registering a name again replaces it."""
    if not isinstance(name, str):
        raise TypeError(f"A plugin's name must be text, not {name!r}.")
    _require_protocol(kind, plugin)
    _registry[kind][name] = plugin
    return plugin


def register_defaults(kind: Kind, defaults: Mapping[str, Any]) -> None:
    """List built-ins first, however late they are imported, and leave taken names as they are."""
    _registry[kind] = {**defaults, **_registry[kind]}


def names(kind: Kind) -> list[str]:
    """List the names of one kind, installed packages' included."""
    _load_installed(kind)
    return list(_registry[kind])


def get(kind: Kind, plugin: object) -> Any:
    """Look a name up, or check and return an object that was passed directly."""
    if not isinstance(plugin, str):
        _require_protocol(kind, plugin)
        return plugin
    if plugin not in _registry.get(kind, ()) and plugin not in names(kind):
        raise ValueError(f"Unknown {kind} {plugin!r}. Choose from {sorted(names(kind))}.")
    return _registry[kind][plugin]


def _describe(kind: str) -> tuple[str, tuple[str, ...]]:
    if kind not in _KINDS:
        raise ValueError(f"Unknown plugin kind {kind!r}. Choose from {list(_KINDS)}.")
    return _KINDS[kind]


def _require_protocol(kind: str, plugin: object) -> None:
    for method in _describe(kind)[1]:
        if not callable(getattr(plugin, method, None)):
            need = "be callable" if method == "__call__" else f"have a {method}() method"
            raise TypeError(f"A {kind} must {need}; got {plugin!r}.")


@cache
def _load_installed(kind: Kind) -> None:
    for entry in entry_points(group=_describe(kind)[0]):
        try:
            plugin = entry.load()
            _require_protocol(kind, plugin)
            if _registry[kind].setdefault(entry.name, plugin) is not plugin:
                raise ValueError("that name is taken")
        except Exception as error:
            message = f"Skipped the {kind} plugin {entry.name!r} ({entry.value}): {error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
