"""A fitted model written out for use without Python: a page, a workbook, an R function."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from mistic_lab.calculators.description import describe
from mistic_lab.files import check_destination, replacing
from mistic_lab.model.disclosure import refuse_to_disclose
from mistic_lab.model.fitted import Fitted

# Modules with `content(description)`. Each is imported on first use, since openpyxl loads slowly.
_WRITERS = {".html": "page", ".xlsx": "workbook", ".r": "r_script"}


def export(fitted: Fitted, path: str | PathLike[str], include_rows: bool) -> Path:
    """Write the kind of file that the suffix names. Whatever goes wrong, ``path`` is whole."""
    if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
        raise ValueError(
            f"path must end in .html, .xlsx or .R, which says what to write; got {str(path)!r}. "
            "For a file that mistic_lab.load reads, use save."
        )
    if not isinstance(include_rows, bool):
        raise TypeError(f"include_rows must be True or False, not {include_rows!r}.")
    destination, model = check_destination(path), describe(fitted)
    if model.holds_rows and not include_rows:
        raise ValueError(
            f"This model rests on {len(model.centres)} of its training rows, or on means of one "
            "subject's rows, whose values the file would give away. Export the copy that compact() "
            "makes of the fitted model, which holds none, or pass include_rows=True if the readers "
            "may see those rows."
        )
    if not include_rows:
        refuse_to_disclose(fitted)
    content = import_module(f"{__name__}.{writer}").content(model)
    with replacing(destination) as file:
        file.write(content)
    return destination
