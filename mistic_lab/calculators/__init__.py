"""A fitted model written out for use without Python: a page, a workbook, an R function."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from mistic_lab.calculators.description import Description, describe
from mistic_lab.files import check_destination, replacing
from mistic_lab.model.disclosure import refuse_to_disclose
from mistic_lab.model.fitted import Fitted
from mistic_lab.tables.notices import notify
from mistic_lab.wording import quote

# Modules with `content(description)`. Each is imported on first use, since openpyxl loads slowly.
_WRITERS = {".html": "page", ".xlsx": "workbook", ".r": "r_script"}
# A feature that was blank in this share of the training rows will turn many patients away.
_OFTEN_BLANK = 0.1


def export(
    fitted: Fitted, path: str | PathLike[str], include_rows: bool, title: str | None
) -> Path:
    """Write the kind of file that the suffix names. Whatever goes wrong, ``path`` is whole."""
    if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
        raise ValueError(
            f"path must end in .html, .xlsx or .R, which says what to write; got {str(path)!r}. "
            "For a file that mistic_lab.load reads, use save."
        )
    if not isinstance(include_rows, bool):
        raise TypeError(f"include_rows must be True or False, not {include_rows!r}.")
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, such as 'Risk of relapse', not {title!r}.")
    destination, model = check_destination(path), describe(fitted, (title or "").strip())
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
    _warn_of_blanks(model)
    with replacing(destination) as file:
        file.write(content)
    return destination


def _warn_of_blanks(model: Description) -> None:
    often = [
        f"{quote(feature.name)} was blank in {feature.gap_share:.0%}"
        for entry, feature in zip(model.entries, model.predictor.space.features, strict=True)
        if entry.blank is None and feature.gap_share >= _OFTEN_BLANK
    ]
    if often:
        notify(
            "The exported file gives no result for a row with a blank, whereas predict fills the "
            f"blank in. Of the training rows, {', '.join(often)}. If its users will often lack "
            "such a value too, list that column in exclude= and fit again."
        )
