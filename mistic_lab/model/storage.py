"""The saved file: a ZIP archive of one JSON manifest and plain NumPy arrays."""

import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from mistic_lab import plugins
from mistic_lab.arrays import AnyArray
from mistic_lab.events import Event, RunFinished, by_run
from mistic_lab.files import replacing
from mistic_lab.kernels import Kernel, get_kernel
from mistic_lab.model.fitted import Fitted, Recipe, Summary
from mistic_lab.model.portable import pack, pack_event, unpack, unpack_event
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.targets import label_array
from mistic_lab.tasks import task_named

FORMAT = "mistic-lab model"
VERSION = 1
_MANIFEST = "manifest.json"
_ARRAYS = {"support": np.float64, "coef": np.float64, "rows": np.intp, "at_bound": np.bool_}
_FEATURES: dict[str, type[Feature]] = {"Numeric": Numeric, "Categorical": Categorical}
_DAMAGE = (zipfile.BadZipFile, AttributeError, EOFError, LookupError, TypeError, ValueError)

AnyPath = str | os.PathLike[str]


def write(path: AnyPath, state: Fitted, params: dict[str, Any], history: Sequence[Event]) -> None:
    """Write a model and its packed ``params``. Whatever goes wrong, ``path`` is whole."""
    predictor, space, evidence = state.predictor, state.predictor.space, state.evidence
    kernel = _registered_name(predictor.machines[0].kernel)
    # A failed run's message may quote a cell, so failed runs are left out.
    finished = [run for run in by_run(history).values() if _completed(run[-1])]
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("mistic-lab"),
        "task": predictor.task.name,
        "classes": pack(predictor.classes),
        "kernel": kernel,
        "machines": [
            {"params": pack(m.params), "intercept": m.intercept} for m in predictor.machines
        ],
        "features": [[type(item).__name__, pack(asdict(item))] for item in space.features],
        "positions": pack(space.positions),
        "named": space.named,
        "columns": pack(list(space.table_names)),
        "summary": pack(asdict(state.summary)),
        "evidence": pack(evidence.reset_index().to_dict("list")),
        "parameters": {**params, "kernel": kernel},
        "history": [pack_event(event) for run in finished for event in run],
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, allow_nan=False))
        for number, machine in enumerate(predictor.machines):
            for name in _ARRAYS:
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, getattr(machine, name), allow_pickle=False)


def _completed(event: Event) -> bool:
    return isinstance(event, RunFinished) and event.status != "failed"


def _registered_name(kernel: Kernel) -> str:
    plugin = getattr(kernel, "plugin", kernel)
    for name in plugins.names("kernel"):
        if (known := plugins.get("kernel", name)) is type(plugin) or _alike(known, plugin):
            return name
    raise ValueError(
        f"A file holds a kernel by its name, and {kernel.name} has none. Register this object "
        "with mistic_lab.plugins.register('kernel', name, kernel), here and before loading."
    )


def _alike(one: object, other: object) -> bool:
    """Whether two kernels are the same, or copies: cloning and pickling copy them."""
    return one is other or (type(one) is type(other) and joblib.hash(one) == joblib.hash(other))


def read(path: AnyPath) -> tuple[Fitted, dict[str, Any], list[Event]]:
    """Return a file's fitted state, parameters and history."""
    damaged = f"{str(path)!r} is not a model saved by mistic_lab, or it is truncated or damaged"
    with Path(path).expanduser().open("rb") as file:
        try:
            manifest, arrays = _open(zipfile.ZipFile(file))
            newer, kernel = manifest["version"] > VERSION, manifest.get("kernel")
            if not newer and (kernel in plugins.names("kernel") or kernel is None):
                return _rebuild(manifest, arrays)
        except (*_DAMAGE, OSError, RuntimeError, MemoryError) as error:
            raise ValueError(f"{damaged} ({type(error).__name__}: {error}).") from error
    if newer:
        raise ValueError(
            f"{str(path)!r} has format version {manifest['version']}, which is newer than this "
            f"release reads ({VERSION}). Upgrade mistic-lab."
        )
    raise ValueError(
        f"{str(path)!r} uses the kernel {kernel!r}. Install or register that plugin, then load."
    )


def _open(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, AnyArray]]:
    # Nothing is compressed, so that a small file cannot unfold into a huge one.
    _require(all(e.compress_type == zipfile.ZIP_STORED for e in archive.infolist()), "compression")
    manifest = json.loads(archive.read(_MANIFEST))
    _require(manifest["format"] == FORMAT, "format")
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    if manifest["version"] > VERSION:
        return manifest, {}
    return manifest, {n: np.load(BytesIO(archive.read(n)), allow_pickle=False) for n in names}


def _rebuild(
    manifest: dict[str, Any], arrays: dict[str, AnyArray]
) -> tuple[Fitted, dict[str, Any], list[Event]]:
    features = tuple(_FEATURES[kind](**unpack(values)) for kind, values in manifest["features"])
    names, positions = tuple(unpack(manifest["columns"])), np.array(manifest["positions"], np.intp)
    space = FeatureSpace(features, positions, len(names), manifest["named"], names)
    _require(tuple(names[position] for position in positions) == space.names, "columns")
    task, kernel, width = (
        task_named(manifest["task"]),
        get_kernel(manifest["kernel"]),
        len(space.owner),
    )
    machines = []
    for number, entry in enumerate(manifest["machines"]):
        own: dict[str, Any] = {
            name: arrays[f"{number}/{name}.npy"].astype(kind) for name, kind in _ARRAYS.items()
        }
        count = len(own["coef"])
        shapes = [array.shape for array in own.values()]
        _require(shapes == [(count, width), (count,), (count,), (count,)], "array shapes")
        intercept = float(entry["intercept"])
        _require(np.isfinite(own["support"].sum() + own["coef"].sum() + intercept), "numbers")
        machines.append(
            Machine(
                kernel=kernel,
                params=kernel.resolve(unpack(entry["params"]), width),
                columns=np.arange(width),
                intercept=intercept,
                calibration=Calibration() if task.calibrated else None,
                **own,
            )
        )
    classes = label_array(unpack(manifest["classes"])) if task.has_classes else None
    _require(
        len(machines) == (1 if classes is None or len(classes) == 2 else len(classes)), "classes"
    )
    columns = unpack(manifest["evidence"])
    index = pd.Index(columns.pop("feature"), name="feature", tupleize_cols=False)
    state = Fitted(
        Predictor(task, space, tuple(machines), classes),
        _summary(unpack(manifest["summary"])),
        pd.DataFrame(columns, index).copy,
    )
    params = {name: unpack(value) for name, value in manifest["parameters"].items()}
    return state, params, list(map(unpack_event, manifest["history"]))


def _summary(saved: dict[str, Any]) -> Summary:
    recipe = saved["recipe"]
    if "witnessed" in recipe:
        recipe["per_fold"] = recipe.pop("witnessed")
        recipe["machine"] = {k: recipe.pop(k) for k in ("class_weight", "nu") if k in recipe}
    return Summary(**{**saved, "recipe": Recipe(**recipe)})


def _require(sound: object, part: str) -> None:
    if not sound:
        raise ValueError(f"unexpected {part}")
