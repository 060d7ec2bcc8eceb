"""A manifest of format 1, rewritten as format 2. Keys that were added since are left out."""

from typing import Any

import numpy as np

from mistic_lab.model.portable import pack, unpack
from mistic_lab.model.records import packed_array
from mistic_lab.tables.targets import label_array

_ARRAYS = ("support", "coef", "rows", "at_bound")


def migrated(old: dict[str, Any], entries: dict[str, bytes]) -> dict[str, Any]:
    """Return the new manifest, and add the arrays that it needs to ``entries``."""
    summary = unpack(old["summary"])
    recipe = summary.pop("recipe")
    recipe["per_fold"] = recipe.pop("witnessed")
    recipe["machine"] = {k: recipe.pop(k) for k in ("class_weight", "nu") if k in recipe}
    columns = unpack(old["evidence"])
    return old | {
        "predictor": _predictor(old, entries),
        "summary": _record(
            "Summary", **_packed(summary), recipe=_record("Recipe", **_packed(recipe))
        ),
        "evidence": {"frame": pack(["feature", columns.pop("feature"), columns])},
        "parameters": _parameters(old["parameters"], recipe),
        "history": [_record(event.pop("type"), **event) for event in old["history"]],
    }


def _predictor(old: dict[str, Any], entries: dict[str, bytes]) -> dict[str, Any]:
    task, features = old["task"], [(kind, unpack(own)) for kind, own in old["features"]]
    width = sum(len(own.get("categories", [None])) for _, own in features)
    space = _record(
        "FeatureSpace",
        features={"tuple": [_record(kind, **_packed(own)) for kind, own in features]},
        positions=packed_array(np.array(old["positions"]), entries),
        table_width=len(old["columns"]),
        named=old["named"],
        table_names={"tuple": old["columns"]},
    )
    machines = [
        _record(
            "Machine",
            kernel={"kernel": [old["kernel"]]},
            columns=packed_array(np.arange(width), entries),
            calibration=_record("Calibration") if task == "classification" else None,
            **machine,
            **{name: {"array": [f"{number}/{name}.npy"]} for name in _ARRAYS},
        )
        for number, machine in enumerate(old["machines"])
    ]
    classes = None
    if task != "regression":
        classes = packed_array(label_array(unpack(old["classes"])), entries)
    return _record(
        "Predictor",
        task={"task": [task]},
        space=space,
        machines={"tuple": machines},
        classes=classes,
    )


def _parameters(params: dict[str, Any], recipe: dict[str, Any]) -> dict[str, Any]:
    """Spell out what "auto" meant then, so that a new fit follows the same recipe."""
    meant = {"search": recipe["search"], "class_weight": None}
    given = {"scaling": "standard", **params}
    return {k: meant.get(k, v) if v == "auto" else v for k, v in given.items()}


def _record(name: str, /, **fields: Any) -> dict[str, Any]:
    return {name: [{"mapping": [list(pair) for pair in fields.items()]}]}


def _packed(values: dict[str, Any]) -> dict[str, Any]:
    return {name: pack(value) for name, value in values.items()}
