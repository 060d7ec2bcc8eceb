"""Sheets whose rows are appended and then referred to. Only a `Formula` becomes a formula."""

import re
import textwrap
from collections.abc import Iterable
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

MOST_COLUMNS = 16_384
_LONGEST_PROMPT = 255
# The format spells a control character as _x0007_, so text that looks like that is spelled too.
_NEEDS_SPELLING = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")
_HEADING, _RESULTS, _OUTSIDE, _WRONG = (
    PatternFill("solid", fgColor=colour, bgColor=colour)
    for colour in ("DDE3EA", "F3F5F7", "FFF0C2", "FADBD8")
)
_RULE = Side("thin", color="D1D9E0")
# Widths are in characters.
_MARGIN, _NARROWEST, _WIDEST, _NOTE_WIDTH, _PAGE_WIDTHS = 3, 12, 32, 60, (28, 90)
# Heights are in points.
_LINE, _TALLEST = 15, 409


class Formula(str):
    """A formula, without its equals sign."""


class Sheet:
    """A row of headings and rows under it. Rows count from 1 as on screen, and columns from 0."""

    def __init__(self, sheet: Any, headings: list[str]) -> None:
        self._sheet, self._width, self._last = sheet, len(headings), 0
        self.append(headings, heading=True)
        sheet.freeze_panes = "A2"
        for position, heading in enumerate(headings):
            self.make_room(position, [heading])

    @property
    def rows(self) -> range:
        """The rows under the headings."""
        return range(2, self._last + 1)

    def append(self, values: Iterable[Any], heading: bool = False) -> None:
        cells = [self._cell_of(value) for value in values]
        self._sheet.append(cells)
        self._last += 1
        for cell in cells if heading else ():
            cell.font, cell.fill = Font(name="Calibri", bold=True), _HEADING

    def extend(self, rows: Iterable[Iterable[Any]]) -> range:
        """Append some rows, and say which they are."""
        first = self._last + 1
        for values in rows:
            self.append(values)
        return range(first, self._last + 1)

    def cell(self, row: int, column: int) -> str:
        return f"{self._sheet.title}!${_letter(column)}${row}"

    def across(self, row: int, stop: int | None = None, start: int = 0) -> str:
        return f"{self.cell(row, start)}:${_letter((stop or self._width) - 1)}${row}"

    def down(self, column: int, rows: range) -> str:
        return f"{self.cell(rows[0], column)}:${_letter(column)}${rows[-1]}"

    # These find cells by their place, so cutting, pasting and sorting cannot redirect them.
    def cell_at(self, row: int | str, column: int) -> str:
        return f"INDEX({self._columns(column, column)},{row})"

    def across_at(self, row: int, stop: int) -> str:
        return f"INDEX({self._columns(0, stop - 1)},{row},0)"

    def make_room(self, column: int, texts: Iterable[str]) -> None:
        """Make a column wide enough for each of some texts, within reason."""
        longest = max(map(len, texts))
        self._set_width(column, min(max(longest + _MARGIN, _NARROWEST), _WIDEST))

    def as_form(self, inputs: int, number_format: str) -> None:
        """Set the first columns apart for typing in. The next has results, and the last notes."""
        for row in self._sheet.iter_rows():
            for position, cell in enumerate(row):
                cell.border = Border(bottom=_RULE, right=_RULE)
                cell.alignment = Alignment(
                    "right" if position <= inputs else "left", indent=int(position > inputs)
                )
            for cell in row[inputs:] if row[0].row > 1 else ():
                cell.fill = _RESULTS
            row[inputs].number_format = number_format
        self._set_width(self._width - 1, _NOTE_WIDTH)
        self._sheet.print_title_rows = "1:1"

    def as_text_page(self) -> None:
        """Lay out two columns of text under a title."""
        self._sheet.merge_cells("A1:B1")
        self._sheet.sheet_view.showGridLines = False
        for position, width in enumerate(_PAGE_WIDTHS):
            self._set_width(position, width)
        for row in self._sheet.iter_rows(min_row=2):
            for cell in row:
                cell.alignment = Alignment(vertical="top", wrap_text=True)
            # Not every program makes room for wrapped text by itself.
            pairs = zip(row, _PAGE_WIDTHS, strict=True)
            lines = max(len(textwrap.wrap(cell.value or "", width)) or 1 for cell, width in pairs)
            self._sheet.row_dimensions[row[0].row].height = min(_LINE * (lines + 0.3), _TALLEST)

    def prompt(self, column: int, hint: str, choices: str | None) -> None:
        """Show a hint, and any choices, at each of a column's cells. Nothing typed is refused."""
        kind = "list" if choices else None
        rule = DataValidation(kind, choices, showInputMessage=True, allow_blank=True)
        rule.prompt = _spelled(hint)[:_LONGEST_PROMPT]
        rule.add(self._under_heading(column))
        self._sheet.add_data_validation(rule)

    def shade(self, column: int, span: tuple[float, float]) -> None:
        """Colour a column's text, and its numbers outside ``span``."""
        first, (low, high) = f"{_letter(column)}2", span
        outside = f"AND(ISNUMBER({first}),OR({first}<{low!r},{first}>{high!r}))"
        for condition, fill in ((outside, _OUTSIDE), (f"ISTEXT({first})", _WRONG)):
            rule = FormulaRule([condition], fill=fill)
            self._sheet.conditional_formatting.add(self._under_heading(column), rule)

    def _under_heading(self, column: int) -> str:
        return f"{_letter(column)}2:{_letter(column)}{self._last}"

    def _columns(self, first: int, last: int) -> str:
        return f"{self._sheet.title}!${_letter(first)}:${_letter(last)}"

    def _set_width(self, column: int, width: float) -> None:
        self._sheet.column_dimensions[_letter(column)].width = width

    def _cell_of(self, value: Any) -> Any:
        if isinstance(value, Formula):
            return Cell(self._sheet, value=f"={value}")
        if not isinstance(value, str):
            return Cell(self._sheet, value=None if value is None else float(value))
        cell = Cell(self._sheet, value=_spelled(value))
        cell.data_type, cell.quotePrefix = "s", True
        return cell


class Book:
    """A workbook that calculates when it is opened, and prints ``notice`` on every page."""

    def __init__(self, notice: str) -> None:
        self._book, self._notice = Workbook(), notice
        self._book.remove(self._book.active)
        self._book.properties.creator = "mistic-lab"
        self._book.calculation.fullCalcOnLoad = True

    def add(
        self, title: str, headings: list[str], rows: Iterable[Any] = (), locked: bool = True
    ) -> Sheet:
        own = self._book.create_sheet(title)
        own.protection.sheet = locked
        own.oddHeader.center.text = self._notice
        own.page_setup.orientation, own.page_setup.fitToHeight = "landscape", 0
        own.sheet_properties.pageSetUpPr.fitToPage = True
        sheet = Sheet(own, headings)
        sheet.extend(rows)
        return sheet

    def save(self, file: IO[bytes]) -> None:
        self._book.save(file)


def _letter(column: int) -> str:
    return str(get_column_letter(column + 1))


def _spelled(text: str) -> str:
    return _NEEDS_SPELLING.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
