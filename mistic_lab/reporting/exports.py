"""A report's figures and tables as files, in a folder that may hold the user's own."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from mistic_lab.files import replacing
from mistic_lab.wording import listing

# A line for each file that a report wrote: its name, and a digest that shows any later edit.
_MANIFEST = ".mistic-exports"


def write_exports(files: Mapping[str, bytes], folder: Path) -> None:
    """Replace an earlier report's files. If one of the user's is in the way, write nothing."""
    manifest = folder / _MANIFEST
    before = manifest.read_text("utf-8").splitlines() if manifest.exists() else []
    ours = [path for path in folder.iterdir() if _is_listed(path, before)]
    theirs = [name for name in files if (folder / name).exists() and folder / name not in ours]
    if theirs:
        raise FileExistsError(
            f"The folder {str(folder)!r} already holds {listing(theirs)}, which no report wrote or "
            "which changed since. Move what you want to keep, or give exports= another folder."
        )
    after = [_entry(name, content) for name, content in files.items()]
    # Old and new are both listed meanwhile, so that an interrupt leaves no file disowned.
    _write(manifest, "\n".join(before + after).encode())
    for name, content in files.items():
        _write(folder / name, content)
    for path in ours:
        if path.name not in files:
            path.unlink()
    _write(manifest, "\n".join(after).encode())


def _is_listed(path: Path, entries: list[str]) -> bool:
    """Whether a file is as a report left it. Version 0.2 listed names alone."""
    if not (path.is_file() and path.name in [entry.partition(" ")[0] for entry in entries]):
        return False
    return path.name in entries or _entry(path.name, path.read_bytes()) in entries


def _entry(name: str, content: bytes) -> str:
    return f"{name} {sha256(content).hexdigest()}"


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
