"""A model's parts as JSON and arrays, and back, under the names that the schema gives them."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray
from mistic_lab.kernels import Kernel, get_kernel
from mistic_lab.model import schema
from mistic_lab.model.portable import RECORD, Builders, pack, unpack
from mistic_lab.tasks import Task, task_named


def packed(part: Any, kernel_name: str, entries: dict[str, bytes]) -> Any:
    """Return ``part`` as JSON. Its arrays are added to the archive's ``entries``."""
    records = {record.kind: record for record in schema.RECORDS}

    def own_types(value: Any) -> Any:
        if record := records.get(type(value)):
            held = {field.key: getattr(value, field.held_in) for field in record.fields}
            return {RECORD: record.name} | {k: pack(v, own_types) for k, v in held.items()}
        match value:
            case Task():
                return {"task": [value.name]}
            case Kernel():
                return {"kernel": [kernel_name]}
            case np.ndarray():
                return packed_array(value, entries)
        return None

    return pack(part, own_types)


def packed_array(array: AnyArray, entries: dict[str, bytes]) -> dict[str, Any]:
    """Return an array of labels as JSON. Any other becomes an entry, which the JSON names."""
    if array.dtype.hasobject:
        return {"objects": pack([list(array.shape), list(array.flat)])}
    np.save(buffer := BytesIO(), array, allow_pickle=False)
    name = f"{len(entries)}.npy"
    entries[name] = buffer.getvalue()
    return {"array": [name]}


def unpacked(content: Any, entries: Mapping[str, bytes]) -> Any:
    """Undo `packed`. A key that a record lacks takes its field's default."""
    records = {record.name: record for record in schema.RECORDS}

    def record_of(name: str, values: dict[str, Any]) -> Any:
        attributes = {field.key: field.held_in for field in records[name].fields}
        return records[name].kind(**{attributes[key]: value for key, value in values.items()})

    builders: Builders = {
        RECORD: record_of,
        "task": task_named,
        "kernel": get_kernel,
        "array": lambda name: np.load(BytesIO(entries[name]), allow_pickle=False),
        "objects": lambda shape, items: np.fromiter(items, object).reshape(shape),
    }
    return unpack(content, builders)
