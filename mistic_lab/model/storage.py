"""The saved file: a ZIP archive of one JSON manifest, plain NumPy arrays and their checksum."""

import hashlib
import json
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from mistic_lab import plugins
from mistic_lab.events import Event, RunFinished, by_run
from mistic_lab.files import replacing
from mistic_lab.kernels import Kernel
from mistic_lab.model import records, version1, version2
from mistic_lab.model.disclosure import summary_to_save
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.portable import pack, unpack
from mistic_lab.model.predictor import Predictor

FORMAT = "mistic-lab model"
VERSION = 3
_MANIFEST, _CHECKSUM = "manifest.json", "sha256"
_DAMAGE = (
    AssertionError,
    zipfile.BadZipFile,
    AttributeError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
)

AnyPath = str | os.PathLike[str]
Saved = tuple[Fitted, dict[str, Any], list[Event]]


def write(path: AnyPath, state: Fitted, params: dict[str, Any], history: Sequence[Event]) -> None:
    """Write a model and its packed ``params``. Whatever goes wrong, ``path`` is whole."""
    entries: dict[str, bytes] = {}
    predictor = state.predictor
    kernel = _registered_name(predictor.machines[0].kernel)
    # Without a region, as from a version-1 file, the rows still say where counterfactuals may lie.
    if predictor.machines[0].kernel.linear and predictor.region is not None:
        folded = (machine.folded(state.summary.recipe.rows) for machine in predictor.machines)
        predictor = replace(predictor, machines=tuple(folded))

    # A failed run's message may quote a cell, so failed runs are left out.
    finished = [event for run in by_run(history).values() if _completed(run[-1]) for event in run]
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("mistic-lab"),
        "kernel": kernel,
        "predictor": records.packed(predictor, kernel, entries),
        "summary": records.packed(summary_to_save(state), kernel, entries),
        "evidence": pack(state.evidence),
        "parameters": {**params, "kernel": kernel},
        "history": records.packed(finished, kernel, entries),
    }
    entries[_MANIFEST] = json.dumps(manifest, allow_nan=False).encode()
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {**entries, _CHECKSUM: checksum(entries)}.items():
            archive.writestr(name, content)


def checksum(entries: Mapping[str, bytes]) -> bytes:
    """Return the lines that ``sha256sum`` would print for the other entries."""
    names = sorted(entries.keys() - {_CHECKSUM})
    return "".join(f"{hashlib.sha256(entries[k]).hexdigest()}  {k}\n" for k in names).encode()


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


def read(path: AnyPath) -> Saved:
    """Return a file's fitted state, parameters and history."""
    damaged = f"{str(path)!r} is not a model saved by mistic_lab, or it is truncated or damaged"
    with Path(path).expanduser().open("rb") as file:
        try:
            manifest, entries = _open(zipfile.ZipFile(file))
            newer, kernel = manifest["version"] > VERSION, manifest.get("kernel")
            if not newer and (kernel in plugins.names("kernel") or kernel is None):
                return _rebuild(manifest, entries)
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


def _open(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, bytes]]:
    # Nothing is compressed, so that a small file cannot unfold into a huge one.
    _require(all(e.compress_type == zipfile.ZIP_STORED for e in archive.infolist()), "compression")
    manifest = json.loads(archive.read(_MANIFEST))
    _require(manifest["format"] == FORMAT, "format")
    entries = {name: archive.read(name) for name in archive.namelist()}
    if 1 < manifest["version"] <= VERSION:  # Format 1 had no checksum.
        _require(entries[_CHECKSUM] == checksum(entries), "checksum")
    if manifest["version"] < 2:
        manifest = version1.migrated(manifest, entries)
    if manifest["version"] < 3:
        manifest = version2.migrated(manifest)
    return manifest, entries


def _rebuild(manifest: dict[str, Any], entries: dict[str, bytes]) -> Saved:
    parts = [manifest[part] for part in ("predictor", "summary", "evidence", "history")]
    predictor, summary, evidence, history = records.unpacked(parts, entries)
    _check(predictor)
    params = {name: unpack(value) for name, value in manifest["parameters"].items()}
    return Fitted(predictor, summary, evidence.copy), params, history


def _check(predictor: Predictor) -> None:
    space = predictor.space
    _require(tuple(space.table_names[k] for k in space.positions) == space.names, "columns")
    outputs = len(predictor.readout.machine_labels) or 1
    _require(len(predictor.machines) == outputs, "classes")
    for machine in predictor.machines:
        shapes = machine.support.shape, machine.at_bound.shape
        _require(shapes == ((len(machine.coef), len(space.owner)), machine.coef.shape), "shapes")
        total = machine.support.sum() + machine.coef.sum() + machine.intercept
        _require(np.isfinite(total), "numbers")


def _require(sound: object, part: str) -> None:
    if not sound:
        raise ValueError(f"unexpected {part}")
