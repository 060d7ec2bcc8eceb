"""A version-1 manifest, rewritten as today's. Fields that were added since keep their defaults."""

from typing import Any

from mistic_lab.model.portable import pack, unpack
from mistic_lab.tasks import task_named

_ARRAYS = ("support", "coef", "rows", "at_bound")


def migrated(old: dict[str, Any]) -> dict[str, Any]:
    summary = unpack(old["summary"])
    recipe = summary.pop("recipe")
    recipe["per_fold"] = recipe.pop("witnessed")
    recipe["machine"] = {k: recipe.pop(k) for k in ("class_weight", "nu") if k in recipe}
    columns = unpack(old["evidence"])
    return old | {
        "predictor": _predictor(old),
        "summary": _record(
            "Summary", **_packed(summary), recipe=_record("Recipe", **_packed(recipe))
        ),
        "evidence": {"frame": pack(["feature", columns.pop("feature"), columns])},
        "parameters": _parameters(old["parameters"], recipe),
        "history": [_record(event.pop("type"), **event) for event in old["history"]],
    }


def _predictor(old: dict[str, Any]) -> dict[str, Any]:
    task, features = task_named(old["task"]), [(kind, unpack(own)) for kind, own in old["features"]]
    width = sum(len(own.get("categories", [None])) for _, own in features)
    space = _record(
        "FeatureSpace",
        features={"tuple": [_record(kind, **_packed(own)) for kind, own in features]},
        positions={"typed": [old["positions"]]},
        table_width=len(old["columns"]),
        named=old["named"],
        table_names={"tuple": old["columns"]},
    )
    machines = [
        _record(
            "Machine",
            kernel={"kernel": [old["kernel"]]},
            columns={"typed": [list(range(width))]},
            calibration=_record("Calibration") if task.calibrated else None,
            **machine,
            **{name: {"array": [f"{number}/{name}.npy"]} for name in _ARRAYS},
        )
        for number, machine in enumerate(old["machines"])
    ]
    return _record(
        "Predictor",
        task={"task": [task.name]},
        space=space,
        machines={"tuple": machines},
        classes={"typed": [old["classes"]]} if task.has_classes else None,
    )


def _parameters(params: dict[str, Any], recipe: dict[str, Any]) -> dict[str, Any]:
    """Spell out what "auto" meant then, so that a new fit follows the same recipe."""
    meant = {"search": recipe["search"], "class_weight": None}
    given = {"scaling": "standard", **params}
    return {k: meant.get(k, v) if v == "auto" else v for k, v in given.items()}


def _record(class_name: str, /, **fields: Any) -> dict[str, Any]:
    return {class_name: [{"mapping": [list(pair) for pair in fields.items()]}]}


def _packed(values: dict[str, Any]) -> dict[str, Any]:
    return {name: pack(value) for name, value in values.items()}
